"""`--keep prose`: make a call compute what the text states, if that breaks nothing that depends on it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.analysis.model.interval import Interval, is_same_level, matches_spec
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.analysis.versions.cell_outputs import BOUND_HEADER
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import QuotedBounds, find_range
from arviz_audit.claims.tolerance import matches_row
from arviz_audit.core.model import Confidence, IntervalSpec, Span
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import ReadError
from arviz_audit.documents.formats import read_bytes
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import Fix
from arviz_audit.fixes.call_arguments import get_target_version, plan_explicit_spec, plan_quantile_change
from arviz_audit.fixes.preconditions import require_known_default
from arviz_audit.fixes.restore_hdi import find_calls_that_lost_hdi, find_renamable_lookups
from arviz_audit.lexicon.vocabulary import fold_text
from arviz_audit.project.file_index import find_project_root, list_project_files


def compute_target_spec(context: LintContext, interval: Interval, claims: Sequence[Claim]) -> IntervalSpec:
    """Return the spec of `interval`, overridden by the kind and level that the wrong `claims` state."""
    current = (
        interval.get_spec(get_target_version(interval, context.versions)) if interval.call else interval.new
    )
    wrong_specs = [claim.spec for claim in claims if claim.is_wrong]
    kind = next((spec.kind for spec in wrong_specs if spec.kind), current.kind)
    return IntervalSpec(kind, next((spec.level for spec in wrong_specs if spec.level), current.level))


def plan_spec_change(context: LintContext, interval: Interval, target: IntervalSpec) -> Fix:
    if interval.origin_label:
        raise EditError("the call is in another file")
    return (
        plan_explicit_spec(interval, target, context.versions)
        if interval.call
        else plan_quantile_change(interval, target)
    )


def require_safe_change(
    context: LintContext, intervals: Sequence[Interval], claims: Sequence[Claim], target: IntervalSpec
) -> None:
    """Raise `EditError` unless every claim about the call, and every use of it, stays valid."""
    interval = intervals[0]
    _require_consistent_claims(interval, claims, target)
    if any(all(getattr(claim.spec, part) is None for claim in claims) for part in interval.default_parts):
        require_known_default(context, interval)  # a part that no claim states keeps its current value
    if interval.tail_spans and _has_tail_mention(context, interval, target):
        raise EditError("other text or code names its quantiles")
    lookups = find_renamable_lookups(context, interval, target)
    if (
        interval.table_entry
        and interval.table_entry.has_headers
        and lookups is None
        and _has_bound_column_name(context)
    ):
        raise EditError("the code names a column of bounds, which may be one of this table's")
    for item in intervals:
        if get_bound_consumers(context).find_unsafe_use(
            item, is_labelled=_has_level_labels(context, item), renamed={*(lookups or {}).values()}
        ):
            raise EditError("its result is looked up by name, saved or passed on, and that code may break")
    path = context.document.path.absolute()
    if _is_quoted_in_docs(interval, path):
        raise EditError("a README or a paper in the project quotes the bounds that it gives now")
    if get_write_index_for_file(path).import_graph.has_importers(path):
        raise EditError("other files use this one, and their code or text may depend on its interval")


@cache_per_context
def _has_bound_column_name(context: LintContext) -> bool:
    return BOUND_HEADER.search(context.prefilter.code) is not None


def _require_consistent_claims(interval: Interval, claims: Sequence[Claim], target: IntervalSpec) -> None:
    for claim in claims:
        is_ambiguous = len(claim.intervals) > 1 or claim.confidence is not Confidence.HIGH
        if claim.is_wrong and is_ambiguous and interval not in find_calls_that_lost_hdi(claim):
            raise EditError("the text may be about another call")
        if not matches_spec(claim.spec, target, interval.inner_levels):
            raise EditError("other text describes this call differently")
        if any(
            matches_row(bounds, row, strict=True) for bounds in claim.quoted_bounds for row in interval.rows
        ):
            raise EditError("the text quotes the bounds that it gives now")


def _is_quoted_in_docs(interval: Interval, path: Path) -> bool:
    quoted_bounds = _collect_documented_bounds(find_project_root(path.parent)) if interval.rows else ()
    return any(matches_row(bounds, row, strict=True) for bounds in quoted_bounds for row in interval.rows)


@cache_per_run()
def _collect_documented_bounds(root: Path) -> list[QuotedBounds]:
    """Return the ranges in the project's documentation files that are precise enough to be matched."""
    quoted_bounds = []
    for file in (Path(name) for name in list_project_files(root) if name.endswith((".md", ".rst", ".tex"))):
        with suppress(ReadError):
            text, start = fold_text(read_bytes(file).decode(errors="replace")), 0
            while match := find_range(text, start, len(text)):
                _, start, candidates = match
                precise = tuple(item for item in candidates if item.rounding * 20 < item.upper - item.lower)
                quoted_bounds.append(QuotedBounds(Span(None, *match[:2]), precise, frozenset()))
    return quoted_bounds


def _has_level_labels(context: LintContext, interval: Interval) -> bool:
    """Return whether the result has labels derived from the level, like a summary or pandas quantiles."""
    if interval.table_entry:
        return interval.table_entry.has_headers
    return not re.match(r"(?:np|numpy|jnp)\.", context.document.get_text(interval.span))


def _has_tail_mention(context: LintContext, interval: Interval, target: IntervalSpec) -> bool:
    tail = 50 * (1 - (interval.new.level or 0))
    percents = (end for end in (tail, 100 - tail) if not is_same_level(end / 100, target.level or 0))
    alternatives = "|".join(re.escape(f"{percent:.6g}") for percent in percents)
    pattern = re.compile(rf"(?<![\d.])(?:{alternatives})(?: ?\\?%|st|nd|rd|th)|[a-z]_?0?(?:{alternatives})\b")
    return any(pattern.search(block.text) for block in context.document.blocks)
