"""The terminal prompts of `check --fix --interactive`."""

from difflib import ndiff

import click

from arviz_audit.commands.interactive_fix import Answer, Question, expand_to_lines
from arviz_audit.core.model import Span
from arviz_audit.documents.document import Document
from arviz_audit.reports.terminal import print_stderr

MAX_EXCERPT_LINES = 12
ANSWER_LABELS = {
    Answer.CODE: "change the code",
    Answer.REWORD: "reword the text",
    Answer.EDIT: "edit the text in your editor",
    Answer.SUPPRESS: "ignore it from now on, with a comment",
    Answer.SKIP: "skip it",
    Answer.QUIT: "quit, keeping your answers so far",
}
UNCONDITIONAL_ANSWERS = (Answer.EDIT, Answer.SKIP, Answer.QUIT)


class TerminalPrompter:
    def prompt_answer(self, question: Question) -> Answer:
        print_stderr("\n".join(["", *_describe_contradiction(question), "", *_format_choices(question)]))
        keys = [
            answer.value
            for answer in Answer
            if answer in question.edited_documents or answer in UNCONDITIONAL_ANSWERS
        ]
        choice = click.Choice(keys, case_sensitive=False)
        return Answer(click.prompt("Your choice", Answer.SKIP.value, type=choice, err=True))

    def edit_text(self, text: str, suffix: str) -> str | None:
        return click.edit(text, extension=suffix)

    def show_message(self, text: str) -> None:
        print_stderr(text)


def _format_position(document: Document, span: Span) -> str:
    line = f"line {document.get_line_number(span.cell, span.start)}"
    return line if span.cell is None else f"cell {span.cell}, {line}"


def _format_excerpt(lines: list[str], indent: int = 4) -> list[str]:
    overflow = [f"... and {len(lines) - MAX_EXCERPT_LINES} more"] if len(lines) > MAX_EXCERPT_LINES else []
    return [" " * indent + line for line in (*lines[:MAX_EXCERPT_LINES], *overflow)]


def _describe_contradiction(question: Question) -> list[str]:
    document, contradiction = question.document, question.contradiction
    lines = [f"{question.path}: {question.diagnostic.message}"]
    for name, span in (("text", contradiction.paragraph), ("call", contradiction.call)):
        line_span = expand_to_lines(document, span)
        lines += [
            f"  The {name} ({_format_position(document, line_span)}):",
            *_format_excerpt(document.get_text(line_span).splitlines()),
        ]
    bounds = [f"{name}: {lower:g} to {upper:g}" for name, lower, upper in contradiction.bounds]
    return (
        [*lines, "  Its saved bounds:", *_format_excerpt(bounds)]
        if bounds
        else [*lines, "  No bounds are saved."]
    )


def _format_choices(question: Question) -> list[str]:
    lines = []
    for answer, label in ANSWER_LABELS.items():
        warning, edited = question.warnings.get(answer), question.edited_documents.get(answer)
        if edited or answer in UNCONDITIONAL_ANSWERS:
            lines.append(f"  [{answer}] {label}")
        elif warning:
            lines.append(f"  We cannot {label}, since {warning}.")
        if edited and answer is not Answer.SUPPRESS:
            lines += _format_excerpt(_diff_added_lines(question.document, edited), 6)
            lines += [f"      Take care: {warning}."] if warning else []
    return lines


def _diff_added_lines(old: Document, new: Document) -> list[str]:
    changed_texts = [(text, new.texts[cell]) for cell, text in old.texts.items() if text != new.texts[cell]]
    lines = (
        line for before, after in changed_texts for line in ndiff(before.splitlines(), after.splitlines())
    )
    return [line for line in lines if line.startswith("+ ")]
