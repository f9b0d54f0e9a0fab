"""Load the phrases in `languages/` and match them in text.

Interval names are matched in all languages at once, since they are seldom ambiguous. The surrounding grammar
is matched only with the language of the text segment and the words in `shared.toml`.
"""

import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import KINDS, Kind

LANGUAGE_DIRECTORY = os.path.join(os.path.dirname(__file__), "languages")
SHARED_FILE = "shared.toml"
# The alphabets below U+0530 separate words with spaces.
LETTER = "a-zß-öø-ԯ"
PADDING = "\u2060"  # pads an f-string field to its length in the source
FOLDED_CHARACTERS = dict(
    zip(
        "İ’％０１２３４５６７８９．（）：，［］−–\u00a0\u202f\u2009", "i'%0123456789.():,[]--   ", strict=True
    )
)
ASCII = bytes(range(128))
PERCENTAGE = compile_lazily(r"%(?:(?<=[5-9]\d%)|(?<=\d[ \\}$-]%)|(?<=[ ,]\\%)|(?<=\.\d%)|(?<=\}%))")
# Each pattern starts with a literal, which the regular expression engine finds quickly.
KEYWORD_PATTERNS = (
    r"hdi(?!_prob|\(|s?[a-rt-z])",
    "hpd",
    r"eti(?<![a-z]eti)(?![a-rt-z(])",
    r"ntil(?:(?<=[\dhd%$e.][ -]percentil)|(?<=[\dhd%$e.][ -]quantil)|e?s? \(?\d)",  # "97th percentile"
    r"9[0459](?:(?<=ci..)|(?<=ci_..)|(?<=er_..)|_ci|_low)(?!\d)",  # keys such as `ci_95` and `lower_95`
)
WORD_SEPARATOR = r"(?:\\[ntr]|[^a-z]){1,99}+"  # such as a line break in a comment or a string
LETTERS_BY_RARITY = "zqxjkvbwyghfmpucdlsnroiate -"
CONTEXT_WINDOW = 80  # characters on each side of a percentage
MAX_SAMPLE_LENGTH = 2000  # characters used for language detection
MARKUP_CHARACTERS = " \t\r\n*_`$\\{}\"'“”«»#>-" + PADDING  # ignored between words


def fold_text(text: str) -> str:
    """Return `text` in lower case, with ASCII digits, punctuation and spaces, and of the same length."""
    if text.isascii():
        return text.lower()
    # Such text usually has few non-ASCII characters, but `str.lower` is then slow on all of it.
    raw = text.encode(errors="surrogatepass")
    non_ascii = set(raw.translate(None, ASCII).decode(errors="surrogatepass"))
    for character in non_ascii & FOLDED_CHARACTERS.keys():
        text = text.replace(character, FOLDED_CHARACTERS[character])
    if any(character.lower() != character for character in non_ascii):
        return text.lower()
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def _read_table(name: str) -> dict[str, Any]:
    with open(os.path.join(LANGUAGE_DIRECTORY, name), "rb") as file:
        return tomllib.load(file)


@cache
def load_shared_table() -> dict[str, Any]:
    return _read_table(SHARED_FILE)


@cache
def load_language_tables() -> list[dict[str, Any]]:
    """Return the TOML table of each language, English first."""
    names = [
        name for name in os.listdir(LANGUAGE_DIRECTORY) if name.endswith(".toml") and name != SHARED_FILE
    ]
    return [_read_table(name) for name in sorted(names, key=lambda name: (name != "en.toml", name))]


@cache
def get_phrases(key: str, has_spaces: bool | None = None) -> tuple[str, ...]:
    """Return the phrases under `key` in all languages, longest first. `*` matches any word ending."""
    tables = (
        table
        for table in (load_shared_table(), *load_language_tables())
        if has_spaces in (None, table.get("has_spaces", True))
    )
    return tuple(
        sorted({phrase for table in tables for phrase in table.get(key, ())}, key=_rank_longest_first)
    )


def _rank_longest_first(phrase: str) -> tuple[int, str]:
    return -len(phrase), phrase


@cache
def get_kind_phrases() -> dict[str, tuple[Kind, str]]:
    """Map each phrase that names an interval kind to that kind and the phrase for the other kind."""
    return {
        phrase: (kind, replacement)
        for table in load_language_tables()
        for kind in KINDS
        for phrase, replacement in table[kind].items()
    }


def build_phrase_pattern(*keys: str) -> str:
    """Return a regular expression that matches, in folded text, any language's phrases under `keys`."""

    def join_alternatives(has_spaces: bool) -> str:
        phrases = sorted(
            {phrase for key in keys for phrase in get_phrases(key, has_spaces)}, key=_rank_longest_first
        )
        patterns = (phrase.replace("*", "\\w{0,3}+").replace(" ", r"[\s-]{1,9}+") for phrase in phrases)
        return "|".join(patterns) or "(?!)"

    return f"(?:(?<![{LETTER}])(?:{join_alternatives(True)})(?![{LETTER}])|{join_alternatives(False)})"


