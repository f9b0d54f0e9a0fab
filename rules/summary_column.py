import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.values import DictValue
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.result_schemas import V0_HEADER, V1_HEADER, to_v1_header
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.plan import PortPlan
from arviz_audit.migration.recipes.result_lookups import (
    find_source_intervals,
    has_compat_source,
    plan_sources,
    plan_unknown_source,
)

QUOTED_HEADER_PATTERN = compile_lazily(rf"`({V0_HEADER.pattern})`")  # in `query` or `eval`
FORMATTED_HEADER_PATTERN = compile_lazily(r"(?:hdi|eti)_\{.*\}%")
HDI_FILTER_PATTERN = compile_lazily(r"\^?hdi(_?)(?:\.\*)?")
FILTER_METHODS = {"filter", "startswith", "contains", "match"}
# Keywords whose string value is a label and not a column name, even in a call that receives a table.
LABEL_KEYWORDS = {"label", "title", "xlabel", "ylabel", "name"}
CONTAINER_NODES = ast.List | ast.Tuple | ast.Set | ast.keyword | ast.Slice | ast.Starred


@define_rule("AZ410", "summary-column-name", Family.API)
def check_summary_column_name(context: LintContext) -> Iterator[Diagnostic]:
    """Code looks up a summary's bounds by a name that ArviZ 1 does not give them.

    ```python
    az.summary(idata)["hdi_3%"]  # reported: it raises KeyError
    az.summary(idata).filter(like="hdi")  # reported: it selects nothing
    az.summary(idata)["mean"]  # fine
    ```

    With `ci_kind="hdi", ci_prob=0.94`, the columns are `hdi94_lb` and `hdi94_ub`. Columns that the code names
    itself are left alone, and so are those of the helper `legacy_summary`.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    strings = ColumnStrings(context)
    for site in get_use_sites(context).strings:
        text = _get_string_text(site.node)
        if (
            text
            and site.runs_on_v1
            and (diagnostic := strings.check_header(site, text) or strings.check_filter(site, text))
        ):
            yield diagnostic


class ColumnStrings:
    """An index of a document's uses of strings that may name a summary column."""

    def __init__(self, context: LintContext) -> None:
        # For each string, the summaries that it is looked up in.
        self.lookups: dict[ast.AST, list[Interval]] = {}
        for site in get_use_sites(context).strings:
            if not isinstance(site.value, DictValue) and (tables := _find_lookup_targets(site)) is not None:
                for label in site.value.labels:
                    self.lookups.setdefault(label.node, []).extend(
                        find_source_intervals(site, tables, "summary")
                    )
        labels = context.model.labels
        self.user_columns = {
            _get_string_text(label.node)
            for label in labels
            if label.is_stored and not self.lookups.get(label.node)
        }
        self.tested_nodes = {label.node for label in labels if label.is_tested}
        self.handles_both_versions = any(
            V1_HEADER.fullmatch(_get_string_text(node)) for node in self.tested_nodes
        )
        self.has_summary = any(call.intervals for call in get_use_sites(context).find_calls("summary"))

    def _plan_port(self, site: UseSite) -> PortPlan:
        return plan_sources(
            site, [interval.call.node for interval in self.lookups[site.node] if interval.call]
        )

    def check_header(self, site: UseSite, text: str) -> Diagnostic | None:
        is_traced, match = bool(self.lookups.get(site.node)), QUOTED_HEADER_PATTERN.search(text)
        header = match[1] if match and is_traced else text
        is_optional = self.handles_both_versions and isinstance(
            site.get_parent(), ast.Compare | ast.IfExp | ast.Tuple | ast.List
        )
        if (
            not (V0_HEADER.fullmatch(header) or FORMATTED_HEADER_PATTERN.fullmatch(header))
            or text in self.user_columns
            or is_optional
        ):
            return None
        # A dict key that is used later, as in the argument of `rename`, is not linked to a table yet.
        may_be_lookup = site.node in self.tested_nodes and self.has_summary and site.may_be_v0
        if not is_traced and (not may_be_lookup or has_compat_source(site, "summary")):
            return None
        port = self._plan_port(site) if is_traced else plan_unknown_source(site, "summary")
        advice = f'Write `"{to_v1_header(header) or "hdi94_lb"}"`, and state the kind and level in `summary`.'
        return report_failure(site, f"ArviZ 1's `summary` has no column `{header}`.", advice, port)

    def check_filter(self, site: UseSite, text: str) -> Diagnostic | None:
        match, intervals = HDI_FILTER_PATTERN.fullmatch(text), self.lookups.get(site.node)
        if not (match and intervals and _is_filter(site)) or self.handles_both_versions:
            return None
        matches_nothing = match[1] or all(
            interval.new.kind == "eti" or interval.fails_on_upgrade for interval in intervals
        )
        if not matches_nothing or any(name.startswith("hdi") for name in self.user_columns):
            return None
        message = f"On ArviZ 1 no column of this summary matches `{text}`, so this selects nothing."
        advice = 'Give `summary` `ci_kind="hdi"`, and match `"hdi"` without the underscore.'
        return report_failure(site, message, advice, self._plan_port(site))


def _find_lookup_targets(site: UseSite) -> list[ast.expr] | None:
    """Return the expressions in which the string at `site` is looked up; None if it is not a key here."""
    node: ast.AST = site.node
    parent = site.get_parent()
    while isinstance(parent, CONTAINER_NODES) or (isinstance(parent, ast.Dict) and node in parent.keys):
        if isinstance(parent, ast.keyword) and parent.arg in LABEL_KEYWORDS:
            return None
        node, parent = parent, site.get_parent(parent)
    match parent:
        case ast.Subscript(table) if node is parent.slice:
            return [table]
        case ast.Compare(left, _, comparators):
            return [left, *comparators]
        case ast.Call(func, _, keywords):
            data = [keyword.value for keyword in keywords if keyword.arg == "data"]
            return [func.value, *data] if isinstance(func, ast.Attribute) else data or None
    return None


def _get_string_text(node: ast.AST) -> str:
    return (
        ast.unparse(node).lstrip("f")[1:-1]
        if isinstance(node, ast.JoinedStr)
        else get_string_literal(node) or ""
    )


def _is_filter(site: UseSite) -> bool:
    call, parent = site.get_receiving_call(), site.get_parent()
    if call:
        return isinstance(call.func, ast.Attribute) and call.func.attr in FILTER_METHODS
    return (
        isinstance(parent, ast.Compare)
        and parent.left is site.node
        and isinstance(parent.ops[0], ast.In | ast.NotIn)
    )
