"""Evaluate expressions other than calls."""

import ast
from typing import Any

from msgspec.structs import replace

from arviz_audit.analysis.call_models import manual_intervals, third_party_calls
from arviz_audit.analysis.interpreter import (
    constant_folding,
    containers,
    interval_construction,
    version_guards,
)
from arviz_audit.analysis.interpreter.imports import make_reference, resolve_local_ref
from arviz_audit.analysis.interpreter.rcparams_updates import is_rcparams
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.interpreter.user_calls import call_function
from arviz_audit.analysis.model.string_labels import link_argument_labels, link_key_labels, mark_tested
from arviz_audit.analysis.model.values import (
    NONE,
    UNKNOWN,
    Arguments,
    ArvizVersion,
    Class,
    Const,
    DictValue,
    DrawFraction,
    Function,
    Instance,
    LibraryObject,
    ListValue,
    LocalRef,
    Partial,
    Quantiles,
    Ref,
    SortedDraws,
    StdMultiple,
    Value,
    VersionTest,
    attach_type,
    collect_intervals,
    collect_labels,
    derive_value,
    get_constant,
    join_all,
    make_dict,
    make_list,
    merge_intervals,
)
from arviz_audit.analysis.types import inference, xarray_types
from arviz_audit.documents.ast_utils import list_children
from arviz_audit.libraries.interval_functions.quantiles import NORMAL_MULTIPLIERS
from arviz_audit.libraries.rcparams_keys import LEVEL_KEYS


def evaluate_slice(interpreter: Interpreter, node: ast.Slice) -> Value:
    for part in filter(None, (node.lower, node.upper, node.step)):
        interpreter.evaluate_node(part)
    return UNKNOWN


def evaluate_children(interpreter: Interpreter, node: ast.expr) -> Value:
    values = [
        interpreter.evaluate_node(child) for child in list_children(node) if isinstance(child, ast.expr)
    ]
    return derive_value(collect_intervals(values))


def evaluate_constant(interpreter: Interpreter, node: ast.Constant) -> Value:
    value = node.value
    if type(value) is str and len(value) > 2:
        if value.startswith("arviz-"):  # a style name, which may also be passed to matplotlib
            interpreter.record_use(node)
        if interpreter.frame.may_have_claims and (labels := interpreter.create_labels(node, value)):
            return Const(value, labels=labels)
    return interpreter.values.get(node) or (NONE if value is None else Const(value))


def evaluate_fstring(interpreter: Interpreter, node: ast.JoinedStr | ast.TemplateStr) -> Value:
    fields, values, pieces = [], [], []
    for part in node.values:
        if isinstance(part, ast.FormattedValue | ast.Interpolation):
            values.append(interpreter.evaluate_node(part.value))
            format_spec = interpreter.evaluate_node(part.format_spec) if part.format_spec else None
            fields.append(constant_folding.render_field(values[-1], format_spec))
            pieces.append("?" if fields[-1] is None else fields[-1][:200])
        elif isinstance(part, ast.Constant):
            pieces.append(str(part.value))
    text, intervals = "".join(pieces), collect_intervals(values)
    literal_labels = interpreter.create_labels(node, text)
    for label in literal_labels:
        label.fields = tuple(fields)
        label.direct_intervals |= intervals
    labels = literal_labels or collect_labels(values)
    return Value(intervals=intervals, labels=labels) if None in fields else Const(text, labels=labels)


def evaluate_attribute(interpreter: Interpreter, node: ast.Attribute) -> Value:
    owner = interpreter.evaluate_node(node.value)
    if node.attr in xarray_types.IDATA_ATTRIBUTES:
        owner = _infer_owner_type(interpreter, node, owner, node.attr)
    value = owner if owner is UNKNOWN else get_attribute(interpreter, node, owner, node.attr)
    interpreter.receiver = owner
    return value


def _infer_owner_type(
    interpreter: Interpreter, node: ast.Attribute | ast.Subscript, owner: Value, name: object
) -> Value:
    """Infer the type of an unknown `owner` from its use: `owner.posterior` implies inference data."""
    owner = UNKNOWN if owner is NONE else owner  # an initial value, since the access would raise on None
    if (
        type(owner) is not Value
        or owner.inferred_type
        or not (inferred_type := xarray_types.infer_type_from_access(node, name))
    ):
        return owner
    interpreter.values[node.value] = attach_type(interpreter.values[node.value], inferred_type)
    interpreter.record_use(node.value)
    return attach_type(owner, inferred_type)


def get_attribute(interpreter: Interpreter, node: ast.expr, owner: Value, name: str) -> Value:
    if owner is UNKNOWN:
        return owner
    if type(owner) is Ref:
        return make_reference(f"{owner.path}.{name}")
    if type(owner) is Value:  # the most frequent case, tested early for speed
        return _get_data_attribute(owner, name)
    if isinstance(owner, LocalRef):
        return resolve_local_ref(interpreter, LocalRef(owner.stem, name))
    if isinstance(owner, Instance):
        member = owner.attributes.get(name) or owner.cls.get_member(name) or UNKNOWN
        return (
            _bind_method(interpreter, node, member, owner)
            if isinstance(member, Function) and member.owner
            else member
        )
    if isinstance(owner, Class):
        return owner.get_member(name) or UNKNOWN
    if isinstance(owner, ArvizVersion):
        return owner
    if isinstance(owner, LibraryObject):
        return third_party_calls.get_object_attribute(owner, name)
    return _get_data_attribute(owner, name)


