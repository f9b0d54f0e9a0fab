"""Find the intervals that are adjacent to a comment, docstring, string or caption."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from arviz_audit.analysis.model.interval import Interval, LinkScope, matches_spec
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.resolution.resolver import Resolution
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.text_extraction import TextSource
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.document import Block, BlockRole, Document

BLANK_LINE = compile_lazily(r"\n[ \t\r]*+\n")
MAX_DISTANCE = 1500  # in characters, for a script without cells
MAX_STATEMENTS = 200  # a span with more statements is too long to count as adjacent


class CodeProximity:
    def __init__(self, document: Document, model: SemanticModel, resolution: Resolution) -> None:
        self._document = document
        self._model = model
        self._resolution = resolution
        self._reachable = set(resolution.intervals)
        self._statements = sorted(model.statement_records.values(), key=lambda record: record.span.position)
        self._starts = [record.span.position for record in self._statements]
        self._span_cache: dict[Span, set[Interval]] = {}

    def find_nearby(self, claim: Claim) -> tuple[set[Interval], bool]:
        """Return the intervals near the text of `claim`, and whether they are adjacent to it."""
        if claim.segment.source is TextSource.CAPTION:
            following = self._document.blocks[self._document.find_block_index(claim.span) :][:3]
            return self.find_in_block(
                next(block for block in following if block.role is BlockRole.CODE)
            ), True
        for scope, is_close in self._iter_scopes(claim):
            intervals = self.find_in_span(scope)
            if claim.features.refers_to_table:
                intervals = {interval for interval in intervals if not interval.is_figure} or intervals
            if any(
                interval.link_scope >= (LinkScope.ADJACENT if is_close else LinkScope.FULL)
                for interval in intervals
            ):
                return intervals, is_close
            if intervals and any(
                matches_spec(claim.spec, interval.new, interval.inner_levels) for interval in intervals
            ):
                return intervals, is_close
        return set(), False

    def find_in_span(self, span: Span) -> set[Interval]:
        """Return the intervals that the statements overlapping `span` compute or read."""
        if span not in self._span_cache:
            first = bisect_right(self._starts, span.position)
            last = bisect_left(self._starts, (span.cell or 0, span.end))
            is_same_cell = first and self._statements[first - 1].span.cell == span.cell
            first -= bool(is_same_cell and self._statements[first - 1].span.end > span.start)
            records = self._statements[first:last] if last - first <= MAX_STATEMENTS else []
            self._span_cache[span] = {
                interval for record in records for interval in record.intervals
            } & self._reachable
        return self._span_cache[span]

    def find_in_block(self, block: Block) -> set[Interval]:
        return self._resolution.by_block.get(block, set())

    def _iter_scopes(self, claim: Claim) -> Iterator[tuple[Span, bool]]:
        """Yield each code span that `claim` may describe, narrowest first, and whether it is adjacent."""
        segment, block = claim.segment, claim.segment.block
        start, end = segment.span.start - block.start, segment.span.end - block.start
        if segment.source is not TextSource.DOCSTRING:
            line_start = block.text.rfind("\n", max(start - MAX_DISTANCE, 0), start) + 1
            yield block.get_span(line_start or max(start - MAX_DISTANCE, 0), end), True
            line_prefix = block.text[line_start:start].strip()
            if (segment.source is TextSource.COMMENT and not line_prefix) or line_prefix == "print(":
                line_end = end if segment.source is TextSource.COMMENT else block.text.find("\n", end)
                for index, scope in enumerate(self._iter_following_spans(block, max(line_end, end))):
                    yield scope, index == 0
        enclosing = self._find_enclosing_definitions(segment.span)
        for span, is_class in enclosing:
            if not is_class or (segment.source is not TextSource.STRING and claim.spec.level):
                yield span, segment.source is TextSource.DOCSTRING and not is_class
        if not enclosing and len(self._document.blocks) > 1:
            yield block.get_span(), False
        elif not enclosing and segment.source is not TextSource.DOCSTRING:
            yield block.get_span(max(start - MAX_DISTANCE, 0), end + MAX_DISTANCE), False

    def _iter_following_spans(self, block: Block, end: int) -> Iterator[Span]:
        text, limit = block.text, min(end + MAX_DISTANCE, len(block.text))
        code_start = limit - len(text[end:limit].lstrip())
        for span, _ in self._find_enclosing_definitions(block.get_span(code_start, code_start + 1))[:1]:
            if span.start == block.start + code_start:  # the comment directly precedes a definition
                yield span
        indent = code_start - text.rfind("\n", end, code_start) - 1
        dedent = rf"|\n[ \t]{{0,{indent - 1}}}[\w@]" if indent > 0 else ""
        if stop := re.compile(rf"\n[ \t]*+#{dedent}").search(text, code_start, limit):
            limit = stop.start()
        if blank_line := BLANK_LINE.search(text, code_start, limit):
            yield block.get_span(end, blank_line.start())
        yield block.get_span(end, limit)

    @cached_property
    def _definitions(self) -> dict[int | None, list[tuple[int, int, bool, int]]]:
        """For each cell, the sorted `(start, end, is_class, parent_index)` of its definitions."""
        spans = defaultdict(list)
        for node, code in self._model.definitions.items():
            span = code.get_span(node)
            spans[span.cell].append((span.start, span.end, isinstance(node, ast.ClassDef)))
        nested: dict[int | None, list[tuple[int, int, bool, int]]] = defaultdict(list)
        for cell, cell_spans in spans.items():
            for start, end, is_class in sorted(cell_spans):
                parent = len(nested[cell]) - 1
                while parent >= 0 and nested[cell][parent][1] < end:
                    parent = nested[cell][parent][3]
                nested[cell].append((start, end, is_class, parent))
        return nested

    def _find_enclosing_definitions(self, span: Span) -> list[tuple[Span, bool]]:
        """Return the functions and classes that contain `span`, innermost first."""
        definitions, enclosing = self._definitions[span.cell], []
        index = bisect_right(definitions, span.start, key=lambda definition: definition[0]) - 1
        while index >= 0:
            start, end, is_class, index = definitions[index]
            if span.end <= end:
                enclosing.append((Span(span.cell, start, end), is_class))
        return enclosing
