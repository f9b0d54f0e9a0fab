"""Read the texts, marker positions and bands of a matplotlib figure, whichever code drew them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

MAX_MARKER_COUNT = 100  # an artist with more points shows draws, not estimates or reference values
MIN_ROW_GAP = 0.5  # ArviZ 1 puts forest rows 1 apart, and a row's chains and models at most 0.4 apart


def read_figure(figure: Any) -> dict[str, Any]:
    all_axes = [axes for axes in figure.findobj(sys.modules["matplotlib.axes"].Axes) if axes.get_visible()]
    texts, tick_labels = [*figure.texts], []
    for axes in all_axes:
        texts += [axes.title, axes._left_title, axes._right_title, *axes.texts]
        if axes.axison:
            texts += [axes.xaxis.label, axes.yaxis.label]
            tick_labels += [*axes.get_xticklabels(), *axes.get_yticklabels()]
    for legend in figure.findobj(sys.modules["matplotlib.legend"].Legend):
        texts += [legend.get_title(), *legend.get_texts()] if legend.get_visible() else []
    return {
        "texts": get_visible_strings(texts),
        "labels": get_visible_strings(tick_labels),
        "panels": list(map(read_positions, all_axes)),
        "bands": [band for axes in all_axes for band in read_bands(axes.collections)],
    }


def get_visible_strings(texts: list[Any]) -> list[str]:
    return [text.get_text() for text in texts if text.get_visible() and text.get_text()]


def read_positions(axes: Any) -> dict[str, list[float]]:
    """Return the data coordinates of the markers, straight lines and spans on `axes`."""
    numpy = sys.modules["numpy"]
    positions: dict[str, list[float]] = {"x": [], "y": []}
    for artist, points, is_marker in _iterate_shapes(axes):
        points = numpy.ma.filled(numpy.ma.asarray(points, float), numpy.nan).reshape(-1, 2)
        if not 0 < len(points) <= MAX_MARKER_COUNT or not numpy.isfinite(points).all():
            continue
        transform = artist.get_transform()
        # matplotlib 3.11 corrected the spelling of this method.
        contains_branch = (
            getattr(transform, "contains_branch_separately", None) or transform.contains_branch_seperately
        )
        is_in_data = contains_branch(axes.transData)
        distinct_counts = [len(set(column)) for column in points.T.tolist()]
        if is_marker or max(distinct_counts) <= 2:
            for index, name in enumerate("xy"):
                # A collection's transform applies to its marker path, not to its offsets.
                if is_in_data[index] or (is_marker and artist in axes.collections):
                    positions[name] += set(points[:, index].tolist())
    return positions


def _iterate_shapes(axes: Any) -> Iterator[tuple[Any, Any, bool]]:
    """Yield each artist of `axes`, its points, and whether those points are separate markers."""
    for line in axes.lines:
        yield line, line.get_xydata(), line.get_linestyle() == "None" or not line.get_linewidth()
    for collection in axes.collections:
        if type(collection).__name__ == "PathCollection":
            yield collection, collection.get_offsets(), True
        elif hasattr(collection, "get_segments") or _is_band(collection):
            yield from ((collection, path.vertices, False) for path in collection.get_paths())
    bar_ids = {id(bar) for container in axes.containers for bar in container}
    for patch in axes.patches:
        if id(patch) not in bar_ids:
            yield patch, patch.get_patch_transform().transform(patch.get_path().vertices), False


def _is_band(collection: Any) -> bool:
    return type(collection).__name__ in ("PolyCollection", "FillBetweenPolyCollection")


def read_bands(collections: Any) -> Iterator[list[float]]:
    """Yield the lowest and highest y of each filled band whose x values are sorted."""
    numpy = sys.modules["numpy"]
    for collection in collections:
        if _is_band(collection) and (paths := collection.get_paths()):
            x, y = numpy.concatenate([path.vertices for path in paths]).T
            outline_width = sum(numpy.abs(numpy.diff(path.vertices[:, 0])).sum() for path in paths)
            if numpy.isfinite(y).all() and outline_width <= 2.001 * numpy.ptp(x):
                yield [float(y.min()), float(y.max())]


def find_forest_rows(axes: Any) -> list[float]:
    """Return the y coordinate of each row that ArviZ 1's forest plot drew on `axes`."""
    numpy = sys.modules["numpy"]
    y_values = numpy.unique([y for line in axes.lines for y in line.get_ydata()])
    rows = numpy.split(y_values, numpy.flatnonzero(numpy.diff(y_values) > MIN_ROW_GAP) + 1)
    return [float(row.mean()) for row in rows if row.size]
