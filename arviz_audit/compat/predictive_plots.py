# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Checks of predictions and of priors, on matplotlib axes."""

from functools import partial
from typing import Any

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from .common import legacy_dataset, legacy_level, legacy_select
from .plot_common import legacy_axes, legacy_curve, legacy_panels
from .statistics import legacy_bins, legacy_kde, legacy_smooth


def legacy_replicates(
    data: Any,
    group: str,
    data_pairs: Any,
    var_names: Any,
    filter_vars: Any,
    coords: Any,
    flatten: Any,
) -> list[tuple[str, Any, Any]]:
    """The title, data and replicated rows of each check of ArviZ 0.x."""
    observed = data["observed_data"].to_dataset()
    predicted = data[f"{group}_predictive"].to_dataset()
    observed = legacy_select(observed, var_names, filter_vars, coords)
    pooled = observed.dims if flatten is None else flatten
    checks = []
    for name, where, title, values in legacy_panels(observed, pooled):
        twin = (data_pairs or {}).get(name, name)
        wanted = {**(coords or {}), **where}
        draws = predicted[twin].transpose("chain", "draw", ...)
        draws = draws.sel({k: wanted[k] for k in wanted if k in draws.dims})
        rows = draws.values.reshape(draws.shape[0] * draws.shape[1], -1)
        title += f" / {twin}" if twin != name else ""
        checks.append((title, np.ravel(values) + 0, rows + 0))
    return checks[: az.rcParams["plot.max_subplots"] or 40]


def legacy_plot_ppc(
    data: Any,
    kind: str = "kde",
    *,
    alpha: float | None = None,
    mean: bool = True,
    observed: bool | None = None,
    observed_rug: bool = False,
    color: Any = None,
    colors: Any = None,
    grid: Any = None,
    figsize: Any = None,
    data_pairs: Any = None,
    var_names: Any = None,
    filter_vars: str | None = None,
    coords: Any = None,
    flatten: Any = None,
    num_pp_samples: int | None = None,
    random_seed: Any = None,
    legend: bool = True,
    ax: Any = None,
    group: str = "posterior",
) -> Any:
    """Replicated data, their mean and the observed data, as in ArviZ 0.x."""
    checks = legacy_replicates(
        data, group, data_pairs, var_names, filter_vars, coords, flatten
    )
    axes = legacy_axes(len(checks), ax, grid, figsize=figsize)
    colors = colors or [color or "C0", "k", "C1"]
    name = f"{group.capitalize()} predictive"
    for on, (title, values, rows) in zip(np.ravel(axes), checks, strict=False):
        if random_seed is not None:
            np.random.seed(random_seed)
        count = min(num_pp_samples or len(rows), len(rows))
        rows = rows[np.random.choice(len(rows), count, replace=False)]
        curves = [legacy_outline(row, kind) for row in rows]
        for x, y, style in curves:
            on.plot(x, y, c=colors[0], alpha=alpha or 0.2, lw=0.8, ds=style)
        on.plot([], c=colors[0], label=name)
        if group == "posterior" if observed is None else observed:
            x, y, style = legacy_outline(values, kind)
            on.plot(x, y, c=colors[1], ds=style, label="Observed", zorder=3)
            if observed_rug:
                on.plot(values, np.zeros(len(values)), "|", c=colors[1])
        if mean:
            x, y, style = legacy_outline(rows.ravel(), kind)
            on.plot(x, y, "--", c=colors[2], ds=style, label=f"{name} mean")
        on.set_xlabel(title)
        on.set_yticks([0, 0.5, 1] if kind == "cumulative" else [])
    if legend:
        np.ravel(axes)[0].legend(fontsize="medium")
    return axes


def legacy_outline(values: Any, kind: str) -> tuple[Any, Any, str]:
    """The x, y and draw style of one line in ArviZ 0.x's `plot_ppc`."""
    if kind == "cumulative":
        style = "default" if values.dtype.kind == "f" else "steps-post"
        return np.sort(values), np.linspace(0, 1, len(values)), style
    if values.dtype.kind == "f":
        x, density = legacy_curve(values)
        return x, density, "default"
    heights, edges = np.histogram(values, legacy_bins(values), density=True)
    return edges, np.r_[heights[0], heights], "steps-pre"


