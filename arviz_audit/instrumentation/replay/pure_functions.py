"""The functions that a replay may call. Methods may mutate their receiver, which is always a copy."""

from __future__ import annotations

import builtins
import dataclasses
import json
import os
import pathlib
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..words import parse_names
from .value_copies import UnsafeOperation

PURE_BUILTINS = parse_names("""
    abs all any bool complex dict divmod enumerate filter float format frozenset int isinstance iter len list
    map max min next pow range repr reversed round set slice sorted str sum tuple zip
""")
PURE_MODULES = parse_names("math cmath")
# From these packages, a replay may call only the functions and methods in `ALLOWED_NAMES`.
TRUSTED_PACKAGES = parse_names("""
    builtins collections _collections csv _csv dataclasses datetime itertools json statistics textwrap
    numpy pandas xarray scipy arviz arviz_base arviz_stats
""")
MUTATING_METHODS = parse_names(
    "add append clear discard extend fill insert pop popitem remove reverse setdefault sort update"
)
ALLOWED_NAMES = MUTATING_METHODS | parse_names("""
    capitalize center count endswith find format index isdigit join ljust lower lstrip partition removeprefix
    removesuffix replace rjust rpartition rsplit rstrip split splitlines startswith strip title upper zfill
    contains match len strftime copy get items keys values most_common difference intersection issubset union
    symmetric_difference Counter OrderedDict defaultdict chain combinations product dumps dedent indent fmean
    loads asdict astuple reader writer DictReader DictWriter writeheader writerow writerows

    abs all allclose any append arange argmax argmin argsort argwhere around array array2string array_equal
    asarray astype atleast_1d atleast_2d average clip column_stack concatenate corrcoef count_nonzero cov
    cumprod cumsum diag diff dot expand_dims flatnonzero flatten flip float32 float64 full full_like hstack
    int32 int64 interp isclose isin item linspace max mean median min moveaxis nanmax nanmean nanmedian nanmin
    nanpercentile nanquantile nanstd nansum nonzero ones ones_like outer percentile prod ptp quantile ravel
    repeat reshape round searchsorted select shape size squeeze stack std sum swapaxes take tile tolist
    transpose unique var vstack where zeros zeros_like

    DataFrame Index Series add_prefix add_suffix assign at between concat corr describe div drop
    drop_duplicates droplevel dropna eq explode fillna filter first from_dict from_records ge get_level_values
    groupby gt head iat idxmax idxmin iloc isna isnull iterrows itertuples last le loc lt map mask melt merge
    mul ne nlargest notna notnull nsmallest nunique pipe pivot rank reindex rename rename_axis reset_index
    set_axis set_index shift sort_index sort_values sub tail to_dict to_frame to_list to_numpy unstack
    value_counts xs

    DataArray Dataset assign_coords drop_sel drop_vars groups isel sel sortby to_array to_dataarray
    to_dataframe to_dataset to_pandas to_series
""")
RENDER_METHODS = parse_names("to_csv to_html to_json to_latex to_markdown to_string")  # pure without a file
DISPATCH_METHODS = parse_names("agg aggregate apply transform pivot_table")  # these take method names
FORBIDDEN_ATTRIBUTES = parse_names("base ctypes flags gi_frame gi_code tb_frame")  # these expose originals
# The interval functions that are safe to call again. Bambi's functions predict, and `loo_r2` resamples.
REPEATABLE_FUNCTIONS = parse_names("summary hdi eti ci_in_rope")
ALLOWED_FUNCTIONS = (
    *(sys.exit, SystemExit),  # these end only the replay
    *(json.dump, json.load),  # these can receive only virtual files
    *(pathlib.Path, os.path.join, os.path.basename, os.path.dirname, os.path.splitext, dataclasses.replace),
)


def is_trusted_module(module: object) -> bool:
    return str(module).partition(".")[0] in TRUSTED_PACKAGES | PURE_MODULES


def is_pure_function(function: Any) -> bool:
    """Return whether a replay may call `function`, which is a global or an attribute of a module."""
    if isinstance(function, np.ufunc) or function in ALLOWED_FUNCTIONS:
        return True
    name, module = getattr(function, "__name__", None), getattr(function, "__module__", None)
    if module == "builtins":
        is_error = isinstance(function, type) and issubclass(function, Exception)
        return (name in PURE_BUILTINS or is_error) and getattr(builtins, str(name), None) is function
    owner = getattr(function, "__self__", None)
    if owner is not None and not isinstance(owner, ModuleType):
        return False  # a bound method of an object that is not a copy
    return module in PURE_MODULES or (
        is_trusted_module(module) and name in ALLOWED_NAMES and "random" not in str(module)
    )


def call_pure_extract(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call ArviZ's `extract`, or raise `UnsafeOperation` if the arguments request a random subset."""
    if len(args) > 2 or any(kwargs.get(key) is not None for key in ("num_samples", "rng", "weights")):
        raise UnsafeOperation("`extract` would sample")
    return function(*args, **kwargs)


def wrap_pure_method(owner: Any, name: str, method: Callable[..., Any]) -> Callable[..., Any] | None:
    """Return a safe version of `method`, whose `owner` is a copy, or None if it may have side effects."""
    if name in ALLOWED_NAMES:
        return method

    def call_dispatcher(*args: Any, **kwargs: Any) -> Any:
        for text in _collect_strings([args, kwargs]):
            if text not in ALLOWED_NAMES and (
                callable(getattr(type(owner), text, None)) or text in ("plot", "sample")
            ):
                raise UnsafeOperation(describe_impure(text))
        return method(*args, **kwargs)

    def call_query(expression: str, **kwargs: Any) -> Any:
        for function_name in re.findall(r"(\w+)\s*\(", expression):
            if function_name not in ALLOWED_NAMES | {"and", "or", "not", "in"}:
                raise UnsafeOperation(describe_impure(function_name))
        return method(expression, **{**kwargs, "level": kwargs.get("level", 0) + 1})

    return call_dispatcher if name in DISPATCH_METHODS else call_query if name == "query" else None


def describe_impure(name: str) -> str:
    return f"`{name}` is not known to be free of side effects"


def _collect_strings(value: Any) -> list[str]:
    items = list(value.values()) if isinstance(value, dict) else value
    if isinstance(items, (list, tuple)):
        return [text for item in items for text in _collect_strings(item)]
    return [value] if isinstance(value, str) else []
