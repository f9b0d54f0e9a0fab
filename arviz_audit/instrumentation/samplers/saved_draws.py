"""Implement `rerun --draws`: replace a sampler call with a saved posterior that matches its model."""

from __future__ import annotations

import importlib
import os
import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..netcdf_reader import SAMPLE_DIMENSIONS, SavedDrawsError, read_groups
from . import fit_results
from .hooks import SamplerCall
from .serialization import build_inference_data, to_dataset

if TYPE_CHECKING:
    from ..session import Session

SAMPLERS = (
    "pm.sample",
    "pm.sample_smc",
    "sample_numpyro_nuts",
    "sample_blackjax_nuts",
    "Model.fit",
    "MCMC.run",
)
EXCLUDED_GROUPS = (
    "posterior_predictive",
    "predictions",
    "predictions_constant_data",
    "prior",
    "prior_predictive",
)
MAX_LISTED_NAMES = 5


class ModelVariables(NamedTuple):
    free: dict[str, tuple[int, ...]]  # the shape of each free variable
    optional: set[str]  # a saved posterior may also contain these
    observed: dict[str, Any]


class SavedDrawsHandler:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unused_paths: list[str] = list(session.settings["draws_paths"])

    def can_handle(self, call: SamplerCall) -> bool:
        """Use each file only once, since a second fit of the same variables has other data or priors."""
        arguments = fit_results.get_arguments(call)
        is_variational = arguments.get("inference_method") == "vi"
        return bool(self._unused_paths and arguments) and call.sampler.name in SAMPLERS and not is_variational

    def finish_run(self) -> None:
        if len(self._unused_paths) == len(self._session.settings["draws_paths"]):
            cause = "it calls no sampler that --draws can stand in for, so the saved draws were not used"
            self._session.write_event(failure={"cause": cause, "advice": "Leave out --draws for this file."})

    def handle_call(self, call: SamplerCall) -> Any:
        variables = _get_model_variables(call)
        files = {path: read_groups(path) for path in self._unused_paths}
        mismatches = {
            path: _describe_mismatch(groups["posterior"], variables) for path, groups in files.items()
        }
        matching_paths = [path for path, mismatch in mismatches.items() if not mismatch]
        if not matching_paths:
            reasons = "; ".join(
                f"{os.path.basename(path)} {mismatch}" for path, mismatch in mismatches.items()
            )
            raise SavedDrawsError(f"the saved variables are not this model's: {reasons}")
        changed_data = {path: _find_changed_observation(files[path], variables) for path in matching_paths}
        path = min(matching_paths, key=lambda path: bool(changed_data[path]))
        self._unused_paths.remove(path)
        self._session.write_event(
            substitution={**self._session.get_location(), "file": path, "other_data": changed_data[path]}
        )
        groups = {name: group.load() for name, group in files[path].items() if name not in EXCLUDED_GROUPS}
        return _build_result(call, groups, variables)


def _get_model_variables(call: SamplerCall) -> ModelVariables:
    arguments = fit_results.get_arguments(call)
    if call.sampler.name == "MCMC.run":
        return _get_numpyro_variables(call)
    is_bambi = call.sampler.name == "Model.fit"
    if is_bambi and not arguments["self"].built:
        arguments["self"].build()
    model = arguments["self"].backend.model if is_bambi else fit_results.get_pymc_model(arguments)
    initial_point = model.initial_point(random_seed=0)
    shapes = [variable.shape for variable in model.replace_rvs_by_values(model.free_RVs)]
    sizes = model.compile_fn(shapes, inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE")(
        initial_point
    )
    stored_names = arguments.get("var_names") or [variable.name for variable in model.free_RVs]
    free = {
        rv.name: tuple(map(int, size)) for rv, size in zip(model.free_RVs, sizes) if rv.name in stored_names
    }
    if is_bambi:  # Bambi reports each effect, and omits the sampled `_offset` variable
        free = {name.removesuffix("_offset"): shape for name, shape in free.items()}
    observed = importlib.import_module("pymc.backends.arviz").find_observations(model)
    return ModelVariables(free, {*model.named_vars, *initial_point}, observed)


def _get_numpyro_variables(call: SamplerCall) -> ModelVariables:
    mcmc, handlers = call.args[0], importlib.import_module("numpyro.handlers")
    fit_results.set_mcmc_states(call, None, None)
    init_strategy = importlib.import_module("numpyro.infer").init_to_uniform
    model = handlers.substitute(handlers.seed(mcmc.sampler.model, 0), substitute_fn=init_strategy)
    sites = handlers.trace(model).get_trace(*mcmc._args, **mcmc._kwargs)
    samples = {name: site for name, site in sites.items() if site["type"] == "sample"}
    return ModelVariables(
        {name: tuple(np.shape(site["value"])) for name, site in samples.items() if not site["is_observed"]},
        set(sites),
        {name: site["value"] for name, site in samples.items() if site["is_observed"]},
    )