def legacy_plot_bpv(
    data: Any,
    kind: str = "u_value",
    t_stat: Any = "median",
    bpv: bool = True,
    plot_mean: bool = True,
    reference: str | None = "analytical",
    *,
    smoothing: bool | None = None,
    n_ref: int = 100,
    hdi_prob: float | None = 0.94,
    color: Any = "C0",
    grid: Any = None,
    figsize: Any = None,
    data_pairs: Any = None,
    var_names: Any = None,
    filter_vars: str | None = None,
    coords: Any = None,
    flatten: Any = None,
    ax: Any = None,
    group: str = "posterior",
) -> Any:
    """Bayesian p-values, u-values or a statistic, as in ArviZ 0.x."""
    checks = legacy_replicates(
        data, group, data_pairs, var_names, filter_vars, coords, flatten
    )
    axes = legacy_axes(len(checks), ax, grid, figsize=figsize)
    smoothing = kind == "u_value" if smoothing is None else smoothing
    for on, (title, values, rows) in zip(np.ravel(axes), checks, strict=False):
        on.set_title(title)
        if smoothing and "i" in (values.dtype.kind, rows.dtype.kind):
            values, rows = legacy_smooth(values), legacy_smooth(rows)
        if kind == "t_stat":
            statistic = t_stat
            if t_stat in ("mean", "median", "std"):
                statistic = partial(getattr(np, t_stat), axis=-1)
            elif not callable(t_stat):
                statistic = partial(np.quantile, q=float(t_stat), axis=-1)
            seen, drawn = statistic(values), statistic(rows)
            on.plot(*legacy_curve(drawn), color=color)
            on.set_yticks([])
            if bpv:
                on.plot([], alpha=0, label=f"bpv={np.mean(drawn <= seen):.2f}")
                on.legend()
            if plot_mean:
                on.plot(np.mean(seen), 0, "o", color=color, mec="k", ms=9)
            continue
        shares = (rows <= values).mean(axis=int(kind == "p_value"))
        on.plot(*legacy_curve(shares), color=color)
        legacy_null(on, kind, reference, len(values), hdi_prob, n_ref, color)
    return axes


def legacy_null(
    ax: Any,
    kind: str,
    reference: str | None,
    size: int,
    level: float | None,
    count: int,
    color: Any,
) -> None:
    """What ArviZ 0.x's `plot_bpv` expected of a model that fits."""
    null = stats.beta(size / 2, size / 2)
    if reference == "samples":
        source = null if kind == "p_value" else stats.uniform()
        for sample in source.rvs((512, count)).T:
            ax.plot(*legacy_curve(sample), color=color, alpha=0.1)
    elif reference and kind == "p_value":
        x = np.linspace(null.ppf(5e-5), null.isf(5e-5), 500)
        ax.plot(x, null.pdf(x), "k--", zorder=1)
    elif reference:
        ends = np.array(null.interval(legacy_level(level)))
        ax.axhspan(*ends / (1 - ends), color="k", alpha=0.2)
        ax.axhline(1, color="w", zorder=1)
    if kind == "u_value":
        ax.set(xlim=(0, 1), ylim=(0, None))
    else:
        ax.set_yticks([])


def legacy_plot_bf(
    idata: Any,
    var_name: str,
    prior: Any = None,
    ref_val: float = 0,
    colors: Any = ("C0", "C1"),
    figsize: Any = None,
    *,
    ax: Any = None,
) -> Any:
    """The Savage-Dickey Bayes factor on its densities, as in ArviZ 0.x."""
    ax = legacy_axes(1, ax, figsize=figsize)
    prior = idata["prior"][var_name] if prior is None else prior
    sides = {"Prior": prior, "Posterior": idata["posterior"][var_name]}
    heights = []
    for (label, values), color in zip(sides.items(), colors, strict=True):
        values = np.ravel(values)
        if values.dtype.kind == "f":
            curve = legacy_kde(values)
            ax.plot(*curve, color=color, label=label)
            heights.append(np.interp(ref_val, *curve))
        else:
            bars = {"density": True, "align": "left", "alpha": 0.5}
            ax.hist(values, legacy_bins(values), fc=color, label=label, **bars)
            heights.append((values == ref_val).mean())
    factor = heights[0] / heights[1]
    ax.plot([ref_val] * 2, heights, "ko")
    ax.axvline(ref_val, color="k", ls="--")
    ax.set_title(f"The BF_10 is {factor:.2f}\nThe BF_01 is {1 / factor:.2f}")
    ax.set(xlabel=var_name, ylabel="Density")
    ax.legend()
    return {"BF10": factor, "BF01": 1 / factor}, ax


def legacy_plot_dist_comparison(
    data: Any,
    *,
    figsize: Any = None,
    var_names: Any = None,
    coords: Any = None,
    legend: bool = True,
    labeller: Any = None,
) -> Any:
    """The prior, the posterior and both together, as in ArviZ 0.x."""
    sides = {}
    for group in ("prior", "posterior"):
        draws = legacy_dataset(data, group)
        draws = legacy_select(draws, var_names, coords=coords)
        sides[group] = {p[2]: p[3] for p in legacy_panels(draws, (), labeller)}
    titles = [title for title in sides["prior"] if title in sides["posterior"]]
    width, height = plt.rcParams["figure.figsize"]
    size = figsize or (2 * width, 2 * height * len(titles))
    figure, axes = plt.figure(figsize=size), []
    cells = figure.add_gridspec(2 * len(titles), 2)
    for index, title in enumerate(titles):
        row = [figure.add_subplot(cells[2 * index, side]) for side in (0, 1)]
        axes.append([*row, figure.add_subplot(cells[2 * index + 1, :])])
        for side, group in enumerate(sides):
            for on in (row[side], axes[-1][2]):
                curve = legacy_curve(sides[group][title])
                on.plot(*curve, color=f"C{side}", label=group)
                on.set_xlabel(title)
                if legend:
                    on.legend()
    return np.array(axes)
