"""Determine the level and kind that an interval call requests, and whether each comes from a default."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

Arguments = dict[str, Any]
KIND_KEY = "stats.ci_kind"
# Each sentinel equals its key but is a distinct object, so `is` tells the default from an equal user value.
DEFAULT_KIND_SENTINELS = {kind: "".join(list(kind)) for kind in ("eti", "hdi")}


class FunctionInfo(NamedTuple):
    """One row of the interval function table, as sent by the runner."""

    defaults: dict[str, tuple[str, float]]  # the kind and level for "old" and "new"
    level_keywords: list[str]
    kind_keyword: str
    hdi_switch: str
    equal_tailed_when: dict[str, list[object]]
    is_figure: bool
    is_reference_band: bool
    has_inner_bands: bool
    is_from_plain_draws: bool


class Request(NamedTuple):
    version: str  # "old" or "new": the defaults that the called library has
    default_level: float  # the library's object, for identity comparison
    is_default_level: bool
    kind: str | None = None  # None if the function does not determine the kind
    is_default_kind: bool = False


def bind_arguments(function: Callable[..., Any], args: Any, kwargs: Arguments) -> Arguments | None:
    """Return the arguments by name, or None if they do not bind, so that the library raises the error."""
    signature = _get_signature(function)
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError:
        return None
    bound.apply_defaults()
    arguments = dict(bound.arguments)
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments.update(arguments.pop(name))
    return arguments


_get_signature = functools.cache(inspect.signature)


def has_old_arviz() -> bool:
    return str(getattr(sys.modules.get("arviz"), "__version__", "")).startswith("0.")


def _parse_level(version: str, rc_module: Any, info: FunctionInfo, arguments: Arguments) -> Request:
    key = "stats.ci_prob" if "stats.ci_prob" in rc_module.defaultParams else "stats.hdi_prob"
    default_level = rc_module.defaultParams[key][0]
    level = next((arguments[name] for name in info.level_keywords if name in arguments), None)
    return Request(
        version, default_level, (rc_module.rcParams[key] if level is None else level) is default_level
    )


def _add_requested_kind(
    request: Request, rc_module: Any, info: FunctionInfo, arguments: Arguments
) -> Request:
    uses_only_rcparams = not any(info.level_keywords)
    if info.kind_keyword not in arguments and not uses_only_rcparams:
        return request
    kind = arguments.get(info.kind_keyword)
    kind = rc_module.rcParams[KIND_KEY] if kind is None else kind
    if not isinstance(kind, str):
        return request
    return request._replace(kind=kind.lower(), is_default_kind=kind is DEFAULT_KIND_SENTINELS.get(kind))


def _is_equal_tailed(info: FunctionInfo, arguments: Arguments) -> bool:
    conditions = ((arguments.get(name), values) for name, values in info.equal_tailed_when.items())
    return any(isinstance(value, str) and value in values for value, values in conditions)


def parse_v0_request(info: FunctionInfo, arguments: Arguments) -> Request:
    request = _parse_level("old", sys.modules["arviz.rcparams"], info, arguments)
    if _is_equal_tailed(info, arguments):
        return request._replace(kind="eti")
    has_kind_changed = info.defaults["old"][0] != info.defaults["new"][0]
    # Passing `hdi_prob=` requests an HDI explicitly.
    return request._replace(
        kind="hdi", is_default_kind=has_kind_changed and arguments.get("hdi_prob") is None
    )


def parse_v1_request(info: FunctionInfo, arguments: Arguments) -> Request:
    rc_module = sys.modules.get("arviz_base.rcparams")
    if rc_module is None:  # arviz-stats without arviz-base, as PreliZ installs it, has no defaults
        return Request("new", info.defaults["new"][1], False)
    request = _parse_level("new", rc_module, info, arguments)
    if _is_equal_tailed(info, arguments):
        return request._replace(kind="eti")
    return _add_requested_kind(request, rc_module, info, arguments)


def parse_bambi_request(info: FunctionInfo, arguments: Arguments) -> Request:
    version, module_name = ("old", "arviz.rcparams") if has_old_arviz() else ("new", "arviz_base.rcparams")
    request = _parse_level(version, sys.modules[module_name], info, arguments)
    return request._replace(kind="hdi" if arguments.get(info.hdi_switch, True) else "eti")


def parse_preliz_request(info: FunctionInfo, arguments: Arguments) -> Request:
    """Parse a call with PreliZ's separate rcParams, whose defaults changed in the same way as ArviZ's."""
    rc_module = sys.modules["preliz.internal.rcparams"]
    version = "old" if rc_module.defaultParams[KIND_KEY][0] == "hdi" else "new"
    return _add_requested_kind(_parse_level(version, rc_module, info, arguments), rc_module, info, arguments)


def parse_fixed_request(info: FunctionInfo, arguments: Arguments) -> Request:
    """Return the request for a library whose defaults have never changed."""
    kind, level = info.defaults["new"]
    return Request("old" if has_old_arviz() else "new", level, False, kind)


def install_kind_sentinel(rc_module: Any, rc_path: str | None) -> None:
    """Replace the kind in rcParams with its sentinel, unless user code or the file `rc_path` has set it."""
    sentinel = DEFAULT_KIND_SENTINELS[rc_module.defaultParams[KIND_KEY][0]]
    if rc_module.rcParams.get(KIND_KEY) != sentinel or (
        rc_path and KIND_KEY in rc_module.read_rcfile(rc_path)
    ):
        return
    validators = rc_module.rcParams.validate
    validate = validators[KIND_KEY]
    validators[KIND_KEY] = lambda kind: kind if kind is sentinel else "".join(list(validate(kind)))
    rc_module.rcParams[KIND_KEY] = sentinel
