"""Link each claim to the intervals that it may describe, using only the strongest link type that matches."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from msgspec.structs import replace

from arviz_audit.analysis.call_models.name_heuristics import is_frequentist
from arviz_audit.analysis.model.interval import BoundsRow, Interval, LinkScope, matches_spec
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.model.string_labels import Label
from arviz_audit.analysis.resolution.resolver import Resolution
from arviz_audit.claims.claim import Claim, IntervalTerm, Link
from arviz_audit.claims.claim_extraction import extract_claims
from arviz_audit.claims.exclusions import FileContext
from arviz_audit.claims.linking.call_sites import iter_imported_claims, move_to_call_site
from arviz_audit.claims.linking.cell_proximity import CellProximity, may_match_bounds
from arviz_audit.claims.linking.code_proximity import CodeProximity
from arviz_audit.claims.linking.unknown_calls import UnknownCallIndex
from arviz_audit.claims.linking.variable_names import VariableIndex
from arviz_audit.claims.mentions import DISTINCTIVE_LEVELS, get_patterns
from arviz_audit.claims.quoted_bounds import MAX_ROWS, QuotedBounds, SortedRows, matches_approximately
from arviz_audit.claims.tail_percentages import infer_level_from_tail
from arviz_audit.claims.text_extraction import UNKNOWN_FIELD, TextSource, iter_segments
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import DEFAULTS, IntervalSpec, Span
from arviz_audit.documents.document import Document
from arviz_audit.lexicon.vocabulary import KeywordPrefilter, fold_text, get_phrases

LinkCandidate = tuple[Link, Collection[Interval], bool]  # the bool: whether the text is adjacent to the code
CONJUNCTION_SUFFIX = compile_lazily(r"\w\W*(?:with|and|[+&±,])\W*$")  # as in "mean with 95% HDI"


class Linker:
    def __init__(
        self,
        document: Document,
        model: SemanticModel,
        resolution: Resolution,
        file: FileContext,
        var_index: VariableIndex,
    ) -> None:
        skipped = (span for span, is_taken in model.branch_reachability.items() if not is_taken)
        self._dead_spans: list[Span] = []  # the outermost branches that the known values rule out
        for span in sorted(skipped, key=lambda branch: branch.position):
            self._dead_spans += (
                [] if self._dead_spans and self._dead_spans[-1].contains_span(span) else [span]
            )
        self._file = file
        self._comment_only_blocks = {code.block for code in model.parsed_blocks if not code.body}
        self._intervals = resolution.intervals
        self._reachable = set(resolution.intervals)
        self._code_proximity = CodeProximity(document, model, resolution)
        self._cell_proximity = CellProximity(document, resolution, UnknownCallIndex(model))
        self._var_index = var_index
        self._is_in_file = cache(lambda pattern: re.search(pattern, file.text) is not None)

    def link_claim(self, claim: Claim) -> None:
        link, intervals = self._find_strongest_link(claim)
        if link is Link.NUMBERS and claim.features.is_overridable:
            claim.features = replace(claim.features, exclusion_name="")
        elif claim.features.needs_bounds_match:
            return
        branch = self._find_dead_branch(claim.span)
        if branch and not all(branch.contains_span(interval.span) for interval in intervals):
            return  # the text belongs to a branch that the interpreted values do not reach
        if claim.features.mentions_default and _is_overridden_default(claim.spec, intervals):
            return
        position = claim.span.position
        claim.link = link
        claim.intervals = tuple(
            sorted(_deduplicate_intervals(intervals), key=lambda interval: _rank_interval(interval, position))
        )
        if level := infer_level_from_tail(claim, self._is_in_file):
            claim.spec, claim.level_span = IntervalSpec(claim.spec.kind, level), None

    def _find_strongest_link(self, claim: Claim) -> tuple[Link | None, Collection[Interval]]:
        for link, intervals, is_close in self._iter_candidates(claim):
            required = LinkScope.ADJACENT if is_close else LinkScope.FULL
            strong = [interval for interval in intervals if interval.link_scope is LinkScope.FULL]
            if not claim.spec.level and link is not Link.FLOW and (strong or not is_close):
                intervals = strong  # only a stated level can indicate one of the weaker intervals
            if any(interval.link_scope >= required for interval in intervals):
                return link, intervals
            if intervals and (link is Link.FLOW or not replace(claim, intervals=tuple(intervals)).is_wrong):
                break  # they confirm the claim or are its subject, but are too weak to contradict it
        return None, ()

    def _iter_candidates(self, claim: Claim) -> Iterator[LinkCandidate]:
        label, features = claim.segment.label, claim.features
        if label:
            is_series_label = label.is_line_legend and not CONJUNCTION_SUFFIX.search(
                _get_preceding_text(claim)
            )
            yield (
                Link.FLOW,
                (label.direct_intervals if is_series_label else label.intervals) & self._reachable,
                True,
            )
            if is_series_label or not _may_describe_nearby_call(label, claim):
                return
        if _is_general_claim(claim) or (not (claim.spec.level or claim.quoted_bounds) and self._has_homonym):
            return
        if not features.is_frequentist or not self._has_frequentist:
            yield (
                Link.NUMBERS,
                [
                    interval
                    for bounds in claim.quoted_bounds[:20]
                    for interval in self._find_by_bounds(bounds)
                ],
                True,
            )
        link, nearby, is_close = self._find_nearby(claim)
        if not _can_link_nearby(claim, nearby, is_close, self._has_frequentist):
            return
        has_range = features.term is IntervalTerm.RANGE and claim.spec.level and claim.quoted_bounds
        if (features.is_bayesian or has_range) and not features.is_definition:
            yield self._match_by_name(claim, link, nearby)
        yield link, nearby, is_close
        if _may_describe_any_interval(claim):
            yield Link.NAME, self._var_index.find_by_row_names(_get_row_names(claim)), False
            yield Link.AGREEMENT, self._find_in_file(claim), False

    def _find_nearby(self, claim: Claim) -> tuple[Link, set[Interval], bool]:
        label = claim.segment.label
        if claim.segment.source is not TextSource.MARKDOWN:
            intervals, is_close = self._code_proximity.find_nearby(claim)
            is_prose = label.is_markdown if label else claim.segment.block in self._comment_only_blocks
            if intervals or not is_prose:
                return Link.POSITION, intervals, is_close
        return *self._cell_proximity.find_nearby(claim), False

    def _match_by_name(self, claim: Claim, nearby_link: Link, nearby: set[Interval]) -> LinkCandidate:
        matches, variables = (
            self._var_index.find_by_keys(claim.variable_keys),
            self._var_index.keys_by_interval,
        )
        if not matches:
            return Link.NAME, (), False
        # A nearby call that names no variables may cover the claim's variable too.
        preferred = (matches & nearby) | {interval for interval in nearby if not variables.get(interval)}
        if any(interval.link_scope is LinkScope.FULL for interval in preferred):
            return Link.NAME if matches & nearby else nearby_link, preferred, False
        return Link.NAME, matches | preferred | self._cell_proximity.find_unknown_calls(claim), False

    def _find_in_file(self, claim: Claim) -> Collection[Interval]:
        """Return every interval in the file that `claim` may describe."""
        if not (claim.features.refers_to_output or may_match_bounds(claim.quoted_bounds, self._intervals)):
            return ()
        specs = {
            interval.current_specs
            for interval in self._distinct_intervals
            if interval.link_scope is LinkScope.FULL
        }
        is_specific = claim.spec.kind or claim.quoted_bounds or claim.features.refers_to_output
        return (
            {*self._distinct_intervals, *self._cell_proximity.find_unknown_calls(claim)}
            if is_specific or len(specs) == 1
            else ()
        )

    def _find_dead_branch(self, span: Span) -> Span | None:
        index = bisect_right(self._dead_spans, span.position, key=lambda branch: branch.position) - 1
        return self._dead_spans[index] if index >= 0 and self._dead_spans[index].contains_span(span) else None

    def _find_by_bounds(self, bounds: QuotedBounds) -> Iterator[Interval]:
        is_precise = all(
            candidate.rounding * 20 < candidate.upper - candidate.lower for candidate in bounds.candidates
        )
        rows = (
            self._sorted_rows.find_exact_matches(bounds)
            if is_precise and len(self._intervals_by_row) <= MAX_ROWS
            else ()
        )
        return (interval for row in rows for interval in self._intervals_by_row[row])

    @cached_property
    def _has_homonym(self) -> bool:
        return any(phrase in self._file.text for phrase in get_phrases("homonyms") if "hdi" not in phrase)

    @cached_property
    def _has_frequentist(self) -> bool:
        """True if the file may compute a frequentist confidence interval."""
        has_call = any(
            interval.is_opaque and is_frequentist(interval.function) for interval in self._intervals
        )
        return (
            has_call or re.search(r"statsmodels|bootstrap|sklearn|ttest|\.sem\(", self._file.code) is not None
        )

    @cached_property
    def _sorted_rows(self) -> SortedRows:
        return SortedRows(self._intervals_by_row)

    @cached_property
    def _intervals_by_row(self) -> dict[BoundsRow, Collection[Interval]]:
        index = defaultdict(list)
        for interval in self._intervals:
            for row in interval.rows:
                index[row].append(interval)
        return {row: _deduplicate_intervals(intervals) for row, intervals in index.items()}

    @cached_property
    def _distinct_intervals(self) -> Collection[Interval]:
        """The deduplicated intervals of the file, excluding unknown calls that are frequentist."""
        return _deduplicate_intervals(
            [
                interval
                for interval in self._intervals
                if not (interval.is_opaque and is_frequentist(interval.function))
            ]
        )


def _get_preceding_text(claim: Claim) -> str:
    return claim.segment.get_text(Span(claim.span.cell, claim.sentence.start, claim.span.start))


def _get_row_names(claim: Claim) -> set[str]:
    """Return the variable keys of the Markdown table rows whose bounds `claim` quotes."""
    return {
        name
        for bounds in claim.quoted_bounds
        if not claim.sentence.contains_span(bounds.span)
        for name in bounds.variable_keys
    }


def _may_describe_nearby_call(label: Label, claim: Claim) -> bool:
    """Return False if `label` is never displayed, or is displayed with its own untracked values."""
    following_text = claim.segment.get_text(Span(claim.span.cell, claim.span.end, claim.sentence.end))
    is_displayed = label.is_passed if claim.features.is_bayesian else label.is_in_figure
    return is_displayed and not (label.is_key or label.precedes_values or UNKNOWN_FIELD in following_text)


def _is_general_claim(claim: Claim) -> bool:
    """Return whether `claim` is about intervals in general. It is not if it has a level or bounds."""
    if claim.spec.level or claim.quoted_bounds:
        return False
    features = claim.features
    is_unspecific = claim.segment.source is TextSource.MARKDOWN and (
        features.is_heading or not features.is_specific
    )
    return features.is_definition or is_unspecific


def _can_link_nearby(claim: Claim, nearby: set[Interval], is_close: bool, has_frequentist: bool) -> bool:
    """Return whether `claim` has the evidence that its term requires for a link to `nearby`."""
    features = claim.features
    if features.term is IntervalTerm.CONFIDENCE:
        return (is_close or features.refers_to_output) and not has_frequentist
    if features.term is IntervalTerm.PERCENTILES:
        return is_close or features.refers_to_output or features.mentions_estimate
    if features.term is IntervalTerm.PROBABILITY:  # the probability of any other range is a separate result
        rows = [row for interval in nearby for row in interval.rows]
        return any(
            matches_approximately(bounds, row) for bounds in claim.quoted_bounds for row in rows[:MAX_ROWS]
        ) or (
            not rows
            and claim.spec.level in DISTINCTIVE_LEVELS
            and get_patterns().between.search(fold_text(claim.segment.get_text(claim.sentence))) is not None
        )
    return (
        features.is_bayesian
        or features.is_specific
        or bool(claim.quoted_bounds)
        or claim.segment.source is not TextSource.MARKDOWN
    )


def _may_describe_any_interval(claim: Claim) -> bool:
    """Return whether `claim` may describe an interval anywhere in the file."""
    features = claim.features
    is_prose = claim.segment.source in (TextSource.MARKDOWN, TextSource.CAPTION)
    has_reference = features.is_specific or bool(claim.quoted_bounds)
    is_specific = (
        (claim.spec.kind or not is_prose or has_reference) if claim.spec.level else is_prose and has_reference
    )
    return (
        features.is_bayesian and bool(is_specific) and not (features.is_definition or features.is_instruction)
    )


def _is_overridden_default(spec: IntervalSpec, intervals: Collection[Interval]) -> bool:
    """Return whether `spec` is a default that every call overrides: `az.hdi(x, 0.9)  # default: 94%`."""
    return any(matches_spec(spec, default) for default in DEFAULTS.values()) and all(
        interval.table_entry and not (matches_spec(spec, interval.old) or matches_spec(spec, interval.new))
        for interval in intervals
    )


def _deduplicate_intervals(intervals: Collection[Interval]) -> Collection[Interval]:
    """Return all `intervals` if there are at most 50, else one per combination of specs and strength."""
    if len(intervals) <= 50:
        return set(intervals)
    ordered = sorted(intervals, key=lambda interval: interval.span.position)
    return {
        (
            interval.current_specs,
            interval.upgraded_specs,
            interval.inner_levels,
            interval.link_scope,
        ): interval
        for interval in ordered
    }.values()


def _rank_interval(interval: Interval, position: tuple[int, int]) -> tuple[object, ...]:
    cell, start = interval.span.position
    distance = abs(cell - position[0]), cell, abs(start - position[1]) * (cell == position[0])
    return -interval.link_scope, *distance, -start, str(interval.current_specs), interval.origin_label


def extract_document_claims(
    document: Document, model: SemanticModel, keywords: KeywordPrefilter, file: FileContext
) -> list[Claim]:
    claims = (
        claim
        for segment in iter_segments(document, model, keywords)
        for claim in extract_claims(segment, keywords, file)
    )
    return [claim for claim in claims if claim.spec != IntervalSpec() or claim.quoted_bounds]


def find_linked_claims(
    document: Document,
    model: SemanticModel,
    resolution: Resolution,
    keywords: KeywordPrefilter,
    settings: FileSettings,
) -> list[Claim]:
    has_intervals = not all(
        interval.is_opaque and not interval.is_deferred for interval in resolution.intervals
    )
    if not (has_intervals or document.is_documentation):
        return []
    claims = []
    if keywords:
        var_index = VariableIndex(document, resolution.intervals)
        code = fold_text("\n".join(block.text for block in document.code_blocks))
        file = FileContext(keywords.folded_text, code, var_index.intervals_by_key)
        linker = Linker(document, model, resolution, file, var_index)
        claims = extract_document_claims(document, model, keywords, file)
        for claim in claims:
            linker.link_claim(claim)
            if document.is_documentation and claim.segment.source is TextSource.MARKDOWN:
                _link_to_project(document, claim, settings.is_included)
    return [
        *_move_claims_to_callers(document, claims),
        *iter_imported_claims(document, model, set(resolution.intervals)),
    ]


def _link_to_project(document: Document, claim: Claim, is_included: bool) -> None:
    """Link `claim` to the project's outputs, which outrank a documentation file's example code."""
    from arviz_audit.claims.linking import cross_file

    if claim.features.needs_bounds_match:
        return

    matches = (
        cross_file.find_by_bounds(document, claim)
        if claim.spec != IntervalSpec() and not claim.features.is_frequentist
        else []
    )
    if any(interval.link_scope for interval in matches):
        claim.link, claim.intervals = (
            Link.NUMBERS,
            tuple(sorted(matches, key=lambda interval: -interval.link_scope)),
        )
    elif claim.link in (None, Link.AGREEMENT):
        local_intervals = claim.intervals
        claim.link, claim.intervals = None, ()
        if is_included and _may_describe_any_interval(claim):
            intervals = sorted(
                [*local_intervals, *cross_file.find_project_intervals(document, claim)],
                key=lambda interval: -interval.link_scope,
            )
            if intervals and intervals[0].link_scope is LinkScope.FULL:
                claim.link, claim.intervals = Link.PROJECT, tuple(intervals)


def _move_claims_to_callers(document: Document, claims: list[Claim]) -> Iterator[Claim]:
    """Yield `claims`, moving a label that is wrong for only some callers to those call sites."""
    correct_spans = {
        claim.span
        for claim in claims
        if claim.link is Link.FLOW and not claim.is_wrong and not claim.primary_interval.is_opaque
    }
    for claim in claims:
        label = claim.segment.label
        is_caller_error = (
            label
            and label.call_site
            and claim.span in correct_spans
            and claim.link is Link.FLOW
            and claim.is_wrong
        )
        yield move_to_call_site(document, claim, label) if label and is_caller_error else claim
