"""Propagate intervals through lists, dicts and tables."""

from arviz_audit.analysis.model.values import (
    MAX_SOURCES,
    NO_INTERVALS,
    NONE,
    UNKNOWN,
    Arguments,
    Const,
    DictValue,
    IntervalSet,
    ListValue,
    Quantiles,
    Value,
    collect_intervals,
    collect_labels,
    derive_value,
    get_constant,
    join_all,
    join_values,
    make_dict,
    make_list,
    merge_intervals,
)
from arviz_audit.core.lazy_regex import compile_lazily

# Columns and attributes of a summary that are not its bounds.
NON_BOUND_COLUMN = compile_lazily(
    r"mean|sd|median|mad|r_hat|(?:ess|mcse)_\w+|estimate|index|shape|dims|coords|size"
)
MUTATING_METHODS = {"append", "extend", "insert", "pop", "remove", "sort", "update", "setdefault"}


def join_elements(value: Value) -> Value:
    """Return a value that covers every element of `value`."""
    if isinstance(value, ListValue):
        return join_all(
            value.items[:MAX_SOURCES] + [derive_value(value.intervals)] * (len(value.items) > MAX_SOURCES)
        )
    if type(value) is Quantiles:
        return Quantiles(intervals=value.intervals)
    return value if isinstance(value, DictValue) and value.other_value else derive_value(value.intervals)


def get_column_intervals(value: Value, name: str) -> IntervalSet:
    return NO_INTERVALS if value.intervals and NON_BOUND_COLUMN.fullmatch(name) else value.intervals


def get_item(container: Value, key: Value) -> Value:
    if isinstance(container, ListValue):
        return _get_sequence_item(container, key)
    if isinstance(container, DictValue) and isinstance(key, Const) and key.value in container.entries:
        return container.entries[key.value]
    if not container.intervals:
        return UNKNOWN
    if isinstance(key, ListValue) and key.items and (columns := _get_selected_columns(container, key.items)):
        return derive_value(collect_intervals(get_item(container, column) for column in columns))
    if isinstance(name := get_constant(key), str):
        other_columns = container.other_value or UNKNOWN if isinstance(container, DictValue) else container
        return derive_value(get_column_intervals(other_columns, name))
    if isinstance(container, DictValue):
        return (
            convert_to_table(container)
            if container.other_value
            else join_all(list(container.entries.values())[:MAX_SOURCES])
        )
    return join_elements(container)


def _get_sequence_item(container: ListValue, key: Value) -> Value:
    index = get_constant(key)
    if container.is_complete and type(index) is int and -len(container.items) <= index < len(container.items):
        return container.items[index]
    is_single_item = type(index) is int or not (container.inferred_type or isinstance(key, ListValue))
    return join_elements(container) if is_single_item else derive_value(container.intervals)


def _get_selected_columns(table: Value, keys: list[Value]) -> list[Value]:
    """Return the column keys among `keys`, which are from `.loc[row, column]` or a list of columns."""
    last_key = keys[-1]
    if not (isinstance(last_key, ListValue) or isinstance(get_constant(last_key), str)):
        return []
    is_row_first = len(keys) == 2 and not get_item(table, last_key).intervals
    return keys if isinstance(get_constant(keys[0]), str) and not is_row_first else [last_key]


def set_item(container: Value, key: Value, value: Value) -> Value:
    """Return `container` after `container[key] = value`. A known list or dict is mutated in place."""
    name = get_constant(key.items[-1] if isinstance(key, ListValue) and key.items else key)
    if isinstance(container, DictValue):
        if name is None:
            container.other_value = (
                join_values(container.other_value, value)
                if container.other_value
                else derive_value(value.intervals)
            )
        else:
            container.entries[name] = value
    elif isinstance(container, ListValue):
        container.items.append(value)
        container.is_complete = False
    elif not (value.intervals or container.intervals):
        return container
    elif isinstance(name, str):
        table = make_dict({name: value}, container)
        table.inferred_type = container.inferred_type
        return table
    else:
        return derive_value(merge_intervals(container.intervals, value.intervals), container.inferred_type)
    _merge_into_container(container, [value])
    return container


