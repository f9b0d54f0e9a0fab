"""`check --fix --interactive`: prompt for each contradiction, and apply the edit that the user chooses."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.commands.check_file import load_document
from arviz_audit.commands.fix_file import try_apply_edits
from arviz_audit.core.model import Edit, FixMode, Span
from arviz_audit.documents.document import BlockRole, Document
from arviz_audit.documents.lexer import find_logical_line_end
from arviz_audit.editing.atomic_write import WriteError, save_document
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.registry import ClaimConflict, Diagnostic, Rule
from arviz_audit.engine.runner import lint_document
from arviz_audit.reports.fingerprint import compute_digest
from arviz_audit.workspace.targets import Target


class Answer(StrEnum):
    CODE = "c"
    REWORD = "r"
    EDIT = "e"
    SUPPRESS = "i"
    SKIP = "s"
    QUIT = "q"


FIX_MODE_BY_ANSWER = {Answer.CODE: FixMode.KEEP_PROSE, Answer.REWORD: FixMode.KEEP_NUMBERS}


class Question(Struct):
    path: str
    document: Document
    diagnostic: Diagnostic
    contradiction: ClaimConflict
    edited_documents: dict[Answer, Document]  # for each answer whose edit can be precomputed
    warnings: dict[Answer, str]  # why that edit is not made automatically, or is impossible
    pending_digests: list[str] = []  # of text that a saved output contradicts until the next run


class Prompter(Protocol):
    def prompt_answer(self, question: Question) -> Answer: ...
    def edit_text(self, text: str, suffix: str) -> str | None: ...
    def show_message(self, text: str) -> None: ...


def fix_interactively(targets: Sequence[Target], prompter: Prompter) -> bool:
    """Prompt for each contradiction in `targets`, saving each edit at once. Return False if the user quit."""
    return all(_fix_file_interactively(target, prompter) for target in targets)


def _fix_file_interactively(target: Target, prompter: Prompter) -> bool:
    document = load_document(target)
    skip_counts: Counter[str] = Counter()
    while isinstance(document, Document) and (question := _find_next_question(document, target, skip_counts)):
        answer = prompter.prompt_answer(question)
        if answer is Answer.QUIT:
            return False
        if answer is Answer.SKIP:
            skip_counts[compute_digest(document, question.diagnostic.span)] += 1
        elif (
            edited := _edit_in_editor(question, prompter)
            if answer is Answer.EDIT
            else question.edited_documents[answer]
        ):
            try:
                save_document(document, edited)
            except WriteError as error:
                prompter.show_message(f"{target.display_path} was not changed, since {error}.")
                break
            if answer is Answer.CODE:
                prompter.show_message("The call now computes another interval, so run it again.")
                skip_counts.update(question.pending_digests)
            document = edited
    return True


def _find_next_question(document: Document, target: Target, skip_counts: Counter[str]) -> Question | None:
    diagnostics = lint_document(document, replace(target.settings, is_editing=True)).diagnostics
    contradictions = [
        (diagnostic.span.position, rule, diagnostic)
        for rule, diagnostic in diagnostics
        if diagnostic.conflict and diagnostic.span
    ]
    seen_counts: Counter[str] = Counter()
    for _, rule, diagnostic in sorted(contradictions, key=lambda entry: entry[0]):
        seen_counts[key := compute_digest(document, diagnostic.span)] += 1
        if seen_counts[key] > skip_counts[key] and diagnostic.conflict:
            question = _build_question(document, target, rule, diagnostic, diagnostic.conflict())
            if document.find_block(question.contradiction.call).outputs:
                same_call = (other for _, _, other in contradictions if other.related == diagnostic.related)
                question.pending_digests = [compute_digest(document, other.span) for other in same_call]
            return question
    return None


def _build_question(
    document: Document, target: Target, rule: Rule, diagnostic: Diagnostic, contradiction: ClaimConflict
) -> Question:
    edit_builders: dict[Answer, Callable[[], Sequence[Edit]]] = {
        answer: contradiction.proposals[mode]
        for answer, mode in FIX_MODE_BY_ANSWER.items()
        if mode in contradiction.proposals
    }
    edit_builders[Answer.SUPPRESS] = lambda: [
        _build_suppression_edit(document, diagnostic.span or contradiction.paragraph, rule.code)
    ]
    edited_documents = {}
    for answer, build_edits in edit_builders.items() if document.is_editable else ():
        with suppress(EditError):
            if (edited := try_apply_edits(document, frozenset(build_edits()))) and edited.raw != document.raw:
                edited_documents[answer] = edited
    warnings = {
        answer: diagnostic.no_fix_reasons[mode]
        for answer, mode in FIX_MODE_BY_ANSWER.items()
        if mode in diagnostic.no_fix_reasons
    }
    return Question(target.display_path, document, diagnostic, contradiction, edited_documents, warnings)


def _build_suppression_edit(document: Document, span: Span, code: str) -> Edit:
    block, text = document.find_block(span), document.texts[span.cell]
    directive = f"arviz-audit: ignore[{code}]"
    if block.role is BlockRole.CAPTION:  # a caption cannot contain a comment, so insert it above the fence
        start = expand_to_lines(document, Span(span.cell, *[text.rfind("```", 0, block.start)] * 2)).start
        return Edit(
            Span(span.cell, start, start), f"<!-- {directive} -->" + ("\r\n" if "\r\n" in text else "\n")
        )
    if block.role is BlockRole.MARKDOWN:
        end = expand_to_lines(document, span).end
        return Edit(Span(span.cell, end, end), f" <!-- {directive} -->")
    end = 0
    while block.start + end < span.end:
        end = find_logical_line_end(block.text, end)
    end = block.start + len(block.text[:end].rstrip("\r\n"))
    return Edit(Span(span.cell, end, end), f"  # {directive}")


def expand_to_lines(document: Document, span: Span) -> Span:
    """Expand `span` to full lines, excluding blank lines at either end and the final line ending."""
    text = document.get_text(span)
    start = span.start + len(text) - len(text.lstrip())
    first, last = (
        document.get_line_number(span.cell, offset)
        for offset in (start, max(start, span.start + len(text.rstrip()) - 1))
    )
    return Span(
        span.cell, document.get_line_span(span.cell, first).start, document.get_line_span(span.cell, last).end
    )


def _edit_in_editor(question: Question, prompter: Prompter) -> Document | None:
    document = question.document
    span = expand_to_lines(document, question.contradiction.paragraph)
    old_text = document.get_text(span)
    new_text = prompter.edit_text(
        old_text.replace("\r\n", "\n") + "\n",
        ".py" if document.find_block(span).role is BlockRole.CODE else ".md",
    )
    if new_text is None:
        return None
    newline = "\r\n" if "\r\n" in document.texts[span.cell] else "\n"
    edit = Edit(span, new_text.removesuffix("\n").replace("\n", newline))
    edited = try_apply_edits(document, frozenset({edit})) if document.is_editable else None
    if edited is None:
        prompter.show_message(
            f"That edit would break the file or lose a comment, so it was not saved. It was:\n{new_text}"
        )
    return edited
