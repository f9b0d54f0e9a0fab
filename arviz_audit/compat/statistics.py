# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Summaries, intervals and diagnostics, in the shapes that 0.x gave."""

from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from scipy import interpolate, signal, stats

from .common import legacy_dataset, legacy_level, legacy_select


def legacy_compute_bounds(
    draws: Any, level: float, dims: Any = ("chain", "draw"), **options: Any
) -> Any:
    """`az.hdi`, where a NaN draw leaves the lower bound as in ArviZ 0.x."""
    bounds = az.hdi(draws, prob=level, dim=list(dims), **options)
    if any(options.values()):  # `skipna` drops NaN, `circular` propagates it
        return bounds

    def get_lower_bound(values: Any) -> Any:
        index = np.sum(~np.isnan(values)) - int(level * values.size)
        return np.sort(values, axis=None)[max(index, 0)]

    for name, pair in bounds.items():
        if pair.isnull().any():
            axes: Any = {"input_core_dims": [dims], "vectorize": True}
            lower = xr.apply_ufunc(get_lower_bound, draws[name], **axes)
            bounds[name] = pair.fillna(lower.where(pair.ci_bound == "lower"))
    return bounds


def legacy_hdi(
    ary: Any,
    hdi_prob: float | None = None,
    circular: bool = False,
    *,
    skipna: bool = False,
    group: str = "posterior",
    var_names: Any = None,
    filter_vars: str | None = None,
    coords: Any = None,
    input_core_dims: Any = (("chain", "draw"),),
) -> Any:
    """`az.hdi` with the axes and the `hdi` coordinate of ArviZ 0.x."""
    is_array = isinstance(ary, np.ndarray)
    draws = legacy_dataset(
        ary[None] if is_array and ary.ndim == 2 else ary, group
    )
    level = legacy_level(hdi_prob)
    bounds = legacy_compute_bounds(
        legacy_select(draws, var_names, filter_vars, coords),
        level,
        input_core_dims[0],
        circular=circular,
        skipna=skipna,
    )
    bounds = bounds.astype(ary.dtype if is_array and ary.ndim == 1 else float)
    bounds = bounds.rename(ci_bound="hdi")
    bounds = bounds.assign_coords(hdi=["lower", "higher"])
    bounds["hdi"].attrs = {"hdi_prob": level}
    return bounds["x"].values if is_array else bounds


def legacy_full_hdi(
    ary: Any,
    hdi_prob: float | None = None,
    circular: bool = False,
    multimodal: bool = False,
    skipna: bool = False,
    group: str = "posterior",
    var_names: Any = None,
    filter_vars: str | None = None,
    coords: Any = None,
    max_modes: int = 10,
    input_core_dims: Any = (("chain", "draw"),),
) -> Any:
    """The `az.hdi` of ArviZ 0.x, with its multimodal estimator."""
    is_array = isinstance(ary, np.ndarray)
    if is_array and ary.ndim == 1 and multimodal:
        return legacy_hdi_modes(ary, hdi_prob, max_modes)
    draws = ary[None] if is_array and ary.ndim == 2 else ary
    if not (is_array and ary.ndim == 1):
        draws = legacy_dataset(draws, group)
        draws = legacy_select(draws, var_names, filter_vars, coords)
    axes = {"input_core_dims": input_core_dims}

    def compute_padded_modes(values: Any) -> Any:
        modes = legacy_hdi_modes(values.ravel(), hdi_prob, max_modes)
        return np.r_[modes, np.full((max_modes - len(modes), 2), np.nan)]

    if multimodal:
        axes["output_core_dims"] = [["mode", "hdi"]]
        bounds = xr.apply_ufunc(
            compute_padded_modes, draws, vectorize=True, **axes
        )
        bounds = bounds.dropna("mode", how="all")
        bounds = bounds.assign_coords(hdi=["lower", "higher"])
        bounds["hdi"].attrs = {"hdi_prob": legacy_level(hdi_prob)}
    else:
        bounds = legacy_hdi(draws, hdi_prob, circular, skipna=skipna, **axes)
    return bounds["x"].values if is_array and ary.ndim > 1 else bounds


