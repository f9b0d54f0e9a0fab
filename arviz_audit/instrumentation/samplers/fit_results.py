"""Serialize the result of a fit, and restore it instead of fitting again."""

from __future__ import annotations

import importlib
import inspect
import sys
from functools import partial
from typing import Any

import numpy as np

from ..intervals.call_parameters import Arguments, bind_arguments
from .hooks import SamplerCall
from .serialization import build_inference_data, deserialize_groups, get_groups, serialize_groups

LOG_DENSITY_FUNCTIONS = {"log_likelihood": "compute_log_likelihood", "log_prior": "compute_log_prior"}


class _SamplerStopped(BaseException):
    pass


def get_arguments(call: SamplerCall) -> Arguments:
    return bind_arguments(call.function, call.args, call.kwargs) or {}


def get_extra_keywords(call: SamplerCall) -> list[str]:
    """Return the keywords of `call` that only the sampler's `**kwargs` accepts."""
    return sorted(set(call.kwargs) - set(inspect.signature(call.function).parameters))


def check_arguments(call: SamplerCall, accepted_keywords: list[str]) -> None:
    """Raise the error that the sampler would raise for its arguments, without compiling or sampling."""
    inspect.signature(call.function).bind(*call.args, **call.kwargs)
    if call.sampler.name == "MCMC.run":  # its keywords are passed to the model
        return
    module: Any = sys.modules[call.sampler.module]
    for keyword in set(get_extra_keywords(call)) - set(accepted_keywords):
        if f'"{keyword}"' not in inspect.getsource(module) and keyword not in _get_step_keywords():
            raise TypeError(f"{call.sampler.name}() got an unexpected keyword argument {keyword!r}")
    if call.sampler.name == "pm.sample" and hasattr(module, "assign_step_methods"):
        run_until(call, ["assign_step_methods"])  # the first step after argument validation


def run_until(call: SamplerCall, function_names: list[str]) -> str:
    """Run the sampler until it calls one of `function_names` in its own module, and return that name."""

    def stop_sampler(name: str, *args: Any, **kwargs: Any) -> None:
        raise _SamplerStopped(name)

    namespace = vars(sys.modules[call.sampler.module])
    originals = {name: namespace[name] for name in function_names}
    namespace.update({name: partial(stop_sampler, name) for name in function_names})
    try:
        call.run_sampler()
    except _SamplerStopped as stopped:
        return str(stopped)
    finally:
        namespace.update(originals)
    return ""


def _get_step_keywords() -> set[str]:
    pymc = sys.modules["pymc"]
    nuts_keywords = {
        name for cls in pymc.NUTS.__mro__[:2] for name in inspect.signature(cls.__init__).parameters
    }
    return nuts_keywords | {
        method.name for method in importlib.import_module("pymc.step_methods").STEP_METHODS
    }


def get_pymc_model(arguments: Arguments) -> Any:
    """Return the PyMC model from the `arguments` of a sampler or a variational fit."""
    if "self" in arguments:
        return arguments["self"].approx.model
    return sys.modules["pymc"].modelcontext(arguments.get("model"))


def serialize_result(call: SamplerCall, result: Any) -> tuple[str, Any]:
    """Return the type of the fit's `result`, and its content as version-independent data."""
    owner: Any = get_arguments(call).get("self")
    if call.sampler.name == "MCMC.run":
        return "states", (owner._states, owner._last_state)
    if owner is not None:
        histories = [
            getattr(callback, "hist", None) for callback in get_arguments(call).get("callbacks") or ()
        ]
        return "approximation", ([param.get_value() for param in owner.approx.params], owner.hist, histories)
    if (groups := get_groups(result)) is not None:
        return "groups", serialize_groups(groups)
    if type(result).__name__ == "MultiTrace":
        chains = [
            (trace.chain, trace.samples, trace.sampler_vars, trace._stats)
            for trace in result._straces.values()
        ]
        return "chains", chains
    return "plain", result


def restore_result(call: SamplerCall, result_type: str, content: Any) -> Any:
    """Return the fit's result from `content`, and set the state that the fit would set on its object."""
    arguments = get_arguments(call)
    if result_type == "states":
        return set_mcmc_states(call, *content)
    if result_type == "approximation":
        inference, (values, inference_losses, histories) = arguments["self"], content
        for param, value in zip(inference.approx.params, values):
            param.set_value(value)
        inference.hist = inference.approx.hist = inference_losses
        for callback, history in zip(arguments.get("callbacks") or (), histories):
            if history is not None:
                callback.hist = history
        return inference.approx
    if result_type == "groups":
        return build_idata(
            deserialize_groups(content), arguments, get_pymc_model(arguments), drop_unrequested=True
        )
    return _build_multitrace(content, get_pymc_model(arguments)) if result_type == "chains" else content


def set_mcmc_states(call: SamplerCall, states: Any, last_state: Any) -> None:
    """Set the attributes that NumPyro's `MCMC.run` sets on its object."""
    mcmc, *model_args = call.args[:1] + call.args[2:]
    run_keywords = ("rng_key", "extra_fields", "init_params")
    mcmc._args = tuple(model_args)
    mcmc._kwargs = {name: value for name, value in call.kwargs.items() if name not in run_keywords}
    mcmc._states, mcmc._last_state, mcmc._states_flat = states, last_state, None
    mcmc._set_collection_params()


def build_idata(groups: dict[str, Any], arguments: Arguments, model: Any, drop_unrequested: bool) -> Any:
    """Return inference data from `groups`, with the log densities that `arguments` request."""
    idata_kwargs = arguments.get("idata_kwargs") or {}
    for group in LOG_DENSITY_FUNCTIONS if drop_unrequested else ():
        if not idata_kwargs.get(group):
            groups.pop(group, None)
    data = build_inference_data(groups)
    for group, function_name in LOG_DENSITY_FUNCTIONS.items():
        if idata_kwargs.get(group) and group not in groups:
            compute = getattr(importlib.import_module("pymc.stats.log_density"), function_name)
            names = None if idata_kwargs[group] is True else idata_kwargs[group]
            compute(data, var_names=names, model=model, progressbar=False)
    return data


def _build_multitrace(chains: list[Any], model: Any) -> Any:
    backends, traces = importlib.import_module("pymc.backends"), []
    for chain_index, samples, sampler_vars, statistics in chains:
        variables = [variable for variable in model.unobserved_value_vars if variable.name in samples]
        trace = backends.NDArray(model=model, vars=variables)
        trace.chain, trace.samples, trace.sampler_vars, trace._stats = (
            chain_index,
            samples,
            sampler_vars,
            statistics,
        )
        trace.draws = trace.draw_idx = len(np.asarray(next(iter(samples.values()))))
        traces.append(trace)
    return importlib.import_module("pymc.backends.base").MultiTrace(traces)
