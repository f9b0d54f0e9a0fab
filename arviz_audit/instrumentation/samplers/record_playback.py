"""Record each sampler's draws in the old version under `verify`, and play them back in the new one."""

from __future__ import annotations

import os
import pickle
import random
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from . import fit_results, model_comparison
from .distribution_test import compare_distributions
from .hooks import SamplerCall
from .serialization import VariableDraws, extract_draws, replace_draws
from .settings import compare_settings, get_settings

if TYPE_CHECKING:
    from ..session import Session

PREDICTIVE_GROUPS = ("posterior_predictive", "predictions")
SAMPLED_GROUPS = {
    "pm.sample_prior_predictive": ("prior", "prior_predictive"),
    "Approximation.sample": ("posterior",),
}
MAX_MODEL_DIFFERENCES = 3


class _VerifyHandler:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._call_counts: Counter[str] = Counter()

    def can_handle(self, call: SamplerCall) -> bool:
        arguments = fit_results.get_arguments(call)
        if call.sampler.name == "Model.predict":  # deterministic with any other arguments
            return arguments.get("kind") in ("response", "pps") or bool(arguments.get("sample_new_groups"))
        return bool(arguments) and call.sampler.role != "wrapper"

    def _allocate_record_path(self, name: str) -> str:
        self._call_counts[name] += 1
        return os.path.join(
            self._session.settings["recording_directory"], f"{name}-{self._call_counts[name]}"
        )

    def _run_forward_sampler(
        self, call: SamplerCall
    ) -> tuple[Any, Any, tuple[str, ...], dict[str, VariableDraws]]:
        """Run `call`. Return its result, the container of its draws, the sampled groups and the draws."""
        arguments, result = fit_results.get_arguments(call), call.run_sampler()
        container = arguments["idata"] if result is None else result
        groups = SAMPLED_GROUPS.get(call.sampler.name, PREDICTIVE_GROUPS)
        groups += ("posterior",) if arguments.get("sample_new_groups") else ()
        axis_count = (
            0 if call.sampler.name == "pm.draw" and arguments["draws"] == 1 else call.sampler.axis_count
        )
        return result, container, groups, extract_draws(container, groups, axis_count)

    def _evaluate_model(
        self, call: SamplerCall, point: dict[str, Any] | None
    ) -> model_comparison.ModelEvaluation | None:
        try:
            return model_comparison.evaluate_model(call, point)
        except Exception as error:  # such as an operation that has only a compiled implementation
            reason = "a model that could not be evaluated outside its sampler, and so was not compared"
            if point is None:
                self._report_difference("", f"{type(error).__name__}: {error}", reason)
            else:
                self._report_difference("a model that can be evaluated", f"{type(error).__name__}: {error}")
            return None

    def _report_difference(self, old: str, new: str, reason: str = "") -> None:
        self._session.write_event(
            difference={**self._session.get_location(), "old": old, "new": new, "reason": reason}
        )

    def finish_run(self) -> None:
        pass


class RecordingHandler(_VerifyHandler):
    def handle_call(self, call: SamplerCall) -> Any:
        record: dict[str, Any] = {}
        if call.sampler.role == "forward":
            result, _, _, draws_map = self._run_forward_sampler(call)
            record.update(
                draws={key: tuple(draws) for key, draws in draws_map.items()},
                copied_keys=_find_copied_keys(call, draws_map),
            )
        else:
            settings = get_settings(call)  # before the call, since a sampler may modify its arguments
            result = call.run_sampler()
            if _uses_bart(call):
                self._session.samplers.report_unsupported("pymc-bart")
            model = self._evaluate_model(call, None)
            record.update(fit=fit_results.serialize_result(call, result), model=model and tuple(model))
            record.update(extra_keywords=fit_results.get_extra_keywords(call), settings=settings)
        record["random_states"] = [
            np.random.get_state(),
            random.getstate(),
            *map(_get_generator_state, _find_generators(call)),
        ]
        with open(self._allocate_record_path(call.sampler.name), "wb") as file:
            pickle.dump(record, file, protocol=4)
        return result


