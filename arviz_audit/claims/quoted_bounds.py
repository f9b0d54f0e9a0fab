"""Parse the bounds that text quotes, and compare them with the bounds in an output."""

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from msgspec import Struct

from arviz_audit.analysis.model.interval import BoundsRow
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.lexicon.vocabulary import build_phrase_pattern

MAX_ROWS = 2000  # with more rows, some row matches any quoted bounds by coincidence
NUMBER = r"(?<![\w.])[-+]?(?:\d{1,15}(?:[.,]\d{1,15}){0,3}|\.\d{1,15})"
CJK_SAFE_NUMBER = NUMBER.replace(r"\w", r"a-z\d_")
UNIT = r"[\s$*`\\]{0,4}+(?:%|[a-zµ°]{1,7}\b)??[\s$*`]{0,4}+"
SHORT_NAME = compile_lazily(r"\b(?:([mn]u|tau|rho|p[hs]i)|(?:of|for) ([a-z]{2,3}))\b(?![-\[])")


class ParsedBounds(Struct, frozen=True):
    lower: float
    upper: float
    rounding: float


class QuotedBounds(Struct):
    span: Span
    candidates: tuple[ParsedBounds, ...]  # several if a comma may be a decimal or thousands separator
    variable_keys: frozenset[str]  # the surrounding words, normalized by `to_variable_key`


@cache
def _compile_range_pattern() -> re.Pattern[str]:
    connector = (
        rf"(?:,? ?{build_phrase_pattern('range_links')}|[-~;]|,(?=\s)|(?<=\.\d),|(?<=\.\d\d),|(?<=\.\d\d\d),)"
    )
    return re.compile(
        rf"({CJK_SAFE_NUMBER}){UNIT}{connector}[\s$*`€£]{{0,4}}+((?:(?<=-)|(?<![\d.]))[-+]?[\d.][\d.,]{{0,30}}+)"
    )


def _parse_number(text: str) -> Iterator[tuple[float, float]]:
    """Yield each possible value of the number `text`, with half a unit of its last digit as rounding."""
    for decimal_mark, group_mark in (".,", ",."):
        integer, _, fraction = text.partition(decimal_mark)
        if re.fullmatch(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:\{group_mark}\d{{3}})+)", integer) and re.fullmatch(
            r"\d*", fraction
        ):
            digits = integer.replace(group_mark, "")
            zero_count = 0 if fraction else len(digits) - len(digits.rstrip("0") or "0")
            if re.search(r"\d", digits + fraction):
                yield float(f"{digits}.{fraction}0"), 0.5 * 10.0 ** (zero_count - len(fraction))


def parse_bounds(lower: str, upper: str) -> tuple[ParsedBounds, ...]:
    pairs = ((low, high) for low in _parse_number(lower) for high in _parse_number(upper.rstrip(".,")))
    candidates = (ParsedBounds(min(a, b), max(a, b), max(da, db)) for (a, da), (b, db) in pairs if a != b)
    return tuple(dict.fromkeys(candidates))


def find_range(sentence: str, start: int, end: int) -> tuple[int, int, tuple[ParsedBounds, ...]] | None:
    """Return the start, end and parses of the first range in the case-folded `sentence[start:end]`."""
    match = _compile_range_pattern().search(sentence, start, end)
    if not match or not (candidates := parse_bounds(match[1], match[2])):
        return None
    return match.start(), match.start(2) + len(match[2].rstrip(".,")), candidates


def to_variable_key(name: str) -> str:
    r"""Normalize `name`, so that `beta[0]`, `$\beta_0$` and `β_0` have the same key."""
    transliterated = re.sub(
        r"[α-ω]", lambda greek: unicodedata.name(greek[0]).split()[-1], name.lower()
    ).lower()
    return "_".join(re.findall(r"[^\W_]+", transliterated.replace("lamda", "lambda")))


def extract_variable_keys(sentence: str) -> frozenset[str]:
    """Return the keys of the words in `sentence` that may name a variable.

    A short word counts only if it is in code, math or a row header, is a Greek letter, or follows "of".
    """
    delimited = re.findall(r"`([^`]{1,60})`|\$([^$]{1,60})\$|^\W*\|([^|]{1,60})\|", sentence)
    words = re.findall(r"[a-zß-ÿα-ω][\da-zß-ÿα-ω_]*+(?:\[[^][]{1,40}\])?", sentence)
    long_words = [word for word in words if len(word) > 3 or not word.isascii() or not word.isalpha()]
    short_names = SHORT_NAME.findall(sentence)
    return frozenset(map(to_variable_key, [*map("".join, delimited + short_names), *long_words]))


def is_within_tolerance(
    candidate: ParsedBounds, lower: float, upper: float, tolerance: tuple[float, float]
) -> bool:
    rounding = candidate.rounding * 1.001
    return (
        abs(candidate.lower - lower) <= rounding + tolerance[0]
        and abs(candidate.upper - upper) <= rounding + tolerance[1]
    )


def matches_approximately(bounds: QuotedBounds, row: BoundsRow) -> bool:
    tolerance = (row.upper - row.lower) / 10
    return any(
        is_within_tolerance(candidate, row.lower * scale, row.upper * scale, (tolerance * scale,) * 2)
        for candidate in bounds.candidates
        for scale in (1, 100)
    )


class SortedRows:
    def __init__(self, rows: Iterable[BoundsRow]) -> None:
        self._rows = sorted((row for row in rows if math.isfinite(row.lower)), key=_get_lower_bound)
        self._rounding = max((row.rounding for row in self._rows), default=0.0)

    def find_exact_matches(self, bounds: QuotedBounds) -> Iterator[BoundsRow]:
        """Yield the rows that equal `bounds` to the quoted precision, directly or as percentages."""
        for candidate, scale in product(bounds.candidates, (1, 100)):
            lower, margin = candidate.lower / scale, 2 * (candidate.rounding / scale + self._rounding)
            start = bisect_left(self._rows, lower - margin, key=_get_lower_bound)
            for row in self._rows[start : bisect_right(self._rows, lower + margin, key=_get_lower_bound)]:
                if is_within_tolerance(
                    candidate, row.lower * scale, row.upper * scale, (row.rounding * scale,) * 2
                ):
                    yield row


def _get_lower_bound(row: BoundsRow) -> float:
    return row.lower
