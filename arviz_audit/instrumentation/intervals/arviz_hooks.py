"""Patch the public interval functions of each library, and the primitives that compute their bounds."""

from __future__ import annotations

import functools
import importlib
import math
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..import_hooks import replace_references
from .call_parameters import (
    Arguments,
    FunctionInfo,
    Request,
    has_old_arviz,
    install_kind_sentinel,
    parse_bambi_request,
    parse_v0_request,
    parse_v1_request,
)
from .estimators import format_label
from .observer import IntervalCall, Observer
from .reductions import Reduction, hash_array
from .third_party_hooks import patch_numpyro, patch_preliz

FunctionInfos = dict[str, FunctionInfo]


def patch_library(module: Any, library_table: dict[str, dict[str, Any]], observer: Observer) -> None:
    """Install the hooks for `module`. `library_table` holds each library's `FunctionInfo` fields as JSON."""
    name = module.__name__
    infos = {
        function: FunctionInfo(**info) for function, info in library_table[name.partition("_")[0]].items()
    }
    if name == "arviz" and has_old_arviz():
        observer.installed_version = "old"
        _patch_old_arviz(observer)
        _wrap_public_functions(module, infos, observer, parse_v0_request)
    elif name == "arviz_base":
        rc_module = sys.modules["arviz_base.rcparams"]
        install_kind_sentinel(rc_module, rc_module.get_arviz_rcfile())
    elif name in ("arviz_stats", "arviz_plots"):
        _wrap_public_functions(module, infos, observer, parse_v1_request)
        if name == "arviz_stats":
            _patch_new_primitives(infos, observer)
            _record_circular_means(observer)
    elif name == "bambi" and hasattr(module, "interpret"):
        _wrap_public_functions(module.interpret, infos, observer, parse_bambi_request)
        _patch_quantiles(observer)
    elif name == "numpyro":
        patch_numpyro(module, infos, observer)
    elif name == "preliz":
        patch_preliz(module, infos, observer)


def _wrap_public_functions(
    module: ModuleType,
    infos: FunctionInfos,
    observer: Observer,
    parse_request: Callable[[FunctionInfo, Arguments], Request],
) -> None:
    functions = {vars(module)[name]: info for name, info in infos.items() if name in vars(module)}
    replace_references(
        {
            function: observer.wrap_function(function, info, parse_request)
            for function, info in functions.items()
            if type(function) is FunctionType and function not in observer.wrappers
        }
    )


def _patch_old_arviz(observer: Observer) -> None:
    stats: Any = sys.modules["arviz.stats.stats"]

    def describe_vector(call: IntervalCall, arguments: Arguments, multimodal: bool = False) -> Reduction:
        return Reduction(
            arguments["ary"], None, "hdi", arguments["hdi_prob"], arguments.get("circular", False), multimodal
        )

    def describe_dataset(call: IntervalCall, arguments: Arguments) -> Reduction | None:
        if arguments["ufunc"] not in (stats._hdi, stats._hdi_multimodal):
            return None
        data, options = arguments["datasets"][0], arguments["func_kwargs"]
        circular, unused = options.get("circular", False), set()
        if circular_names := call.arguments.get("circ_var_names"):  # `summary` then runs twice on all data
            unused = {name for name in data if (name in circular_names) != circular}
        return Reduction(data, None, "hdi", options["hdi_prob"], circular, "max_modes" in options, unused)

    stats._hdi = observer.wrap_primitive(stats._hdi, describe_vector)
    stats._hdi_multimodal = observer.wrap_primitive(
        stats._hdi_multimodal, functools.partial(describe_vector, multimodal=True)
    )
    stats._wrap_xarray_ufunc = observer.wrap_primitive(stats._wrap_xarray_ufunc, describe_dataset)
    original_iterator = sys.modules["arviz.sel_utils"].xarray_var_iter

    @functools.wraps(original_iterator)
    def iterate_and_record_labels(data: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """Record each array's label by its hash, since plots pass unlabelled arrays to `hdi`."""
        for item in original_iterator(data, *args, **kwargs):
            call = observer.thread_state.call
            if call and call.info.is_figure:
                chain = data.coords.get("chain") if call.name == "plot_forest" else None
                is_single_chain = chain is not None and chain.ndim == 0 and not call.arguments.get("combined")
                suffix = f" (chain {chain.item()})" if chain is not None and is_single_chain else ""
                call.array_labels[hash_array(item[-1])] = (
                    format_label(item[0], list(item[1].values())) + suffix
                )
            yield item

    replace_references({original_iterator: iterate_and_record_labels})
    _patch_quantiles(observer)


def _patch_new_primitives(infos: FunctionInfos, observer: Observer) -> None:
    def describe_reduction(kind: str, call: IntervalCall, arguments: Arguments) -> Reduction:
        level = arguments["prob"]
        level = sys.modules["arviz_base"].rcParams["stats.ci_prob"] if level is None else level
        data = arguments["da"] if "da" in arguments else arguments["ary"]
        multimodal = arguments.get("method", "").startswith("multimodal")
        center = call.circular_means.get(data.name) if "da" in arguments else None
        circular = arguments.get("circular", False)
        return Reduction(data, arguments.get("axis"), kind, level, circular, multimodal, center=center)

    def import_class(path: str) -> Any:
        module, name = path.split(":")
        return getattr(importlib.import_module(f"arviz_stats.{module}"), name)

    class_paths = ["base.array:BaseArray"]
    has_xarray = "arviz_stats.accessors" in sys.modules
    for kind in ("hdi", "eti"):
        for owner in map(import_class, class_paths + ["base.dataarray:BaseDataArray"] * has_xarray):
            primitive = observer.wrap_primitive(
                getattr(owner, kind), functools.partial(describe_reduction, kind)
            )
            setattr(owner, kind, observer.wrap_function(primitive, infos[kind], parse_v1_request))
        if has_xarray:
            accessor = import_class("accessors:_BaseAccessor")
            setattr(
                accessor, kind, observer.wrap_function(getattr(accessor, kind), infos[kind], parse_v1_request)
            )


def _record_circular_means(observer: Observer) -> None:
    """Record the means of `circ_var_names`. From 1.4, `summary` passes the primitives only deviations."""
    summary_module: Any = sys.modules.get("arviz_stats.summary")
    if compute_mean := getattr(summary_module, "circular_mean", None):

        @functools.wraps(compute_mean)
        def compute_and_record_mean(*args: Any, **kwargs: Any) -> Any:
            means = compute_mean(*args, **kwargs)
            if observer.thread_state.call:
                observer.thread_state.call.circular_means = means
            return means

        summary_module.circular_mean = compute_and_record_mean


@functools.cache
def _patch_quantiles(observer: Observer) -> None:
    """Patch xarray's `quantile`, from which Bambi and the median `summary` of ArviZ 0.x take their ETIs."""

    def describe_reduction(call: IntervalCall, arguments: Arguments) -> Reduction | None:
        quantiles = np.atleast_1d(arguments["q"])
        if call.requests[0].kind != "eti" or len(quantiles) != 2 or not math.isclose(quantiles.sum(), 1):
            return None
        return Reduction(arguments["self"], None, "eti", quantiles[1] - quantiles[0])

    xarray = importlib.import_module("xarray")
    for owner in (xarray.Dataset, xarray.DataArray):
        owner.quantile = observer.wrap_primitive(owner.quantile, describe_reduction)