def _merge_into_container(container: Value, values: list[Value]) -> None:
    container.intervals = collect_intervals([container, *values])
    container.labels = collect_labels([container, *values])


def convert_to_table(data: Value) -> Value:
    """Return the data frame built from `data`: a dict of columns, a list of rows or a list of frames."""
    source = join_elements(data) if isinstance(data, ListValue) else data
    if isinstance(source, DictValue) and source.intervals and len(source.entries) <= MAX_SOURCES:
        columns = {name: derive_value(value.intervals) for name, value in source.entries.items()}
        return make_dict(columns, derive_value((source.other_value or UNKNOWN).intervals))
    return derive_value(data.intervals)


def evaluate_method(receiver: Value, name: str, arguments: Arguments) -> Value | None:
    """Return the result of a list, dict, table or string method; None if the method is not modeled."""
    first_argument = arguments.get_value("", 0) or UNKNOWN
    if isinstance(receiver, ListValue) and name in ("append", "extend", "insert", "pop", "remove", "sort"):
        new_items = arguments.positional[-1:]
        if name == "extend":
            new_items = (
                first_argument.items[:MAX_SOURCES]
                if isinstance(first_argument, ListValue)
                else [join_elements(first_argument)]
            )
        receiver.items += new_items
        receiver.is_complete = False
        _merge_into_container(receiver, new_items)
        return join_elements(receiver) if name == "pop" else NONE
    if isinstance(receiver, DictValue):
        return _evaluate_dict_method(receiver, name, first_argument, arguments)
    if isinstance(receiver, Const) and isinstance(receiver.value, str) and name in ("upper", "lower"):
        return Const(getattr(receiver.value, name)(), labels=receiver.labels)
    return None


def _evaluate_dict_method(
    receiver: DictValue, name: str, first_argument: Value, arguments: Arguments
) -> Value | None:
    has_known_keys = receiver.other_value is None
    if name in ("get", "pop", "setdefault") and isinstance(first_argument, Const):
        entry = receiver.entries.get(first_argument.value)
        default = (
            (arguments.get_value("", 1) or NONE) if has_known_keys else get_item(receiver, first_argument)
        )
        if name == "pop":
            receiver.entries.pop(first_argument.value, None)
        elif name == "setdefault":
            set_item(receiver, first_argument, entry or default)
        return entry or default
    if name == "update":
        update = (
            first_argument
            if isinstance(first_argument, DictValue)
            else make_dict({}, first_argument if arguments.positional else None)
        )
        if update.other_value or arguments.may_have_more:  # it may overwrite any key
            receiver.entries = {key: derive_value(value.intervals) for key, value in receiver.entries.items()}
            receiver.other_value = derive_value(
                collect_intervals([receiver.other_value or UNKNOWN, update.other_value or UNKNOWN])
            )
        receiver.entries |= update.entries | arguments.keywords
        _merge_into_container(receiver, arguments.list_values())
        return NONE
    if len(receiver.entries) > MAX_SOURCES:
        return None
    if name in ("items", "values"):
        pairs = [(Const(key), value) for key, value in receiver.entries.items()]
        rows = [*pairs, (UNKNOWN, receiver.other_value)] if receiver.other_value else pairs
        return make_list(
            [value if name == "values" else make_list([key, value]) for key, value in rows], has_known_keys
        )
    if name == "copy":
        return make_dict(dict(receiver.entries), receiver.other_value)
    if name in ("iterrows", "itertuples"):
        row = convert_to_table(receiver)
        return make_list([make_list([UNKNOWN, row]) if name == "iterrows" else row], is_complete=False)
    keeps_columns = name not in ("rename", "set_axis", "melt", "transpose", "pivot", "agg", "keys")
    return (
        convert_to_table(receiver)
        if keeps_columns and not has_known_keys and not collect_intervals(arguments.list_values())
        else None
    )
