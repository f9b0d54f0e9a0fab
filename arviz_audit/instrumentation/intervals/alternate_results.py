"""Compute the result that a recorded interval call would have returned under the alternate defaults."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..replay.pure_functions import REPEATABLE_FUNCTIONS
from ..replay.value_copies import UnsafeOperation, copy_data, is_table
from .estimators import IntervalSpec
from .observer import IntervalCall, Observer

BOUND_NAME = re.compile(r"(?:hdi|eti|lower|upper)_?[\d.]+(?:%|_lb|_ub)")
KINDS_WITHOUT_DIAGNOSTICS = {"all": "stats", "all_median": "stats_median"}


@contextmanager
def convert_errors_to_unsafe(function_name: str) -> Iterator[None]:
    """Reraise exceptions as `UnsafeOperation`, so that they are not reported as errors in user code."""
    try:
        yield
    except Exception as error:
        raise UnsafeOperation(
            f"the result of `{function_name}` under the other defaults is not known"
        ) from error


def compute_alternate_result(call: IntervalCall, observer: Observer) -> Any:
    if not call.has_difference or call.alternate_spec is None:
        return call.result
    with convert_errors_to_unsafe(call.name):
        if call.function.__module__.startswith("preliz"):  # exact and fast, so call it again
            overrides = {
                call.info.level_keywords[0]: call.alternate_spec.level,
                call.info.kind_keyword: call.alternate_spec.kind,
            }
            with observer.disable_observation():
                return call.function(
                    **{name: overrides.get(name, value) for name, value in call.arguments.items()}
                )
        if call.alternate_results is None:
            raise LookupError
        if call.name == "summary":
            return _compute_alternate_summary(call, call.alternate_spec, observer)
        if call.name in REPEATABLE_FUNCTIONS:
            return observer.call_with_alternate_bounds(call)
        if is_table(call.result):
            return _replace_bambi_bounds(call.result, call, call.alternate_spec)
        return call.result._replace(
            summary=_replace_bambi_bounds(call.result.summary, call, call.alternate_spec)
        )


def _find_bound_names(names: Any) -> list[str]:
    return [name for name in dict.fromkeys(names) if BOUND_NAME.fullmatch(str(name))]


def _compute_alternate_summary(call: IntervalCall, spec: IntervalSpec, observer: Observer) -> Any:
    """Return the summary table of `call` with the bounds of `spec`, under ArviZ 1's names for them."""
    table, layout = copy_data(call.result), call.arguments["fmt"].lower()
    overrides = {"kind": KINDS_WITHOUT_DIAGNOSTICS.get(call.arguments["kind"], call.arguments["kind"])}
    overrides.update({key: None for key in ("stat_funcs",) if key in call.arguments})  # user code
    recomputed = observer.call_with_alternate_bounds(call, **overrides)
    axis = {"wide": "columns", "long": "index"}.get(layout) or (
        "metric" if "metric" in table.dims else "summary"
    )
    # The bound names of the two tables differ if the call was made inside an `rc_context`.
    names, source_names = (
        _find_bound_names(getattr(summary, axis).to_numpy())[:2] for summary in (table, recomputed)
    )
    new_names = [f"{spec.kind}{int(spec.level * 100)}_{end}" for end in ("lb", "ub")]
    name_mapping = dict(zip(names, new_names))
    if layout == "xarray":
        for variable in table.data_vars:
            bounds = recomputed[variable].sel({axis: source_names}).assign_coords({axis: names})
            table[variable].loc[{axis: names}] = bounds
        return table.assign_coords({axis: [name_mapping.get(name, name) for name in table[axis].values]})
    formatted_cells = getattr(table, "_fmt_map", None)  # from arviz-stats 1.3, the display text of each cell
    if layout == "long":
        rows, source_rows = (
            np.flatnonzero(table.index.isin(names)),
            np.flatnonzero(recomputed.index.isin(source_names)),
        )
        table.iloc[rows] = recomputed.iloc[source_rows].to_numpy()
        table = table.rename(index=name_mapping)
        # arviz-stats 1.3 keys the text by the row's label, and 1.4 by its index.
        keys = dict(zip([*source_names, *source_rows.tolist()], [*new_names, *rows.tolist()]))
        replacements = {
            column: {
                keys[key]: text for key, text in recomputed._fmt_map.get(column, {}).items() if key in keys
            }
            for column in formatted_cells or ()
        }
    else:
        for name, source_name in zip(names, source_names):
            table[name] = recomputed[source_name].to_numpy()
        table = table.rename(columns=name_mapping)
        pairs = zip(source_names, new_names) if formatted_cells else ()
        replacements = {new_name: recomputed._fmt_map[source_name] for source_name, new_name in pairs}
    if not formatted_cells:
        return table
    # The constructor hashes the values, which arviz-stats 1.4 compares before it displays the text.
    fmt_map = {
        column: {**formatted_cells.get(column, {}), **replacements.get(column, {})} for column in table
    }
    return type(call.result)(table, fmt_map=fmt_map)


def _replace_bambi_bounds(table: Any, call: IntervalCall, spec: IntervalSpec) -> Any:
    """Return `table` with each bound looked up by value, since calling Bambi again would predict again."""
    table, tail = copy_data(table), round((1 - spec.level) / 2, 4)
    names = _find_bound_names(table.columns)
    if len(names) != 2 or not table[names].isin(list(call.alternate_bounds)).all(axis=None):
        raise UnsafeOperation(f"the bounds of `{call.name}` cannot be told apart in its table")
    for name in names:
        table[name] = table[name].map(call.alternate_bounds)
    return table.rename(columns=dict(zip(names, (f"lower_{tail * 100}%", f"upper_{(1 - tail) * 100}%"))))
