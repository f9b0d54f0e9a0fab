"""Check that both versions fit the same model, since a played-back fit would hide any change to it."""

from __future__ import annotations

import importlib
import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .fit_results import get_arguments, get_pymc_model
from .hooks import SamplerCall

SAMPLER_TOLERANCES = {"MCMC.run": 1e-4}  # JAX works in single precision
DEFAULT_TOLERANCE = 1e-6
JITTER = 0.3  # offset from the initial point, where a prior's scale or a zero slope would have no effect

# Each variable's log density and each deterministic's sum: at the test point, and its change nearby.
Terms = dict[str, tuple[float, float]]


class ModelEvaluation(NamedTuple):
    point: dict[str, Any]
    terms: Terms


def evaluate_model(call: SamplerCall, point: dict[str, Any] | None) -> ModelEvaluation:
    """Evaluate the model at the old version's `point`. If that is None, choose one after the fit has run."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return (_evaluate_numpyro_model if call.sampler.name == "MCMC.run" else _evaluate_pymc_model)(
            call, point
        )


def _evaluate_pymc_model(call: SamplerCall, point: dict[str, Any] | None) -> ModelEvaluation:
    model = get_pymc_model(get_arguments(call))
    test_point, generator = model.initial_point(random_seed=0), np.random.default_rng(0)
    for name, value in test_point.items():
        if point and name in point and point[name].shape == value.shape:
            test_point[name] = point[name].astype(value.dtype)
        elif value.dtype.kind == "f":
            test_point[name] = np.asarray(
                value + JITTER * generator.standard_normal(value.shape), value.dtype
            )
    variables = [*model.free_RVs, *model.observed_RVs, *model.potentials]
    graphs = [
        *model.logp(variables, jacobian=False, sum=False),
        *model.replace_rvs_by_values(model.deterministics),
    ]
    names = [f"log density of `{variable.name}`" for variable in variables]
    names += [f"value of `{variable.name}`" for variable in model.deterministics]
    # Use the Python interpreter mode, since compiling would take as long as a short fit.
    evaluate = model.compile_fn(
        graphs, inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE"
    )
    nearby_point = {
        name: np.asarray(value * 0.8 + 0.1, value.dtype) if value.dtype.kind == "f" else value
        for name, value in test_point.items()
    }
    sums, repeated, shifted = (
        [_sum_finite(term) for term in evaluate(inputs)] for inputs in (test_point, test_point, nearby_point)
    )
    # A term that draws a minibatch or a simulation has a different value in each evaluation.
    terms = (
        (first if first == second else math.nan, nearby - first)
        for first, second, nearby in zip(sums, repeated, shifted)
    )
    return ModelEvaluation(test_point, dict(zip(names, terms)))


def _evaluate_numpyro_model(call: SamplerCall, point: dict[str, Any] | None) -> ModelEvaluation:
    mcmc, handlers = call.args[0], importlib.import_module("numpyro.handlers")
    point = point or {name: np.asarray(draws)[0, 0] for name, draws in mcmc.get_samples(True).items()}

    def get_latent_value(site: dict[str, Any]) -> Any:
        return point.get(site["name"]) if site["type"] == "sample" and not site["is_observed"] else None

    model = handlers.substitute(handlers.seed(mcmc.sampler.model, 0), substitute_fn=get_latent_value)
    terms = {}
    for name, site in handlers.trace(model).get_trace(*mcmc._args, **mcmc._kwargs).items():
        if site["type"] == "sample":
            terms[f"log density of `{name}`"] = _sum_finite(site["fn"].log_prob(site["value"]))
        elif site["type"] == "deterministic":
            terms[f"value of `{name}`"] = _sum_finite(site["value"])
    return ModelEvaluation(point, {name: (value, 0.0) for name, value in terms.items()})


def _sum_finite(values: Any) -> float:
    values = np.asarray(values, float)
    return float(values[np.isfinite(values)].sum())


def _has_term_changed(
    term: str, old: tuple[float, float], new: tuple[float, float], tolerance: float
) -> bool:
    """Ignore a log density's constant offset, as in PyMC 6's LKJ fix, since the posterior is the same."""
    exceeds_tolerance = [
        abs(old_value - new_value) > tolerance * max(1, abs(old[0])) for old_value, new_value in zip(old, new)
    ]
    return exceeds_tolerance[0] and (exceeds_tolerance[1] or not old[1] or not term.startswith("log density"))


def compare_terms(sampler: str, old: Terms, new: Terms) -> Iterator[tuple[str, str]]:
    tolerance = SAMPLER_TOLERANCES.get(sampler, DEFAULT_TOLERANCE)
    for term in {**old, **new}:
        if term not in old or term not in new:
            yield tuple(f"a model {'with' if term in terms else 'without'} a {term}" for terms in (old, new))  # type: ignore[misc]
        elif _has_term_changed(term, old[term], new[term], tolerance):
            yield tuple(
                f"a model in which the {term} is {terms[term][0]:.7g} at a test point" for terms in (old, new)
            )  # type: ignore[misc]