def legacy_summary(
    data: Any,
    var_names: Any = None,
    *,
    filter_vars: str | None = None,
    group: str | None = None,
    coords: Any = None,
    kind: str = "all",
    round_to: int | str | None = None,
    hdi_prob: float | None = None,
) -> Any:
    """`az.summary` with the columns, order and rounding of ArviZ 0.x."""
    draws = legacy_dataset(data, group)
    draws = legacy_select(draws, var_names, filter_vars, coords)
    level = legacy_level(hdi_prob)
    interval = {"ci_kind": "hdi", "ci_prob": level}
    table = az.summary(draws, kind=kind, round_to="none", **interval)
    table = pd.DataFrame(table, dtype=float)
    if kind != "stats":
        tails = az.ess(draws, method="tail", prob=(0.05, 0.95)).values()
        table["ess_tail"] = np.hstack([np.ravel(part) for part in tails])
    ends = [f"hdi_{50 * (1 - level):g}%", f"hdi_{50 * (1 + level):g}%"]
    table.columns = [ends["_ub" in c] if "hdi" in c else c for c in table]
    if ends[0] in table and table[ends[0]].isna().any():
        lower = legacy_compute_bounds(draws, level).sel(ci_bound="lower")
        table[ends[0]] = np.hstack([np.ravel(part) for part in lower.values()])
    last = [c for c in ("ess_bulk", "ess_tail", "r_hat") if c in table]
    table = table[[*table.columns.drop(last), *last]]
    if round_to is None:
        digits = {"ess_bulk": 0, "ess_tail": 0, "r_hat": 2}
        return table.round({name: digits.get(name, 3) for name in table})
    return table if str(round_to).lower() == "none" else table.round(round_to)


def legacy_full_summary(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    group: str | None = None,
    fmt: str = "wide",
    kind: str = "all",
    round_to: int | str | None = None,
    circ_var_names: Any = None,
    stat_focus: str = "mean",
    stat_funcs: Any = None,
    extend: bool = True,
    hdi_prob: float | None = None,
    skipna: bool = False,
    labeller: Any = None,
    coords: Any = None,
) -> Any:
    """The `az.summary` of ArviZ 0.x, with the options that 1.x dropped."""
    selected = legacy_dataset(data, group)
    selected = legacy_select(selected, var_names, filter_vars, coords)
    draws, fmt = selected.astype(float), fmt.lower()
    columns: dict[str, Any] = {}
    if extend and kind != "diagnostics":
        columns |= legacy_estimates(draws, stat_focus, hdi_prob, skipna)
    if extend and kind != "stats":
        columns |= legacy_diagnostics(draws, stat_focus)
    for name in circ_var_names or () if kind != "diagnostics" else ():
        circular = legacy_compute_circular(draws[[name]], hdi_prob, skipna)
        for column, values in zip(columns.values(), circular, strict=False):
            column[name] = values[name].drop_vars("ci_bound", errors="ignore")
    if not isinstance(stat_funcs, dict):
        stat_funcs = {func.__name__: func for func in stat_funcs or ()}
    for name, func in stat_funcs.items():
        columns[name] = xr.apply_ufunc(
            func,
            selected.stack(__all__=("chain", "draw"), create_index=False),
            input_core_dims=[["__all__"]],
            vectorize=True,
        )
    parts = [column.reset_coords(drop=True) for column in columns.values()]
    table: Any = xr.concat(parts, "metric").assign_coords(metric=list(columns))
    if fmt == "wide":
        label = (labeller or az.labels.BaseLabeller()).make_label_flat
        rows = list(az.xarray_var_iter(table, skip_dims={"metric"}))
        index = [label(*row[:3]) for row in rows]
        table = pd.DataFrame([row[3] for row in rows], index, list(columns))
    elif fmt == "long":
        table = table.to_dataframe().reset_index().set_index("metric")
        table.index = list(table.index)
    if round_to is None and fmt != "xarray":
        digits = {"ess_bulk": 0, "ess_tail": 0, "r_hat": 2}
        return table.round({name: digits.get(name, 3) for name in table})
    return table if str(round_to).lower() == "none" else table.round(round_to)


