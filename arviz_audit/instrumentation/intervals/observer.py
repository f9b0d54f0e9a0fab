"""Observe interval calls.

The wrapper of a public function, such as `summary`, records the requested level and kind. The wrappers of the
primitives that it calls, which reduce draws to bounds, record the draws and the returned bounds.
"""

from __future__ import annotations

import functools
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..replay.value_copies import copy_data
from ..source_map import LineRange, SourceLine
from .call_parameters import Arguments, FunctionInfo, Request, bind_arguments
from .estimators import IntervalSpec, SortedDraws
from .reductions import DEFAULT_NAME, ReducedVariable, Reduction, replace_bounds, split_by_variable
from .variable_names import infer_argument_name, is_unnamed

if TYPE_CHECKING:
    from ..session import Session

OTHER_VERSION = {"old": "new", "new": "old"}
LEVEL_TOLERANCE = 1e-3  # Bambi rounds its quantiles


class IntervalCall:
    def __init__(
        self,
        function: Callable[..., Any],
        info: FunctionInfo,
        arguments: Arguments,
        stack: tuple[SourceLine, ...],
    ) -> None:
        self.function, self.info, self.arguments, self.stack = function, info, arguments, stack
        self.name = function.__name__
        self.is_threaded = threading.current_thread() is not threading.main_thread()
        self.site_id = 0
        self.requests: list[Request] = []  # this call's, then those of the active nested public calls
        self.intervals: list[dict[str, Any]] = []
        self.array_labels: dict[int, str] = {}  # of unlabelled arrays, by their hash
        self.circular_means: Any = {}  # by variable name, for angles that ArviZ 1's `summary` centred
        self.result: Any = None
        # Under the alternate defaults, which the kernel's ArviZ does not have:
        self.has_difference = False
        self.alternate_spec: IntervalSpec | None = None
        self.alternate_results: list[Any] | None = []  # for each primitive call; None if unknown
        self.alternate_bounds: dict[float, float] = {}  # by the bound that was returned

    def may_originate_in(self, lines: LineRange) -> bool:
        """Return whether the call may be from `lines`. Another thread's stack cannot rule that out."""
        return self.is_threaded or lines.overlaps_stack(self.stack) or not self.stack


class _ThreadState(threading.local):
    call: IntervalCall | None = None
    is_in_primitive = False
    alternate_results: Iterator[Any] | None = None


