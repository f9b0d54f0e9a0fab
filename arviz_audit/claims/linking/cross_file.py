"""Link claims in documentation files, such as a README or a paper, to intervals in other project files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.analysis.interpreter.driver import interpret_document
from arviz_audit.analysis.model.interval import BoundsRow, Interval, LinkScope
from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.analysis.resolution.default_invalidation import invalidate_overridden_defaults
from arviz_audit.analysis.resolution.resolver import resolve_intervals
from arviz_audit.analysis.text_patterns import may_compute_interval
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import QuotedBounds, SortedRows, to_variable_key
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Document, FileSkipped, ReadError
from arviz_audit.documents.formats import read_bytes, read_document
from arviz_audit.project.file_index import find_project_root, list_project_files

CellKey = tuple[Path, int | None]
DECIMAL = compile_lazily(r"(?<![\w.])-?\d{1,9}\.(\d{1,12})(?![\w.])")
MAX_OUTPUT_LENGTH = 20_000  # characters of one output that are searched for bounds
MIN_SIGNIFICANT_DIGITS = 5  # in both bounds together; fewer digits match some output by coincidence
MAX_NOTEBOOKS = 20  # bounds that match more notebooks than this are not linked


def _try_read_document(path: Path) -> Document | None:
    with suppress(ReadError, FileSkipped):
        return read_document(path, read_bytes(path))
    return None


def _iter_number_pairs(text: str) -> Iterator[BoundsRow]:
    """Yield a row for each ascending pair of adjacent numbers, named after the first word of its line."""
    for line in text[:MAX_OUTPUT_LENGTH].split("\n"):
        numbers = list(DECIMAL.finditer(line))[:12]
        for lower, upper in pairwise(numbers):
            if float(lower[0]) < float(upper[0]):
                rounding = 0.5 * 10.0 ** -min(len(lower[1]), len(upper[1]))
                yield BoundsRow(line.split()[0], float(lower[0]), float(upper[0]), rounding=rounding)


class SavedBoundsIndex:
    """The number pairs in the saved outputs of the project's cells that may compute an interval."""

    def __init__(self, root: Path) -> None:
        self.cells_by_row: dict[BoundsRow, set[CellKey]] = defaultdict(set)
        for path in map(Path, list_project_files(root)):
            notebook = _try_read_document(path) if path.suffix == ".ipynb" else None
            for block in notebook.code_blocks if notebook else ():
                if block.outputs and (may_compute_interval(block.text) or "hdi" in block.text.lower()):
                    for row in (row for output in block.outputs for row in _iter_number_pairs(output.plain)):
                        self.cells_by_row[row].add((path, block.cell))
        self.rows = SortedRows(self.cells_by_row)


get_saved_bounds = cache_per_run()(SavedBoundsIndex)


@cache_per_run()
def _analyze_file_intervals(path: Path) -> dict[int | None, list[Interval]]:
    """Return the intervals of the file at `path`, keyed by the cell that computes or displays them."""
    document = _try_read_document(path)
    if document is None or document.is_documentation:
        return {}
    settings = FileSettings(needs_all_intervals=True)
    prefilter = Prefilter(document, settings)
    if not prefilter.needs_analysis:
        return {}
    model = interpret_document(document, prefilter, None, None, follows_rc_writes=True)
    invalidate_overridden_defaults(path, prefilter.source, model, scan_notebooks=False)
    by_cell = defaultdict(list)
    resolution = resolve_intervals(document, model, VersionInfo(document, model, settings), settings)
    for block, intervals in resolution.by_block.items():
        for interval in sorted(intervals, key=lambda interval: interval.span.position):
            cell_or_line = interval.span.cell or document.get_line_number(None, interval.span.start)
            origin, call_site = interval.origin or (path, cell_or_line), (path, interval.span)
            by_cell[block.cell].append(replace(interval, origin=origin, call_site=call_site, tail_spans=()))
    return by_cell


def _is_distinctive_match(bounds: QuotedBounds, row: BoundsRow, text: str) -> bool:
    digit_count = sum(
        len(re.sub(r"\D", "", number).lstrip("0")) for number in re.findall(r"[\d.]+(?:,\d+)?", text)
    )
    is_precise = all(
        candidate.rounding * 20 < candidate.upper - candidate.lower for candidate in bounds.candidates
    )
    return is_precise and (
        digit_count >= MIN_SIGNIFICANT_DIGITS or to_variable_key(row.variable) in bounds.variable_keys
    )


def find_by_bounds(document: Document, claim: Claim) -> list[Interval]:
    """Return the intervals of the cells whose saved outputs contain the bounds that `claim` quotes."""
    if not claim.quoted_bounds:
        return []
    index = get_saved_bounds(find_project_root(document.path.absolute().parent))
    matches = [(bounds, list(index.rows.find_exact_matches(bounds))) for bounds in claim.quoted_bounds[:20]]
    cells = {
        cell
        for bounds, rows in matches
        for row in rows
        if _is_distinctive_match(bounds, row, document.get_text(bounds.span))
        for cell in index.cells_by_row[row]
    }
    is_coincidence = 2 * sum(bool(rows) for _, rows in matches) < len(matches)  # few table rows match
    if is_coincidence or len({path for path, _ in cells}) > MAX_NOTEBOOKS:
        return []
    per_cell = [_analyze_file_intervals(path).get(cell) for path, cell in sorted(cells)]
    if not all(per_cell):
        return []  # a cell computed these bounds in a way that the analysis did not detect
    return [replace(interval, span=claim.span) for intervals in per_cell for interval in intervals or ()]


@cache_per_run()
def _collect_distinct_intervals(root: Path) -> list[Interval]:
    all_intervals = (
        interval
        for path in list_project_files(root)
        if not path.endswith("arvizrc")
        for intervals in _analyze_file_intervals(Path(path)).values()
        for interval in intervals
    )
    return list(
        {
            (
                interval.current_specs,
                interval.upgraded_specs,
                interval.inner_levels,
                interval.link_scope,
            ): interval
            for interval in all_intervals
        }.values()
    )


def find_project_intervals(document: Document, claim: Claim) -> list[Interval]:
    """Return the distinct intervals of the project that `claim` may describe, located at the claim."""
    intervals = _collect_distinct_intervals(find_project_root(document.path.absolute().parent))
    candidates = (
        interval for interval in intervals if claim.spec.level or interval.link_scope is LinkScope.FULL
    )
    return [replace(interval, span=claim.span) for interval in candidates]
