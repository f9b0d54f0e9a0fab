"""Path patterns in `.gitignore` syntax, which the config uses too.

pathspec is unsuitable: it applies a directory's match to its contents, so it ignores `!*.ipynb` after
`data/**`.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from arviz_audit.core.lazy_regex import compile_lazily

GLOB_TOKEN = compile_lazily(r"(?<![^/])\*\*+(?:/|$)|\*+|\[[!^]?+\]?+[^]]*+\]|\\?.")


class PathPatterns:
    """Gitignore patterns that are relative to one directory."""

    def __init__(self, directory: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(directory, "")
        globs = [re.sub(r"(?<!\\) +$", "", line) for line in lines if not line.startswith("#")]
        self._reversed_globs = [(_extract_literal(glob), glob) for glob in reversed(globs) if glob]

    def match_path(self, path: str, *, is_directory: bool = False) -> bool | None:
        """Return True if the absolute `path` matches, False if a `!` pattern negates it, otherwise None."""
        if path.startswith(self._prefix):
            relative = path[len(self._prefix) :].replace(os.sep, "/")
            for literal, glob in self._reversed_globs:
                applies = literal in relative and (is_directory or not glob.endswith("/"))
                if applies and (regex := _compile_glob(glob)) and regex.fullmatch(relative):
                    return not glob.startswith("!")
        return None

    def matches_file(self, file: str) -> bool:
        """Return whether `file` or one of its parent directories matches."""
        directories = (file[:end] for end, character in enumerate(file) if character == os.sep)
        return self.match_path(file) or any(
            self.match_path(directory, is_directory=True) for directory in directories
        )


def _extract_literal(glob: str) -> str:
    """Return a substring of every match of `glob`. Testing it first avoids compiling most patterns."""
    return max(re.split(r"[*?/\\]", glob.removeprefix("!").partition("[")[0]), key=len)


@cache
def _compile_glob(glob: str) -> re.Pattern[str] | None:
    glob = glob.removeprefix("!").removesuffix("/")
    any_depth = "" if "/" in glob else "(?:.*/)?"
    with suppress(re.error):  # git also ignores an invalid pattern
        return re.compile(
            any_depth + GLOB_TOKEN.sub(_translate_token, glob.removeprefix("./").removeprefix("/")), re.DOTALL
        )
    return None


def _translate_token(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("*"):
        is_globstar = len(token) > 1 and match.string[match.start() - 1 : match.start()] in "/"
        if token.endswith("/"):
            return "(?:.*/)?"
        return ".+" if is_globstar and match.end() == len(match.string) else "[^/]*"
    if token.startswith("[") and len(token) > 2:
        members = re.sub(r"[\[&~|]", r"\\\g<0>", token[1:-1])
        return f"(?!/)[{re.sub('^!', '^', members)}]"
    return "[^/]" if token == "?" else re.escape(token[-1])
