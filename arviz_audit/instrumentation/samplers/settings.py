"""The settings of a fit, with PyMC's defaults resolved, so that equivalent calls compare equal."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterator
from typing import Any

from ..intervals.call_parameters import Arguments
from ..words import parse_names
from .fit_results import get_arguments, get_extra_keywords, run_until
from .hooks import SamplerCall

# The parameters that affect a fit's result. Seeds are excluded, since their draws differ in each release.
COMPARED_PARAMETERS = parse_names("""
    draws chains var_names return_inferencedata discard_tuned_samples n return_raw tune init n_init initvals
    step nuts_sampler target_accept method kernel threshold correlation_threshold
""")
NUTS_OPTION_PARAMETERS = ("nuts_sampler_kwargs", "nuts_kwargs", "nuts")
NUTS_DEFAULTS = {"target_accept": 0.8, "max_treedepth": 10}
EXECUTION_OPTIONS = parse_names("chain_method postprocessing_backend backend gradient_backend")  # speed only
DEFAULT_TUNE = 1000
STEP_ATTRIBUTES = ("target_accept", "max_treedepth")
NUMPYRO_ATTRIBUTES = ("num_samples", "num_chains", "thinning", "num_warmup")
NUMPYRO_KERNEL_ATTRIBUTES = ("_target_accept_prob", "_max_tree_depth", "_dense_mass")
DEFAULT_LABEL = "<default>"


def get_settings(call: SamplerCall) -> dict[str, str]:
    arguments = get_arguments(call)
    if call.sampler.name == "MCMC.run":
        mcmc = arguments["self"]
        settings = {name: getattr(mcmc, name) for name in NUMPYRO_ATTRIBUTES}
        settings["kernel"] = type(mcmc.sampler)
        settings.update({name[1:]: getattr(mcmc.sampler, name, None) for name in NUMPYRO_KERNEL_ATTRIBUTES})
    else:
        settings = {name: value for name, value in arguments.items() if name in COMPARED_PARAMETERS}
        if "tune" in arguments:
            settings.update(_resolve_nuts_settings(call, arguments))
        elif call.sampler.name == "pm.find_MAP":
            settings["initvals"] = arguments.get("initvals") or arguments.get("start")
        elif "self" in arguments:
            settings["method"] = type(arguments["self"])
    return {name: _format_value(value) for name, value in settings.items()}


def compare_settings(old: dict[str, str], new: dict[str, str]) -> Iterator[tuple[str, str]]:
    for name in {**old, **new}:
        is_in_both_signatures = (name in old and name in new) or name not in COMPARED_PARAMETERS
        if is_in_both_signatures and old.get(name) != new.get(name):
            yield f"{name}={old.get(name, DEFAULT_LABEL)}", f"{name}={new.get(name, DEFAULT_LABEL)}"


def _resolve_nuts_settings(call: SamplerCall, arguments: Arguments) -> Arguments:
    """Merge the NUTS options, which each release accepts in several forms, and resolve the defaults."""
    settings = {name: arguments.get(name, default) for name, default in NUTS_DEFAULTS.items()}
    settings.update({name: arguments[name] for name in get_extra_keywords(call)})
    for parameter in NUTS_OPTION_PARAMETERS:
        settings.pop(parameter, None)
        settings.update(arguments.get(parameter) or {})
    settings["max_treedepth"] = settings.pop("maxdepth", settings["max_treedepth"])  # nutpie's name
    if "nuts_sampler" in arguments:
        settings["nuts_sampler"] = arguments["nuts_sampler"] or _find_default_sampler(call)
    if arguments["tune"] is None:  # from PyMC 6, the sampler decides
        settings["tune"] = None if settings.get("nuts_sampler") == "nutpie" else DEFAULT_TUNE
    if arguments["chains"] is None and arguments.get("cores"):
        settings["chains"] = max(2, arguments["cores"])
    return {name: value for name, value in settings.items() if name not in EXECUTION_OPTIONS}


def _find_default_sampler(call: SamplerCall) -> str:
    """Return the sampler that PyMC chooses. PyMC 6 prefers nutpie if it is installed and compatible."""
    if not getattr(sys.modules[call.sampler.module], "NUTPIE_INSTALLED", False):
        return "pymc"
    function_name = run_until(call, ["_sample_external_nuts", "init_nuts", "instantiate_steppers"])
    return "nutpie" if function_name == "_sample_external_nuts" else "pymc"


def _format_value(value: Any) -> str:
    """Return text that is equal for equivalent values, whatever their containers and library versions."""
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if isinstance(value, dict):
        items = (f"{getattr(key, 'name', key)}: {_format_value(item)}" for key, item in value.items())
        return f"{{{', '.join(sorted(items))}}}"
    if isinstance(value, (list, tuple, set)):
        is_string_list = all(isinstance(item, str) for item in value)
        return f"[{', '.join(map(_format_value, sorted(value) if is_string_list else value))}]"
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return f"{float(value):.10g}"
    if value is None or isinstance(value, (str, bool)):
        return repr(value)
    options = [f"{name}={getattr(value, name)}" for name in STEP_ATTRIBUTES if hasattr(value, name)]
    return str(getattr(value, "__name__", type(value).__name__)) + (
        f"({', '.join(options)})" if options else ""
    )