def _get_data_attribute(owner: Value, name: str) -> Value:
    if type(owner) in (Quantiles, StdMultiple, SortedDraws) and name in ("values", "iloc"):
        value: Value = replace(owner, inferred_type=None)
    elif isinstance(owner, DictValue) and owner.other_value and name in owner.entries:
        value = owner.entries[name]
    elif isinstance(owner, DictValue) and name in ("loc", "iloc", "at"):
        value = containers.convert_to_table(owner)
    else:
        value = derive_value(containers.get_column_intervals(owner, name))
    return attach_type(
        value, owner.inferred_type and inference.infer_attribute_type(owner.inferred_type, name)
    )


def _bind_method(interpreter: Interpreter, node: ast.expr, method: Function, instance: Instance) -> Value:
    decorators = {ast.unparse(decorator) for decorator in getattr(method.node, "decorator_list", ())}
    if "staticmethod" in decorators:
        return method
    if any(decorator.endswith("property") for decorator in decorators):
        return call_function(interpreter, node, method, Arguments([instance], {}))
    return Partial(method, Arguments([instance], {}))


def evaluate_subscript(interpreter: Interpreter, node: ast.Subscript) -> Value:
    container, key = interpreter.evaluate_node(node.value), interpreter.evaluate_node(node.slice)
    if key.labels:
        mark_tested(key)
    container = _infer_owner_type(interpreter, node, container, get_constant(key))
    if type(key) is Quantiles and not container.intervals:  # a lookup, such as of dates by index
        return derive_value(key.intervals)
    if container is UNKNOWN or type(container) is ArvizVersion:
        return container
    if is_rcparams(container):
        return (interpreter.rc.level if get_constant(key) in LEVEL_KEYS else None) or UNKNOWN
    if isinstance(container, ListValue) and isinstance(node.slice, ast.Slice):
        value: Value = make_list(container.items[:64], is_complete=False)
    elif type(container) is SortedDraws:
        indices = key.items if isinstance(key, ListValue) else [key]
        value = derive_value(
            collect_intervals(
                derive_value(interval_construction.record_sorted_index(interpreter, node, index))
                for index in indices
            )
        )
    else:
        value = containers.get_item(container, key)
        if key.intervals and value.intervals:  # a mask restricts a wide range to another interval
            value = derive_value(collect_intervals([value, key]))
    return attach_type(
        value, container.inferred_type and inference.infer_item_type(container.inferred_type, key, node)
    )


def evaluate_sequence(interpreter: Interpreter, node: ast.Tuple | ast.List | ast.Set) -> ListValue:
    row = make_list(*evaluate_items(interpreter, node.elts))
    if row.intervals and len(row.labels) == 1 and type(node) is ast.Tuple:  # ("94% HDI", low, high)
        link_argument_labels("", Arguments(row.items, {}), row.intervals, is_band=False)
    return row


def evaluate_items(interpreter: Interpreter, nodes: list[ast.expr]) -> tuple[list[Value], bool]:
    """Return the values of `nodes` with each `*` item expanded, and whether all items are known."""
    items, is_complete = [], True
    for node in nodes:
        if type(node) is not ast.Starred:
            items.append(interpreter.evaluate_node(node))
        elif isinstance(value := interpreter.evaluate_node(node.value), ListValue) and value.is_complete:
            items += value.items[:64]
            is_complete &= len(value.items) <= 64
        else:
            items.append(containers.join_elements(value))
            is_complete = False
    return items, is_complete


def evaluate_dict(interpreter: Interpreter, node: ast.Dict) -> Value:
    entries: dict[Any, Value] = {}
    other_values: list[Value] = []
    has_label_key = False
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = key_node and interpreter.evaluate_node(key_node), interpreter.evaluate_node(value_node)
        has_label_key = has_label_key or bool(key and key.labels)
        if has_label_key and isinstance(value, Function) and isinstance(value.node, ast.Lambda):
            # The key labels the function's result, as in the `stat_funcs` of a summary.
            result = call_function(
                interpreter, value_node, value, Arguments([UNKNOWN], {}, may_have_more=True)
            )
            value = replace(value, intervals=result.intervals)
        if key and key.labels and value.intervals:
            link_key_labels(key, value.intervals)
        elif key:
            mark_tested(key)
        if isinstance(key, Const):
            entries[key.value] = value
        elif key is None and isinstance(value, DictValue) and not value.other_value:
            entries |= value.entries
        else:
            if key is None:  # it may overwrite any key
                entries = {name: derive_value(entry.intervals) for name, entry in entries.items()}
            other_values.append(value)
    return make_dict(entries, join_all(other_values) if other_values else None)


