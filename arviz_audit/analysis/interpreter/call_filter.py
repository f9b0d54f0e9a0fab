"""Decide from a function's source text whether to interpret it. Most functions do not involve ArviZ."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from arviz_audit.analysis.model.scope import ModuleScope, Scope
from arviz_audit.analysis.model.values import (
    Arguments,
    Class,
    Function,
    Instance,
    Value,
    collect_intervals,
    collect_labels,
    is_tracked,
    may_contain_level,
)
from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.analysis.rcparams.write_scope import may_reach_write
from arviz_audit.analysis.rcparams.writes import has_rcparams_reference
from arviz_audit.analysis.reachability.labels import has_labels
from arviz_audit.analysis.reachability.search import (
    ReachabilitySearch,
    extract_code_features,
    get_interval_search,
    iter_referenced_members,
)
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.words import extract_words
from arviz_audit.project.module_index import SourceCode, load_module

MAX_SMALL_FUNCTION_SIZE = 300  # characters; cheap to interpret, and may compute a level or a label
MAX_HELPER_SIZE = 3000  # a longer imported function without intervals only propagates those it receives
ARRAY_SOURCE_NAMES = frozenset({"np", "numpy", "rvs", "rng"})
ATTRIBUTE_ACCESS = compile_lazily(r"\.\s*+(\w++)")
CallGraphNode = tuple[Function, Class | None]  # for a method, with the class of its receiver


class CallFilter:
    def __init__(self, prefilter: Prefilter | None, document_scope: Scope, follows_rc_writes: bool) -> None:
        self._prefilter = prefilter
        self._follows_rc_writes = follows_rc_writes
        self._document_scope = document_scope
        self._word_cache: dict[ast.AST, frozenset[str] | None] = {}
        self._searches = {
            through_imports: ReachabilitySearch(partial(self._find_callees, through_imports))
            for through_imports in (False, True)
        }
        self.methods: dict[str, list[Function]] = defaultdict(list)  # of the document's classes

    def should_interpret_call(self, function: Function, arguments: Arguments) -> bool:
        argument_values = arguments.list_values()
        if _may_store_level(function, argument_values):
            return True
        if self._is_local(function):
            is_needed = (
                any(map(is_tracked, argument_values))
                or is_small_function(function)
                or self._may_return_draws(function)
            )
            return is_needed or self.is_relevant(function)
        if (
            self._tracks_intervals
            and len(_get_source(function)) <= MAX_HELPER_SIZE
            and _may_handle_bounds(function, argument_values)
        ):
            return True
        cls = (
            argument_values[0].cls
            if function.owner and argument_values and isinstance(argument_values[0], Instance)
            else function.owner
        )
        search = self._searches[True]
        return search.can_reach_goal([(function, cls)]) or search.can_reach_goal(
            self._find_argument_methods(function, argument_values, cls)
        )

    def _may_return_draws(self, function: Function) -> bool:
        """Return whether `function` may return an array, whose rank decides whether ArviZ 1 accepts it."""
        words = self._get_words(function) or ()
        may_return_array = "return" in words and not ARRAY_SOURCE_NAMES.isdisjoint(words)
        return may_return_array and self._prefilter is not None and self._prefilter.may_pass_arrays_to_arviz

    def _find_argument_methods(
        self, function: Function, argument_values: list[Value], excluded_class: Class | None
    ) -> list[CallGraphNode]:
        """Return the methods of the arguments, and of their attributes, that `function` mentions."""
        instances = [value for value in argument_values if isinstance(value, Instance)]
        nested_instances = [
            attribute
            for value in instances
            for attribute in value.attributes.values()
            if isinstance(attribute, Instance)
        ]
        classes = dict.fromkeys(
            value.cls for value in instances + nested_instances if value.cls is not excluded_class
        )
        names = _find_attribute_names(function, self._get_words(function) or frozenset()) if classes else ()
        return [(method, cls) for cls in classes for method in map(cls.get_method, names) if method]

    def is_relevant(self, function: Function, through_imports: bool = True) -> bool:
        """Return whether the local `function`, or one that it references, may reach ArviZ or an interval."""
        search = self._searches[through_imports]
        if function.scope.parent:  # the enclosing function may have bound more names since the last search
            search.dead_ends.discard((function, None))
        return search.can_reach_goal([(function, None)])

    def clear_negative_cache(self) -> None:
        """Forget negative results. Call this after the document binds names, which may add relevant paths."""
        for search in self._searches.values():
            search.dead_ends.clear()

    def is_directly_relevant(self, function: Function) -> bool:
        return self._get_words(function) is None

    @property
    def _tracks_intervals(self) -> bool:
        return self._prefilter is None or self._prefilter.has_claims

    def _is_local(self, function: Function) -> bool:
        return function.scope.root is self._document_scope

    def _get_words(self, function: Function) -> frozenset[str] | None:
        """Return the words in the source of `function`, or None if that source makes it directly relevant."""
        if function.node not in self._word_cache:
            if self._prefilter and self._is_local(function):
                words = extract_words(text := _get_source(function))
                is_relevant = self._prefilter.is_function_relevant(text, words) or has_rcparams_reference(
                    text
                )
            else:
                words = (scan := extract_code_features(_get_source(function))).words
                is_relevant = scan.has_rcparams_reference or (scan.computes_bounds and self._tracks_intervals)
            self._word_cache[function.node] = None if is_relevant else words
        return self._word_cache[function.node]

    def _find_callees(self, through_imports: bool, node: CallGraphNode) -> list[CallGraphNode] | None:
        """Return the functions that `node` references, or None if `node` itself is relevant."""
        function, cls = node
        words = self._get_words(function)
        if words is None or self._has_relevant_imports(function, words, through_imports):
            return None
        is_local = self._is_local(function)
        if is_local:
            callees = [method for name in words & self.methods.keys() for method in self.methods[name]]
        else:
            callees = (
                list(filter(None, map(cls.get_method, _find_attribute_names(function, words)))) if cls else []
            )
        values = list(_iter_outer_values(function.scope, words))
        if is_local and any(is_tracked(value) for value in values if not isinstance(value, Function | Class)):
            return None
        callees += _iter_functions(values)
        return [(callee, None if self._is_local(callee) else cls) for callee in callees]

    def _has_relevant_imports(self, function: Function, words: frozenset[str], through_imports: bool) -> bool:
        prefilter = self._prefilter
        if prefilter and self._is_local(function):
            if prefilter.may_import_arviz_indirectly(words):
                return True
            if not prefilter.has_local_imports:
                return False
            if not through_imports:
                return (
                    prefilter.has_claims
                    and prefilter.may_call_labeler(words)
                    and prefilter.may_import_interval(words)
                )
            return prefilter.may_import_interval(words) or self._may_reach_rc_write(prefilter.source, words)
        module = load_module(function.scope.path)
        return (
            self._tracks_intervals
            and get_interval_search().can_reach_goal(iter_referenced_members(module, words))
        ) or self._may_reach_rc_write(module, words)

    def _may_reach_rc_write(self, source: SourceCode, words: frozenset[str]) -> bool:
        return self._follows_rc_writes and may_reach_write(source, words)


def _find_attribute_names(function: Function, words: frozenset[str]) -> frozenset[str]:
    """Return the subset of `words` that `function` may use as method names."""
    return (
        words if "getattr" in words else words.intersection(ATTRIBUTE_ACCESS.findall(_get_source(function)))
    )


def _iter_outer_values(scope: Scope | None, words: frozenset[str]) -> Iterator[Value]:
    """Yield the values of `words` in `scope` and its parents.

    An imported module's top level is skipped, because the module index covers it without parsing.
    """
    while scope and not isinstance(scope, ModuleScope):
        if scope.fallbacks:  # a star import may bind any name
            yield from filter(None, map(scope.lookup_name, words))
        else:
            yield from (scope.names[name] for name in words & scope.names.keys())
        scope = scope.parent


def _iter_functions(values: Iterable[Value]) -> Iterator[Function]:
    """Yield the functions in `values`, and the `__init__` method of each class in it."""
    callables = (value.get_method("__init__") if isinstance(value, Class) else value for value in values)
    return (value for value in callables if isinstance(value, Function))


def _may_handle_bounds(function: Function, argument_values: list[Value]) -> bool:
    """Return whether `function` may display an interval or a label from `argument_values`.

    A deferred interval is only a placeholder, so it counts only if `function` has labels of its own.
    """
    intervals = collect_intervals(argument_values)
    if any(not interval.is_deferred for interval in intervals) or any(
        not label.is_key for label in collect_labels(argument_values)
    ):
        return True
    return bool(intervals) and has_labels(_get_source(function))


def _may_store_level(function: Function, argument_values: list[Value]) -> bool:
    is_initializer = getattr(function.node, "name", "") == "__init__"
    return is_initializer and any(map(may_contain_level, [*argument_values, *function.defaults.values()]))


def is_small_function(function: Function) -> bool:
    return len(_get_source(function)) <= MAX_SMALL_FUNCTION_SIZE


def _get_source(function: Function) -> str:
    return function.code.get_lines(function.node)
