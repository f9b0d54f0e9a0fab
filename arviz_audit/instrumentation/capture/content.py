"""Record the content of each figure: the draws that it shows, and the values that ArviZ 0.x plotted."""

from __future__ import annotations

import functools
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ..import_hooks import add_import_hook, replace_references
from ..intervals.call_parameters import Arguments, bind_arguments, has_old_arviz
from .artists import find_forest_rows, read_figure
from .expectations import DENSITY, POINTS, PlotCall
from .samples import compute_moments, compute_row_moments, describe_variables

if TYPE_CHECKING:
    from .recorder import OutputRecorder

# The functions that turn draws into a density, a histogram or an ECDF: the owning class, name and parameter.
DENSITY_FUNCTIONS = {
    "arviz.stats.density_utils": [("", "kde", "x")],
    "arviz_stats.base.density": [
        ("_DensityBase", "_kde", "x"),
        ("_DensityBase", "_qds", "x"),
        ("_DensityBase", "_ecdf", "ary"),
    ],
    "scipy.stats": [("gaussian_kde", "__init__", "dataset")],
    "numpy": [("", "histogram", "a")],
}
DENSITY_METHODS = ("hist", "ecdf", "boxplot", "violinplot")  # of matplotlib's Axes
POINT_METHODS = ("plot", "scatter", "step", "hexbin", "hist2d")
POOLING_PLOTS = ("plot_ppc", "plot_loo", "plot_lm")  # name prefixes in ArviZ 1; no panel for each element
MAX_VECTOR_COUNT = 64  # in a 2-D argument, such as one for each chain