class Language:
    """Matches the phrases of one language in folded text."""

    def __init__(self, table: dict[str, Any]) -> None:
        self.table = table
        self.has_spaces: bool = table.get("has_spaces", True)
        self._patterns: dict[tuple[str, ...], re.Pattern[str]] = {}

    def get_pattern(self, *keys: str) -> re.Pattern[str]:
        if keys not in self._patterns:
            language_phrases = [phrase for key in keys for phrase in self.table.get(key, ())]
            spaced_phrases = [
                phrase for key in keys for phrase in load_shared_table().get(key, ())
            ] + language_phrases * self.has_spaces
            words = "|".join(
                phrase.replace("*", r"\w*+").replace(" ", r"\W{1,9}+")
                for phrase in sorted(spaced_phrases, key=_rank_longest_first)
            )
            letter = r"\w" if self.has_spaces else rf"[{LETTER}\d_]"  # `\w` compiles much faster
            alternatives = [rf"(?<!{letter})(?:{words})(?!{letter})"] if spaced_phrases else []
            self._patterns[keys] = re.compile(
                "|".join(alternatives + language_phrases * (not self.has_spaces)) or "(?!)"
            )
        return self._patterns[keys]

    def contains_phrase(self, text: str, *keys: str) -> bool:
        return self.get_pattern(*keys).search(text) is not None

    def has_prefix(self, text: str, *keys: str) -> bool:
        """Return whether `text` starts with a phrase under `keys`, ignoring markup."""
        return (
            self.get_pattern(*keys).match(text, len(text) - len(text.lstrip(MARKUP_CHARACTERS))) is not None
        )

    def has_suffix(self, text: str, *keys: str) -> bool:
        """Return whether `text` ends with a phrase under `keys`, ignoring markup."""
        remainder = self.get_text_after(text, *keys)
        return remainder is not None and not remainder.strip(MARKUP_CHARACTERS)

    def get_text_after(self, text: str, *keys: str) -> str | None:
        """Return the part of `text` after the last phrase under `keys`; None if there is no such phrase."""
        ends = [match.end() for match in self.get_pattern(*keys).finditer(text)]
        return text[ends[-1] :] if ends else None

    @cached_property
    def function_words(self) -> frozenset[str]:
        return frozenset(
            word for key in ("function_words", "definite", "indefinite") for word in self.table.get(key, ())
        )


@cache
def _load_languages() -> list[Language]:
    return list(map(Language, load_language_tables()))


def detect_language(text: str) -> Language:
    """Detect the language of folded `text` by its script, or else by function words. Ties go to English."""
    if not text.isascii():
        for language in _load_languages():
            if "script" in language.table and re.search(language.table["script"], text):
                return language
    words = re.findall(r"[^\W\d_]+", text[:MAX_SAMPLE_LENGTH])
    return max(_load_languages(), key=lambda language: sum(map(language.function_words.__contains__, words)))


@cache
def _compile_keyword_searches() -> list[Callable[[str], re.Match[str] | None]]:
    """Compile one search per group of keywords with the same rarest letter, which is fast to scan for."""
    groups = defaultdict(list)
    for keyword in get_phrases("keywords", True):
        first, *other_words = re.split(r"\b \b", keyword)
        rarest_index = min(range(len(first)), key=lambda index: LETTERS_BY_RARITY.find(first[index]))
        tail = "".join(WORD_SEPARATOR + re.escape(word) for word in other_words)
        groups[first[rarest_index]].append(
            f"{re.escape(first[rarest_index + 1 :])}(?<={re.escape(first)}){tail}"
        )
    patterns = (f"{re.escape(letter)}(?:{'|'.join(tails)})" for letter, tails in groups.items())
    return [re.compile(keyword).search for keyword in (*KEYWORD_PATTERNS, *patterns)]


class KeywordPrefilter:
    """A fast test of whether a part of a text may state an interval kind or level."""

    def __init__(self, full_text: str) -> None:
        self.folded_text = text = fold_text(full_text)
        self._words = [
            keyword for keyword in get_phrases("keywords", False) if keyword[0] in text and keyword in text
        ]
        self._searches = [search for search in _compile_keyword_searches() if search(text)]
        contexts = (
            text[max(match.start() - CONTEXT_WINDOW, 0) : match.end() + CONTEXT_WINDOW]
            for match in PERCENTAGE.finditer(text)
        )
        self._cache: dict[str, bool] = {}
        if "%" in text and (self or any(map(_compile_interval_context().search, contexts))):
            self._searches.append(PERCENTAGE.search)

    def __bool__(self) -> bool:
        return bool(self._words or self._searches)

    def matches_text(self, segment: str) -> bool:
        if segment not in self._cache:
            self._cache[segment] = bool(self) and self._contains_keyword(fold_text(segment))
        return self._cache[segment]

    def _contains_keyword(self, text: str) -> bool:
        for search in self._searches:
            if search(text):
                return True
        return bool(self._words) and any(map(text.__contains__, self._words))


@cache
def _compile_interval_context() -> re.Pattern[str]:
    """Compile the pattern that must match near a percentage for it to be a level, such as a range word."""
    return re.compile(
        build_phrase_pattern("ranges", "intervals", "confidence", "probability", "lower") + "|label"
    )


def lookup_kind(phrase: str) -> tuple[Kind, str]:
    """Return the kind that `phrase`, in folded text, names, and the phrase for the other kind."""
    return get_kind_phrases()[re.sub(r"[\s-]+", " ", phrase)]


def is_in_language(table: dict[str, Any], text: str) -> bool:
    return detect_language(fold_text(text)).table is table
