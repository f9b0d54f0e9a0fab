"""Labels (strings that may contain a claim), and their links to the intervals displayed with them."""

import ast
from pathlib import Path

from msgspec import Struct

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.values import Arguments, Const, DictValue, IntervalSet, Value, merge_intervals
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.ast_utils import find_root_node
from arviz_audit.documents.python_parser import ParsedCode

COLUMN_NAME_KEYWORDS = {"columns", "index", "name", "names", "header", "headers"}
PLOT_TEXT_KEYWORDS = {"label", "labels", "legend_label", "title", "xlabel", "ylabel"}
COLUMN_NAME_METHODS = {"rename", "alias", "set_axis", "insert", "to_frame"}
AXES_TEXT_METHOD = compile_lazily(
    r"(?:set_)?(?:sup)?(?:title|[xy]label)|set|legend|(?:fig)?text|annotate|plot|scatter"
)
NEW_FIGURE_FUNCTIONS = {"subplots", "figure", "subplot", "show", "subplot_mosaic"}
FIGURE_NAME = compile_lazily(r"plt|pyplot|pylab|fig\w*|f")
AXES_NAME = compile_lazily(r"(?:\w*_)?ax(?:e?s)?(?:\d*|_\w*)")


class Label(Struct, eq=False):
    """One evaluation of a string literal, or a keyword that names a column."""

    node: ast.expr | ast.keyword
    code: ParsedCode
    is_key: bool  # an identifier such as "hdi_low", which describes only the bounds stored under it
    fields: tuple[str | None, ...] = ()  # the rendered text of each f-string field, if known
    direct_intervals: set[Interval] = set()
    axes_intervals: list[set[Interval]] = []  # all intervals drawn on the axes that this label annotates
    is_stored: bool = False  # as the name of a column or key
    is_band_legend: bool = False  # the legend entry of a shaded band or of error bars
    is_line_legend: bool = False  # the legend entry of a line or markers, which describes only their data
    call_site: Span | None = None  # the call that passed bounds to the enclosing function
    origin: Path | None = None  # its file, if that is not the document
    is_passed: bool = False  # passed to a call, which may display it
    is_markdown: bool = False
    is_in_figure: bool = False
    precedes_values: bool = False  # printed before values, which it then describes
    is_tested: bool = False  # used in a comparison or lookup, not displayed

    @property
    def intervals(self) -> set[Interval]:
        return self.direct_intervals or set().union(*self.axes_intervals)


def link_key_labels(key: Value, intervals: IntervalSet) -> None:
    for label in key.labels:
        label.is_stored = True
        label.direct_intervals |= intervals


def mark_tested(value: Value) -> None:
    for label in value.labels:
        label.is_tested = True


def link_argument_labels(
    function_name: str, arguments: Arguments, intervals: IntervalSet, is_band: bool
) -> None:
    """Link the labels in `arguments` to the `intervals` that the call computes or receives."""
    for keyword, value in [
        *(("", argument) for argument in arguments.positional),
        *arguments.keywords.items(),
    ]:
        if value.labels and (keyword in COLUMN_NAME_KEYWORDS or function_name in COLUMN_NAME_METHODS):
            link_key_labels(value, intervals)
            continue
        # If several lines were joined into one string, the label of each interval is unknown.
        is_joined_text = value.intervals and not isinstance(value, DictValue)
        for label in value.labels:
            label.is_passed = True
            label.is_markdown |= function_name in ("md", "Markdown")
            label.is_in_figure |= (
                keyword in PLOT_TEXT_KEYWORDS or AXES_TEXT_METHOD.fullmatch(function_name) is not None
            )
            label.precedes_values |= function_name == "print" and not all(
                argument.labels or isinstance(argument, Const) for argument in arguments.positional
            )
            if not is_joined_text and (not label.is_key or keyword in PLOT_TEXT_KEYWORDS):
                label.direct_intervals |= intervals
                label.is_band_legend |= is_band


def _merge_into_set(target: set[Interval], intervals: IntervalSet) -> None:
    """Merge `intervals` into `target` in place, because labels hold references to that set."""
    merged = merge_intervals(frozenset(target), intervals)
    target &= merged
    target |= merged


class FigureState:
    """The intervals drawn on the current figure and on each axes, keyed by source text like `axes[0]`."""

    def __init__(self) -> None:
        self.figure_intervals: set[Interval] = set()
        self.axes_intervals: dict[str, dict[str, set[Interval]]] = {}

    def start_figure(self) -> None:
        self.figure_intervals = set()

    def get_drawn_intervals(self, node: ast.expr) -> set[Interval] | None:
        root = find_root_node(node, ast.Attribute, ast.Subscript)
        if not isinstance(root, ast.Name):
            return None
        if FIGURE_NAME.fullmatch(root.id):
            return self.figure_intervals
        return self.axes_intervals.setdefault(root.id, {}).setdefault(
            "" if root is node else ast.unparse(node), set()
        )

    def record_drawing(self, call: ast.Call, intervals: IntervalSet, on_receiver: bool) -> None:
        _merge_into_set(self.figure_intervals, intervals)
        targets = [keyword.value for keyword in call.keywords if keyword.arg in ("ax", "axes")]
        targets += [
            argument
            for argument in call.args
            if isinstance(argument, ast.Name) and AXES_NAME.fullmatch(argument.id)
        ]
        if on_receiver and isinstance(call.func, ast.Attribute):
            targets.append(call.func.value)
        for target in targets:
            if (axes_intervals := self.get_drawn_intervals(target)) is not None:
                _merge_into_set(axes_intervals, intervals)

    def attach_labels(self, call: ast.Call, labels: frozenset[Label]) -> None:
        if not (isinstance(call.func, ast.Attribute) and AXES_TEXT_METHOD.fullmatch(call.func.attr)):
            return
        if (axes_intervals := self.get_drawn_intervals(call.func.value)) is not None:
            for label in labels:
                label.axes_intervals.append(axes_intervals)
