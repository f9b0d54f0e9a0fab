"""Apply the rules' fixes to a document repeatedly, until no applicable fix remains."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from arviz_audit.analysis.versions.detection import PARTIAL_MIGRATION_MARKER
from arviz_audit.core.model import Edit, FixMode, Span
from arviz_audit.documents.chunk_options import COMMENTED
from arviz_audit.documents.document import Block, BlockRole, Document, FileSkipped, ReadError, replace_ranges
from arviz_audit.documents.formats import read_document
from arviz_audit.documents.ipython_syntax import EXPORTED_MAGIC
from arviz_audit.documents.lexer import iter_comments
from arviz_audit.documents.python_parser import is_python
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.runner import LintResult, RuleDiagnostics, lint_document

MAX_PASSES = 10
EditSet = frozenset[Edit]


class FixResult(Struct):
    lint_result: LintResult  # of the edited document
    fix_count: int = 0
    notes: list[str] = []

    @property
    def document(self) -> Document:
        return self.lint_result.context.document


def fix_document(lint_result: LintResult, mode: FixMode, codes: frozenset[str] | None = None) -> FixResult:
    """Apply the `mode` fixes of `codes` (default: all rules), linting again after each pass."""
    result, settings = FixResult(lint_result), lint_result.context.settings
    outdated_blocks: set[int] = set()
    for _ in range(MAX_PASSES):
        diagnostics = [
            pair for pair in result.lint_result.diagnostics if codes is None or pair[0].code in codes
        ]
        edit_sets = _collect_edit_sets(result.document, diagnostics, mode)
        edited, selected = _apply_valid_edit_sets(result.document, list(edit_sets))
        if not selected:
            break
        spans = [edit.span for edit_set in selected if edit_sets[edit_set] for edit in edit_set]
        outdated_blocks |= set(map(result.document.find_block_index, spans))
        result = FixResult(lint_document(edited, settings), result.fix_count + len(selected))
    else:
        raise RuntimeError(f"the fixes of `{mode}` do not settle")
    if mode is FixMode.KEEP_PROSE:
        result.notes += _build_rerun_notes(result.document, outdated_blocks)
    return result


def _collect_edit_sets(
    document: Document, diagnostics: RuleDiagnostics, mode: FixMode
) -> dict[EditSet, bool]:
    """Map each distinct fix to whether it does more than make a call's current interval explicit."""
    edit_sets: dict[EditSet, bool] = {}
    fixes = {
        diagnostic.fixes[mode]: FixMode.PIN not in diagnostic.fixes
        for _, diagnostic in diagnostics
        if mode in diagnostic.fixes
    }
    for fix, changes_numbers in fixes.items() if document.is_editable else ():
        with suppress(EditError):
            edit_set = frozenset(edit for edit in fix() if document.get_text(edit.span) != edit.text)
            if edit_set and all(is_editable(document, edit) for edit in edit_set):
                edit_sets[edit_set] = edit_sets.get(edit_set, False) or changes_numbers
    return edit_sets


def is_editable(document: Document, edit: Edit) -> bool:
    block = document.find_block(edit.span)
    if block.is_display_only or _is_in_exported_magic(document, edit.span):
        return False
    if block.role is not BlockRole.CODE or "\n" not in edit.text + document.get_text(edit.span):
        return True
    if COMMENTED in block.tags:
        return False
    # If the lines have a non-code prefix, such as a block quote's `>`, an inserted line would lack it.
    line = document.get_line_span(edit.span.cell, document.get_line_number(edit.span.cell, edit.span.start))
    edited_span = Span(line.cell, max(line.start, block.start), edit.span.end)
    return (
        document.get_text(edited_span)
        == block.text[edited_span.start - block.start : edited_span.end - block.start]
    )


def _is_in_exported_magic(document: Document, span: Span) -> bool:
    """Return whether `span` is on a line whose code is a string literal, where an edit would need escapes."""
    line = document.get_line_span(span.cell, document.get_line_number(span.cell, span.start))
    return EXPORTED_MAGIC.match(document.texts[span.cell], line.start) is not None


def _get_sort_key(edit: Edit) -> tuple[int, int, int, str]:
    return *edit.span.position, edit.span.end, edit.text


