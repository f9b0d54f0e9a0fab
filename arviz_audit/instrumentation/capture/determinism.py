"""Give both versions under `verify` the same random state and clock values, unless user code sets them."""

from __future__ import annotations

import functools
import importlib
import json
import os
import random
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ..import_hooks import add_import_hook, replace_references
from ..intervals.call_parameters import bind_arguments
from ..samplers.hooks import SamplerInfo

if TYPE_CHECKING:
    from ..session import Session

SEED = 94
CLOCK_NAMES = ("time", "perf_counter", "monotonic", "process_time")


class _Clock:
    """A callable object, since a function would become a bound method if a library stored it on a class."""

    def __init__(self, name: str, read: Callable[[], float]) -> None:
        self.__name__, self._read = name, read

    def __call__(self) -> float:
        return self._read()

    def __reduce__(self) -> Any:
        return getattr, (time, self.__name__)


class DeterminismHooks:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._recording_path = os.path.join(
            os.path.dirname(session.settings["recording_directory"]), "determinism.json"
        )
        self._is_recording = session.settings["verify_version"] == "old"
        self._recorded_values: dict[str, list[Any]] = {}
        if not self._is_recording:
            with open(self._recording_path, encoding="utf-8") as file:
                self._recorded_values = {key: values[::-1] for key, values in json.load(file).items()}
        self._generator_counts: Counter[str] = Counter()
        random.seed(SEED)
        random.seed = self._wrap_seed_function(random.seed)
        for name in CLOCK_NAMES:
            setattr(time, name, _Clock(name, functools.partial(self._read_clock, name, getattr(time, name))))
        add_import_hook(["numpy.random"], self._patch_numpy_random)
        add_import_hook(["arviz", "arviz_base", "arviz_plots"], self._patch_arviz)
        add_import_hook(["pytensor.graph.basic"], self._patch_eval)

    def save_recording(self) -> None:
        if self._is_recording:
            with open(self._recording_path, "w", encoding="utf-8") as file:
                json.dump(self._recorded_values, file, default=lambda array: array.tolist())

    def wrap_compat_plots(self, namespace: dict[str, Any]) -> None:
        """Make the compat plots in `namespace` preserve the global random state, like ArviZ's plots."""
        prefix = f"{self._session.settings['compat_prefix']}plot_"
        for name, function in list(namespace.items()):
            is_plot = type(function) is FunctionType and function.__name__.startswith(prefix)
            if is_plot and not hasattr(function, "is_deterministic"):
                namespace[name] = _preserve_random_state(function)
                namespace[name].is_deterministic = True

    def _sync_value(self, key: str, value: Any) -> Any:
        """Record `value` in the old version. In the new one, return the next recorded value, if any."""
        values = self._recorded_values.setdefault(key, [])
        if self._is_recording:
            values.append(value)
        return values.pop() if values and not self._is_recording else value

    def _read_clock(self, name: str, clock: Callable[[], float]) -> Any:
        is_user_call = self._session.source_map.is_user_file(sys._getframe(2).f_code.co_filename)
        return self._sync_value(name, clock()) if is_user_call else clock()

    def _patch_numpy_random(self, module: Any) -> None:
        module.seed(SEED)
        original_default_rng = module.default_rng

        @functools.wraps(original_default_rng)
        def create_generator(seed: Any = None) -> Any:
            if seed is None:  # count per package, since library versions create generators at different times
                package = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
                self._generator_counts[package] += 1
                seed = [SEED, zlib.crc32(package.encode()), self._generator_counts[package]]
            return original_default_rng(seed)

        module.default_rng = create_generator
        module.seed = self._wrap_seed_function(module.seed)

    def _wrap_seed_function(self, seed_function: Callable[..., None]) -> Any:
        """Wrap `seed_function` so that a call without a seed uses the same entropy in both versions."""

        @functools.wraps(seed_function)
        def set_seed(*args: Any, **kwargs: Any) -> None:
            if any(argument is not None for argument in (*args, *kwargs.values())):
                return seed_function(*args, **kwargs)
            return seed_function(self._sync_value("seed", int.from_bytes(os.urandom(4), "big")))

        return set_seed

    def _patch_arviz(self, module: ModuleType) -> None:
        functions = {name: value for name, value in vars(module).items() if type(value) is FunctionType}
        plots = {value for name, value in functions.items() if name.startswith("plot_")}
        replacements = {
            plot: _preserve_random_state(plot) for plot in plots if not hasattr(plot, "is_deterministic")
        }
        if (extract := functions.get("extract")) and not hasattr(extract, "is_deterministic"):
            replacements[extract] = self._wrap_extract(extract)
        for replacement in replacements.values():
            replacement.is_deterministic = True
        replace_references(replacements)

    def _wrap_extract(self, extract: Callable[..., Any]) -> Any:
        """Make `extract` select the same draws in both versions, which differ even with the same seed."""

        @functools.wraps(extract)
        def extract_same_draws(*args: Any, **kwargs: Any) -> Any:
            result, arguments = extract(*args, **kwargs), bind_arguments(extract, args, kwargs) or {}
            is_user_call = self._session.source_map.is_user_file(sys._getframe(1).f_code.co_filename)
            is_random = arguments.get("num_samples") is not None or arguments.get("rng") not in (None, False)
            if not (
                is_user_call and is_random and arguments.get("weights") is None and "sample" in result.dims
            ):
                return result
            selected = [list(map(int, pair)) for pair in result.get_index("sample")]
            expected = self._sync_value("extract", selected)
            if generator := getattr(
                arguments.get("rng") or arguments.get("random_seed"), "bit_generator", None
            ):
                generator.state = self._sync_value("generator", generator.state)
            if expected == selected or len(expected) != len(selected):
                return result
            all_draws = extract(**{**arguments, "num_samples": None})
            return all_draws.isel(
                sample=all_draws.get_index("sample").get_indexer(list(map(tuple, expected)))
            )

        return extract_same_draws

    def _patch_eval(self, module: Any) -> None:
        """Treat `eval` of a random variable, as in `pm.Normal.dist().eval()`, as forward sampling."""
        original_eval = module.Variable.eval
        sampling_eval = self._session.samplers.wrap_sampler(
            original_eval, SamplerInfo(module.__name__, "", "eval", "forward", 0)
        )

        @functools.wraps(original_eval)
        def evaluate_variable(variable: Any, *args: Any, **kwargs: Any) -> Any:
            is_user_call = self._session.source_map.is_user_file(sys._getframe(1).f_code.co_filename)
            return (sampling_eval if is_user_call and _has_random_input(variable) else original_eval)(
                variable, *args, **kwargs
            )

        module.Variable.eval = evaluate_variable


def _has_random_input(variable: Any) -> bool:
    inputs = importlib.import_module("pytensor.graph").graph_inputs([variable])
    return any("Random" in type(source.type).__name__ for source in inputs)


def _preserve_random_state(plot_function: Callable[..., Any]) -> Any:
    """Wrap `plot_function` to restore NumPy's global random state, which some 0.x plots advance."""

    @functools.wraps(plot_function)
    def plot_and_restore(*args: Any, **kwargs: Any) -> Any:
        numpy_random = importlib.import_module("numpy.random")
        state = numpy_random.get_state()
        try:
            return plot_function(*args, **kwargs)
        finally:
            numpy_random.set_state(state)

    return plot_and_restore
