"""Check that text only names an interval, so that it remains true if the interval is renamed.

The text is encoded as one letter per word class (see `rewording_allowlist`), and every letter must be in a
position that the patterns below allow. In addition to those letters, M is the interval, V a variable or a
computed value, X an unknown word, `.` the end of a sentence and `,` other punctuation.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

from arviz_audit.claims.quoted_bounds import to_variable_key
from arviz_audit.claims.text_extraction import UNKNOWN_FIELD
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.lexicon import rewording_allowlist
from arviz_audit.lexicon.vocabulary import PADDING, fold_text

INTERVAL_PLACEHOLDER = "\ue000"  # replaces the words that name the interval
MAX_TEXT_LENGTH = 600  # a longer paragraph is assumed to do more than name an interval
MARKUP = compile_lazily(
    r"^[ \t]*+(?:#{1,6}|[-*+]|\d{1,2}[.)]) (?:\d{1,2}(?:\.\d{1,2})*+\.? )?|</?(?:b|i|em|strong|br) ?/?>"
    rf"|(?<=[Ff]igure )\d++|(?<=[Tt]able )\d++"
    rf"|\\[nt]|[*{PADDING}]|[$`] *+(?={INTERVAL_PLACEHOLDER})|(?<={INTERVAL_PLACEHOLDER}) *+[$`]",
    re.MULTILINE,
)
TOKEN = compile_lazily(
    rf"(?P<M>{INTERVAL_PLACEHOLDER})"
    rf"|(?P<V>{UNKNOWN_FIELD}|`[\w\[\], ]++`|\$[\w\\{{}}^ ]++\$|%[.\d]*+[fgds]|\{{[\w:.]*+\}}|[α-ω]\w*+"
    r"|[a-z]\w*_\w++|[a-z]\w*+\[\w++\])"
    r"|(?P<end>[.。;；\n](?!\d))|(?P<comma>[,:()\[\]/&+=|—])|(?P<gap>[\s_-]++)"
)
# The allowed positions of each letter. A letter that is not listed is allowed anywhere.
POSITION_RULES = {
    "X": r"(?<=p)(?:d++|(?=.N))(X)N?(?=[.,fiL]|C[TLi]|T|$)",  # "for each county", but not "for consistency"
    "a": r"(a)[NK]*+[MOK]",  # "a 94% HDI", but not "an effect"
    "i": r"(i)[daLN]*+[OK]",  # "in the table", but not "in the 94% HDI"
    "L": r"(?:(?<=[OSTdf.,])|^)(L)|(L)(?=[.,SHCOTp]|$)",  # "the table above", but not "above tau"
    "C": r"(C)(?=[fL]*+T|i[daLN]*+O|L[.,]|L$)|(?:(?<=[LKO])|(?<=^d)|(?<=\.d))(C)[daNf]*+(?=[M,pV])",
    "H": r"(?:(?<=O)|(?<=OL))(H)",  # "the table contains", but not "the 94% HDI contains"
    "S": r"(?:^|(?<=\.))[^M.]*(S)",  # "the table shows", but not "the 94% HDI shows"
}
# In languages that put verbs and postpositions last, these override `POSITION_RULES`.
VERB_FINAL_RULES = {
    "i": r"(i)(?=[dL]*+[OKL])|(?<=[OL])(i)|(?<=Of)(i)",
    "L": r"(?:^|(?<=[^MNV]))(L)",
    "C": r"(?<=[LKO])f?(C)|^[^M]*[LKO][^M]*M[N]?(C)",
    "S": r"(?:^|(?<=\.))[^M.]*(S)|MN?d?(S)(?=C?(?:\.|$)|[NOdf]*+C?(?:\.|$))",
}
OUTPUT_REFERENCE = compile_lazily("[STCHL]")


def is_safe_to_reword(text: str, variables: Collection[str], *, is_prose: bool) -> bool:
    """Return whether `text`, with each claim replaced by `INTERVAL_PLACEHOLDER`, only names intervals.

    If `is_prose`, each sentence with an unknown word must also refer to an output.
    """
    if len(text) > MAX_TEXT_LENGTH:
        return False
    plain_text = MARKUP.sub(" ", re.sub(r"\s*+\n\s*+(?![-*+#]|\d)", " ", text.strip()))
    encodings = (
        _encode_word_classes(plain_text, variables, language)
        for language in rewording_allowlist.load_rewording_languages()
    )
    return any(
        encoding is not None and _matches_grammar(encoding, language, is_prose)
        for encoding, language in zip(encodings, rewording_allowlist.load_rewording_languages(), strict=True)
    )


def _matches_grammar(encoding: str, language: rewording_allowlist.RewordingLanguage, is_prose: bool) -> bool:
    rules = POSITION_RULES | VERB_FINAL_RULES if language.is_verb_final else POSITION_RULES
    for letter in rules.keys() & set(encoding):
        if _find_letter_indices(letter, encoding) - set(
            _iter_allowed_indices(rules[letter], letter, encoding)
        ):
            return False
    # Without a verb, an unknown word may be the verb: "the HDIs of both overlap".
    return not is_prose or all(
        OUTPUT_REFERENCE.search(sentence) for sentence in encoding.split(".") if "X" in sentence
    )


def _find_letter_indices(letter: str, encoding: str) -> set[int]:
    return {index for index, character in enumerate(encoding) if character == letter}


def _iter_allowed_indices(rule: str, letter: str, encoding: str) -> Iterator[int]:
    for index in _find_letter_indices(letter, encoding):
        # Replace this occurrence with "!", so that the pattern cannot match another one.
        marked = encoding[:index] + "!" + encoding[index + 1 :]
        if re.search(rule.replace(f"({letter})", "!"), marked):
            yield index


@cache
def _compile_word_pattern(phrases: tuple[str, ...], has_spaces: bool) -> re.Pattern[str]:
    ordered = sorted(phrases, key=len, reverse=True)
    alternatives = "|".join(re.escape(phrase).replace("\\ ", r"[\s-]++") for phrase in ordered)
    if not has_spaces:
        return re.compile(rf"(?P<known>{alternatives})|[a-z][a-z\d]*+")
    return re.compile(rf"(?P<known>{alternatives})(?:(?<=')|(?![\w']))|[^\W\d_][^\W_]*+")


def _encode_word_classes(
    text: str, variables: Collection[str], language: rewording_allowlist.RewordingLanguage
) -> str | None:
    """Return one letter per token, or None if `text` has a forbidden token, such as a number or quote."""
    folded_text, letters, offset = fold_text(text), "", 0
    word_pattern = _compile_word_pattern(tuple(language.symbols), language.has_spaces)
    while offset < len(folded_text):
        if match := TOKEN.match(folded_text, offset):
            letters += {"end": ".", "comma": ",", "gap": ""}.get(str(match.lastgroup), str(match.lastgroup))
        elif not (match := word_pattern.match(folded_text, offset)):
            return None
        elif match["known"]:
            letters += language.symbols[re.sub(r"[\s-]+", " ", match[0])]
        elif to_variable_key(match[0]) in variables:
            letters += "V"
        elif text[offset].isupper() and not language.capitalises_nouns:
            return None  # possibly the name of the result's author
        else:
            letters += "X"
        offset = match.end()
    return letters