class Observer:
    def __init__(self, session: Session, should_keep_results: bool) -> None:
        self.installed_version = "new"  # of the kernel's ArviZ: "old" or "new"
        self._should_keep_results = should_keep_results  # only a replay needs them
        self.calls: list[IntervalCall] = []  # of the current statement, for its replay
        self.wrappers: set[Any] = set()
        self.thread_state = _ThreadState()
        self._session = session
        self._site_ids: dict[object, int] = {}
        self._is_replaying = False

    def wrap_function(
        self,
        function: Callable[..., Any],
        info: FunctionInfo,
        parse_request: Callable[[FunctionInfo, Arguments], Request],
    ) -> Any:
        @functools.wraps(function)
        def observe_call(*args: Any, **kwargs: Any) -> Any:
            state = self.thread_state
            arguments = (
                None
                if state.is_in_primitive or state.alternate_results
                else bind_arguments(function, args, kwargs)
            )
            if arguments is None:
                return function(*args, **kwargs)
            if info.is_reference_band:
                with self.disable_observation():
                    return function(*args, **kwargs)
            outer_call = state.call
            call = state.call = outer_call or IntervalCall(
                observe_call, info, arguments, self._session.source_map.get_stack(function.__name__)
            )
            depth = len(call.requests)
            with self.report_errors(call.name):
                call.requests.append(parse_request(info, arguments))
            try:
                result = function(*args, **kwargs)
            finally:
                del call.requests[max(depth, 1) :]
                state.call = outer_call
            if outer_call is None:
                with self.report_errors(call.name):
                    self._finish_call(call, result)
            return result

        self.wrappers.add(observe_call)
        return observe_call

    def wrap_primitive(
        self, function: Callable[..., Any], describe: Callable[[IntervalCall, Arguments], Reduction | None]
    ) -> Any:
        @functools.wraps(function)
        def observe_primitive(*args: Any, **kwargs: Any) -> Any:
            state, reduction = self.thread_state, None
            call = state.call
            if call and not state.is_in_primitive and (arguments := bind_arguments(function, args, kwargs)):
                with self.report_errors(call.name):
                    reduction = describe(call, arguments)
            if call is None or reduction is None:
                return function(*args, **kwargs)
            if state.alternate_results:
                return next(state.alternate_results)
            with self.disable_observation():
                result = function(*args, **kwargs)
            with self.report_errors(call.name):
                self.record_intervals(call, reduction, result)
            return result

        return observe_primitive

    @contextmanager
    def disable_observation(self) -> Iterator[None]:
        was_in_primitive, self.thread_state.is_in_primitive = self.thread_state.is_in_primitive, True
        try:
            yield
        finally:
            self.thread_state.is_in_primitive = was_in_primitive

    @contextmanager
    def report_errors(self, subject: str) -> Iterator[None]:
        """Log an instrumentation error, which must neither stop the user's code nor let the run pass."""
        try:
            with np.errstate(all="ignore"):
                yield
        except Exception as error:
            cell, line = self._session.location
            cause = f"{subject} could not be observed ({type(error).__name__}: {error})"
            self._session.write_event(failure={"cause": cause, "cell": cell, "line": line})

    def record_new_call(self, function: Callable[..., Any], args: Any, kwargs: Arguments) -> IntervalCall:
        """Call `function` for a replay, with arguments that the real run never used, and record it."""
        self._is_replaying, saved_calls, self.calls = True, self.calls, []
        try:
            function(*args, **kwargs)
            return self.calls[0]
        finally:
            self._is_replaying, self.calls = False, saved_calls

    def call_with_alternate_bounds(self, call: IntervalCall, **overrides: Any) -> Any:
        """Repeat `call` with `overrides`, while its primitives return the alternate bounds."""
        self.thread_state.call, self.thread_state.alternate_results = (
            call,
            iter(copy_data(call.alternate_results)),
        )
        try:
            return call.function(**{**call.arguments, **overrides})
        finally:
            self.thread_state.call = self.thread_state.alternate_results = None

    def _resolve_specs(self, call: IntervalCall, reduction: Reduction) -> dict[str, IntervalSpec]:
        request = call.requests[0]
        kind_request = next((candidate for candidate in call.requests if candidate.kind), request)
        # The identity check detects the default level even if a wrapper read it from rcParams and passed it.
        is_default_level = reduction.level is request.default_level or (
            request.is_default_level
            and math.isclose(reduction.level, request.default_level, abs_tol=LEVEL_TOLERANCE)
        )
        actual = IntervalSpec(kind_request.kind or reduction.kind, round(float(reduction.level), 6))
        kind, level = self._session.defaults[OTHER_VERSION[request.version]]
        is_default_level &= call.info.defaults["old"][1] != call.info.defaults["new"][1]
        alternate = IntervalSpec(
            kind if kind_request.is_default_kind else actual.kind, level if is_default_level else actual.level
        )
        specs = {request.version: actual, OTHER_VERSION[request.version]: alternate}
        call.alternate_spec = specs[OTHER_VERSION[self.installed_version]]
        call.has_difference |= call.alternate_spec != actual
        return specs

    def record_intervals(self, call: IntervalCall, reduction: Reduction, result: Any) -> None:
        """Record the intervals of `reduction` under both defaults. `result` has the library's bounds."""
        specs = self._resolve_specs(call, reduction)
        if reduction.multimodal:
            call.alternate_results = None
            self._report_not_compared(call, "a multimodal HDI has no single pair of bounds")
            return
        if reduction.center is not None:
            reduction = reduction._replace(
                data=_rotate_angles(reduction.data, reduction.center), circular=True
            )
            result = _rotate_angles(result, reduction.center)
        alternate_bounds = [
            self._record_variable(call, specs, reduction, variable)
            for variable in split_by_variable(reduction, result, call.array_labels)
        ]
        if call.alternate_results is not None:
            alternate_result = replace_bounds(reduction, result, alternate_bounds)
            call.alternate_results.append(
                alternate_result
                if reduction.center is None
                else _rotate_angles(alternate_result, -reduction.center)
            )

    def record_exact_interval(
        self,
        call: IntervalCall,
        reduction: Reduction,
        mean: float,
        compute_bounds: Callable[[IntervalSpec], Any],
    ) -> None:
        """Record the interval of a distribution, which has no draws, under both defaults."""
        intervals = {
            version: spec.serialize_bounds(compute_bounds(spec))
            for version, spec in self._resolve_specs(call, reduction).items()
        }
        call.alternate_results = None
        if all(math.isfinite(version[end]) for version in intervals.values() for end in ("lower", "upper")):
            call.intervals.append({"variable": DEFAULT_NAME, "mean": str(mean), "draws": 0, **intervals})

    def _record_variable(
        self,
        call: IntervalCall,
        specs: dict[str, IntervalSpec],
        reduction: Reduction,
        variable: ReducedVariable,
    ) -> Any:
        """Record the intervals of `variable`, and return its bounds under the alternate defaults."""
        run_version, draws = (
            call.requests[0].version,
            SortedDraws(variable.values, variable.axes, reduction.circular),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NumPy warns about all-NaN rows
            means = draws.compute_means()
        bounds = {version: draws.compute_bounds(spec) for version, spec in specs.items()}
        is_mislabelled = _find_mislabelled_rows(
            draws, specs[run_version], bounds[run_version], variable.bounds
        )
        for version in specs:
            if specs[version] == specs[run_version]:  # keep the library's bounds, whatever its method
                bounds[version] = np.where(is_mislabelled[:, None], bounds[version], variable.bounds)
        # Without `skipna`, a NaN among the draws makes the bounds NaN under both defaults.
        alternate_bounds = np.where(
            np.isnan(variable.bounds).any(axis=1)[:, None],
            variable.bounds,
            bounds[OTHER_VERSION[self.installed_version]],
        )
        call.alternate_bounds.update(zip(variable.bounds.ravel().tolist(), alternate_bounds.ravel().tolist()))
        if variable.name in reduction.unused:
            return alternate_bounds
        is_finite = np.isfinite(np.column_stack([variable.bounds, *bounds.values()])).all(axis=1)
        if not is_finite.all():
            self._report_not_compared(
                call, f"a bound of `{variable.labels[is_finite.argmin()]}` is not a finite number"
            )
        for row in np.flatnonzero(is_finite).tolist():
            returned = (
                IntervalSpec("eti", specs[run_version].level).serialize_bounds(variable.bounds[row])
                if is_mislabelled[row]
                else None
            )
            call.intervals.append(
                {
                    "variable": variable.labels[row],
                    "mean": str(means[row]),  # JSON cannot represent infinity
                    "draws": int(draws.counts[row]),
                    **{version: specs[version].serialize_bounds(bounds[version][row]) for version in specs},
                    "mislabelled": returned is not None,
                    "returned": returned,
                    "density": draws.estimate_density(row),
                }
            )
        return alternate_bounds

    def _report_not_compared(self, call: IntervalCall, reason: str) -> None:
        if not self._is_replaying:
            cell, line = next(
                iter(self._session.source_map.get_locations(call.stack)), self._session.location
            )
            self._session.write_event(not_replayed={"cell": cell, "line": line, "reason": reason})

    def _finish_call(self, call: IntervalCall, result: Any) -> None:
        locations = self._session.source_map.get_locations(call.stack) or [self._session.location]
        call.site_id = self._site_ids.setdefault((*locations, call.name), len(self._site_ids) + 1)
        intervals, call.intervals = call.intervals, []
        if self._should_keep_results and not call.info.is_figure and call.info.is_from_plain_draws:
            call.result = copy_data(result)  # user code may mutate the result
            self.calls.append(call)
        if not call.info.is_from_plain_draws and call.requests[0].is_default_level:
            self._report_not_compared(call, f"`{call.name}` uses the default level, but not on plain draws")
        if self._is_replaying or not intervals:
            return
        run_version = call.requests[0].version
        if call.info.is_figure and (call.info.has_inner_bands or not intervals[0]["draws"]):
            outer_level = max(interval[run_version]["level"] for interval in intervals)  # omit inner bands
            intervals = [interval for interval in intervals if interval[run_version]["level"] == outer_level]
        self._rename_unlabelled_draws(call, intervals)
        site = {"function": call.name, "call": call.site_id, "cell": locations[0][0], "line": locations[0][1]}
        if len(locations) > 1:
            site["inner_cell"], site["inner_line"] = locations[-1]
        common_fields = {**site, "ran": run_version, "is_drawn": call.info.is_figure}
        self._session.write_event(intervals=[{**common_fields, **interval} for interval in intervals])

    def _rename_unlabelled_draws(self, call: IntervalCall, intervals: list[dict[str, Any]]) -> None:
        """Replace `x`, ArviZ's name for unlabelled draws, in `intervals` with a name from the source."""
        parameters = list(call.arguments)
        parameter = next((name for name in ("y", "da", "ary") if name in parameters), parameters[0])
        index = parameters.index(parameter) - (parameters[0] == "self")
        data = call.arguments[parameter]
        data = getattr(data, "_obj", data)  # unwrap an `.azstats` accessor
        if not is_unnamed(data):
            return
        array_name = str(getattr(data, "name", None) or DEFAULT_NAME)
        name = ""
        for interval in intervals:
            base_name, bracket, element = interval["variable"].partition("[")
            if base_name in (DEFAULT_NAME, array_name):
                name = name or infer_argument_name(self._session.source_map, call.name, parameter, index)
                interval["variable"] = name + bracket + element


def _rotate_angles(angles: Any, offset: Any) -> Any:
    """Add the DataArray `offset` to the DataArray `angles`, and wrap the sum into [-π, π)."""
    return ((angles + offset + np.pi) % (2 * np.pi) - np.pi).rename(angles.name)


def _find_mislabelled_rows(draws: SortedDraws, requested: IntervalSpec, expected: Any, returned: Any) -> Any:
    """Return a mask of the rows where an HDI was requested, but a differing ETI was returned."""
    if requested.kind != "hdi":
        return np.zeros(len(returned), bool)
    tolerance = 1e-6 * np.abs(returned[:, 1:] - returned[:, :1])

    def matches_returned(bounds: Any) -> Any:
        return (np.abs(bounds - returned) <= tolerance).all(axis=1)

    return matches_returned(draws.compute_bounds(IntervalSpec("eti", requested.level))) & ~matches_returned(
        expected
    )
