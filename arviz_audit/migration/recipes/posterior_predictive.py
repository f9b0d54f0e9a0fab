"""Determine which variables `sample_posterior_predictive` resamples, and where it stores them."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

from arviz_audit.analysis.dataflow.bindings import Position, get_name_index, is_binding, resolve_variable
from arviz_audit.analysis.dataflow.pymc_variables import (
    ModelVariable,
    find_ancestor_variables,
    find_model_variables,
)
from arviz_audit.analysis.dataflow.use_sites import FunctionNode, UseSite, get_string_literal
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.pymc_bambi import DATA_CONTAINERS, SAMPLER_FUNCTIONS
from arviz_audit.migration.plan import PortWriter
from arviz_audit.migration.recipes.pymc_bambi_calls import change_arguments, get_keyword

UNTRACKED_MUTATION_PATTERN = compile_lazily(r"\.set_(?:value|dim)\(")
CallTarget = str | ast.With | None  # identifies a model or a sampler result
CallPositions = dict[tuple[FunctionNode | None, CallTarget], list[Position]]


def get_var_names(site: UseSite, call: ast.Call) -> list[str | None]:
    """Return the `var_names` of `call`, with None for each entry that is not a string literal."""
    node = get_keyword(call, "var_names") or next(iter(call.args[2:]), None)
    if node is None or getattr(node, "value", "") is None:
        return []
    _, node = resolve_variable(site, node)
    return list(map(get_string_literal, node.elts)) if isinstance(node, ast.List | ast.Tuple) else [None]


@cache_per_context
def _index_variables(context: LintContext) -> dict[str | None, list[ModelVariable]]:
    index = defaultdict(list)
    for variable in find_model_variables(context):
        index[variable.name].append(variable)
    return index


def find_variables_named(context: LintContext, name: str | None) -> list[ModelVariable]:
    return _index_variables(context).get(name, []) if name else []


def is_observed(site: UseSite, name: str | None) -> bool:
    candidates = find_variables_named(site.context, name)
    return bool(candidates) and all(variable.is_observed for variable in candidates)


def has_frozen_dependents(site: UseSite, var_names: list[str | None]) -> bool:
    """Return whether a free variable outside `var_names` depends on one in it, or on replaced data."""
    return _get_cached_frozen_check(site.context)(tuple(var_names))


@cache_per_context
def _get_cached_frozen_check(context: LintContext) -> Callable[[tuple[str | None, ...]], bool]:
    return cache(partial(_check_frozen_dependents, context))


def _check_frozen_dependents(context: LintContext, var_names: tuple[str | None, ...]) -> bool:
    changed_names: set[str | None] = set()
    resized_dims: set[str | None] = set()
    for site in get_name_index(context).find_sites("set_data"):
        call = site.get_call(site.node)
        new_data = (get_keyword(call, "new_data") or next(iter(call.args), None)) if call else None
        keys = (
            map(get_string_literal, new_data.keys)
            if isinstance(new_data, ast.Dict)
            else [get_string_literal(new_data)]
        )
        changed_names |= set(keys)
        coords = get_keyword(call, "coords") if call else None
        resized_dims |= (
            set(map(get_string_literal, coords.keys))
            if isinstance(coords, ast.Dict)
            else {None}
            if coords
            else set()
        )
    free_names = {
        name
        for name in var_names
        if any(candidate.is_free for candidate in find_variables_named(context, name))
    }
    if not (free_names or changed_names):
        return False
    for variable in (
        candidate
        for candidate in find_model_variables(context)
        if candidate.is_free and candidate.name not in var_names
    ):
        dims = variable.get_keyword("dims")
        if dims and (
            None in resized_dims
            or resized_dims & {get_string_literal(part) for part in walk_ast(dims)} - {None}
        ):
            return True
        for parent in find_ancestor_variables(context, variable):
            is_replaced = parent.constructor in DATA_CONTAINERS and (
                None in changed_names or parent.name in changed_names
            )
            if is_replaced or parent.name in free_names:
                return True
    return False


def port_resampling(
    writer: PortWriter, call: ast.Call, var_names: list[str | None], needs_graph: bool
) -> None:
    """Port `call` so that PyMC 6 resamples the same variables as PyMC 5."""
    site = writer.site
    has_unpacked_keywords = any(keyword.arg is None for keyword in call.keywords)
    # A variable whose definition is unknown may be the parent of another in `var_names`.
    is_known = all(find_variables_named(site.context, name) for name in var_names) or (
        len(var_names) == 1 and var_names[0]
    )
    if needs_graph or has_unpacked_keywords or not is_known:
        if call.args[3:]:
            raise EditError("PyMC 6 takes most of its arguments by keyword only")
        writer.replace_node(call.func, writer.require_compat("legacy_sample_posterior_predictive"))
    else:
        resampled = [name for name in var_names if not is_observed(site, name)]
        change_arguments(
            writer, call, {2: "var_names"} if call.args[2:] else {}, put={"sample_vars": resampled}
        )


def _resolve_model(site: UseSite, model_node: ast.expr | None) -> CallTarget:
    """Return the source text of the call's model, or its `with` block if the model has no variable."""
    if model_node:
        return ast.unparse(model_node) if isinstance(model_node, ast.Name | ast.Attribute) else None
    for block in (block for block in reversed(site.ancestors) if isinstance(block, ast.With)):
        model = block.items[-1].optional_vars or block.items[-1].context_expr
        return ast.unparse(model) if isinstance(model, ast.Name | ast.Attribute) else block
    return None


