"""For each language, the allowlist of words that a text segment may contain to be reworded automatically.

A missing word only prevents a fix. Never add a word that can express a conclusion.
"""

import tomllib
from functools import cache
from importlib.resources import files

from msgspec import Struct

# Maps each word class in a language file to its symbol in `fixes/rewording_grammar.py`.
WORD_CLASS_SYMBOLS = {
    "determiners": "d",  # the, each, its
    "indefinite": "a",  # a, an
    "connectives": "f",  # and, with, by
    "topic_prepositions": "p",  # of, for: a topic of any name may follow
    "locatives": "i",  # in, on
    "outputs": "O",  # table, figure
    "plot_elements": "K",  # band, line, blue
    "positions": "L",  # above, here
    "authors": "W",  # we, let us
    "display_verbs": "S",  # shows, compute
    "display_participles": "T",  # shown, listed
    "copulas": "C",  # is, are
    "containment_verbs": "H",  # contains
    "nouns": "N",  # mean, parameter, posterior
}


class RewordingLanguage(Struct, frozen=True):
    symbols: dict[str, str]  # the word class symbol of each word or phrase
    has_spaces: bool
    is_verb_final: bool
    capitalises_nouns: bool


@cache
def load_rewording_languages() -> list[RewordingLanguage]:
    languages = []
    for file in sorted(files("arviz_audit.lexicon.rewording").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            table = tomllib.loads(file.read_text("utf-8"))
            symbols = {
                word.replace("_", " "): symbol
                for key, symbol in WORD_CLASS_SYMBOLS.items()
                for word in table[key].split()
            }
            flags = (table.get("has_spaces", True), table.get("is_verb_final", False))
            languages.append(RewordingLanguage(symbols, *flags, table.get("capitalises_nouns", False)))
    return languages