class PlaybackHandler(_VerifyHandler):
    def handle_call(self, call: SamplerCall) -> Any:
        name, path = call.sampler.name, self._allocate_record_path(call.sampler.name)
        if not os.path.exists(path):
            self._report_difference("", f"one more call of `{name}`")
            return call.run_sampler()
        with open(path, "rb") as file:
            record = pickle.load(file)  # trusted, since the old version's run wrote it
        result = (
            self._compare_and_replace(call, record) if "draws" in record else self._restore_fit(call, record)
        )
        _restore_random_states(call, *record["random_states"])
        return result

    def finish_run(self) -> None:
        for file in sorted(os.listdir(self._session.settings["recording_directory"])):
            name, _, call_number = file.rpartition("-")
            if int(call_number) == self._call_counts[name] + 1:
                self._session.write_event(
                    difference={"cell": None, "line": None, "old": f"one more call of `{name}`", "new": ""}
                )

    def _restore_fit(self, call: SamplerCall, record: dict[str, Any]) -> Any:
        settings = get_settings(call)
        fit_results.check_arguments(call, record["extra_keywords"])
        for change in compare_settings(record["settings"], settings):
            self._report_difference(*(f"{call.sampler.name}({setting})" for setting in change))
        result = call.run_sampler() if _uses_bart(call) else fit_results.restore_result(call, *record["fit"])
        if record["model"] and (model := self._evaluate_model(call, record["model"][0])):
            differences = list(
                model_comparison.compare_terms(call.sampler.name, record["model"][1], model.terms)
            )
            for old, new in differences[:MAX_MODEL_DIFFERENCES]:
                self._report_difference(old, new)
        return result

    def _compare_and_replace(self, call: SamplerCall, record: dict[str, Any]) -> Any:
        result, container, groups, new = self._run_forward_sampler(call)
        old = {key: VariableDraws(*draws) for key, draws in record["draws"].items()}
        copied_keys = (record["copied_keys"], _find_copied_keys(call, new))
        for key in {**old, **new}:
            subject = f"{call.sampler.name}: `{key.rpartition('/')[2] or 'the result'}`"
            if descriptions := _describe_difference(key, old, new, copied_keys):
                self._report_difference(*(f"{subject} {description}" for description in descriptions))
        # Replace the draws even if they differ, so that one cause is reported only once.
        replacements = {
            key: old[key].values
            for key in new
            if key in old and old[key].values.shape == new[key].values.shape
        }
        replaced = replace_draws(container, groups, replacements)
        return replaced if container is result else result


def _describe_difference(
    key: str, old: dict[str, VariableDraws], new: dict[str, VariableDraws], copied_keys: Any
) -> Any:
    """Return descriptions of the old and the new draws of `key` if they differ, and otherwise None."""
    if key not in old or key not in new:
        return [
            f"is {'' if key in version else 'not '}in {key.rpartition('/')[0] or 'the result'}"
            for version in (old, new)
        ]
    if old[key].values.shape != new[key].values.shape:
        return [f"has shape {version[key].values.shape}" for version in (old, new)]
    if (key in copied_keys[0]) != (key in copied_keys[1]):
        return [
            "is copied from the trace" if key in version else "is drawn afresh" for version in copied_keys
        ]
    descriptions = compare_distributions(old[key].to_matrix(), new[key].to_matrix())
    return descriptions and [f"is drawn with {description}" for description in descriptions]


def _find_copied_keys(call: SamplerCall, draws_map: dict[str, VariableDraws]) -> list[str]:
    """Return the keys of the free variables that predictive sampling copied unchanged from the trace."""
    arguments = fit_results.get_arguments(call)
    posterior: Any = getattr(arguments.get("trace"), "posterior", arguments.get("trace"))
    if not hasattr(posterior, "data_vars"):
        return []
    free = {variable.name for variable in fit_results.get_pymc_model(arguments).free_RVs} & set(
        posterior.data_vars
    )
    names = {key: key.rpartition("/")[2] for key in draws_map}
    return [
        key
        for key, name in names.items()
        if name in free and np.array_equal(draws_map[key].values, posterior[name].values)
    ]


def _uses_bart(call: SamplerCall) -> bool:
    """Return whether the model uses BART, whose predictions need trees that are not stored in the draws."""
    if call.sampler.name == "MCMC.run":
        return False
    variables = fit_results.get_pymc_model(fit_results.get_arguments(call)).free_RVs
    return any(hasattr(variable.owner.op, "all_trees") for variable in variables)


def _find_generators(call: SamplerCall) -> list[Any]:
    arguments = (*call.args, *call.kwargs.values())
    return [value for value in arguments if isinstance(value, (np.random.Generator, np.random.RandomState))]


def _get_generator_state(generator: Any) -> Any:
    return generator.bit_generator.state if hasattr(generator, "bit_generator") else generator.get_state()


def _restore_random_states(
    call: SamplerCall, numpy_state: Any, python_state: Any, *generator_states: Any
) -> None:
    """Restore the random states that the old version's sampler left, since later code draws from them."""
    np.random.set_state(numpy_state)
    random.setstate(python_state)
    for generator, state in zip(_find_generators(call), generator_states):
        if hasattr(generator, "bit_generator") and isinstance(state, dict):
            generator.bit_generator.state = state
        elif isinstance(state, tuple) and hasattr(generator, "set_state"):
            generator.set_state(state)
