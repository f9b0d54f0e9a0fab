"""Observe the intervals of NumPyro and PreliZ, which are not computed by ArviZ."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from ..import_hooks import replace_references
from .call_parameters import (
    Arguments,
    FunctionInfo,
    bind_arguments,
    install_kind_sentinel,
    parse_fixed_request,
    parse_preliz_request,
)
from .estimators import IntervalSpec
from .observer import IntervalCall, Observer
from .reductions import Reduction


def patch_numpyro(numpyro: ModuleType, infos: dict[str, FunctionInfo], observer: Observer) -> None:
    def record_hpdi(call: IntervalCall, arguments: Arguments, result: Any) -> None:
        reduction = Reduction(arguments["x"], arguments["axis"], "hdi", arguments["prob"])
        observer.record_intervals(call, reduction, np.moveaxis(np.asarray(result), arguments["axis"], -1))

    def record_summary(call: IntervalCall, arguments: Arguments, result: Any) -> None:
        samples = arguments["samples"]
        get_leaves = sys.modules["jax"].tree_util.tree_leaves
        sites = samples if isinstance(samples, dict) else dict(zip(result, get_leaves(samples)))
        for name, statistics in result.items():
            bounds = [value for key, value in statistics.items() if key.endswith("%")]
            axes = (0, 1) if arguments["group_by_chain"] else 0
            reduction = Reduction(sites[name], axes, "hdi", arguments["prob"], name=name)
            observer.record_intervals(call, reduction, np.stack(bounds, axis=-1))

    recorders = {"hpdi": record_hpdi, "summary": record_summary}
    for name, info in infos.items():
        for owner in (sys.modules["numpyro.diagnostics"], sys.modules["numpyro.infer.mcmc"].MCMC):
            if function := vars(owner).get(name):
                wrapped = (
                    _wrap_with_recorder(function, recorders[name], observer)
                    if name in recorders
                    else function
                )
                setattr(owner, name, observer.wrap_function(wrapped, info, parse_fixed_request))
                replace_references({function: getattr(owner, name)})


def patch_preliz(preliz: Any, infos: dict[str, FunctionInfo], observer: Observer) -> None:
    rc_module = sys.modules.get("preliz.internal.rcparams")
    if rc_module is None:  # an early release, whose default level is hard-coded in its signatures
        return
    install_kind_sentinel(rc_module, rc_module.get_preliz_rcfile())
    base_class = sys.modules["preliz.distributions.distributions"].Distribution
    for name, info in infos.items():
        for owner in _iterate_class_tree(base_class):
            if function := vars(owner).get(name):
                if name in ("hdi", "eti"):
                    function = _wrap_with_recorder(
                        function, functools.partial(_record_distribution, observer, name), observer
                    )
                setattr(owner, name, observer.wrap_function(function, info, parse_preliz_request))
        if name in vars(preliz) and not info.is_from_plain_draws:
            replace_references(
                {
                    getattr(preliz, name): observer.wrap_function(
                        getattr(preliz, name), info, parse_preliz_request
                    )
                }
            )


def _iterate_class_tree(cls: Any) -> Iterator[type]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _iterate_class_tree(subclass)


def _record_distribution(
    observer: Observer, kind: str, call: IntervalCall, arguments: Arguments, result: Any
) -> None:
    distribution = arguments["self"]
    if result is None or not call.info.is_from_plain_draws:
        return
    level = arguments["mass"] or sys.modules["preliz"].rcParams["stats.ci_prob"]

    def compute_bounds(spec: IntervalSpec) -> Any:
        return getattr(distribution, spec.kind)(spec.level, fmt="none")

    observer.record_exact_interval(
        call, Reduction(None, None, kind, level), float(distribution.mean()), compute_bounds
    )


def _wrap_with_recorder(
    function: Callable[..., Any], record: Callable[[IntervalCall, Arguments, Any], None], observer: Observer
) -> Any:
    @functools.wraps(function)
    def call_and_record(*args: Any, **kwargs: Any) -> Any:
        call = observer.thread_state.call
        if call is None or observer.thread_state.is_in_primitive:
            return function(*args, **kwargs)
        with observer.disable_observation():
            result = function(*args, **kwargs)
            with observer.report_errors(call.name):
                record(call, bind_arguments(function, args, kwargs) or {}, result)
        return result

    return call_and_record
