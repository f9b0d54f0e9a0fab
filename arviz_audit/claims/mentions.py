"""Find the mentions of intervals in a sentence, with the kind and level that each states."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from arviz_audit.claims.claim import IntervalTerm
from arviz_audit.claims.quoted_bounds import find_range
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Kind
from arviz_audit.lexicon.vocabulary import PADDING, build_phrase_pattern, get_phrases, lookup_kind

Range = tuple[int, int]

GAP = PADDING + r"""*+[\s*_`$\\{}()"'~:=-]{0,12}+"""
# Without a percent sign, only these numbers are parsed as a level.
COMMON_LEVELS = r"(?:50|68|80|89|90|94|95|97|99)"
DISTINCTIVE_LEVELS = (0.89, 0.94, 0.95)  # seldom an age, a dose or a count
BOUND_COLUMN = compile_lazily(
    rf"(?<![a-z\d])(hdi|hpd|eti)(?:\\?_ ?(\d\d?(?:[.,]\d\d?\d?)?){PADDING}*+\\?%"
    rf"| (3|97|2\.5|97\.5)%|(\d\d){PADDING}*+\\?_[lu]b)"
)
MAX_LOOKBEHIND = 120
# In prose, an acronym that is part of an identifier, such as `az.hdi` or `hdi_prob`, is code.
IDENTIFIER_PREFIX = compile_lazily(r"(?:\w[._]|\\_)$")
IDENTIFIER_SUFFIX = compile_lazily(r"\\?_[a-z\d]|=(?![\s$]*+[\[(\ufffc\d.+-])|\.[a-z]")
ORDINAL = r"(\d\d?(?:[.,]\d\d?)?)[\s$\\^{]{0,4}(?:%|th|st|nd|rd|e|º|\.(?!\d))?[}$]{0,2}"
COMPARATIVE = compile_lazily(
    r"\W*(?:more|less|of (?:the )?(?:time|cases|runs)|(?:wid|narrow|short|tight|small|larg)er)\b"
)


class StatedLevel(Struct):
    value: float
    digit_range: Range | None  # None if the level is implied, such as by a column name


class Mention(Struct):
    start: int
    end: int
    kind: Kind | None
    levels: list[StatedLevel]
    kind_ranges: list[Range] = []
    term: IntervalTerm = IntervalTerm.BAYESIAN
    is_column: bool = False
    is_restated: bool = False  # a level that is not adjacent to the interval term that it belongs to
    named_kinds: tuple[Kind, ...] = ()  # all kinds that its words name; `kind` is None if they conflict


class MentionPatterns:
    def __init__(self) -> None:
        acronyms = "|".join(get_phrases("acronyms"))
        self.interval_word = compile_lazily(
            rf"(?P<firm>{build_phrase_pattern('intervals')})"
            rf"|(?<![a-zß-ÿ])(?P<acronym>{acronyms})(?:'?s)?(?![a-zß-ÿ])"
            rf"|(?P<kind>{build_phrase_pattern('hdi', 'eti')})"
            rf"|(?P<bayesian>{build_phrase_pattern('bayesian')})|(?P<confidence>{build_phrase_pattern('confidence')})"
            rf"|(?P<range>{build_phrase_pattern('ranges')})"
        )
        percent_sign = rf"{PADDING}*+[\s$\\,~}}-]{{0,5}}(?:%++|{build_phrase_pattern('percent')})"
        self.level = compile_lazily(
            # A comma is a decimal separator only after a digit; a point also where no word precedes it.
            rf"(?<!\d)(?<!\d[.,])(?:(?<![\s(=]\.)(\d\d(?:[.,]\d{{1,3}})?)(?={percent_sign})"
            rf"|((?:0[.,]|(?<![^\W_])\.)(?:{COMMON_LEVELS}|[589]))|(?<![.,])({COMMON_LEVELS})(?:\.0)?)"
            rf"(?![.,]?\d)(?:{percent_sign})?"
        )
        self.qualifiers = compile_lazily(rf"{GAP}(?:{build_phrase_pattern('qualifiers')}{GAP}){{0,3}}")
        self.level_connector = compile_lazily(rf"(?:{build_phrase_pattern('level_links')}{GAP})?")
        self.list_separator = compile_lazily(
            rf"[\s*$]*+(?:[,/+&]|{build_phrase_pattern('list_links')}|,\s*+{build_phrase_pattern('list_links')})[\s*$]*+"
        )
        self.range_continuation = compile_lazily(
            rf"[\s,]*+(?:[-~;,]|{build_phrase_pattern('range_links')})?\s*+[-+]?\.?\d"
        )
        self.probability = compile_lazily(
            rf"[\s*_$]*+(?:(?:posterior|credible) )?{build_phrase_pattern('probability')}"
        )
        self.between = compile_lazily(build_phrase_pattern("between"))
        self.definite_article = compile_lazily(rf"{build_phrase_pattern('definite')}\W*$")
        self.bound_side = compile_lazily(
            rf"(?P<lower>{build_phrase_pattern('lower')})|{build_phrase_pattern('upper')}"
        )
        connector = rf"(?:\W{{0,3}}{build_phrase_pattern('range_links')}\W{{0,3}}(?:the )?|\s?[-/,&]++\s?)"
        pair = rf"(?<![\d.,]){ORDINAL}{connector}{ORDINAL}"
        noun = build_phrase_pattern("percentiles")
        self.percentiles = compile_lazily(
            rf"{pair}[\s-]{{0,2}}(?:posterior )?{noun}|{noun}[ (]{{1,2}}{pair}(?![.,]?\d)"
        )


get_patterns = cache(MentionPatterns)


def _parse_level(match: re.Match[str]) -> StatedLevel:
    group = match.lastindex or 0
    number = float(match[group].replace(",", "."))
    return StatedLevel(round(number if group == 2 else number / 100, 6), match.span(group))


def _iter_column_mentions(sentence: str) -> Iterator[Mention]:
    for match in BOUND_COLUMN.finditer(sentence):
        tail = float((match[2] or match[3] or "0").replace(",", "."))
        is_level = tail in (50, 80, 89, 90, 94, 95)  # "hdi_94%" is not an ArviZ column name
        level = int(match[4]) if match[4] else tail if is_level else abs(100 - 2 * tail)
        kind = lookup_kind(match[1])[0]
        yield Mention(
            *match.span(),
            kind,
            [StatedLevel(round(level / 100, 6), None)],
            [match.span(1)],
            is_column=True,
            named_kinds=(kind,),
        )


def _iter_word_groups(sentence: str, is_name: bool) -> Iterator[list[re.Match[str]]]:
    """Yield each run of words that names one interval, such as "HDI (highest density interval)"."""
    group: list[re.Match[str]] = []
    for word in get_patterns().interval_word.finditer(sentence):
        start, end = word.span()
        if not is_name and (
            IDENTIFIER_PREFIX.search(sentence[max(start - 2, 0) : start])
            or IDENTIFIER_SUFFIX.match(sentence, end)
        ):
            continue
        if group and not get_patterns().qualifiers.fullmatch(sentence, group[-1].end(), start):
            yield group
            group = []
        group.append(word)
    if group:
        yield group


def _is_bound_to_previous_word(sentence: str, match: re.Match[str]) -> bool:
    """Return whether the number belongs to the preceding word: "LD50 HDI", "p=0.8 HDI", "age 50 HDI"."""
    if match.lastindex == 1 or _parse_level(match).value in DISTINCTIVE_LEVELS:
        return False
    before = sentence[max(match.start() - 12, 0) : match.start()]
    is_attached = re.search(r"(?:[a-zß-ÿ]_?|[a-zß-ÿ]{3} |= ?)$", before) is not None
    return is_attached and not get_patterns().definite_article.search(before)


def _find_levels_before(sentence: str, min_start: int, start: int) -> list[re.Match[str]]:
    matches = list(get_patterns().level.finditer(sentence, max(min_start, start - MAX_LOOKBEHIND), start))
    if not matches or not get_patterns().qualifiers.fullmatch(sentence, matches[-1].end(), start):
        return []
    if (
        re.search(r"[:=)(]", sentence[matches[-1].end() : start])
        and "(" not in sentence[min_start : matches[-1].start()][-2:]
        and not (matches[-1].lastindex == 1 and re.match(r"[a-z]{3,4}\)", sentence[start : start + 5]))
    ):
        return []  # "mean 0.5 (HDI 0.1 to 0.9)", but not "94% (HDI)"
    chain = [matches.pop()]
    while (
        matches
        and matches[-1].lastindex != 2
        and get_patterns().list_separator.fullmatch(sentence, matches[-1].end(), chain[0].start())
    ):
        chain.insert(0, matches.pop())
    if len(chain) == 1 and _is_bound_to_previous_word(sentence, chain[0]):
        return []
    return chain if all(level.lastindex in (chain[-1].lastindex, 3) for level in chain) else chain[-1:]


def _find_level_after(sentence: str, end: int) -> list[re.Match[str]]:
    gap = get_patterns().qualifiers.match(sentence, end)
    connector = gap and get_patterns().level_connector.match(sentence, gap.end())
    match = connector and get_patterns().level.match(sentence, connector.end())
    if not match:
        return []
    lacks_percent = match.lastindex != 1
    gap_text = sentence[end : match.start()]
    if (
        lacks_percent
        and re.search(r"[:(=]|[a-zß-ÿ]", gap_text)
        and "prob" not in sentence[max(end - 12, 0) : match.start()]
    ):
        return []  # "HDI: 0.5" and "an HDI of 90" give a bound or a width
    if COMPARATIVE.match(sentence, match.end()):
        return []  # "the HDI is 80% narrower"
    continuation = get_patterns().range_continuation.match(sentence, match.end())
    is_bound = continuation and (
        lacks_percent or re.match(r"[\d.,]*+ ?\\?%", sentence[continuation.end() : continuation.end() + 9])
    )
    return [] if is_bound else [match]


def _classify_term(group: list[re.Match[str]], has_level: bool) -> IntervalTerm | None:
    """Return the term of `group`, or None if it names no interval, as "central" or "posterior" alone."""
    categories = {word.lastgroup for word in group}
    if categories & {"firm", "acronym"} or ("range" in categories and categories & {"kind", "bayesian"}):
        return IntervalTerm.BAYESIAN
    if "confidence" in categories:
        is_compound = any("intervall" in word[0] for word in group)
        return IntervalTerm.CONFIDENCE if "range" in categories or is_compound else None
    if "range" in categories:
        return None if all(word[0].startswith("set") for word in group) else IntervalTerm.RANGE
    long_forms = [word[0] for word in group if word.lastgroup == "kind" and len(word[0]) > 15]
    return IntervalTerm.BAYESIAN if long_forms and (has_level or "interval" in long_forms[0]) else None


def _build_mention(sentence: str, group: list[re.Match[str]], min_start: int) -> Mention | None:
    start, end = group[0].start(), group[-1].end()
    matches = _find_levels_before(sentence, min_start, start)
    while (
        not matches
        and len(group) > 1
        and "range" not in (group[0].lastgroup, group[1].lastgroup)
        and group[0].lastgroup == "bayesian"
    ):
        group = group[1:]  # "the posterior" need not be part of the name
        start = group[0].start()
    matches = matches or _find_level_after(sentence, end)
    levels = [level for level in map(_parse_level, matches) if 0.5 <= level.value < 1]
    term = _classify_term(group, bool(levels))
    if term is None:
        return None
    if levels:
        start, end = min(start, matches[0].start()), max(end, matches[-1].end())
    kind_ranges = [word.span(word.lastgroup) for word in group if word.lastgroup in ("acronym", "kind")]
    kinds = tuple({lookup_kind(sentence[slice(*span)])[0] for span in kind_ranges})
    return Mention(
        start, end, kinds[0] if len(kinds) == 1 else None, levels, kind_ranges, term, named_kinds=kinds
    )


def _iter_percentile_mentions(sentence: str) -> Iterator[Mention]:
    """Yield mentions such as "the 3rd and 97th percentiles", which state a 94% equal-tailed interval."""
    for match in get_patterns().percentiles.finditer(sentence) if "ntil" in sentence else ():
        low, high = (float(number.replace(",", ".")) for number in match.groups() if number)
        scale = 1 if high < 1 else 100
        if 0 < low < high and abs(low + high - scale) < 1e-6:
            yield Mention(
                *match.span(),
                "eti",
                [StatedLevel(round((high - low) / scale, 6), None)],
                term=IntervalTerm.PERCENTILES,
            )


def find_mentions(sentence: str, *, is_name: bool = False, is_legend: bool = False) -> list[Mention]:
    """Return the mentions in the case-folded `sentence`, in order.

    `is_name` marks the name of a key or column, and `is_legend` the legend entry of a band.
    """
    complete_mentions = [*_iter_column_mentions(sentence), *_iter_percentile_mentions(sentence)]
    for mention in complete_mentions:
        sentence = sentence[: mention.start] + "¤" * (mention.end - mention.start) + sentence[mention.end :]
    mentions: list[Mention] = []
    for group in _iter_word_groups(sentence, is_name):
        min_start = mentions[-1].end if mentions else 0
        mentions += filter(None, [_build_mention(sentence, group, min(min_start, group[0].start()))])
    mentions += complete_mentions
    if is_name and not any(mention.levels for mention in mentions):
        mentions += _find_bound_mentions(sentence) if not mentions else []
    elif "%" in sentence:
        mentions += list(_iter_standalone_levels(sentence, mentions, is_legend))
        mentions += list(_iter_header_bounds(sentence, mentions)) if sentence.lstrip().startswith("|") else []
    return sorted(mentions, key=lambda mention: mention.start)


def _iter_header_bounds(row: str, mentions: list[Mention]) -> Iterator[Mention]:
    for cell in re.finditer(r"[^|]++", row):
        if not any(cell.start() <= mention.start < cell.end() for mention in mentions):
            yield from _find_bound_mentions(" " * cell.start() + cell[0])


def _find_bound_mentions(name: str) -> list[Mention]:
    """Match a key such as "Lower 95%". On its own, "Upper 95%" may also mean the 95th percentile."""
    side, match = get_patterns().bound_side.search(name.replace("_", " ")), get_patterns().level.search(name)
    if not (side and match and match.lastindex != 2 and _parse_level(match).value > 0.5):
        return []
    start, end = min(side.start(), match.start()), max(side.end(), match.end())
    is_adjacent = end - start <= len(side[0]) + len(match[0]) + len(" bound (")
    return [Mention(start, end, None, [_parse_level(match)], term=IntervalTerm.RANGE)] if is_adjacent else []


def _is_range_probability(sentence: str) -> bool:
    """Match a sentence such as "the probability that it lies between 1 and 2 is 95%"."""
    return bool(
        sentence.count("%") == 1
        and get_patterns().probability.search(sentence)
        and get_patterns().between.search(sentence)
    )


def _has_range(sentence: str, start: int, end: int) -> bool:
    return bool(find_range(sentence, end, len(sentence)) or find_range(sentence, 0, start))


def _iter_standalone_levels(sentence: str, mentions: list[Mention], is_legend: bool) -> Iterator[Mention]:
    """Yield levels without an interval term: a band's legend, "a 94% chance", or "and the 94%"."""
    has_level = any(mention.levels for mention in mentions)
    for match in get_patterns().level.finditer(sentence):
        start, end = match.span()
        is_in_mention = any(mention.start <= start < mention.end for mention in mentions)
        if match.lastindex != 1 or _parse_level(match).value < 0.5 or is_in_mention:
            continue
        is_probability = not has_level and get_patterns().probability.match(sentence, end) is not None
        if has_level:
            is_definite = (
                get_patterns().definite_article.search(sentence[max(start - 9, 0) : start]) is not None
            )
            is_level = is_definite and sentence[end : end + 1] in ".,;)"
        else:
            is_level = is_probability if mentions else is_legend
        if is_level:
            yield Mention(
                start, end, None, [_parse_level(match)], term=IntervalTerm.RANGE, is_restated=bool(mentions)
            )
        elif (
            not has_level
            and (is_probability or _is_range_probability(sentence))
            and _has_range(sentence, start, end)
        ):
            yield Mention(start, end, None, [_parse_level(match)], term=IntervalTerm.PROBABILITY)
