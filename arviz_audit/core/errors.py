"""The exception for errors that the user can correct, and functions that format error messages."""

from collections.abc import Iterable


class SetupError(Exception):
    """An invalid path, flag, config file or baseline. The command line exits with status 2."""


def suggest_spelling(word: str, candidates: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the candidate closest to `word`, or "" if none is close."""
    from difflib import get_close_matches

    by_lowercase = {name.lower(): name for name in candidates}
    matches = get_close_matches(word.lower(), by_lowercase, n=1)
    return f" Did you mean `{by_lowercase[matches[0]]}`?" if matches else ""


def ensure_full_stop(text: str) -> str:
    """Append a full stop to `text` unless it already ends with sentence punctuation."""
    return text if text.endswith((".", "?", "!")) else f"{text}."