def _describe_mismatch(posterior: Any, variables: ModelVariables) -> str:
    missing = [name for name in variables.free if name not in posterior]
    extra_names = [name for name in posterior.data_vars if name not in {*variables.free, *variables.optional}]
    if missing:
        return f"lacks {_format_names(missing)}" + (
            f" and holds {_format_names(extra_names)}" if extra_names else ""
        )
    for name, shape in variables.free.items():
        saved = tuple(size for dim, size in posterior[name].sizes.items() if dim not in SAMPLE_DIMENSIONS)
        if sorted(saved) != sorted(shape):  # Bambi reorders the dimensions
            return f"gives `{name}` the shape {saved}, not {shape}"
    return f"holds {_format_names(extra_names)}, which the model does not have" if extra_names else ""


def _format_names(names: list[str]) -> str:
    suffix = f" and {len(names) - MAX_LISTED_NAMES} more" if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(f"`{name}`" for name in names[:MAX_LISTED_NAMES]) + suffix


def _find_changed_observation(groups: dict[str, Any], variables: ModelVariables) -> str:
    """Return the name of an observed variable whose saved values differ from the model's, or ""."""
    saved_data = groups.get("observed_data", {})
    for name, values in variables.observed.items():
        if name in saved_data:
            actual, expected = np.ravel(saved_data[name].values), np.ravel(values)
            if actual.shape != expected.shape or not np.allclose(actual, expected, equal_nan=True):
                return str(name)
    return ""


def _build_result(call: SamplerCall, groups: dict[str, Any], variables: ModelVariables) -> Any:
    arguments, posterior = (
        fit_results.get_arguments(call),
        groups["posterior"].transpose(*SAMPLE_DIMENSIONS, ...),
    )
    if call.sampler.name == "MCMC.run":
        return _set_mcmc_draws(call, posterior, groups.get("sample_stats", {}), variables)
    if "observed_data" not in groups and variables.observed:
        observed = {
            name: (_generate_dimension_names(name, values), np.atleast_1d(values))
            for name, values in variables.observed.items()
        }
        groups["observed_data"] = sys.modules["xarray"].Dataset(observed)
    if call.sampler.name == "Model.fit":
        data = build_inference_data(groups)
        if arguments.get("include_response_params"):
            arguments["self"].predict(data)
        if (arguments.get("idata_kwargs") or {}).get("log_likelihood") and "log_likelihood" not in groups:
            arguments["self"].compute_log_likelihood(data)
        return data
    if not arguments.get("return_inferencedata", True):
        raise SavedDrawsError("saved draws cannot stand in for a sampler with `return_inferencedata=False`")
    model = fit_results.get_pymc_model(arguments)
    stored_names = arguments.get("var_names") or model.named_vars
    if missing_names := [
        variable.name
        for variable in model.deterministics
        if variable.name in stored_names and variable.name not in posterior
    ]:
        computed = sys.modules["pymc"].compute_deterministics(
            posterior, var_names=missing_names, model=model, progressbar=False
        )
        posterior = posterior.merge(to_dataset(computed))
    return fit_results.build_idata(
        {**groups, "posterior": posterior}, arguments, model, drop_unrequested=False
    )


def _generate_dimension_names(name: str, values: Any) -> list[str]:
    return [f"{name}_dim_{axis}" for axis in range(max(np.ndim(values), 1))]


def _set_mcmc_draws(call: SamplerCall, posterior: Any, statistics: Any, variables: ModelVariables) -> None:
    mcmc, to_jax_array = call.args[0], importlib.import_module("jax.numpy").asarray
    sites = {name: to_jax_array(posterior[name].values) for name in posterior.data_vars}
    states = {mcmc._sample_field: sites}
    if "diverging" in statistics:
        states["diverging"] = to_jax_array(statistics["diverging"].values)
    mcmc.num_chains, mcmc.num_samples = (posterior.sizes[dimension] for dimension in SAMPLE_DIMENSIONS)
    mcmc.thinning = 1
    last_state = SimpleNamespace(
        **{mcmc._sample_field: {name: sites[name][:, -1] for name in variables.free}}
    )
    fit_results.set_mcmc_states(call, states, last_state)
