# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Diagnostic and comparison plots, on matplotlib axes."""

from functools import partial
from typing import Any

import arviz as az
import numpy as np
from scipy import interpolate, stats

from .common import legacy_dataset, legacy_select
from .plot_common import legacy_axes, legacy_curve, legacy_panels
from .statistics import legacy_autocorr, legacy_bfmi


def legacy_ranks(ax: Any, chains: Any, kind: str, colors: Any = None) -> None:
    """A histogram of ranks for each chain, as ArviZ 0.x drew it."""
    values = chains.ravel()
    if values.dtype.kind == "i" and np.ptp(values):  # a spline breaks the ties
        x = np.linspace(values.min(), values.max(), values.size)
        inner = np.linspace(x[0] + 0.001, x[-1] - 0.001, values.size)
        values = interpolate.CubicSpline(x, values)(inner)
    ranks = stats.rankdata(values).reshape(chains.shape)
    count = int(np.ceil(2 * np.log2(ranks.shape[1])) + 1)
    edges = np.histogram_bin_edges(ranks, count, (0, ranks.size))
    counts = [np.histogram(row, edges, density=True)[0] for row in ranks]
    middles, gap = (edges[1:] + edges[:-1]) / 2, 2 / ranks.size
    for chain, heights in enumerate(counts):
        color, base = colors[chain] if colors else f"C{chain}", chain * gap
        if kind == "bars":
            ax.bar(middles, heights, edges[1], base, color=color, ec="w")
            ax.axhline(base + heights.mean(), color="k", ls="--")
        else:
            ax.vlines(middles, heights.mean(), heights, color=color)
            ax.plot(middles, heights, "o", color=color)
            ax.axhline(heights.mean(), color="k", ls="--")
    ax.set_xlabel("Rank (all chains)")
    if kind == "bars":
        rows = np.arange(len(counts))
        ax.set_yticks(rows * gap, rows)
        ax.set_ylabel("Chain")


def legacy_plot_rank(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    *,
    coords: Any = None,
    kind: str = "bars",
    colors: Any = "cycle",
    labeller: Any = None,
    grid: Any = None,
    figsize: Any = None,
    ax: Any = None,
) -> Any:
    """Rank histograms, as in ArviZ 0.x. ArviZ 1 draws curves instead."""
    draws = legacy_select(legacy_dataset(data), var_names, filter_vars, coords)
    panels = legacy_panels(draws, None, labeller)
    panels = panels[: az.rcParams["plot.max_subplots"] or 40]
    axes = legacy_axes(len(panels), ax, grid, figsize=figsize)
    if isinstance(colors, str):
        colors = None if colors == "cycle" else [colors] * draws.sizes["chain"]
    for on, (*_, title, chains) in zip(np.ravel(axes), panels, strict=False):
        legacy_ranks(on, chains, kind, colors)
        on.set_title(title)
    return axes


def legacy_plot_autocorr(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    max_lag: int | None = None,
    combined: bool = False,
    *,
    coords: Any = None,
    grid: Any = None,
    figsize: Any = None,
    labeller: Any = None,
    ax: Any = None,
) -> Any:
    """Bars of autocorrelation, a panel for each chain, as in ArviZ 0.x."""
    draws = legacy_select(legacy_dataset(data), var_names, filter_vars, coords)
    panels = []
    for *_, title, chains in legacy_panels(draws, None, labeller):
        apart = [(f"{title}\n{n}", chain) for n, chain in enumerate(chains)]
        panels += [(title, chains.ravel())] if combined else apart
    panels = panels[: az.rcParams["plot.max_subplots"] or 40]
    figure = {"figsize": figsize, "sharex": True, "sharey": True}
    axes = legacy_axes(len(panels), ax, grid, **figure)
    lags = max_lag or min(100, draws.sizes["draw"])
    for on, (title, values) in zip(np.ravel(axes), panels, strict=False):
        noise = 1.96 / np.sqrt(len(values))
        on.fill_between([0, lags], -noise, noise, color="0.75")
        on.vlines(np.arange(lags), 0, legacy_autocorr(values)[:lags])
        on.set(title=title, xlim=(0, lags), ylim=(-1, 1))
    return axes


