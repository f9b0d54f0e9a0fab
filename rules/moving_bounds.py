import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from arviz_audit.claims.quoted_bounds import extract_variable_keys, to_variable_key
from arviz_audit.claims.text_extraction import extract_markdown_prose
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Confidence, Family, MajorVersion, Severity, Span
from arviz_audit.core.rerun_results import Bounds, ObservedInterval
from arviz_audit.documents.document import BlockRole
from arviz_audit.documents.lexer import iter_comments
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule
from arviz_audit.engine.selection import is_enabled

from ._rerun_locations import get_code_span, match_saved_rows
from .quoted_bounds import check_wrong_quoted_bounds

PARAGRAPH_PATTERN = compile_lazily(r"(?:[^\n]|\n(?![ \t\r]*+[\n|]))++")  # a paragraph or a table row
NUMBER_PATTERN = compile_lazily(
    r"(?<![a-zA-Z\d_.])(?<!\w\[)(?P<sign>(?<![\d%])[-−])?(?P<integer>\d{1,12})(?:[.,](?P<fraction>\d{1,12}))?(?![.,]?\d)"
    r"(?P<percent>[ \xa0]?\\?[%％]| per ?cent)?"
)
LEVEL_SUFFIX_PATTERN = compile_lazily(
    r"(?i)[\s$*_-]*+(?:hdi|hpd|eti|ci\b|cri\b|credib|confid|highest|equal|interval|compatib)"
)
# Matches the text after the first number of a percent range, such as after 0.3 in "0.3 to 21.9%".
PERCENT_RANGE_PATTERN = compile_lazily(
    r"(?:\W{1,3}|\s\w{1,3}\s)[-−]?\d[\d.,]*+(?:[ \xa0]?\\?[%％]| per ?cent)"
)
# With more bounds than this within 100 units of a number's last digit, a match may be coincidental.
MAX_NEARBY_BOUNDS = 3


class _Bound(NamedTuple):
    value: float
    alternate: float  # the value under the other major version's defaults
    is_upper: bool
    interval: Bounds
    observed: ObservedInterval
    is_in_use: bool  # the rerun or the saved outputs used this default


class _Match(NamedTuple):
    span: Span
    bound: _Bound
    value: float  # as quoted in the text
    alternate_text: str  # how the text would read under the other default
    digits: int  # the number of significant digits
    scale: int  # 100 if the text gives it in percent, else 1
    is_ambiguous: bool  # so many bounds are nearby that almost any number would match
    is_common: bool  # such as 12, 2.5 or 0.05, which often appear in text for other reasons


@define_rule("AZ306", "moving-quoted-bound", Family.NUMBER, needs=RuleInput.RUN)
def check_moving_quoted_bound(context: LintContext) -> Iterator[Diagnostic]:
    """A number in the text is a bound that the change of default moves.

    `rerun` reports it when a number in Markdown or a comment is one of the observed or saved bounds, as it
    stands or in percent, and would be written differently under the other default. The sentence need not name
    an interval: "it could be as high as 21.9%" is reported if the upper bound goes from 0.219 to 0.222.
    The bounds of the new default count only if the file ran on ArviZ 1 or has outputs from it.

    The [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html) describes the
    change of default.
    """
    bounds = sorted(_iter_changed_bounds(context), key=lambda bound: bound.value)
    is_az301_enabled = bounds and is_enabled(check_wrong_quoted_bounds.code, context.settings.codes)
    reported_spans = (
        [diagnostic.span for diagnostic in check_wrong_quoted_bounds.check(context) if diagnostic.span]
        if is_az301_enabled
        else []
    )
    for span, text in _iter_paragraphs(context) if bounds else ():
        by_interval: dict[tuple[int, Bounds], dict[Span, _Match]] = defaultdict(dict)
        for match in _iter_matches(span, text, bounds):
            if not any(
                reported.cell == span.cell
                and reported.start < match.span.end
                and match.span.start < reported.end
                for reported in reported_spans
            ):
                by_interval[id(match.bound.observed), match.bound.interval][match.span] = match
        yield from _report_match_groups(
            context,
            [list(group.values()) for group in by_interval.values()],
            extract_variable_keys(text.lower()),
        )


def _report_match_groups(
    context: LintContext, groups: list[list[_Match]], names: frozenset[str]
) -> Iterator[Diagnostic]:
    def is_variable_mentioned(group: list[_Match]) -> bool:
        return to_variable_key(group[0].bound.observed.variable) in names

    def is_significant(match: _Match, group: list[_Match]) -> bool:
        is_precise = match.digits >= (2 if match.bound.is_in_use else 3) or is_variable_mentioned(group)
        return _is_range(group) or (is_precise and not match.is_common and not match.is_ambiguous)

    used_spans: set[Span] = set()
    for group in sorted(
        groups, key=lambda group: (_is_range(group), is_variable_mentioned(group)), reverse=True
    ):
        changed = [
            match
            for match in group
            if match.alternate_text and match.span not in used_spans and is_significant(match, group)
        ]
        if changed:
            used_spans.update(match.span for match in group)
            is_certain = _is_range(group) or is_variable_mentioned(group)
            yield _report_matches(context, changed, Confidence.HIGH if is_certain else Confidence.MEDIUM)


