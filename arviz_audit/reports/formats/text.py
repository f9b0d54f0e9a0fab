"""The `text` format: compiler-style findings with an underlined excerpt, evidence and advice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from unicodedata import combining, east_asian_width

from arviz_audit.core.model import Confidence, Family, Finding, Location, RelatedLocation, Severity
from arviz_audit.reports.cause_groups import CauseGroup, group_by_cause
from arviz_audit.reports.colors import SEVERITY_COLORS, Styler, format_footer, format_run_sections
from arviz_audit.reports.messages import (
    MEDIUM_CONFIDENCE_NOTE,
    describe_fix_difference,
    format_count,
    format_location,
    format_position,
    list_fix_modes,
    merge_evidence,
)
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import sanitize_text

MAX_DETAILED_ITEMS = 8  # above this, warnings are summarized by rule
MAX_ROWS_PER_RULE = 5
EXCERPT_WIDTH = 100
ROW_WIDTH = 80


def render_report(result: Result, *, color: bool = False) -> str:
    styler = Styler(color)
    causes = group_by_cause(result.findings)
    is_long = len(causes) > MAX_DETAILED_ITEMS
    lines = format_run_sections(result, styler)
    examples: dict[str, CauseGroup] = {}
    for cause in causes:
        if is_long and cause.top_finding.severity is Severity.WARNING:
            examples.setdefault(cause.top_finding.code, cause)
        else:
            lines += [*_render_cause(cause, styler), ""]
    if is_long:
        by_rule = defaultdict(list)
        for finding in result.warnings:
            by_rule[finding.code].append(finding)
        for code, findings in sorted(by_rule.items()):
            example = examples.get(code) or group_by_cause(findings[:1])[0]
            lines += [*_render_cause(example, styler), *_summarize_occurrences(findings, styler), ""]
    return "\n".join([*lines, *format_footer(result, styler), ""])


def _render_cause(cause: CauseGroup, styler: Styler) -> Iterator[str]:
    findings = cause.findings
    return (
        _render_call_group(cause, cause.call, styler)
        if cause.call and len(findings) > 1
        else _render_single_finding(findings[0], styler)
    )


def _render_single_finding(finding: Finding, styler: Styler) -> Iterator[str]:
    locations = [finding.place, *(related.place for related in finding.related)]
    margin = " " * max(len(str(location.line)) for location in locations)
    yield f"{styler.format_label(finding)}: {styler(finding.message, bold=True)}"
    yield from _render_excerpt(
        "-->", finding.place, "^", "", SEVERITY_COLORS[finding.severity], margin, styler
    )
    for related in finding.related:
        yield from _render_excerpt(":::", related.place, "-", related.label, "blue", margin, styler)
    yield from _render_details([finding], margin, styler)


def _render_call_group(cause: CauseGroup, call: RelatedLocation, styler: Styler) -> Iterator[str]:
    """Yield the excerpt of `call` once, then each message with a row for each of its locations."""
    severity, margin = cause.top_finding.severity, " " * len(str(call.place.line))
    heading = styler(f"{len(cause.findings)} findings come from this call.", bold=True)
    yield f"{styler(severity, SEVERITY_COLORS[severity], bold=True)}: {heading}"
    yield from _render_excerpt("-->", call.place, "-", call.label, "blue", margin, styler)
    by_rule: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in cause.findings:
        by_rule[finding.code][f"{styler.format_label(finding)}: {styler(finding.message, bold=True)}"].append(
            finding
        )
    for by_message in by_rule.values():
        for message, findings in by_message.items():
            yield f"{margin} {message}"
            other_findings = (finding for finding in findings if not cause.is_call_location(finding.place))
            yield from (
                f"{margin}   {_format_row(finding, call.place, styler)}" for finding in other_findings
            )
        yield from _render_details(list(chain(*by_message.values())), margin, styler)


def _format_row(finding: Finding, call: Location, styler: Styler) -> str:
    location = finding.place
    before, marked, after = split_excerpt(location, ROW_WIDTH)
    position_text = format_position(location) if location.path == call.path else format_location(location)
    confidence_note = " (less sure)" if finding.confidence is Confidence.MEDIUM else ""
    text = (
        styler(before.lstrip()) + styler(marked, SEVERITY_COLORS[finding.severity], bold=True) + styler(after)
    )
    return f"{styler(f'{position_text}{confidence_note} |', 'blue')} {text}".rstrip()


def _render_details(findings: Sequence[Finding], margin: str, styler: Styler) -> Iterator[str]:
    """Yield the labeled lines (evidence, help, fix) under the findings of one rule, without duplicates."""
    fixes = Counter(
        " or ".join(f"`arviz-audit {mode}`" for mode in list_fix_modes(finding)) for finding in findings
    )
    is_uncertain = any(finding.confidence is Confidence.MEDIUM for finding in findings)
    details = {
        "evidence": [merge_evidence(findings)],
        "confidence": [f"medium. {MEDIUM_CONFIDENCE_NOTE}"] if is_uncertain else [],
        "help": [finding.advice for finding in findings],
        "paste": [finding.suggestion for finding in findings],
        "fix": [
            commands + (f", for {count} of these {len(findings)}" if count < len(findings) else "")
            for commands, count in fixes.items()
            if commands
        ],
        "note": list(map(describe_fix_difference, findings)),
    }
    for label, texts in details.items():
        prefix = f"{margin} {styler('=', 'blue')} {styler(label, bold=True)}:"
        for text in filter(None, dict.fromkeys(texts)):
            if label == "paste":
                yield prefix
                yield from (f"{margin}     {styler(line)}".rstrip() for line in text.rstrip().split("\n"))
            else:
                yield f"{prefix} {styler(text)}"


def _render_excerpt(
    arrow: str, location: Location, marker: str, label: str, color: str, margin: str, styler: Styler
) -> Iterator[str]:
    yield f"{margin}{styler(arrow, 'blue')} {styler(format_location(location))}"
    if not location.excerpt.strip():
        return
    before, marked, after = map(sanitize_text, split_excerpt(location, EXCERPT_WIDTH))
    underline = styler(
        f"{marker * max(_measure_display_width(marked), 1)} {label}".rstrip(), color, bold=True
    )
    yield f"{styler(f'{location.line:>{len(margin)}} |', 'blue')} {before}{marked}{after}".rstrip()
    yield f"{margin} {styler('|', 'blue')} {' ' * _measure_display_width(before)}{underline}"


def split_excerpt(location: Location, width: int) -> tuple[str, str, str]:
    """Return the text before, in and after `location` on its first line, truncated to about `width`."""
    start = location.column - location.excerpt_column
    end = (
        location.end_column - location.excerpt_column
        if location.end_line == location.line
        else len(location.excerpt)
    )
    before, marked, after = location.excerpt[:start], location.excerpt[start:end], location.excerpt[end:]
    if len(marked) > width:
        marked, after = marked[:width], marked[width:] + after
    context_width = max(width - len(marked), 20)
    before_width = min(len(before), max(context_width // 2, context_width - len(after)))
    is_truncated = before_width < len(before) or location.excerpt_column > 1
    return (
        "..." * is_truncated + before[len(before) - before_width :],
        marked,
        after[: context_width - before_width] + "..." * (len(after) > context_width - before_width),
    )


def _measure_display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _summarize_occurrences(findings: Sequence[Finding], styler: Styler) -> Iterator[str]:
    """Yield the locations of one rule's `findings`, or counts by file if there are many."""
    first = findings[0]
    if len(findings) == 1:
        return
    by_file = Counter(finding.place.path for finding in findings)
    yield styler(
        f"  {first.name} occurs {len(findings):,} times in {format_count(len(by_file), 'file')}:", bold=True
    )
    # Findings about unchecked input are never truncated.
    if first.family is Family.INPUT or len(findings) <= MAX_ROWS_PER_RULE:
        yield from (
            styler(f"    {format_location(finding.place)}: {finding.message}") for finding in findings
        )
        return
    yield from (styler(f"  {count:6,}  {path}") for path, count in by_file.most_common(MAX_ROWS_PER_RULE))
    if len(by_file) > MAX_ROWS_PER_RULE:
        yield f"          ... and {format_count(len(by_file) - MAX_ROWS_PER_RULE, 'more file')}"
    yield f"  `--format concise` lists every one; `arviz-audit rules {first.code}` explains the rule."