def legacy_plot_ess(
    idata: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    kind: str = "local",
    relative: bool = False,
    *,
    coords: Any = None,
    figsize: Any = None,
    grid: Any = None,
    n_points: int = 20,
    min_ess: float = 400,
    labeller: Any = None,
    ax: Any = None,
    **look: Any,
) -> Any:
    """The ESS by quantile, or as draws accumulate, as in ArviZ 0.x."""
    draws = legacy_select(
        legacy_dataset(idata), var_names, filter_vars, coords
    )
    panels = legacy_panels(draws, None, labeller)
    panels = panels[: az.rcParams["plot.max_subplots"] or 40]
    axes = legacy_axes(len(panels), ax, grid, figsize=figsize)
    ess, steps = partial(az.ess, relative=relative), np.arange(n_points)
    kind = kind.lower()
    for on, (*_, title, chains) in zip(np.ravel(axes), panels, strict=False):
        if kind == "evolution":
            length = chains.shape[1]
            ends = np.linspace(length // n_points, length, n_points, dtype=int)
            x = (steps + 1) * chains.size / n_points
            for method, prob in (("bulk", None), ("tail", (0.05, 0.95))):
                parts = (chains[:, : end + 1] for end in ends)
                y = [ess(part, method=method, prob=prob) for part in parts]
                on.plot(x, y, "o-", label=method)
            on.legend(title="Method")
        else:
            x = np.linspace(1, n_points - 1, n_points) / n_points
            probs: Any = x
            if kind == "local":
                x = steps / n_points
                probs = [(p, min(p + 1 / n_points, 1)) for p in x]
            y = [ess(chains, method=kind, prob=prob) for prob in probs]
            on.plot(x, y, **{"marker": "o", "linestyle": "none"} | look)
        floor = min_ess / chains.size if relative else min_ess
        on.axhline(floor, color="gray", ls="--")
        along = "Total number of draws" if kind == "evolution" else "Quantile"
        on.set(title=title, xlabel=along, ylabel="ESS", ylim=(0, None))
    return axes


def legacy_plot_energy(
    data: Any,
    *,
    bfmi: bool = True,
    figsize: Any = None,
    legend: bool = True,
    fill_color: Any = ("C0", "C5"),
    ax: Any = None,
) -> Any:
    """The marginal energy and its transitions, as in ArviZ 0.x."""
    ax = legacy_axes(1, ax, figsize=figsize)
    energy = legacy_dataset(data, "sample_stats")["energy"]
    energy = energy.transpose("chain", "draw").values
    shown = {"Marginal Energy": energy - energy.mean()}
    shown["Energy transition"] = np.diff(energy)
    for (label, values), color in zip(shown.items(), fill_color, strict=True):
        curve = legacy_curve(values)
        ax.fill_between(*curve, color=color, alpha=0.75, label=label)
    for chain, value in enumerate(legacy_bfmi(energy) if bfmi else ()):
        ax.plot([], alpha=0, label=f"chain {chain:>2} BFMI = {value:.2f}")
    if legend:
        ax.legend()
    ax.set(xticks=[], yticks=[])
    return ax


def legacy_plot_compare(
    comp_df: Any,
    insample_dev: bool = False,
    plot_standard_error: bool = True,
    plot_ic_diff: bool = False,
    *,
    legend: bool = False,
    title: bool = True,
    figsize: Any = None,
    ax: Any = None,
) -> Any:
    """Each model's criterion and its error, on ArviZ 0.x's own axis."""
    table = comp_df.sort_values("rank")
    ax = legacy_axes(1, ax, figsize=figsize or (6, len(table)))
    name = next(c for c in ("elpd_loo", "elpd_waic", "elpd") if c in table)
    scale = table["scale"].iloc[0] if "scale" in table else "log"
    x, y = table[name].to_numpy(), -np.arange(len(table))
    errors = table["se"] if plot_standard_error else None
    ax.errorbar(x, y, xerr=errors, fmt="ko", mfc="w", label="ELPD")
    if plot_ic_diff:
        look = {"fmt": "^", "color": "gray", "label": "ELPD difference"}
        ax.errorbar(x[1:], y[1:] + 0.5, xerr=table["dse"].iloc[1:], **look)
    if insample_dev:
        unit = {"log": 1, "negative_log": -1}.get(scale, -2)
        penalty = table[name.replace("elpd", "p")].to_numpy()
        ax.plot(x + unit * penalty, y, "ko", label="In-sample ELPD")
    ax.axvline(x[0], color="gray", ls="--")
    ax.set_yticks(y, table.index)
    ax.set(xlabel=f"{name} ({scale})", ylim=(y[-1] - 0.5, 0.5))
    if title:
        better = "higher" if scale == "log" else "lower"
        ax.set_title(f"Model comparison\n{better} is better")
    if legend:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def legacy_plot_khat(
    khats: Any,
    color: Any = "C0",
    *,
    show_hlines: bool = False,
    show_bins: bool = False,
    threshold: float | None = None,
    figsize: Any = None,
    ax: Any = None,
) -> Any:
    """The Pareto k of each observation, as in ArviZ 0.x."""
    ax = legacy_axes(1, ax, figsize=figsize)
    good = getattr(khats, "good_k", 0.7)
    values = np.ravel(getattr(khats, "pareto_k", khats))
    ax.scatter(np.arange(len(values)), values, marker="+", color=color)
    for index in np.flatnonzero(values > threshold) if threshold else ():
        ax.annotate(str(index), (index, values[index]), ha="center")
    for limit in (0, good, 1) if show_hlines else ():
        ax.axhline(limit, color="C1", ls="--", alpha=0.7)
    edges = np.array([min(values.min(), 0), good, 1, max(values.max(), 1)])
    for part, count in enumerate(np.histogram(values, edges)[0]):
        if show_bins and count:
            middle = min(edges[part : part + 2].mean(), values.max())
            ax.text(len(values), middle, f"{count / len(values):.1%}")
    ax.set(xlabel="Data Point", ylabel="Shape parameter k")
    return ax


def legacy_plot_parallel(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    *,
    coords: Any = None,
    figsize: Any = None,
    legend: bool = True,
    colornd: Any = "k",
    colord: Any = "C1",
    shadend: float = 0.025,
    labeller: Any = None,
    ax: Any = None,
    norm_method: str | None = None,
) -> Any:
    """A line for each draw, the divergent ones on top, as in ArviZ 0.x."""
    draws = legacy_select(legacy_dataset(data), var_names, filter_vars, coords)
    panels = legacy_panels(draws, None, labeller)
    rows = np.array([np.ravel(panel[3]) for panel in panels], float)
    if norm_method == "normal":
        rows = stats.zscore(rows, axis=1)
    elif norm_method == "minmax":
        rows = (rows - rows.min(1)[:, None]) / np.ptp(rows, axis=1)[:, None]
    elif norm_method == "rank":
        rows = stats.rankdata(rows, axis=1)
    flags = legacy_dataset(data, "sample_stats")["diverging"]
    flags = flags.sel(draws[["chain", "draw"]].coords)
    flags = flags.transpose("chain", "draw").values.ravel()
    ax = legacy_axes(1, ax, figsize=figsize)
    ax.plot(rows[:, ~flags], color=colornd, alpha=shadend)
    ax.plot([], color=colornd, label="non-divergent")
    if flags.any():
        ax.plot(rows[:, flags], color=colord, lw=1)
        ax.plot([], color=colord, label="divergent")
    ax.set_xticks(range(len(panels)), [panel[2] for panel in panels])
    if legend:
        ax.legend()
    return ax
