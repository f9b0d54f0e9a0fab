"""Apply a document's ports, all in one pass, and check the result before anything is written."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec import Struct

from arviz_audit.commands.fix_file import is_editable, try_apply_edits
from arviz_audit.core.model import Span
from arviz_audit.documents.document import Document
from arviz_audit.documents.formats import read_document
from arviz_audit.documents.ipynb_source_map import insert_code_cell
from arviz_audit.editing.joint_fix import MigrationFix, MigrationPlan

ROUND_TRIP_FAILURE = "its port would not read back as it was meant"


class PortedDocument(Struct):
    document: Document
    plan: MigrationPlan

    def create_span_mapper(self) -> Callable[[Span], Span]:
        """Return a function that maps a span's start in the original document to the ported one."""
        edits = sorted(self.plan.edits, key=lambda edit: edit.span.position)
        edit_ends = [(edit.span.cell or 0, edit.span.end) for edit in edits]
        length_deltas = [0, *accumulate(len(edit.text) - (edit.span.end - edit.span.start) for edit in edits)]
        preceding_cell = self.plan.new_cell[0] if self.plan.new_cell else None

        def map_span(span: Span) -> Span:
            first, last = (bisect_right(edit_ends, (span.cell or 0, offset)) for offset in (-1, span.start))
            start = span.start + length_deltas[last] - length_deltas[first]
            is_after_new_cell = (
                span.cell is not None and preceding_cell is not None and span.cell > preceding_cell
            )
            return Span(span.cell and span.cell + is_after_new_cell, start, start + 1)

        return map_span


def apply_ports(document: Document, ports: list[MigrationFix], compat_module: str) -> PortedDocument:
    if ported := _try_ports(document, ports, compat_module):
        return ported
    valid_ports = [port for port in ports if _try_ports(document, [port], compat_module)]
    ported = _try_ports(document, valid_ports, compat_module)
    if ported is None:
        valid_ports, ported = [], PortedDocument(document, MigrationPlan())
    ported.plan.rejected += [(port, ROUND_TRIP_FAILURE) for port in ports if port not in valid_ports]
    return ported


def _try_ports(original: Document, ports: list[MigrationFix], compat_module: str) -> PortedDocument | None:
    plan = ports[0].build_plan(ports, compat_module) if ports else MigrationPlan()
    if not plan.edits:
        return PortedDocument(original, plan)
    edits = frozenset(plan.edits)
    # In a marimo notebook, compat functions go before the first cell, outside any block.
    first_block_start = original.blocks[0].get_span().position
    is_applicable = all(
        edit.span.position < first_block_start or is_editable(original, edit) for edit in edits
    )
    document = (
        try_apply_edits(original, edits, may_add_blocks=bool(plan.compat_functions))
        if is_applicable
        else None
    )
    if document and plan.new_cell:
        document = read_document(document.path, insert_code_cell(document.raw, *plan.new_cell))
    return PortedDocument(document, plan) if document else None
