"""Evaluate conditions that test the installed ArviZ version."""

import ast
import re
from collections.abc import Callable

from arviz_audit.analysis.interpreter.constant_folding import COMPARISON_OPERATORS
from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    ArvizVersion,
    Ref,
    Value,
    VersionTest,
    get_constant,
)
from arviz_audit.analysis.types.xarray_types import is_named_like_inference_data
from arviz_audit.core.model import MajorVersion
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.libraries import release_history
from arviz_audit.libraries.inference_groups import DATATREE_MEMBERS, DATATREE_TYPE

VERSION_FUNCTIONS = {
    "hasattr",
    "isinstance",
    "version",
    "get_distribution",
    "Version",
    "LooseVersion",
    "parse",
    "parse_version",
}
VERSION_FUNCTIONS |= {"int", "str", "tuple", "list", "map"}
VERSION_MISMATCH_ERRORS = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"}


def _build_version_test(
    true_in: release_history.Releases, false_in: release_history.Releases | None = None
) -> Value:
    """Return a `VersionTest`, or `UNKNOWN` if it has one outcome. `false_in` defaults to the complement."""
    false_in = release_history.get_all_releases() - true_in if false_in is None else false_in
    return VersionTest(true_in, false_in) if true_in and false_in else UNKNOWN


def _evaluate_version_predicate(predicate: Callable[[tuple[int, ...]], bool]) -> Value:
    """Evaluate `predicate` on the lowest and the highest version that each release stands for."""
    outcomes = {
        release: {predicate(version) for version in release_history.get_version_bounds(release)}
        for release in release_history.get_all_releases()
    }
    true_in, false_in = (
        frozenset(release for release, release_outcomes in outcomes.items() if outcome in release_outcomes)
        for outcome in (True, False)
    )
    return _build_version_test(true_in, false_in)


def _parse_version_numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text)))[:3]


def negate_test(test: VersionTest) -> VersionTest:
    return VersionTest(test.false_in, test.true_in)


def _is_arviz_name(value: Value | None, name: str) -> bool:
    return isinstance(value, Ref) and value.path.startswith("arviz") and value.path.split(".")[-1] == name


def evaluate_version_comparison(node: ast.Compare, left: Value, right: Value) -> Value | None:
    op = type(node.ops[0])
    if op in (ast.In, ast.NotIn) and _is_arviz_name(right, "rcParams"):
        releases_with_key = release_history.get_releases("rc_keys", get_constant(left))
        return _build_version_test(
            releases_with_key if op is ast.In else release_history.get_all_releases() - releases_with_key
        )
    if op not in COMPARISON_OPERATORS or isinstance(left, ArvizVersion) == isinstance(right, ArvizVersion):
        return None
    is_left = isinstance(left, ArvizVersion)
    operand_source = ast.unparse(node.comparators[0] if is_left else node.left)
    limit, operand_order = _parse_version_numbers(operand_source), 1 if is_left else -1
    return _evaluate_version_predicate(
        lambda version: COMPARISON_OPERATORS[op](*(version[: len(limit)], limit)[::operand_order])
    )


def _evaluate_datatree_test(
    node: ast.Call, function_name: str, subject: Value, class_or_attribute: Value | None
) -> Value | None:
    """Return a version test if `node` checks for a DataTree, as `hasattr(idata, "children")` does."""
    v1_test = _build_version_test(release_history.get_major_releases(MajorVersion.V1))
    idata_type = (
        subject.inferred_type
        if subject.inferred_type and subject.inferred_type.kind is TypeKind.INFERENCE_DATA
        else None
    )
    if function_name == "isinstance":  # require a known type: the other branch may handle a dict
        is_certain = idata_type and idata_type.origin is not DataOrigin.HEURISTIC
        return (
            v1_test
            if is_certain and isinstance(class_or_attribute, Ref) and class_or_attribute.path == DATATREE_TYPE
            else None
        )
    # A check for a 0.x method is not a version guard: on 1.x, old code silently takes the other branch.
    is_idata = idata_type or (node.args and is_named_like_inference_data(node.args[0]))
    return v1_test if is_idata and get_constant(class_or_attribute) in DATATREE_MEMBERS else None


def evaluate_version_call(
    node: ast.Call, function_name: str, receiver: Value, arguments: Arguments
) -> Value | None:
    if function_name not in VERSION_FUNCTIONS and type(receiver) is not ArvizVersion:
        return None
    first, second = arguments.get_value("", 0), get_constant(arguments.get_value("", 1))
    if function_name == "hasattr" and _is_arviz_name(first, "arviz") and isinstance(second, str):
        return _build_version_test(release_history.get_releases("names", second))
    if function_name in ("hasattr", "isinstance") and first and not isinstance(first, ArvizVersion):
        return _evaluate_datatree_test(node, function_name, first, arguments.get_value("", 1))
    if function_name in ("version", "get_distribution") and get_constant(first) == "arviz":
        return ArvizVersion()
    if isinstance(receiver, ArvizVersion) and function_name == "startswith":
        prefix = _parse_version_numbers(str(get_constant(first)))
        return _evaluate_version_predicate(lambda version: version[: len(prefix)] == prefix)
    if isinstance(receiver, ArvizVersion) or any(
        isinstance(argument, ArvizVersion) for argument in arguments.positional
    ):
        return ArvizVersion()
    return None


def has_version_error_handler(handlers: list[ast.ExceptHandler]) -> bool:
    """Return whether `handlers` catch an error that another major version's names or keywords raise."""
    exception_nodes = (node for handler in handlers if handler.type for node in walk_ast(handler.type))
    return any(isinstance(node, ast.Name) and node.id in VERSION_MISMATCH_ERRORS for node in exception_nodes)
