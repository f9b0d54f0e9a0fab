# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Traces and pairs of draws, on matplotlib axes."""

import re
from typing import Any

import arviz as az
import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from .common import legacy_dataset, legacy_select
from .diagnostic_plots import legacy_ranks
from .plot_common import (
    legacy_axes,
    legacy_contours,
    legacy_curve,
    legacy_panels,
)
from .posterior_plots import legacy_point
from .statistics import legacy_bins


def legacy_plot_trace(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    *,
    transform: Any = None,
    coords: Any = None,
    divergences: Any = "auto",
    kind: str = "trace",
    figsize: Any = None,
    lines: Any = None,
    compact: bool = True,
    combined: bool = False,
    chain_prop: Any = None,
    legend: bool = False,
    labeller: Any = None,
    axes: Any = None,
    backend_kwargs: Any = None,
) -> Any:
    """A density and a trace in each row of axes, as in ArviZ 0.x."""
    draws = legacy_select(legacy_dataset(data), var_names, filter_vars, coords)
    draws = transform(draws) if transform else draws
    rows: dict[str, list[Any]] = {}
    for name, where, title, values in legacy_panels(draws, None, labeller):
        rows.setdefault(name if compact else title, []).append(
            (name, where, values + 0)
        )
    count = min(len(rows), (az.rcParams["plot.max_subplots"] or 40) // 2)
    figure = {"figsize": figsize or (12, 2 * count)} | (backend_kwargs or {})
    axes = legacy_axes(2 * count, axes, (count, 2), squeeze=False, **figure)
    stats = getattr(data, "sample_stats", {}) if divergences else {}
    for (left, right), title in zip(axes, rows, strict=False):
        for index, (name, where, chains) in enumerate(rows[title]):
            looks = legacy_chain_looks(len(chains), index, compact, chain_prop)
            legacy_trace_row(left, right, chains, looks, combined, kind)
            marks = [
                value
                for key, wanted, at in (lines or ())
                if key == name and index == 0 and (compact or wanted == where)
                for value in np.ravel(at)
            ]
            for value in marks:
                left.axvline(value, color="k", alpha=0.75)
                if kind == "trace":
                    right.axhline(value, color="k", alpha=0.75)
            if "diverging" in stats and kind == "trace":
                flags = stats["diverging"].sel(draws[["chain", "draw"]].coords)
                found = chains[flags.values], np.nonzero(flags.values)[1]
                for on, x in zip((left, right), found, strict=True):
                    along = on.get_xaxis_transform()
                    on.plot(x, np.zeros(len(x)), "k|", ms=20, transform=along)
        left.set(title=title, yticks=[])
        right.set(title=title)
    if legend:
        axes[0][0].legend(range(draws.sizes["chain"]), title="chain")
    return axes


def legacy_chain_looks(
    count: int, index: int, compact: bool, chain_prop: Any
) -> list[dict[str, Any]]:
    """How ArviZ 0.x told the chains of a trace apart."""
    cycles = {"linestyle": ["-", ":", "--", "-."]}
    cycles["color"] = [f"C{chain}" for chain in range(count)]
    varied = chain_prop or ("linestyle" if compact else "color")
    if isinstance(varied, str):
        varied = {varied: cycles.get(varied, cycles["linestyle"])}
    return [
        {"color": f"C{index}"}
        | {key: cycle[chain % len(cycle)] for key, cycle in varied.items()}
        for chain in range(count)
    ]


def legacy_trace_row(
    left: Any, right: Any, chains: Any, looks: Any, combined: bool, kind: str
) -> None:
    """One variable of ArviZ 0.x's trace plot."""
    shown = [chains.ravel()] if combined else chains
    for values, look in zip(shown, looks, strict=False):
        if values.dtype.kind == "f":
            left.plot(*legacy_curve(values), **look)
        else:
            bars = {"align": "left", "density": True, "rwidth": 0.9}
            left.hist(values, legacy_bins(values), alpha=0.35, **bars | look)
    if kind != "trace":
        legacy_ranks(right, chains, kind.removeprefix("rank_"))
        return
    for values, look in zip(chains, looks, strict=True):
        right.plot(values, **{"alpha": 0.35} | look)
    right.set_xlim(0, chains.shape[1] - 1)


def legacy_plot_pair(
    data: Any,
    group: str = "posterior",
    var_names: Any = None,
    *,
    filter_vars: str | None = None,
    coords: Any = None,
    marginals: bool = False,
    figsize: Any = None,
    kind: Any = "scatter",
    gridsize: Any = "auto",
    divergences: bool = False,
    labeller: Any = None,
    ax: Any = None,
    divergences_kwargs: Any = None,
    scatter_kwargs: Any = None,
    kde_kwargs: Any = None,
    point_estimate: str | None = None,
    reference_values: Any = None,
) -> Any:
    """Each pair of variables on axes of its own, as in ArviZ 0.x."""
    draws = legacy_dataset(data, group)
    draws = legacy_select(draws, var_names, filter_vars, coords)
    skip = 0 if marginals else 1
    most = int(np.sqrt(2 * (az.rcParams["plot.max_subplots"] or 40))) + skip
    panels = legacy_panels(draws, None, labeller)[:most]
    side, kinds = len(panels) - skip, np.ravel(kind)
    is_framed = marginals and side == 2  # the densities then frame one panel
    layout: Any = {"width_ratios": [6, 1], "height_ratios": [1, 6]}
    layout = layout | {"sharey": "row"} if is_framed else {}
    axes = legacy_axes(
        side**2, ax, (side, side), figsize=figsize, sharex="col", **layout
    )
    cells = np.reshape(axes, (side, side)) if np.size(axes) > 1 else [[axes]]
    stats = getattr(data, "sample_stats", {}) if divergences else {}
    marked = {}
    for _name, _where, title, values in panels:
        key = title.replace("\n", " ")
        centre = point_estimate and legacy_point(point_estimate, values)
        marked[title] = centre, (reference_values or {}).get(key)
    for row, column in np.ndindex(side, side):
        on = np.ravel(cells[row][column])[0]
        if column > row:
            on.set_axis_off()
            continue
        (across, x), (up, y) = panels[column][2:], panels[row + skip][2:]
        x, y = x.ravel(), y.ravel()
        on.set_xlabel(across if row == side - 1 else "")
        on.set_ylabel(up if column == 0 else "")
        if row + skip == column:
            on.plot(*legacy_curve(x)[:: -1 if is_framed and row else 1])
            on.axis("off" if is_framed else "on")
            continue
        dots = {"marker": ".", "linewidth": 0} | (scatter_kwargs or {})
        legacy_joint(on, x, y, kinds, dots, gridsize, kde_kwargs or {})
        if "diverging" in stats:
            flags = stats["diverging"].sel(draws[["chain", "draw"]].coords)
            look = {"marker": "o", "mec": "k", "color": "C1", "lw": 0}
            look = normalize_kwargs(look, Line2D)
            look |= normalize_kwargs(divergences_kwargs, Line2D)
            on.plot(x[flags.values.ravel()], y[flags.values.ravel()], **look)
        (x_at, x_true), (y_at, y_true) = marked[across], marked[up]
        if point_estimate:
            on.axvline(x_at, color="k")
            on.axhline(y_at, color="k")
        if x_true is not None and y_true is not None:
            on.plot(x_true, y_true, "o", color="C2", mec="k")
    return axes


def legacy_joint(
    ax: Any, x: Any, y: Any, kinds: Any, dots: Any, gridsize: Any, kde: Any
) -> None:
    """One panel of ArviZ 0.x's pair plot."""
    if "scatter" in kinds:
        ax.scatter(x, y, **normalize_kwargs(dots, PathCollection))
    if "kde" in kinds:
        # `plot_kde` used its other keywords only for a single variable.
        keys = [k for k in kde if re.match("hdi|contour|fill_last|pcolor", k)]
        legacy_contours(ax, x, y, **{key: kde[key] for key in keys})
    if "hexbin" in kinds:
        cells = int(len(x) ** 0.35) if gridsize == "auto" else gridsize
        ax.hexbin(x, y, gridsize=cells, mincnt=1)
        ax.grid(False)