def _is_range(group: list[_Match]) -> bool:
    """Return whether `group` has both bounds on one scale, with enough digits to rule out coincidence."""
    max_digits = {
        (match.scale, match.bound.is_upper): match.digits for match in sorted(group, key=attrgetter("digits"))
    }
    min_total = 6 if any(match.is_ambiguous for match in group) else 3
    pairs = ((max_digits.get((scale, False)), max_digits.get((scale, True))) for scale in (1, 100))
    return any(lower and upper and lower + upper >= min_total for lower, upper in pairs)


def _iter_changed_bounds(context: LintContext) -> Iterator[_Bound]:
    saved_versions = set(map(context.versions.detect_output_version, context.versions.outputs))

    def iter_endpoints(
        lower: float, upper: float, base: Bounds, observed: ObservedInterval
    ) -> Iterator[_Bound]:
        major_version, alternate = (
            (MajorVersion.V0, observed.new) if base is observed.old else (MajorVersion.V1, observed.old)
        )
        is_in_use = base is observed.get_bounds(observed.ran) or major_version in saved_versions
        # Text may predate an upgrade, but cannot quote a new default that the file has never run with.
        if base.spec != alternate.spec and (is_in_use or major_version is MajorVersion.V0):
            yield _Bound(lower, lower + alternate.lower - base.lower, False, base, observed, is_in_use)
            yield _Bound(upper, upper + alternate.upper - base.upper, True, base, observed, is_in_use)

    for observed in context.run.intervals if context.run else ():
        for bounds in (observed.old, observed.new):
            yield from iter_endpoints(bounds.lower, bounds.upper, bounds, observed)
    # The text was written from the saved draws, not from the rerun's.
    for spec, row, observed in match_saved_rows(context):
        yield from iter_endpoints(
            row.lower, row.upper, observed.old if observed.old.spec == spec else observed.new, observed
        )


def _iter_paragraphs(context: LintContext) -> Iterator[tuple[Span, str]]:
    for block in context.document.blocks:
        matches = (
            iter_comments(block.text)
            if block.role is BlockRole.CODE
            else PARAGRAPH_PATTERN.finditer(extract_markdown_prose(block.text))
        )
        yield from ((block.get_span(*match.span()), match[0]) for match in matches)


def _iter_matches(span: Span, text: str, bounds: list[_Bound]) -> Iterator[_Match]:
    def find_bounds_near(value: float, radius: float) -> list[_Bound]:
        start = bisect_left(bounds, value - radius, key=lambda bound: bound.value)
        return bounds[start : bisect_right(bounds, value + radius, key=lambda bound: bound.value)]

    for number in NUMBER_PATTERN.finditer(text):
        if number["percent"] and LEVEL_SUFFIX_PATTERN.match(text, number.end()):
            continue
        decimals = len(number["fraction"] or "")
        value = float(f"{number['integer']}.{number['fraction'] or 0}") * (-1 if number["sign"] else 1)
        digits = len((number["integer"] + (number["fraction"] or "")).lstrip("0"))
        number_span = Span(span.cell, span.start + number.start(), span.start + number.end())
        is_percent = number["percent"] or PERCENT_RANGE_PATTERN.match(text, number.end())
        for scale in (1, 100) if is_percent else (1,):
            tolerance = 0.5 * 10.0**-decimals / scale * 1.001
            nearby = {
                (bound.observed.variable, bound.is_upper)
                for bound in find_bounds_near(value / scale, 100 * tolerance)
            }
            is_common = not number["percent"] if scale == 100 else _is_common_number(number, digits)
            for bound in find_bounds_near(value / scale, tolerance) if digits else ():
                is_unchanged = (
                    min(abs(bound.alternate - value / scale), abs(bound.observed.mean - value / scale))
                    <= tolerance
                )
                alternate_text = (
                    ""
                    if is_unchanged
                    else f"{bound.alternate * scale:.{decimals}f}{'%' * bool(number['percent'])}"
                )
                yield _Match(
                    number_span,
                    bound,
                    value / scale,
                    alternate_text,
                    digits,
                    scale,
                    len(nearby) > MAX_NEARBY_BOUNDS,
                    is_common,
                )


def _is_common_number(number: re.Match[str], digits: int) -> bool:
    if number["percent"] or not number["fraction"]:
        return True
    return digits < 3 and (number["integer"] != "0" or number["fraction"][-1] in "05")


def _report_matches(context: LintContext, matches: list[_Match], confidence: Confidence) -> Diagnostic:
    first, last = matches[0], matches[-1]
    observed, base = first.bound.observed, first.bound.interval
    alternate = observed.new if base is observed.old else observed.old
    numbers = " and ".join(context.document.get_text(match.span) for match in matches)
    endpoints = " and ".join(dict.fromkeys("upper" if match.bound.is_upper else "lower" for match in matches))
    is_single = len(matches) == 1
    call_span = get_code_span(context.document, observed.cell, observed.line)
    return Diagnostic(
        Span(first.span.cell, first.span.start, last.span.end),
        Severity.WARNING,
        f"{numbers} {'is' if is_single else 'are'} the {endpoints} bound{'s' * (' ' in endpoints)} "
        f"of the {base.spec} of "
        f"`{observed.variable}`. "
        f"The {alternate.spec} gives {' and '.join(match.alternate_text for match in matches)}.",
        advice="State the interval in the call, or change the text when you upgrade.",
        evidence="the number matches a bound that the rerun observed, or that is saved with its call",
        related=((call_span, f"{observed.old.spec} on ArviZ 0.x, {observed.new.spec} on 1.x"),)
        if call_span
        else (),
        quoted=(min(first.value, last.value), max(first.value, last.value)) if " " in endpoints else None,
        confidence=confidence,
    )