def _are_conflicting(first: Edit, second: Edit) -> bool:
    """Return whether two sorted edits overlap. Insertions at one offset conflict, unless both are imports."""
    a, b = first.span, second.span
    are_imports = all(edit.text.lstrip().startswith(("import ", "from ")) for edit in (first, second))
    return a.cell == b.cell and (b.start < a.end or (a == b and not are_imports))


def _select_compatible(edit_sets: Iterable[EditSet]) -> list[EditSet]:
    """Select non-conflicting edit sets, smallest first, so that code is fixed before a fix copies it."""
    edits: list[Edit] = []
    selected = []
    for edit_set in sorted(
        edit_sets, key=lambda edit_set: max(edit.span.end - edit.span.start for edit in edit_set)
    ):
        added: list[Edit] = []
        for edit in sorted(edit_set, key=_get_sort_key):
            index = bisect_left(edits, _get_sort_key(edit), key=_get_sort_key)
            if edits[index : index + 1] == [edit]:
                continue
            if (index and _are_conflicting(edits[index - 1], edit)) or (
                index < len(edits) and _are_conflicting(edit, edits[index])
            ):
                for added_edit in added:
                    edits.remove(added_edit)
                break
            edits.insert(index, edit)
            added.append(edit)
        else:
            selected += [edit_set] if added else []
    return selected


def _apply_valid_edit_sets(document: Document, edit_sets: list[EditSet]) -> tuple[Document, list[EditSet]]:
    selected = _select_compatible(edit_sets)
    if not selected:
        return document, []
    if edited := try_apply_edits(document, EditSet().union(*selected)):
        return edited, selected
    valid = [edit_set for edit_set in edit_sets if try_apply_edits(document, edit_set)]
    return _apply_valid_edit_sets(document, valid if len(valid) < len(edit_sets) else valid[:1])


def try_apply_edits(
    document: Document, edit_set: EditSet, *, may_add_blocks: bool = False
) -> Document | None:
    """Return the edited document, or None unless it round-trips, keeps its comments and still parses."""
    edits = sorted(edit_set, key=_get_sort_key)
    changes = defaultdict(list)
    for edit in edits:
        changes[edit.span.cell].append((edit.span.start, edit.span.end, edit.text))
    texts = document.texts | {cell: replace_ranges(document.texts[cell], changes[cell]) for cell in changes}
    try:
        if document.apply_edits([]) != document.raw:  # the encoding does not round-trip
            return None
        edited = read_document(document.path, document.apply_edits(edits))
    except ReadError, FileSkipped, UnicodeError:
        return None
    if edited.texts != texts:
        return None
    if [block.role for block in edited.blocks] != [block.role for block in document.blocks]:
        # In a marimo notebook, each compat function is a separate block.
        is_valid = may_add_blocks and _count_unparsable_blocks(edited) <= _count_unparsable_blocks(document)
        return edited if is_valid and len(edited.blocks) > len(document.blocks) else None
    pairs = zip(document.blocks, edited.blocks, strict=True)
    changed_blocks = [(old, new) for old, new in pairs if old.role is BlockRole.CODE and old.text != new.text]
    return edited if all(_is_block_intact(old, new) for old, new in changed_blocks) else None


def _is_block_intact(old: Block, new: Block) -> bool:
    return _count_user_comments(new) >= _count_user_comments(old) and (
        is_python(new.text) or not is_python(old.text)
    )


def _count_user_comments(block: Block) -> int:
    return sum(not comment[0].startswith(PARTIAL_MIGRATION_MARKER) for comment in iter_comments(block.text))


def _count_unparsable_blocks(document: Document) -> int:
    return sum(not is_python(block.text) for block in document.code_blocks)


def _build_rerun_notes(document: Document, outdated_blocks: set[int]) -> list[str]:
    blocks = [document.blocks[index] for index in sorted(outdated_blocks)]
    cells = [str(block.cell) for block in blocks if block.role is BlockRole.CODE and block.cell]
    if not cells:
        return ["Run it again: it now computes other intervals."] if blocks else []
    return [f"Run cell{'s' * (len(cells) > 1)} {', '.join(cells)} again, and any that use the result."]
