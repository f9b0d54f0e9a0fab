"""`--keep prose` after `hdi_prob=` was renamed to `ci_prob=`, which keeps the level and loses the HDI."""

import ast

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.analysis.model.interval import Interval, matches_spec
from arviz_audit.analysis.versions.cell_outputs import BOUND_HEADER
from arviz_audit.claims.claim import Claim
from arviz_audit.core.model import Edit, IntervalSpec
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.engine.context import LintContext, cache_per_context

ColumnLookups = dict[ast.Constant, ast.Subscript]  # maps a literal such as "eti89_lb" to its subscript


def find_calls_that_lost_hdi(claim: Claim) -> list[Interval]:
    """Return the intervals that must all state `ci_kind="hdi"` for `claim` to be as correct as on 0.x.

    The result is empty if no call states a level without a kind, or if `claim` may mean an intended ETI.
    """
    if not claim.is_wrong or claim.spec.kind != "hdi":
        return []
    candidates = [
        interval
        for interval in claim.intervals
        if matches_spec(claim.spec, IntervalSpec("hdi", interval.new.level), interval.inner_levels)
    ]
    is_renamed = any(interval.default_parts == ("kind",) for interval in candidates)
    return (
        candidates if is_renamed and all("kind" in interval.default_parts for interval in candidates) else []
    )


def find_renamable_lookups(
    context: LintContext, interval: Interval, target: IntervalSpec
) -> ColumnLookups | None:
    """Return the lookups of the bound columns of `interval`, if `target` only restores its HDI.

    The result is None if the code names a bound column in any way that we cannot attribute to one table.
    """
    if interval.default_parts != ("kind",) or target != IntervalSpec("hdi", interval.new.level):
        return None
    lookups = _index_column_lookups(context)
    is_complete = sum(map(len, lookups.values())) == len(BOUND_HEADER.findall(context.prefilter.code))
    return lookups.get(interval) if is_complete else None


@cache_per_context
def _index_column_lookups(context: LintContext) -> dict[Interval, ColumnLookups]:
    return {
        interval: {
            key: node
            for node in get_bound_consumers(context).find_consumers(interval)
            if isinstance(node, ast.Subscript) and context.model.get_value(node.value).intervals == {interval}
            for key in walk_ast(node.slice)
            if isinstance(key, ast.Constant)
            and BOUND_HEADER.fullmatch(str(key.value))
            and key in context.model.uses
        }
        for interval in context.resolution.intervals
    }


def rename_columns(context: LintContext, lookups: ColumnLookups) -> list[Edit]:
    """Return the edits that turn each `eti89_lb` among `lookups` into `hdi89_lb`."""
    spans = [context.model.uses[key].span for key in lookups]
    return [Edit(span, context.document.get_text(span).replace("eti", "hdi")) for span in spans]


def is_hdi_expected(claim: Claim) -> bool:
    """Return whether `claim` shows that its author expects HDIs, where ArviZ 1's default is an ETI."""
    has_kind_option = any(
        interval.table_entry and interval.table_entry.kind_keyword for interval in claim.intervals
    )
    return claim.spec.kind == "hdi" and (claim.is_wrong or has_kind_option)
