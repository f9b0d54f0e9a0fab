"""Capture each figure's image and content, and the data that user code passes to drawing methods."""

from __future__ import annotations

import base64
import functools
import io
import json
import os
import sys
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..import_hooks import add_import_hook
from ..source_map import iterate_frames
from ..words import parse_names
from .content import DENSITY_METHODS, POINT_METHODS, ContentRecorder
from .tables import compute_checksums

if TYPE_CHECKING:
    from .recorder import OutputRecorder

MAX_IMAGE_PIXELS = 900  # along the image's longer side
DOTS_PER_INCH = 72
MAX_NUMBER_COUNT = 16  # a longer argument is recorded as this many checksums
DRAWING_METHODS = parse_names("""
    plot scatter errorbar fill_between fill_betweenx hlines vlines axhline axvline axhspan axvspan bar
    barh hist step stairs imshow pcolormesh contour contourf boxplot violinplot text annotate
    set_title set_xlabel set_ylabel
""")
DATA_KEYWORDS = (
    "x",
    "y",
    "y1",
    "y2",
    "x1",
    "x2",
    "xerr",
    "yerr",
    "xmin",
    "xmax",
    "ymin",
    "ymax",
    "height",
    "s",
    "text",
    "label",
)
# For each method, the indices of the y coordinates among its data arguments.
Y_ARGUMENT_INDICES = {
    **dict.fromkeys(("plot", "scatter", "errorbar", "text"), (1,)),
    **dict.fromkeys(("hlines", "axhline", "barh"), (0,)),
    "vlines": (1, 2),
    "axhspan": (0, 1),
}
RESTYLED_PACKAGES = ("arviz", "bambi", "pymc", "preliz", "causalpy", "kulprit")  # their plots changed
GRAPHICS_PACKAGES = (
    "matplotlib",
    "seaborn",
    "arviz_plots",
    "graphviz",
    "plotly",
    "bokeh",
    "altair",
    "PIL",
    "ipywidgets",
)


def is_graphic(value: Any, depth: int = 0) -> bool:
    """Return whether `value` is, or contains, a figure or another object from a graphics library."""
    if str(type(value).__module__).partition(".")[0] in GRAPHICS_PACKAGES or type(value).__name__ in (
        "Image",
        "SVG",
    ):
        return True
    if type(value).__name__ == "ndarray":
        value = list(value.flat[:50]) if value.dtype.hasobject else None
    items = list(value.values()) if type(value) is dict else value
    return (
        depth < 3
        and isinstance(items, (list, tuple))
        and any(is_graphic(item, depth + 1) for item in items[:50])
    )


