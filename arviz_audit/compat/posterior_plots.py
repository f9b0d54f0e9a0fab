# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Densities of a posterior, on matplotlib axes."""

from typing import Any

import arviz as az
import numpy as np
import xarray as xr

from .common import legacy_dataset, legacy_level, legacy_select
from .plot_common import legacy_axes, legacy_curve, legacy_panels
from .statistics import legacy_bins


def legacy_point(kind: str, values: Any) -> float:
    """The mean, median or mode, as ArviZ 0.x's plots took it."""
    if kind != "mode":
        return float(
            np.median(values) if kind == "median" else np.mean(values)
        )
    if values.dtype.kind == "f":
        grid, weights = legacy_curve(values)
    else:
        grid, weights = np.unique(values, return_counts=True)
    return float(grid[weights.argmax()])


def legacy_plot_posterior(
    data: Any,
    var_names: Any = None,
    filter_vars: str | None = None,
    *,
    combine_dims: Any = None,
    transform: Any = None,
    coords: Any = None,
    grid: Any = None,
    figsize: Any = None,
    textsize: float | None = None,
    hdi_prob: Any = None,
    round_to: int | None = None,
    point_estimate: str | None = "auto",
    group: str = "posterior",
    rope: Any = None,
    ref_val: Any = None,
    rope_color: Any = "C2",
    ref_val_color: Any = "C1",
    kind: str = "kde",
    bins: Any = None,
    labeller: Any = None,
    ax: Any = None,
    backend_kwargs: Any = None,
    **line: Any,
) -> Any:
    """Densities that print their HDI and shares, as in ArviZ 0.x."""
    draws = legacy_dataset(data, group)
    draws = transform(draws) if transform else draws
    draws = legacy_select(draws, var_names, filter_vars, coords)
    panels = legacy_panels(draws, combine_dims, labeller)
    panels = panels[: az.rcParams["plot.max_subplots"] or 40]
    figure = {"figsize": figsize} | (backend_kwargs or {})
    axes = legacy_axes(len(panels), ax, grid, **figure)
    if point_estimate == "auto":
        point_estimate = az.rcParams["stats.point_estimate"]
    line.setdefault("color", line.pop("c", "C0"))
    targets = zip(np.ravel(axes), panels, strict=False)
    for index, (on, (name, where, title, values)) in enumerate(targets):
        values = values[np.isfinite(values)] + 0
        if kind == "kde" and values.dtype.kind == "f":
            on.plot(*legacy_curve(values), **line)
        else:
            edges = legacy_bins(values) if bins is None else bins
            on.hist(values, edges, **{"alpha": 0.35, "align": "left"} | line)
        if "label" in line:
            on.legend()
        on.set(title=title, yticks=[])
        on.spines[["left", "top", "right"]].set_visible(False)
        marks = {"rope": rope, "ref_val": ref_val}
        for key, given in marks.items():
            if isinstance(given, dict):
                marks[key] = None
                for entry in given.get(name, ())[::-1]:
                    if entry.items() <= {**where, key: entry[key]}.items():
                        marks[key] = entry[key]
        if isinstance(ref_val, list):
            marks["ref_val"] = ref_val[index]
        legacy_annotate(
            on,
            values,
            hdi_prob,
            point_estimate,
            (marks["ref_val"], ref_val_color),
            (marks["rope"], rope_color),
            digits=2 if round_to is None else round_to,
            size=textsize or 14,
        )
    return axes