class _CallHistory:
    """The positions at which a document samples each model, extends each result and rebinds each name."""

    def __init__(self, context: LintContext) -> None:
        self._names = get_name_index(context)
        self._get_bindings = cache(self._find_bindings)
        self.sampling_calls = self._index_calls(
            SAMPLER_FUNCTIONS, lambda site, call: _resolve_model(site, get_keyword(call, "model"))
        )
        self.extending_calls = self._index_calls(
            ("sample_posterior_predictive",), lambda _, call: _get_extended_trace(call)
        )

    def _index_calls(
        self, functions: tuple[str, ...], get_target: Callable[[UseSite, ast.Call], CallTarget]
    ) -> CallPositions:
        positions: CallPositions = defaultdict(list)
        call_sites = (site for function in functions for site in self._names.find_sites(function))
        for site in sorted(call_sites, key=self._names.get_position):
            if (call := site.get_call(site.node)) and (target := get_target(site, call)):
                positions[site.function, target].append(self._names.get_position(site))
        return positions

    def _find_bindings(self, name: str) -> list[Position]:
        return [self._names.get_position(site) for site in self._names.find_sites(name) if is_binding(site)]

    def has_earlier_call(self, positions: CallPositions, target: CallTarget, site: UseSite) -> bool:
        """Return whether `target` has an earlier call in the same function, with no rebinding since."""
        calls, position = positions.get((site.function, target), []), self._names.get_position(site)
        bindings = self._get_bindings(target.rpartition(".")[2]) if isinstance(target, str) else []
        count = bisect_left(calls, position)
        return count > 0 and bisect_left(bindings, calls[count - 1]) == bisect_left(bindings, position)


_get_call_history = cache_per_context(_CallHistory)


@cache_per_context
def _has_untracked_mutations(context: LintContext) -> bool:
    code = context.prefilter.code
    return UNTRACKED_MUTATION_PATTERN.search(code) is not None or (
        "set_data" in code and not find_model_variables(context)
    )


def uses_sampled_model(site: UseSite, call: ast.Call) -> bool:
    """Return whether the model of `call` was sampled earlier, and each later mutation is tracked.

    For any other model, such as a result of `pm.do`, PyMC 5 resampled whatever depends on the difference.
    """
    if _has_untracked_mutations(site.context):
        return False
    model = _resolve_model(site, get_keyword(call, "model") or next(iter(call.args[1:]), None))
    history = _get_call_history(site.context)
    return history.has_earlier_call(history.sampling_calls, model, site)


def _is_flag_enabled(call: ast.Call, keyword: str) -> bool:
    return bool(getattr(get_keyword(call, keyword), "value", get_keyword(call, keyword)))


def _get_extended_trace(call: ast.Call) -> str | None:
    trace_node = get_keyword(call, "trace") or next(iter(call.args), None)
    is_extended = _is_flag_enabled(call, "extend_inferencedata") and not _is_flag_enabled(call, "predictions")
    return (
        ast.unparse(trace_node) if is_extended and isinstance(trace_node, ast.Name | ast.Attribute) else None
    )


def is_repeated_extension(site: UseSite, call: ast.Call) -> bool:
    """Return whether an earlier call extended the same result. PyMC 5 then kept the earlier draws."""
    history = _get_call_history(site.context)
    return history.has_earlier_call(history.extending_calls, _get_extended_trace(call), site)


def port_repeated_extension(writer: PortWriter, call: ast.Call, var_names: list[str | None]) -> None:
    port_resampling(writer, call, var_names, needs_graph=True)
    writer.add_note("As on PyMC 5, these draws are dropped if the fit has some already. Is that meant?")