def legacy_estimates(
    draws: Any, focus: str, level: float | None, skipna: bool
) -> dict[str, Any]:
    """The first four columns of an ArviZ 0.x summary."""
    dims, level = ("chain", "draw"), legacy_level(level)
    tails = (1 - level) / 2, 1 - (1 - level) / 2
    if focus == "median":
        centre = draws.median(dims, skipna=skipna)
        spread = {"mad": abs(draws - centre).median(dims, skipna=False)}
        ends = draws.quantile(tails, dims, skipna=skipna)
        kind, along = "eti", "quantile"
    else:
        centre = draws.mean(dims, skipna=skipna)
        spread = {"sd": draws.std(dims, ddof=1, skipna=skipna)}
        ends = legacy_compute_bounds(draws, level, skipna=skipna)
        kind, along = "hdi", "ci_bound"
    bounds = {
        f"{kind}_{100 * tail:g}%": ends.isel({along: side})
        for side, tail in enumerate(tails)
    }
    return {focus: centre} | spread | bounds


def legacy_compute_circular(
    draws: Any, level: float | None, skipna: bool
) -> list[Any]:
    """The circular mean, sd, HDI bounds and MCSE of an ArviZ 0.x summary."""
    angles: dict[str, Any] = {"high": np.pi, "low": -np.pi}
    angles["nan_policy"] = "omit" if skipna else "propagate"

    def compute_statistics(values: Any) -> Any:
        batches = np.resize(values, (5, values.size // 5))
        batch_means = stats.circmean(batches, np.pi, -np.pi, axis=1)
        return (
            stats.circmean(values, **angles),
            stats.circstd(values, **angles),
            stats.circstd(batch_means, np.pi, -np.pi) / np.sqrt(5),
        )

    mean, sd, mcse = xr.apply_ufunc(
        compute_statistics,
        draws,
        input_core_dims=[["chain", "draw"]],
        output_core_dims=[[], [], []],
        vectorize=True,
    )
    ends = az.hdi(draws, legacy_level(level), circular=True, skipna=skipna)
    return [mean, sd, ends.isel(ci_bound=0), ends.isel(ci_bound=1), mcse]


def legacy_diagnostics(draws: Any, focus: str) -> dict[str, Any]:
    """The last columns of an ArviZ 0.x summary."""
    errors = ["median"] if focus == "median" else ["mean", "sd"]
    centre = "median" if focus == "median" else "bulk"
    return {f"mcse_{of}": az.mcse(draws, method=of) for of in errors} | {
        f"ess_{centre}": az.ess(draws, method=centre),
        "ess_tail": az.ess(draws, method="tail", prob=(0.05, 0.95)),
        "r_hat": az.rhat(draws),
    }


def legacy_diagnostic(function: Any, data: Any, **options: Any) -> Any:
    """A float for an array and else a Dataset, as in ArviZ 0.x."""
    result = function(legacy_dataset(data), **options)
    return result["x"].values[()] if isinstance(data, np.ndarray) else result


def legacy_ess(data: Any, **options: Any) -> Any:
    """`az.ess` with the result and the 5% tails of ArviZ 0.x."""
    if options.get("method") == "tail" and options.get("prob") is None:
        options["prob"] = (0.05, 0.95)
    return legacy_diagnostic(az.ess, data, **options)


def legacy_rhat(data: Any, **options: Any) -> Any:
    """`az.rhat` with the result of ArviZ 0.x."""
    return legacy_diagnostic(az.rhat, data, **options)


def legacy_mcse(data: Any, **options: Any) -> Any:
    """`az.mcse` with the result of ArviZ 0.x."""
    return legacy_diagnostic(az.mcse, data, **options)


def legacy_bfmi(data: Any) -> Any:
    """`az.bfmi` as the array that ArviZ 0.x gave."""
    if isinstance(data, np.ndarray):
        data = {"energy": data}
    energy = legacy_dataset(data, "sample_stats")["energy"]
    energy = energy.transpose("chain", "draw").values
    return (np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)


def legacy_extract(
    data: Any,
    group: str = "posterior",
    combined: bool = True,
    var_names: Any = None,
    filter_vars: str | None = None,
    num_samples: int | None = None,
    keep_dataset: bool = False,
    rng: Any = None,
) -> Any:
    """`az.extract`, picking the draws that ArviZ 0.x did for a seed."""
    draws = legacy_select(legacy_dataset(data, group), var_names, filter_vars)
    if var_names is not None and len(draws) == 1 and not keep_dataset:
        (draws,) = draws.values()
    if not combined:
        return draws
    draws = draws.stack(sample=("chain", "draw"))
    order = np.arange(draws.sizes["sample"])
    if rng is not False and (rng is not None or num_samples is not None):
        generator = np.random.default_rng(None if rng is True else rng)
        order = generator.permutation(order)
    return draws.isel(sample=order[:num_samples])


def legacy_kde(
    x: Any, bw: Any = "experimental", bw_fct: float = 1, grid_len: int = 512
) -> tuple[Any, Any]:
    """The grid and the density of ArviZ 0.x, whose kernel was shorter."""
    x = np.asarray(x, float)
    x = x[np.isfinite(x)]
    grid, _, width = az.kde(x, bw=bw, bw_fct=bw_fct, grid_len=grid_len)
    heights, edges = np.histogram(x, len(grid), density=True)
    sigma, pad = float(width) / (edges[1] - edges[0]), len(grid) // 5
    kernel = signal.windows.gaussian(max(int(2 * np.pi * sigma), 1), sigma)
    mirrored = np.pad(heights, pad, mode="symmetric")
    density = signal.convolve(mirrored, kernel, "same", "direct")[pad:-pad]
    return grid, density / (sigma * np.sqrt(2 * np.pi))


def legacy_hdi_modes(
    ary: Any, hdi_prob: float | None = None, max_modes: int = 10
) -> Any:
    """ArviZ 0.x's multimodal HDI of a flat array: a row for each mode."""
    if ary.dtype.kind == "f":
        grid, density = legacy_kde(ary)
        step = (grid[-1] - grid[0]) / len(grid)
    else:
        grid = legacy_bins(ary)
        density = np.histogram(ary, grid, density=True)[0]
        step = grid[1] - grid[0]
    order = np.argsort(-density * step)
    is_inside = np.cumsum(density[order] * step) <= legacy_level(hdi_prob)
    inside = np.sort(grid[order][is_inside])
    runs = np.split(inside, np.flatnonzero(np.diff(inside) >= 1.1 * step) + 1)
    return np.array([run[[0, -1]] for run in runs[:max_modes]], float)


def legacy_bins(values: Any) -> Any:
    """The edges that ArviZ 0.x chose for a histogram."""
    low, high = values.min(), values.max()
    width = max(
        (high - low) / (np.log2(values.size) + 1),
        2 * stats.iqr(values) / values.size ** (1 / 3),
    )
    if values.dtype.kind == "f":
        return np.arange(low, high + (width or 1e-3), width or 1e-3)
    width = max(round(width), 1)
    return np.arange(low, int(high) + width + 1, width)


def legacy_autocov(ary: Any, axis: int = -1) -> Any:
    """The autocovariance at every lag, as ArviZ 0.x gave it."""
    centred = np.moveaxis(np.asarray(ary, float), axis, -1)
    centred = centred - centred.mean(axis=-1, keepdims=True)
    count = centred.shape[-1]
    sums = signal.fftconvolve(centred, centred[..., ::-1], axes=-1)
    return np.moveaxis(sums[..., count - 1 :] / count, -1, axis)


def legacy_autocorr(ary: Any, axis: int = -1) -> Any:
    """The autocorrelation at every lag, as ArviZ 0.x gave it."""
    covariance = legacy_autocov(ary, axis)
    return covariance / np.take(covariance, [0], axis)


def legacy_r2_samples(y_true: Any, y_pred: Any) -> Any:
    """The R-squared of each draw, as ArviZ 0.x gave it."""
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    explained = y_pred.var(axis=-1)
    return explained / (explained + (y_true - y_pred).var(axis=-1))


def legacy_r2_score(y_true: Any, y_pred: Any) -> Any:
    """The mean and the sd of R-squared, as ArviZ 0.x gave them."""
    draws = legacy_r2_samples(y_true, y_pred)
    return pd.Series({"r2": draws.mean(), "r2_std": draws.std()})


def legacy_smooth(counts: Any) -> Any:
    """Whole numbers moved off their ties along a spline, as in ArviZ 0.x."""
    size = counts.shape[-1]
    spline = interpolate.CubicSpline(np.linspace(0, 1, size), counts, axis=-1)
    return spline(np.linspace(0.01, 0.99, size))