def legacy_annotate(
    ax: Any,
    values: Any,
    level: Any,
    point: str | None,
    reference: Any,
    rope: Any,
    digits: int,
    size: float,
) -> None:
    """Write on a density what ArviZ 0.x's `plot_posterior` did."""
    top, middle = ax.get_ylim()[1], values.mean()

    def write(x: float, height: float, text: str, **look: Any) -> None:
        ax.text(x, top * height, text, size=size, **{"ha": "center"} | look)

    def short(x: float) -> str:
        return f"{x:.{max(len(str(int(abs(x)))) * (abs(x) >= 1), digits)}g}"

    if not isinstance(level, str):  # "hide"
        level = legacy_level(level)
        low, high = az.hdi(values, prob=level)
        ax.plot([low, high], [top / 50] * 2, "k", lw=3, solid_capstyle="butt")
        write(low, 0.07, f"{short(low)} ", ha="right")
        write(high, 0.07, f" {short(high)}", ha="left")
        write((low + high) / 2, 0.3, f"{level:.0%} HDI")
    if point:
        centre = legacy_point(point, values)
        write(centre, 0.8, f"{point}={short(centre)}")
    at, color = reference
    if at is not None:
        ax.axvline(at, 0.05, 0.75, color=color, alpha=0.65)
        below, above = (values < at).mean(), (values >= at).mean()
        shares = f"{below:.1%} <{at:g}< {above:.1%}"
        write(middle, 0.6, shares, color=color, weight="bold")
    ends, color = rope
    if ends is not None:
        ax.hlines(top / 50, *ends, color=color, lw=7.5, alpha=0.7, zorder=0)
        inside = ((values > ends[0]) & (values <= ends[1])).mean()
        look = {"color": color, "weight": "bold"}
        write(middle, 0.45, f"{inside:.1%} in ROPE", **look)
        write(ends[0], 0.2, short(ends[0]), ha="right", **look)
        write(ends[1], 0.2, short(ends[1]), ha="left", **look)


def legacy_plot_density(
    data: Any,
    group: str = "posterior",
    data_labels: Any = None,
    var_names: Any = None,
    *,
    filter_vars: str | None = None,
    hdi_prob: float | None = None,
    point_estimate: str | None = "auto",
    colors: Any = "cycle",
    shade: float = 0.0,
    grid: Any = None,
    figsize: Any = None,
    labeller: Any = None,
    ax: Any = None,
    backend_kwargs: Any = None,
) -> Any:
    """Densities that are cut off at their HDI, as in ArviZ 0.x."""
    models = legacy_models(data, group, var_names, filter_vars)
    panels = [legacy_panels(draws, None, labeller) for draws in models]
    titles = list(dict.fromkeys(p[2] for model in panels for p in model))
    titles = titles[: az.rcParams["plot.max_subplots"] or 40]
    figure = {"figsize": figsize, "squeeze": False} | (backend_kwargs or {})
    grid = grid or (-(-len(titles) // 3), min(len(titles), 3))
    axes = legacy_axes(len(titles), ax, grid, **figure)
    targets = dict(zip(titles, np.ravel(axes), strict=False))
    if point_estimate == "auto":
        point_estimate = az.rcParams["stats.point_estimate"]
    for index, model in enumerate(panels):
        color = colors if isinstance(colors, str) else colors[index]
        color = f"C{index}" if color == "cycle" else color
        for *_, title, values in (p for p in model if p[2] in targets):
            on, values = targets[title], values.ravel()
            low, high = az.hdi(values, prob=legacy_level(hdi_prob))
            inside = values[(low <= values) & (values <= high)]
            x, y = legacy_curve(inside)
            y = y * legacy_level(hdi_prob)
            on.plot([x[0], *x, x[-1]], [0, *y, 0], color=color)
            on.fill_between(x, y, color=color, alpha=shade)
            if point_estimate:
                centre = legacy_point(point_estimate, values)
                on.plot(centre, 0, "o", color=color, mec="k")
            on.set(title=title, yticks=[])
        if len(models) > 1:
            label = data_labels[index] if data_labels else index
            np.ravel(axes)[0].plot([], color=color, label=label)
            np.ravel(axes)[0].legend()
    return axes


def legacy_models(
    data: Any, group: str, var_names: Any, filter_vars: Any
) -> list[Any]:
    """The draws of each model, of which ArviZ 0.x took one or a list."""
    fits = data if isinstance(data, list | tuple) else [data]
    models = [legacy_dataset(fit, group) for fit in fits]
    every = {name: 0 for draws in models for name in draws}
    names = legacy_select(xr.Dataset(every), var_names, filter_vars)
    return [draws[[n for n in names if n in draws]] for draws in models]
