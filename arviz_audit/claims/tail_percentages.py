"""Distinguish a percentage that names an upper bound, as in `CI_97.5%`, from one that states a level."""

import re
from collections.abc import Callable

from arviz_audit.analysis.model.interval import is_same_level
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.mentions import get_patterns
from arviz_audit.core.model import Span
from arviz_audit.lexicon.vocabulary import fold_text


def infer_level_from_tail(claim: Claim, is_in_file: Callable[[str], bool]) -> float | None:
    """Return the level that `claim` implies if its percentage is the upper tail of a linked interval.

    "95% CI" for the 5th and 95th percentiles is a common mistake, so an integer percentage counts only if the
    matching lower percentage also occurs.
    """
    upper = claim.spec.level
    if upper is None:
        return None
    level = round(2 * upper - 1, 6)
    levels = (spec.level for interval in claim.intervals for spec in interval.current_specs)
    if not any(actual and is_same_level(actual, level) for actual in levels):
        return None
    if claim.is_column:  # `hdi_95%` is also the upper column of a 90% HDI
        return level if f"{100 * upper:.4g}" in claim.segment.get_text(claim.span) else None
    lower, text = f"{100 - 100 * upper:.4g}", fold_text(claim.segment.get_text(claim.span))
    following = Span(claim.span.cell, claim.span.end, min(claim.span.end + 7, claim.sentence.end))
    side = get_patterns().bound_side.search(
        (text + fold_text(claim.segment.get_text(following))).replace("_", " ")
    )
    if side and side["lower"]:
        return None
    lower_pattern = (
        rf"low\w*\W?{100 * upper:.4g}|{100 * upper:.4g}\W*(?:[a-z]{{2,4}}\W?)?_?low"  # "95% CI lower"
    )
    if "." in lower or (side and not is_in_file(lower_pattern)):
        return level
    span, lower = claim.span, rf"(?<![\d.,]){lower}(?:\.0)?(?!\d)"
    before = Span(span.cell, max(claim.sentence.start, span.start - 15), span.start)
    if re.search(rf"{lower} ?(?:\\?%\D{{0,8}}|- ?)$", fold_text(claim.segment.get_text(before))):
        return level
    affixes = re.split(r"[\d.,]*\d", text, maxsplit=1)
    return level if len(affixes) == 2 and is_in_file(lower.join(map(re.escape, affixes))) else None
