"""Find the intervals in the cells around a Markdown paragraph."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import islice

from msgspec import Struct

from arviz_audit.analysis.model.interval import Interval, LinkScope
from arviz_audit.analysis.resolution.resolver import Resolution
from arviz_audit.claims.claim import Claim, Link, SentenceFeatures
from arviz_audit.claims.linking.unknown_calls import UnknownCallIndex
from arviz_audit.claims.quoted_bounds import MAX_ROWS, QuotedBounds, matches_approximately
from arviz_audit.claims.text_extraction import mask_fences
from arviz_audit.claims.tolerance import matches_row
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import Block, BlockRole, Document

HEADING = compile_lazily(r"(?m)^ {0,12}#{1,6} ")
DISPLAY_CALL = compile_lazily(r"plot|summar|report|show|print")
MAX_CELL_DISTANCE = 4
MAX_BLOCK_DISTANCE = 16
BACKWARD, FORWARD = -1, 1


class CellScan(Struct):
    """The result of scanning the cells in one direction from a claim, within its section."""

    intervals: set[Interval] = set()
    distance: int = 0  # in code cells, to the first with an interval; 0 if there is none
    visited: list[Block] = []  # the code cells up to and including that one
    has_code: bool = False


def may_match_bounds(quoted_bounds: Sequence[QuotedBounds], intervals: Collection[Interval]) -> bool:
    """Return False if all `intervals` have saved rows and no row is close to `quoted_bounds`."""
    tables = [interval.rows for interval in intervals if interval.link_scope is LinkScope.FULL]
    rows = islice((row for table in tables for row in table), MAX_ROWS)
    return not (quoted_bounds and all(tables)) or any(
        matches_approximately(bounds, row) or matches_row(bounds, row)
        for row in rows
        for bounds in quoted_bounds[:5]
    )


class CellProximity:
    def __init__(self, document: Document, resolution: Resolution, unknown_calls: UnknownCallIndex) -> None:
        self._document = document
        self._resolution = resolution
        self._unknown_calls = unknown_calls
        self._headings: dict[Block, list[int]] = {}

    def find_nearby(self, claim: Claim) -> tuple[Link, set[Interval]]:
        features = claim.features
        headings = self._get_heading_offsets(claim.segment.block)
        follows_heading = bisect_right(headings, claim.span.start) > 0
        precedes_heading = bisect_right(headings, claim.span.start) < len(headings)
        skip_backward = features.is_instruction or (follows_heading and not features.refers_backward)
        backward = CellScan() if skip_backward else self._scan_cells(claim, BACKWARD)
        forward = (
            CellScan()
            if precedes_heading and not features.refers_forward
            else self._scan_cells(claim, FORWARD)
        )
        scans = [scan for scan in (backward, forward) if scan.distance]
        if len(scans) == 2 and features.refers_backward != features.refers_forward:
            scans = [backward if features.refers_backward else forward]
        if not scans:
            return Link.SECTION, self._search_previous_section(claim, backward)
        min_distance = min(scan.distance for scan in scans)
        is_vague = features.is_definition or not features.is_bayesian
        if min_distance > (1 if is_vague else MAX_CELL_DISTANCE):
            return Link.SECTION, set()
        intervals = {
            interval for scan in scans if scan.distance <= min_distance + 1 for interval in scan.intervals
        }
        if not (features.refers_to_output or may_match_bounds(claim.quoted_bounds, intervals)):
            return Link.SECTION, set()
        intervals |= self._collect_unknown_calls(
            [scan for scan in (backward, forward) if scan in scans or not features.refers_backward]
        )
        has_direction = features.refers_backward or features.refers_forward
        return Link.POSITION if min_distance == 1 or has_direction else Link.SECTION, intervals

    def find_unknown_calls(self, claim: Claim) -> set[Interval]:
        return self._collect_unknown_calls(
            [self._scan_cells(claim, BACKWARD), self._scan_cells(claim, FORWARD)]
        )

    def _collect_unknown_calls(self, scans: list[CellScan]) -> set[Interval]:
        """Return the unknown calls in the cell next to the text, or between it and a known interval."""
        blocks = [block for scan in scans for block in (scan.visited if scan.distance else scan.visited[:1])]
        calls = set[Interval]()
        for block in blocks:
            known_spans = [interval.span for interval in self._resolution.by_block.get(block, ())]
            for call in self._unknown_calls.get_displayed_intervals(block):
                is_last = all(call.span.position > span.position for span in known_spans)
                if not known_spans or (is_last and DISPLAY_CALL.search(self._document.get_text(call.span))):
                    calls.add(call)
        return calls

    def _search_previous_section(self, claim: Claim, backward: CellScan) -> set[Interval]:
        """Return the intervals before the heading, to which "the table above" may still refer."""
        if backward.has_code or not claim.features.refers_backward:
            return set()
        blocks, index = self._document.blocks, self._document.find_block_index(claim.span)
        while index > 0 and blocks[index].role is not BlockRole.CODE:
            index -= 1
        scan = self._scan_cells(claim, BACKWARD, index + 1)
        return scan.intervals | self._collect_unknown_calls([scan]) if scan.distance == 1 else set()

    def _scan_cells(self, claim: Claim, direction: int, start: int | None = None) -> CellScan:
        """Scan in `direction` to the first cell with an interval, and then on to the next Markdown."""
        blocks, scan = self._document.blocks, CellScan()
        start = self._document.find_block_index(claim.span) if start is None else start
        for index in range(start + direction, start + direction * MAX_BLOCK_DISTANCE, direction):
            if not 0 <= index < len(blocks) or self._get_heading_offsets(block := blocks[index]):
                break
            if block.role is not BlockRole.CODE:
                if scan.distance and block.role is BlockRole.MARKDOWN:
                    break
                continue
            scan.has_code = True
            scan.intervals |= (intervals := self._filter_by_output_type(claim.features, block))
            if not scan.distance:
                scan.visited.append(block)
                has_interval = any(interval.link_scope is LinkScope.FULL for interval in intervals)
                scan.distance = len(scan.visited) if has_interval else 0
            if len(scan.visited) >= MAX_CELL_DISTANCE and not scan.distance:
                break
        return scan

    def _filter_by_output_type(self, features: SentenceFeatures, block: Block) -> set[Interval]:
        """Return the intervals of `block`, without figures if the text says "table", and vice versa."""
        intervals = self._resolution.by_block.get(block, set())
        if features.mentions_table == features.mentions_figure or not features.refers_to_output:
            return intervals
        if features.mentions_table:
            return {interval for interval in intervals if not interval.is_figure}
        has_plot = "plot" in block.text or "plt" in block.text or "ax" in block.text
        return {interval for interval in intervals if has_plot or interval.function != "summary"}

    def _get_heading_offsets(self, block: Block) -> list[int]:
        if block not in self._headings:
            has_heading = block.role is BlockRole.MARKDOWN and HEADING.search(block.text)
            matches = HEADING.finditer(mask_fences(block.text)) if has_heading else iter(())
            self._headings[block] = [block.start + heading.start() for heading in matches]
        return self._headings[block]