class FigureRecorder:
    def __init__(self, recorder: OutputRecorder) -> None:
        self._recorder = recorder
        self._locations: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()
        self._is_drawing = False
        self._axis_limits: dict[int, Any] = {}  # the limits that user code has read, by object ID
        self._content_recorder = ContentRecorder(recorder, self._is_user_call)
        settings = recorder.session.settings
        log_path = os.path.join(
            os.path.dirname(settings["recording_directory"]), f"figures-{settings['verify_version']}.jsonl"
        )
        self._log = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
        add_import_hook(["matplotlib.figure"], self._patch_figure)
        add_import_hook(["matplotlib.axes"], self._patch_axes)

    def record_figure(self, value: Any) -> None:
        """Record the image and content of `value`, if it is a figure that has not been recorded yet."""
        if (
            type(value).__module__.startswith("seaborn")
            and hasattr(value, "plot")
            and hasattr(value, "_repr_png_")
        ):
            with self._recorder.disable_capture():
                value = value.plot()._figure
        if type(value).__name__ != "Figure" or value not in self._locations or not value.axes:
            return
        location, image_buffer = self._locations.pop(value), io.BytesIO()
        with self._recorder.disable_capture(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            dpi = min(DOTS_PER_INCH, MAX_IMAGE_PIXELS / max(value.get_size_inches()))
            value.savefig(image_buffer, format="png", dpi=dpi, bbox_inches="tight")
        png = base64.b64encode(image_buffer.getvalue()).decode()
        with self._content_recorder.report_errors():
            self._write_record(figure={**location, "png": png, **self._content_recorder.get_content(value)})

    def record_open_figures(self) -> None:
        """Record the figures that were neither displayed nor saved, as under a non-interactive backend."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                self.record_figure(pyplot.figure(number))

    def _write_record(self, **record: Any) -> None:
        text = json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
        os.write(self._log, text.encode("utf-8", "replace"))

    def _patch_figure(self, module: Any) -> None:
        original_init, original_savefig = module.Figure.__init__, module.Figure.savefig

        @functools.wraps(original_init)
        def initialize_figure(figure: Any, *args: Any, **kwargs: Any) -> None:
            original_init(figure, *args, **kwargs)
            self._locations[figure] = self._recorder.session.get_location()

        @functools.wraps(original_savefig)
        def save_and_record(figure: Any, *args: Any, **kwargs: Any) -> Any:
            result = original_savefig(figure, *args, **kwargs)
            self.record_figure(figure)  # a script may close the figure without showing it
            return result

        module.Figure.__init__, module.Figure.savefig = initialize_figure, save_and_record

    def _patch_axes(self, module: ModuleType) -> None:
        for name in DRAWING_METHODS.union(DENSITY_METHODS, POINT_METHODS, ["add_collection"]):
            if method := getattr(module.Axes, name, None):
                setattr(module.Axes, name, self._wrap_drawing_method(method, name))
        for name in ("get_xlim", "get_ylim"):
            setattr(module.Axes, name, self._wrap_limit_getter(getattr(module.Axes, name)))

    def _wrap_limit_getter(self, get_limits: Callable[..., Any]) -> Any:
        """Track the limits that user code reads. They vary by style, so they are not compared by value."""

        @functools.wraps(get_limits)
        def get_and_record_limits(axes: Any) -> Any:
            limits = get_limits(axes)
            if self._recorder.session.source_map.is_user_file(sys._getframe(1).f_code.co_filename):
                self._axis_limits.update({id(limit): limit for limit in limits})
            return limits

        return get_and_record_limits

    def _wrap_drawing_method(self, method: Callable[..., Any], name: str) -> Any:
        @functools.wraps(method)
        def draw_and_record(axes: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_drawing:  # called by another drawing method
                return method(axes, *args, **kwargs)
            self._is_drawing = True
            try:
                self._content_recorder.register_axes(axes)
                result = method(axes, *args, **kwargs)
                if not self._recorder.is_disabled:
                    arguments = [*args, *(kwargs[key] for key in DATA_KEYWORDS if key in kwargs)]
                    self._content_recorder.record_drawing(axes, name, arguments)
                    if name != "add_collection" and self._is_user_call():
                        self._record_element(axes, name, arguments)
                return result
            finally:
                self._is_drawing = False

        return draw_and_record

    def _is_user_call(self) -> bool:
        for frame in iterate_frames():
            if self._recorder.session.source_map.is_user_file(frame.f_code.co_filename):
                return True
            if str(frame.f_globals.get("__name__")).startswith(RESTYLED_PACKAGES):
                return False
        return False

    def _record_element(self, axes: Any, method: str, arguments: list[Any]) -> None:
        arguments = ["(edge)" if id(argument) in self._axis_limits else argument for argument in arguments]
        numpy, numbers, summaries = sys.modules["numpy"], list[float](), []
        texts = [argument for argument in arguments if isinstance(argument, str)]
        for argument in (argument for argument in arguments if not isinstance(argument, (str, type(None)))):
            try:
                array = numpy.asarray(argument, float)
            except (TypeError, ValueError):  # dates, names and ragged lists
                continue
            finite_values = array[numpy.isfinite(array)]
            is_short = finite_values.size == array.size <= MAX_NUMBER_COUNT
            numbers += finite_values.tolist() if is_short else compute_checksums(array, MAX_NUMBER_COUNT)
            if is_short or not finite_values.size:
                summaries.append(", ".join(f"{number:.4g}" for number in finite_values))
            else:
                summaries.append(f"{array.size} values with mean {finite_values.mean():.7g}")
        element: dict[str, Any] = {
            "method": method,
            "numbers": numbers,
            "text": " ".join(texts),
            "data_summary": "; ".join(summaries),
        }
        element["is_on_forest"] = axes in self._content_recorder.forest_rows
        if method in Y_ARGUMENT_INDICES and (rows := self._get_rows(axes)):
            with suppress(TypeError, ValueError, IndexError):  # the arguments are not arrays of one length
                element.update(_convert_to_rows(axes, rows, arguments, Y_ARGUMENT_INDICES[method]))
        self._write_record(element={**self._recorder.session.get_location(), **element})

    def _get_rows(self, axes: Any) -> list[float]:
        """Return the y coordinates of a forest plot's rows, or the fixed y ticks of any other Axes."""
        if axes in self._content_recorder.forest_rows:
            return self._content_recorder.forest_rows[axes]
        return list(getattr(axes.yaxis.get_major_locator(), "locs", ()))


def _convert_to_rows(axes: Any, rows: list[float], arguments: list[Any], y_indices: Any) -> dict[str, Any]:
    """Convert y coordinates to row indices from the top, since each version spaces rows differently."""
    numpy = sys.modules["numpy"]
    indices = numpy.arange(len(rows))[:: 1 if axes.yaxis_inverted() else -1]
    row_indices = [
        numpy.interp(numpy.asarray(arguments[index], float), sorted(rows), indices) for index in y_indices
    ]
    other_arrays = [
        numpy.asarray(argument, float)
        for index, argument in enumerate(arguments)
        if index not in y_indices and not isinstance(argument, (str, type(None)))
    ]
    columns = numpy.broadcast_arrays(sum(row_indices) / len(row_indices), *other_arrays)
    points = numpy.nan_to_num(sorted(zip(*map(numpy.ravel, columns))))
    return {"row_indices": points[:, 0].tolist(), "row_numbers": points[:, 1:].ravel().tolist()}
