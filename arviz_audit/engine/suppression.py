"""Parse `arviz-audit: ignore[RULE]` comments and cell tags, and apply them to diagnostics."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from arviz_audit.core.errors import SetupError
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family, Span
from arviz_audit.documents.document import Block, BlockRole, Document
from arviz_audit.documents.lexer import find_logical_line_end, iter_comments
from arviz_audit.engine.registry import Diagnostic, Rule, RuleInput, load_rules
from arviz_audit.engine.selection import (
    get_rules_by_input,
    get_unchecked_input_codes,
    is_enabled,
    match_codes,
    select_codes,
)

DIRECTIVE = compile_lazily(
    r"arviz-audit: ?(?P<verb>(?:ignore|disable|noqa|skip)[\w-]*+)"
    r"(?: ?\[(?P<rules>[^][\r\n]*+)\]|(?P<malformed> ?[(:=[]| AZ))?"
)
# Code spans and fences are matched first, so that a suppression quoted in them has no effect. In LaTeX a
# comment starts with `%`, and in reStructuredText with `..`.
HTML_COMMENT = compile_lazily(
    r"(?s)```.*?(?:```|\Z)|`[^`\n]*+`|(?P<comment><!--.*?(?:-->|\Z)|(?:%|\.\.) ?arviz-audit:[^\n]*+)"
)
PARAGRAPH = compile_lazily(r"(?:\s++|<!--[^\n>]*+>)*+(?P<text>(?:[^\n]++|\n(?![ \t\r]*+\n))*+)")


class Suppression(Struct, eq=False):
    span: Span  # the location of the directive
    scope: Span | None  # the span that it applies to; None means the whole file
    selectors: tuple[str, ...]  # empty means all rules
    error_message: str = ""


class UnusedSuppression(Struct, frozen=True):
    """A suppression, or one of its selectors, that suppressed no diagnostic."""

    span: Span
    selector: str = ""
    error_message: str = ""  # set if the directive is malformed or names an unknown rule


def apply_suppressions(
    document: Document, diagnostics: list[tuple[Rule, Diagnostic]], codes: frozenset[str] | None
) -> tuple[list[tuple[Rule, Diagnostic]], int]:
    """Return the unsuppressed diagnostics, plus one per unused suppression, and the suppressed count."""
    suppressions = list(_iter_suppressions(document))
    index = _SuppressionIndex(document, suppressions)
    used_codes: dict[Suppression, set[str]] = defaultdict(set)

    def is_reported(rule: Rule, diagnostic: Diagnostic) -> bool:
        matching = [
            suppression
            for suppression in index.find_suppressions(diagnostic.span)
            if _matches_rule(suppression, rule)
        ]
        for suppression in matching:
            used_codes[suppression].add(rule.code)
        return not matching

    remaining = [pair for pair in diagnostics if is_reported(*pair)]
    suppressed_count = len(diagnostics) - len(remaining)
    for rule in get_rules_by_input(RuleInput.SUPPRESSIONS, codes):
        evaluated = _get_evaluated_codes(document, diagnostics, codes)
        unused = [
            part
            for suppression in suppressions
            for part in _find_unused_selectors(suppression, used_codes[suppression], evaluated)
        ]
        remaining += [
            (rule, diagnostic) for diagnostic in rule.check(unused) if is_reported(rule, diagnostic)
        ]
    return remaining, suppressed_count


def _matches_rule(suppression: Suppression, rule: Rule) -> bool:
    if suppression.error_message:
        return False
    if suppression.selectors:
        return rule.code in match_codes(suppression.selectors)
    return rule.family is not Family.INPUT


def _get_evaluated_codes(
    document: Document, diagnostics: list[tuple[Rule, Diagnostic]], codes: frozenset[str] | None
) -> frozenset[str]:
    """Return the codes of the rules that had all their input, so that their suppressions can be unused."""
    if any(rule.reports_unchecked for rule, _ in diagnostics):
        return frozenset()
    missing_inputs = {RuleInput.RUN, RuleInput.SUPPRESSIONS}
    if not any(block.outputs for block in document.blocks):
        missing_inputs.add(RuleInput.OUTPUTS)
    return frozenset(
        code
        for code, rule in load_rules().items()
        if is_enabled(code, codes) and rule.needs not in missing_inputs
    )


def _find_unused_selectors(
    suppression: Suppression, used_codes: set[str], evaluated: frozenset[str]
) -> Iterator[UnusedSuppression]:
    if suppression.error_message:
        yield UnusedSuppression(suppression.span, error_message=suppression.error_message)
        return
    for selector in suppression.selectors or ("",):
        matched = match_codes([selector or "AZ"])
        if selector:
            expected = (select_codes([selector]) & matched) - (
                get_unchecked_input_codes() if len(matched) > 1 else set()
            )
        else:
            expected = select_codes([Family.DEFAULT, Family.PROSE, Family.API]) - get_unchecked_input_codes()
        if expected <= evaluated and not matched & used_codes:
            yield UnusedSuppression(suppression.span, selector)


class _SuppressionIndex:
    """An index of suppressions by line, so that a lookup does not scan all of them."""

    def __init__(self, document: Document, suppressions: list[Suppression]) -> None:
        self._document = document
        self._file_wide = [suppression for suppression in suppressions if suppression.scope is None]
        self._by_line: dict[tuple[int | None, int], list[Suppression]] = defaultdict(list)
        for suppression in suppressions:
            for line in self._list_lines(suppression.scope):
                self._by_line[line].append(suppression)

    def _list_lines(self, span: Span | None) -> list[tuple[int | None, int]]:
        if span is None:
            return []
        first = self._document.get_line_number(span.cell, span.start)
        last = self._document.get_line_number(span.cell, max(span.start, span.end - 1))
        return [(span.cell, line) for line in range(first, last + 1)]

    def find_suppressions(self, span: Span | None) -> set[Suppression]:
        return {
            *self._file_wide,
            *(suppression for line in self._list_lines(span) for suppression in self._by_line.get(line, ())),
        }


def _iter_suppressions(document: Document) -> Iterator[Suppression]:
    for index, block in enumerate(document.blocks):
        for tag in block.tags:
            if match := DIRECTIVE.match(tag):
                yield _parse_directive(match, block.get_span(0, 0), block.get_span())
        if "arviz-audit:" not in block.text:
            continue
        if block.role is BlockRole.CODE:
            yield from _iter_code_suppressions(block)
        else:
            yield from _iter_markdown_suppressions(block, document.blocks[index + 1 : index + 4])


def _parse_directive(match: re.Match[str], span: Span, scope: Span) -> Suppression:
    selectors = tuple(re.findall(r"[^\s,]+", match["rules"] or ""))
    error_message = ""
    if match["verb"] not in ("ignore", "ignore-file") or match["malformed"]:
        error_message = "Its form is wrong."
    elif match["rules"] is not None and not selectors:
        error_message = "It names no rule."
    try:
        match_codes(selectors)
    except SetupError as error:
        error_message = str(error)
    return Suppression(span, None if match["verb"] == "ignore-file" else scope, selectors, error_message)


def _iter_code_suppressions(block: Block) -> Iterator[Suppression]:
    """Yield the suppressions in `block`. Each applies to its statement or, alone on a line, to the next."""
    text = block.text
    line_starts = [0]
    while line_starts[-1] < len(text):
        line_starts.append(find_logical_line_end(text, line_starts[-1]))
    # For each logical line, the end offset of the first line at or after it that contains code.
    scope_ends = line_starts[1:]
    for line in reversed(range(len(scope_ends) - 1)):
        if text[line_starts[line] : line_starts[line + 1]].lstrip()[:1] in ("", "#"):
            scope_ends[line] = scope_ends[line + 1]
    for comment in iter_comments(text):
        match = DIRECTIVE.search(text, comment.start(), comment.end())
        # A directive that follows other words in the comment is ignored, unless it has its own `#`.
        if match and text[comment.start() : match.start()].rstrip().endswith(("#", "<!--")):
            line = bisect_right(line_starts, comment.start()) - 1
            yield _parse_directive(
                match, block.get_span(*match.span()), block.get_span(line_starts[line], scope_ends[line])
            )


def _iter_markdown_suppressions(block: Block, next_blocks: list[Block]) -> Iterator[Suppression]:
    """Yield the suppressions in `block`.

    Each applies to its line or, if it is alone on that line, to the next paragraph or code fence.
    """
    text = block.text
    for comment in HTML_COMMENT.finditer(text):
        match = comment["comment"] and DIRECTIVE.search(text, comment.start(), comment.end())
        if not match or text[comment.start() : match.start()].strip("<!-%. \t\r\n"):
            continue
        scope = block.get_span(*comment.span())
        line_start = text.rfind("\n", 0, comment.start()) + 1
        if not text[line_start : comment.start()].strip() and (
            paragraph := PARAGRAPH.match(text, comment.end())
        ):
            end = block.start + paragraph.end()
            if not paragraph["text"] and block.cell is None:
                end = next(
                    (
                        next_block.get_span().end
                        for next_block in next_blocks
                        if next_block.role is BlockRole.CODE
                    ),
                    end,
                )
            scope = Span(block.cell, scope.start, end)
        yield _parse_directive(match, block.get_span(*match.span()), scope)
