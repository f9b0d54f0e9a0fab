# mypy: disable-error-code="import, no-untyped-call, attr-defined, arg-type, call-arg"
"""What the figures share, and those that draw arrays."""

from typing import Any

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
from scipy import interpolate, signal, stats

from .common import legacy_level
from .statistics import legacy_bins


def legacy_axes(count: int, ax: Any, grid: Any = None, **figure: Any) -> Any:
    """The axes given, or else a new figure laid out as in ArviZ 0.x."""
    if ax is not None:
        return ax
    best = 3 if count < 13 else 4
    wide = next((n for n in (best, 7 - best) if count % n == 0), best)
    wide = count if count <= 4 else wide
    rows, columns = grid or (-(-count // wide), wide)
    if figure.get("figsize") is None:
        size = np.multiply(plt.rcParams["figure.figsize"], (columns, rows))
        figure["figsize"] = size * (1.15 if count > 1 else 1)
    _, axes = plt.subplots(rows, columns, **figure)
    for spare in np.ravel(axes)[count:]:
        spare.set_axis_off()
    return axes


def legacy_panels(
    draws: Any, pooled: Any = None, labeller: Any = None
) -> list[tuple[str, Any, str, Any]]:
    """The name, selection, title and draws of each panel of ArviZ 0.x."""
    label = (labeller or az.labels.BaseLabeller()).make_label_vert
    skipped = {"chain", "draw", *(pooled or ())}
    order = [dim for dim in ("chain", "draw") if dim in draws.dims]
    draws = draws.transpose(*order, ...)
    panels = az.xarray_var_iter(draws, skip_dims=skipped)
    return [
        (v, sel, label(v, sel, at), values) for v, sel, at, values in panels
    ]


def legacy_curve(values: Any, cumulative: bool = False, **kde: Any) -> Any:
    """The x and y of a density, which ArviZ 0.x drew for constants too."""
    values = np.ravel(values).astype(float)
    values = values[np.isfinite(values)]
    if not values.size:
        return np.full((2, 2), np.nan)
    if len(set(values[:1000])) < 2 and not np.ptp(values):
        return values[[0, 0]], np.array([0.0, 1.0])
    grid, density, _ = az.kde(values, **kde)
    return grid, density.cumsum() / density.sum() if cumulative else density


def legacy_plot_hdi(
    x: Any,
    y: Any = None,
    hdi_prob: float | None = None,
    hdi_data: Any = None,
    color: Any = "C1",
    *,
    smooth: bool = True,
    smooth_kwargs: Any = None,
    figsize: Any = None,
    fill_kwargs: Any = None,
    plot_kwargs: Any = None,
    ax: Any = None,
) -> Any:
    """Shade the HDI of `y` along `x`, smoothed as in ArviZ 0.x."""
    if ax is None:
        ax = (
            plt.gca() if plt.get_fignums() else plt.figure(None, figsize).gca()
        )
    x = np.asarray(x)
    if hdi_data is None:
        draws = np.asarray(y).reshape(-1, len(x))
        hdi_data = az.hdi(draws, prob=legacy_level(hdi_prob), axis=0)
    elif hasattr(hdi_data, "data_vars"):
        (hdi_data,) = hdi_data.data_vars.values()
    band = np.asarray(hdi_data)
    if smooth:
        grid = np.linspace(x.min(), x.max(), 200)
        grid[0] = grid[:2].mean()
        window = {"window_length": 55, "polyorder": 2} | (smooth_kwargs or {})
        band = interpolate.griddata(x, band, grid)
        x, band = grid, signal.savgol_filter(band, axis=0, **window)
    else:
        x, band = np.sort(x), band[np.argsort(x)]
    ax.plot(x, band, **{"color": color, "alpha": 0} | (plot_kwargs or {}))
    fill = {"color": color, "alpha": 0.5} | (fill_kwargs or {})
    ax.fill_between(x, *band.T, **fill)
    return ax


def legacy_plot_kde(
    values: Any,
    values2: Any = None,
    *,
    cumulative: bool = False,
    rug: bool = False,
    label: Any = None,
    bw: Any = "default",
    rotated: bool = False,
    hdi_probs: Any = None,
    figsize: Any = None,
    plot_kwargs: Any = None,
    fill_kwargs: Any = None,
    ax: Any = None,
    legend: bool = True,
    **contours: Any,
) -> Any:
    """Draw a density of one or two arrays, as ArviZ 0.x did."""
    if ax is None:
        ax = (
            plt.gca() if plt.get_fignums() else plt.figure(None, figsize).gca()
        )
    if values2 is not None:
        return legacy_contours(ax, values, values2, hdi_probs, **contours)
    bw = "experimental" if bw == "default" else bw
    grid, density = legacy_curve(values, cumulative, bw=bw)
    line = dict(plot_kwargs or {})
    line["color"] = line.pop("c", line.get("color", "C0"))
    line.setdefault("label", label)
    ax.update_datalim([(0, 0)], updatex=rotated, updatey=not rotated)
    ax.plot(*(grid, density)[:: -1 if rotated else 1], **line)
    if (fill_kwargs or {}).get("alpha"):
        shade = ax.fill_betweenx if rotated else ax.fill_between
        shade(grid, density, **{"color": line["color"]} | fill_kwargs)
    if rug:
        marks = np.ravel(values), np.full(np.size(values), -density.max() / 20)
        marker = "_" if rotated else "|"
        ax.plot(*marks[:: -1 if rotated else 1], marker, c=line["color"])
    if legend and line["label"]:
        ax.legend()
    return ax


def legacy_contours(
    ax: Any,
    x: Any,
    y: Any,
    hdi_probs: Any = None,
    contour: bool = True,
    fill_last: bool = False,
    contour_kwargs: Any = None,
    contourf_kwargs: Any = None,
    pcolormesh_kwargs: Any = None,
) -> Any:
    """Draw a joint density, as ArviZ 0.x did."""
    pair = np.array([np.ravel(x), np.ravel(y)], float)
    pair = pair[:, :: max(pair.shape[1] // 4000, 1)]  # enough for a picture
    grid = np.meshgrid(*np.linspace(pair.min(1), pair.max(1), 64).T)
    density = stats.gaussian_kde(pair)(np.reshape(grid, (2, -1)))
    falling, shares = np.sort(density)[::-1], hdi_probs or [0.5, 0.8, 0.94]
    places = np.searchsorted(falling.cumsum() / falling.sum(), shares)
    levels = [0, *np.sort(falling[places]), falling[0]]
    surface = *grid, density.reshape(64, 64)
    if not contour:
        ax.pcolormesh(*surface, **pcolormesh_kwargs or {})
        return ax
    lines = {"levels": levels, "colors": "0.5"} | (contour_kwargs or {})
    if "cmap" in lines:
        del lines["colors"]
    fill = {"levels": lines["levels"]} | (contourf_kwargs or {})
    filled = ax.contourf(*surface, **fill)
    if not fill_last:
        colors = filled.get_facecolor()
        colors[0, 3] = 0
        filled.set(alpha=None, facecolor=colors, array=None)
    ax.contour(*surface, **lines)
    ax.grid(False)
    return ax


def legacy_plot_dist(
    values: Any,
    values2: Any = None,
    color: Any = "C0",
    kind: str = "auto",
    *,
    hist_kwargs: Any = None,
    **options: Any,
) -> Any:
    """Bars for whole numbers and else a density, as in ArviZ 0.x."""
    values = np.ravel(values)
    is_whole = values.dtype.kind in "iub"
    if kind == "kde" or (kind == "auto" and not is_whole):
        line = {"color": color} | (options.pop("plot_kwargs", None) or {})
        return legacy_plot_kde(values, values2, plot_kwargs=line, **options)
    if (ax := options.get("ax")) is None:
        size = options.get("figsize")
        ax = plt.gca() if plt.get_fignums() else plt.figure(None, size).gca()
    bars = {"color": color, "rwidth": 0.9, "density": True}
    bars |= {key: options.get(key) for key in ("label", "cumulative")}
    bars["orientation"] = (
        "horizontal" if options.get("rotated") else "vertical"
    )
    bars["align"] = "left" if is_whole else "mid"
    bars |= {"bins": legacy_bins(values + 0)} | (hist_kwargs or {})
    edges = ax.hist(values + 0, **bars)[1]
    if is_whole:
        (ax.yaxis if options.get("rotated") else ax.xaxis).set_ticks(
            edges[:-1]
        )
    if bars["label"] is not None:
        ax.legend()
    return ax
