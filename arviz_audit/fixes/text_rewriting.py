"""Plan the edits that make a claim state the computed interval, preserving its language and markup."""

import re
from collections.abc import Iterator
from contextlib import suppress

from arviz_audit.analysis.model.interval import BoundsRow, Interval, is_same_level
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import QuotedBounds, to_variable_key
from arviz_audit.claims.tolerance import matches_row
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, IntervalSpec, MajorVersion, Span
from arviz_audit.documents.document import Document
from arviz_audit.editing.text_edits import EditError
from arviz_audit.lexicon import vocabulary

NUMBER = compile_lazily(r"(?<![\w.,])[-−+]?\d++(?:[.,]\d++)?")
PRECEDING_WORD = compile_lazily(r"(?<![\w'])(\w{1,3})[ \r\n]{1,9}[*_`$(]{0,4}$")


def reword_claim(document: Document, claim: Claim) -> list[Edit]:
    """Return edits to the kind, level, article and quoted bounds of `claim`. Raises `EditError`."""
    label, specs = claim.segment.label, {interval.current_specs for interval in claim.intervals}
    actual, *other_specs = claim.primary_interval.current_specs
    if (
        other_specs
        or len(specs) > 1
        or claim.features.is_definition
        or (label and (label.is_key or label.is_stored))
    ):
        raise EditError("it may mean more than one thing, or code depends on it")
    if claim.is_column:
        return [
            Edit(
                claim.span, _format_column_name(document.get_text(claim.span), claim.primary_interval, actual)
            )
        ]
    edits = []
    if claim.spec.kind and actual.kind and claim.spec.kind != actual.kind:
        edits += [
            Edit(span, _swap_kind_name(_get_literal_text(document, claim, span))) for span in claim.kind_spans
        ]
    if claim.spec.level and actual.level and not is_same_level(claim.spec.level, actual.level):
        if claim.level_span is None or claim.level_count > 1:
            raise EditError("its level is not written out")
        old = _get_literal_text(document, claim, claim.level_span)
        edits.append(Edit(claim.level_span, _format_level(old, actual.level)))
    return [*edits, *_fix_article(document, claim, edits), *_iter_bounds_edits(document, claim)]


def _get_literal_text(document: Document, claim: Claim, span: Span) -> str:
    text = document.get_text(span)
    if text != claim.segment.get_text(span) or "\n" in text:
        raise EditError("it is computed, or wraps")
    return text


def _swap_kind_name(old: str) -> str:
    _, new = vocabulary.lookup_kind(vocabulary.fold_text(old))
    if old.isupper():
        return new.upper()
    if old.istitle() and new.islower():
        return new.title()
    return new[0].upper() + new[1:] if old[0].isupper() and new.islower() else new


def _format_level(old: str, level: float) -> str:
    value = float(vocabulary.fold_text(old).replace(",", "."))
    new = f"{level if value < 1 else level * 100:.6g}"
    return new.replace(".", ",") if "," in old else new


def _format_column_name(old: str, interval: Interval, actual: IntervalSpec) -> str:
    if interval.function != "summary" or actual.level is None:
        raise EditError("the interval has no such columns")
    tail = re.search(r"(\d+)[.,]?\d*\\?%", old)
    is_upper = int(tail[1]) > 50 if tail else old.lower().endswith("ub")
    if MajorVersion.V1 in interval.current_major_versions:
        new = f"{actual.kind}{int(actual.level * 100)}_{'ub' if is_upper else 'lb'}"
    else:
        new = f"{actual.kind}_{50 + (50 if is_upper else -50) * actual.level:.6g}%"
    return re.sub("([_%])", r"\\\1", new) if "\\" in old else new


def _fix_article(document: Document, claim: Claim, edits: list[Edit]) -> list[Edit]:
    """Return the edit to the article before `claim`, which depends on the next sound: a 94%, an 89%."""
    new_prefix = next((edit.text for edit in edits if edit.span.start == claim.span.start), None)
    start = max(claim.span.start - 20, claim.segment.span.start)
    word = PRECEDING_WORD.search(document.get_text(Span(claim.span.cell, start, claim.span.start)))
    if new_prefix is None or word is None:
        return []
    has_vowel_sound = re.match(r"8|1[18]\b|[aeiouAEIOU]|H[A-Z]", new_prefix)
    articles = (
        (table, pair)
        for table in vocabulary.load_language_tables()
        for pair in table.get("before_vowel", {}).items()
    )
    for language, forms in articles:
        # "a" is a preposition in other languages, so the paragraph must be detected as this language.
        if word[1].lower() in forms and vocabulary.is_in_language(
            language, document.get_text(claim.paragraph)
        ):
            new = forms[1] if has_vowel_sound else forms[0]
            span = Span(claim.span.cell, start + word.start(1), start + word.end(1))
            return [Edit(span, new.capitalize() if word[1][0].isupper() else new)]
    return []


def _iter_bounds_edits(document: Document, claim: Claim) -> Iterator[Edit]:
    """Yield edits to the quoted bounds. Only interactive mode applies them, after confirmation."""
    rows = [row for interval in claim.intervals for row in interval.rows]
    for bounds in claim.quoted_bounds:
        with suppress(EditError):
            yield from _rewrite_bounds(document, bounds, rows)


def _rewrite_bounds(document: Document, bounds: QuotedBounds, rows: list[BoundsRow]) -> list[Edit]:
    candidate_rows = [row for row in rows if to_variable_key(row.variable) in bounds.variable_keys] or rows
    if any(matches_row(bounds, row) for row in candidate_rows):
        return []
    text = document.get_text(bounds.span)
    numbers = list(NUMBER.finditer(text))
    if len(candidate_rows) != 1 or len(numbers) != 2 or len(bounds.candidates) != 1:
        raise EditError("its bounds cannot be told from the output")
    row, (parsed,), scale = candidate_rows[0], bounds.candidates, 100 if "%" in text else 1
    if not 1 / 3 < (parsed.upper - parsed.lower) / scale / (row.upper - row.lower or 1e-300) < 3:
        raise EditError("its bounds are in another unit")
    edits = []
    for match, bound in zip(numbers, (row.lower, row.upper), strict=True):
        decimals = len(re.split("[.,]", match[0] + ".")[1])
        if 0.5 * 10**-decimals < row.rounding * scale * 0.99:
            raise EditError("the output has fewer digits than the text")
        new = f"{bound * scale:.{decimals}f}".replace(".", "," if "," in match[0] else ".")
        span = Span(bounds.span.cell, bounds.span.start + match.start(), bounds.span.start + match.end())
        edits.append(Edit(span, new))
    return edits