def evaluate_binary_op(interpreter: Interpreter, node: ast.BinOp) -> Value:
    return apply_binary_op(
        interpreter, node, interpreter.evaluate_node(node.left), interpreter.evaluate_node(node.right)
    )


def apply_binary_op(interpreter: Interpreter, node: ast.BinOp, left: Value, right: Value) -> Value:
    if left is UNKNOWN and right is UNKNOWN:
        return left
    if folded := (
        constant_folding.fold_arithmetic(node.op, left, right)
        or _evaluate_manual_interval_op(interpreter, node, left, right)
        or constant_folding.fold_linear_term(node, left, right)
    ):
        return folded
    if isinstance(node.op, ast.BitOr) and isinstance(left, DictValue) and isinstance(right, DictValue):
        return make_dict(left.entries | right.entries, left.other_value or right.other_value)
    intervals = merge_intervals(left.intervals, right.intervals)
    if labels := collect_labels((left, right)):
        for label in () if left.labels and left.intervals else labels:
            label.direct_intervals |= intervals
        return Value(intervals=intervals, labels=labels)
    return derive_value(
        intervals,
        inference.infer_binary_op_type(left, right, node)
        if left.inferred_type or right.inferred_type
        else None,
    )


def _evaluate_manual_interval_op(
    interpreter: Interpreter, node: ast.BinOp, left: Value, right: Value
) -> Value | None:
    """Evaluate arithmetic on a fraction of the draws or on a standard deviation; None for other operands."""
    operator, value = type(node.op), None
    if (
        operator is ast.Mult
        and (value := manual_intervals.evaluate_product(node, left, right))
        and type(value) is StdMultiple
    ):
        if value.multiplier in NORMAL_MULTIPLIERS:
            value.intervals = interval_construction.record_half_width(
                interpreter, node, value, is_drawn=False
            )
    elif operator in (ast.Add, ast.Sub) and type(right) is StdMultiple and type(left) is not StdMultiple:
        value = Value(
            intervals=interval_construction.record_band_bound(
                interpreter, node, right, 1 if operator is ast.Add else -1
            )
        )
    elif operator in (ast.Add, ast.Sub) and type(left) is DrawFraction and get_constant(right) == 1:
        value = left
    elif operator is ast.Div and type(left) is StdMultiple and left.intervals and type(right) is not Const:
        value = replace(left, inferred_type=None)  # standard errors, as in `1.96 * sd / sqrt(n)`
    if value and (left.inferred_type or right.inferred_type):
        value.inferred_type = inference.infer_binary_op_type(left, right, node)
    return value


def evaluate_unary_op(interpreter: Interpreter, node: ast.UnaryOp) -> Value:
    operand = interpreter.evaluate_node(node.operand)
    if isinstance(node.op, ast.Not):
        if isinstance(operand, VersionTest):
            return version_guards.negate_test(operand)
        return Const(not operand.value) if isinstance(operand, Const) else derive_value(operand.intervals)
    negative = (
        constant_folding.fold_arithmetic(ast.Sub(), Const(0), operand)
        if isinstance(node.op, ast.USub)
        else None
    )
    return negative or derive_value(operand.intervals)


def evaluate_comparison(interpreter: Interpreter, node: ast.Compare) -> Value:
    operands = [interpreter.evaluate_node(node.left), *map(interpreter.evaluate_node, node.comparators)]
    for operand in operands:
        if operand.labels:
            mark_tested(operand)
    if len(operands) > 2:
        return derive_value(collect_intervals(operands))
    folded = constant_folding.fold_comparison(
        node.ops[0], *operands
    ) or version_guards.evaluate_version_comparison(node, *operands)
    return folded or derive_value(collect_intervals(operands))


def evaluate_bool_op(interpreter: Interpreter, node: ast.BoolOp) -> Value:
    operands = list(map(interpreter.evaluate_node, node.values))
    is_or = isinstance(node.op, ast.Or)
    candidates = [
        operand for operand in operands[:-1] if not isinstance(operand, Const) or bool(operand.value) == is_or
    ]
    return (
        candidates[0]
        if candidates and isinstance(candidates[0], Const)
        else join_all([*candidates, operands[-1]])
    )


def evaluate_conditional(interpreter: Interpreter, node: ast.IfExp) -> Value:
    test, outer_guard = interpreter.evaluate_node(node.test), interpreter.guard
    results = []
    for branch, outcome in ((node.body, True), (node.orelse, False)):
        interpreter.narrow_guard(test, outcome)
        start, value = len(interpreter.dependencies), interpreter.evaluate_node(branch)
        interpreter.guard = outer_guard
        if not isinstance(test, Const) or bool(test.value) == outcome:
            results.append(value)
        else:
            del interpreter.dependencies[start:]
    return join_all(results)


def evaluate_named_expr(interpreter: Interpreter, node: ast.NamedExpr) -> Value:
    value = interpreter.evaluate_node(node.value)
    interpreter.assign_target(node.target, value)
    return value