class ContentRecorder:
    def __init__(self, recorder: OutputRecorder, is_user_call: Callable[[], bool]) -> None:
        self._recorder, self._is_user_call = recorder, is_user_call
        self._calls: list[PlotCall] = []  # the running ArviZ plots, outermost first
        # Draws are selected and reduced before plotting, so they belong to the next figure that is drawn on.
        self._pending: dict[str, list[Any]] = defaultdict(list)
        self._contents: weakref.WeakKeyDictionary[Any, dict[str, list[Any]]] = weakref.WeakKeyDictionary()
        self.forest_rows: weakref.WeakKeyDictionary[Any, list[float]] = weakref.WeakKeyDictionary()
        self._wrappers: set[Any] = set()
        is_old_version = recorder.session.settings["verify_version"] == "old"
        # Numba compiles ArviZ 0.x's calls of `numpy.histogram`, so the old version must keep the original.
        add_import_hook(
            DENSITY_FUNCTIONS.keys() - ({"numpy"} if is_old_version else set()), self._patch_densities
        )
        add_import_hook(["arviz", "arviz_base", "arviz_plots"], self._patch_arviz)

    def get_content(self, figure: Any) -> dict[str, Any]:
        content, recorded = read_figure(figure), self._contents.pop(figure, {})
        return {**recorded, **content, "labels": content["labels"] + recorded.get("labels", [])}

    def register_axes(self, axes: Any) -> None:
        """Record the existing texts of `axes` for the active plot. Call this before drawing on `axes`."""
        if self._calls and axes not in self._calls[0].axes:
            self._calls[0].axes[axes] = set(axes.texts)

    def record_drawing(self, axes: Any, method: str, arguments: list[Any]) -> None:
        """Record that the drawing method `method` of `axes` has run with the data `arguments`."""
        if method.startswith("set_"):  # user code may replace a title or an axis label that ArviZ set
            self._pending["labels"] += [text for text in arguments if isinstance(text, str)]
        elif method in DENSITY_METHODS:
            self._add_vectors(DENSITY, arguments[:1])
        elif method in POINT_METHODS:
            self._add_vectors(POINTS, arguments)
        self._flush_pending(axes)

    def _flush_pending(self, axes: Any) -> None:
        figure = axes.figure.figure or axes.figure  # `axes.figure` may be a SubFigure
        content = self._contents.setdefault(figure, defaultdict(list))
        while self._pending:
            key, values = self._pending.popitem()
            content[key] += values

    def _add_vectors(self, form: str, arguments: list[Any]) -> None:
        numpy = sys.modules["numpy"]
        for argument in arguments:
            try:
                array = numpy.asarray(argument, float).squeeze()
            except (TypeError, ValueError):  # format strings, dates and ragged lists
                continue
            if array.size < 2:
                continue
            moments = [compute_moments(array)]
            if array.ndim == 2 and min(array.shape) <= MAX_VECTOR_COUNT:
                moments += compute_row_moments(array if len(array) == min(array.shape) else array.T)
            is_ecdf = form == POINTS and array.ndim == 1 and (array[1:] >= array[:-1]).all()
            for key in (form, *[DENSITY] * bool(is_ecdf)):
                self._pending[key] += moments

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Log a recording error, which must neither stop the user's code nor let the file be `same`."""
        try:
            yield
        except Exception as error:
            cause = f"a figure's content could not be recorded ({type(error).__name__}: {error})"
            self._recorder.session.write_event(
                failure={"cause": cause, **self._recorder.session.get_location()}
            )

    def _patch_function(self, owner: Any, name: str, record: Callable[[Arguments, Any], None]) -> None:
        """Wrap the function `name` of `owner`, so that it calls `record` with its arguments and result."""
        function = getattr(owner, name, None)
        if function is None or function in self._wrappers:
            return

        @functools.wraps(function)
        def call_and_record(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            items = list(result) if name == "xarray_var_iter" else result
            with self.report_errors():
                record(bind_arguments(function, args, kwargs) or {}, items)
            return result if items is result else iter(items)

        self._wrappers.add(call_and_record)
        setattr(owner, name, call_and_record)
        if name != "hdi":  # `hdi` is patched only in the module of `plot_hdi`
            replace_references({function: call_and_record})

    def _patch_densities(self, module: ModuleType) -> None:
        def record_density(parameter: str, arguments: Arguments, result: Any) -> None:
            if not self._recorder.is_disabled:
                self._add_vectors(DENSITY, [arguments.get(parameter)])

        for class_name, name, parameter in DENSITY_FUNCTIONS[module.__name__]:
            owner = getattr(module, class_name, None) if class_name else module
            self._patch_function(owner, name, functools.partial(record_density, parameter))

    def _patch_arviz(self, module: ModuleType) -> None:
        selection_module = sys.modules.get(f"{module.__name__}.sel_utils")
        self._patch_function(selection_module, "xarray_var_iter", self._record_iteration)
        if module.__name__ == "arviz_plots":
            utility_module = sys.modules.get("arviz_plots.plots.utils")
            self._patch_function(utility_module, "process_group_variables_coords", self._record_selection)
        elif module.__name__ == "arviz" and has_old_arviz():
            self._patch_function(
                sys.modules.get("arviz.plots.plot_utils"), "calculate_point_estimate", self._record_estimate
            )
            self._patch_function(
                selection_module,
                "xarray_to_ndarray",
                lambda arguments, _: self._record_iteration(arguments, []),
            )
            self._patch_function(sys.modules.get("arviz.plots.hdiplot"), "hdi", self._record_hdi)
        plots = {
            function: self._wrap_plot(function)
            for name, function in vars(module).items()
            if name.startswith("plot_") and type(function) is FunctionType
            if not hasattr(function, "records_content")
        }
        replace_references(plots)

    def _record_iteration(self, arguments: Arguments, items: list[Any]) -> None:
        data, variable_names = arguments["data"], arguments["var_names"]
        variable_names = [variable_names] if isinstance(variable_names, str) else variable_names
        if self._calls and has_old_arviz():
            self._calls[0].add_selection(data, variable_names, items)
        elif not self._calls and self._recorder.session.source_map.is_user_file(
            sys._getframe(2).f_code.co_filename
        ):
            samples = describe_variables(data, variable_names, is_pooled=False)
            self._pending["selected"] += [sample["moments"] for sample in samples]

    def _record_selection(self, arguments: Arguments, data: Any) -> None:
        if len(self._calls) == 1:  # a nested plot is given derived values
            is_pooled = self._calls[0].name.startswith(POOLING_PLOTS)
            group = arguments["group"] if type(arguments["dt"]).__name__ == "DataTree" else ""
            for sample in describe_variables(data, None, is_pooled):
                self._pending["selected"].append(sample["moments"])
                self._pending["variables"].append({**sample, "group": str(group), "parts": []})

    def _record_estimate(self, arguments: Arguments, value: Any) -> None:
        if self._calls and value is not None:
            name = arguments["point_estimate"]
            name = sys.modules["arviz"].rcParams["plot.point_estimate"] if name == "auto" else name
            self._calls[0].estimates[name, float(value)] = None

    def _record_hdi(self, arguments: Arguments, bounds: Any) -> None:
        if self._calls:
            self._calls[0].hdi = bounds

    def _wrap_plot(self, plot: Any) -> Any:
        @functools.wraps(plot)
        def plot_and_record(*args: Any, **kwargs: Any) -> Any:
            call = PlotCall(plot.__name__, bind_arguments(plot, args, kwargs) or {})
            is_recorded = not self._calls and self._is_user_call()
            self._calls.append(call)
            try:
                result = plot(*args, **kwargs)
            finally:
                self._calls.pop()
            if is_recorded and call.axes:
                with self.report_errors():
                    self._finish_plot(call, is_old_plot=not plot.__module__.startswith("arviz_plots"))
            if not self._calls:
                self._pending.clear()  # left by a plot that did not draw with matplotlib
            return result

        plot_and_record.records_content = True  # type: ignore[attr-defined]
        return plot_and_record

    def _finish_plot(self, call: PlotCall, is_old_plot: bool) -> None:
        if call.name == "plot_forest":
            for axes in call.axes:
                self.forest_rows[axes] = list(axes.get_yticks()) if is_old_plot else find_forest_rows(axes)
        if is_old_plot:
            self._pending["plots"].append(
                {**self._recorder.session.get_location(), **call.build_expectation()}
            )
        self._flush_pending(next(iter(call.axes)))
