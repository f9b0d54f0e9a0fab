# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""Forest and ridge plots, on matplotlib axes."""

from functools import partial
from typing import Any

import arviz as az
import matplotlib.pyplot as plt
import numpy as np

from .common import legacy_level
from .plot_common import legacy_axes, legacy_curve
from .posterior_plots import legacy_models


def legacy_plot_forest(
    data: Any,
    kind: str = "forestplot",
    model_names: Any = None,
    var_names: Any = None,
    *,
    filter_vars: str | None = None,
    transform: Any = None,
    coords: Any = None,
    combined: bool = False,
    combine_dims: Any = None,
    hdi_prob: float | None = None,
    rope: Any = None,
    quartiles: bool = True,
    ess: bool = False,
    r_hat: bool = False,
    colors: Any = "cycle",
    textsize: float | None = None,
    legend: bool = True,
    labeller: Any = None,
    ridgeplot_alpha: float | None = None,
    ridgeplot_overlap: float = 2,
    ridgeplot_truncate: bool = True,
    figsize: Any = None,
    ax: Any = None,
) -> Any:
    """Rows of HDIs and quartiles under their title, as in ArviZ 0.x."""
    models = legacy_models(data, "posterior", var_names, filter_vars)
    label = (labeller or az.labels.BaseLabeller()).make_label_flat
    rows: dict[Any, list[Any]] = {}
    for index, draws in enumerate(models):
        draws = draws.sel({k: coords[k] for k in coords or () if k in draws})
        draws = transform(draws) if transform else draws
        pooled = {"chain", "draw", *(combine_dims or ())}
        draws = draws.transpose("chain", "draw", ...)
        for name, at, places, chains in az.xarray_var_iter(
            draws, skip_dims=pooled, combined=True
        ):
            shown = "" if any(places.values()) else name  # on its first row
            rows.setdefault((name, label(shown, at, places)), []).append(
                (index, chains)
            )
    names = model_names or [f"Model {n}" for n in range(len(models))]
    if len(models) > 1 and not legend:
        rows = {
            (name, f"{names[entry[0]]}: {text}"): [entry]
            for (name, text), row in rows.items()
            for entry in row
        }
    asked = {"ess": ess, "r_hat": r_hat}
    checks = [name for name in asked if asked[name]]
    count = sum(1 if combined else len(c) for r in rows.values() for _, c in r)
    size = figsize or (6 + 2 * len(checks), 3 + len(models[0]) + count / 10)
    layout = {"sharey": True, "width_ratios": [3] + [1] * len(checks)}
    axes = np.ravel(legacy_axes(1 + len(checks), ax, figsize=size, **layout))
    if isinstance(colors, str):
        cycle = [f"C{index}" for index in range(len(models))]
        colors = cycle if colors == "cycle" else [colors] * len(models)
    level = legacy_level(hdi_prob)
    draw: Any = partial(legacy_whisker, level=level, quartiles=quartiles)
    axes[0].set_title(f"{level:.1%} HDI")
    if kind == "ridgeplot":
        cut = level if ridgeplot_truncate else None
        draw = partial(
            legacy_ridge,
            level=cut,
            height=ridgeplot_overlap / 3,
            alpha=ridgeplot_alpha,
        )
        axes[0].set_title("")
    ticks = legacy_rows(axes, rows, colors, combined, checks, draw)
    axes[0].set_yticks(ticks, [text for _, text in rows][::-1], size=textsize)
    axes[0].yaxis.grid(False)
    if rope is not None:
        axes[0].axvspan(*rope, color="C2", alpha=0.5, zorder=0)
    if legend and len(models) > 1:
        keys = [plt.Line2D([], [], color=c) for c in colors[: len(models)]]
        axes[0].legend(keys, names)
    return axes


def legacy_rows(
    axes: Any, rows: Any, colors: Any, combined: bool, checks: Any, draw: Any
) -> list[float]:
    """Draw ArviZ 0.x's forest from the bottom up; give each row's height."""
    y = 0.0
    ticks: list[float] = []
    for row in reversed(rows.values()):
        start = y
        for index, chains in reversed(row):
            for on, check in zip(axes[1:], checks, strict=False):
                measure = az.ess if check == "ess" else az.rhat
                value = measure(chains.reshape(len(chains), -1))
                on.plot(value, y, "o", color=colors[index], mec="k")
            for values in [chains] if combined else chains:
                draw(axes[0], values, y, colors[index])
                y += 0.3
        ticks.append((start + y - 0.3) / 2)
        y += 0.7
    axes[0].update_datalim([(0, -0.5), (0, y - 0.5)], updatex=False)
    for on, check in zip(axes[1:], checks, strict=False):
        on.set(title=check, xlim=(0, None) if check == "ess" else (0.9, 2.1))
    return ticks


def legacy_whisker(
    ax: Any, values: Any, y: float, color: Any, level: float, quartiles: bool
) -> None:
    """One row of ArviZ 0.x's forest plot."""
    values = values.ravel() + 0
    ax.hlines(y, *az.hdi(values, prob=level), color=color, lw=1.5)
    if quartiles:
        ax.hlines(y, *np.percentile(values, [25, 75]), color=color, lw=3)
    ax.plot(np.median(values), y, "o", color=color, mfc=ax.get_facecolor())


def legacy_ridge(
    ax: Any,
    values: Any,
    y: float,
    color: Any,
    level: Any,
    height: float,
    alpha: Any,
) -> None:
    """One row of ArviZ 0.x's ridge plot, cut off at its HDI."""
    values = values.ravel()
    if level:
        low, high = az.hdi(values, prob=level)
        values = values[(low <= values) & (values <= high)]
    x, density = legacy_curve(values)
    top, depth = y + height * density / density.max(), 2 + 1 / (1 + y)
    ax.fill_between(x, y, top, color=color, alpha=alpha, zorder=depth)
    ax.plot([x[0], *x, x[-1], x[0]], [y, *top, y, y], "k", lw=1, zorder=depth)
