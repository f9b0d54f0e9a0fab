"""Detect a document's code style, so that generated code can match it."""

from pathlib import Path

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import LINE_END
from arviz_audit.project.file_index import list_ancestor_directories, list_directory

COMMON_WIDTHS = (88, 100, 120)
PEP8_WIDTH = 79
CONFIG_FILES = ("ruff.toml", ".ruff.toml", "pyproject.toml", "setup.cfg", ".flake8", "tox.ini")
WIDTH_SETTING = compile_lazily(r"(?m)^(?:max[-_])?line[-_]length *= *(\d{2,3})\b")
FIRST_INDENT = compile_lazily(r":[ \t]*+[\r\n]++(\t| ++)[^\s#]")


class CodeStyle(Struct, frozen=True):
    width: int
    quote: str
    indent: str
    newline: str


def detect_style(path: Path, code: str) -> CodeStyle:
    indent, newline = FIRST_INDENT.search(code), LINE_END.search(code)
    return CodeStyle(
        _find_configured_width(path.absolute().parent) or _infer_line_width(code),
        "'" if code.count("'") > code.count('"') else '"',
        indent[1] if indent and indent[1] in ("\t", "  ") else "    ",
        newline[0] if newline else "\n",
    )


@cache_per_run()
def _find_configured_width(directory: Path) -> int | None:
    """Return the line length in the nearest formatter or linter configuration, or None."""
    for parent in list_ancestor_directories(directory):
        for name in (
            name for name in CONFIG_FILES if name in list_directory(parent) and (parent / name).is_file()
        ):
            if match := WIDTH_SETTING.search((parent / name).read_text("utf-8", "replace")):
                return int(match[1])
    return None


def _infer_line_width(code: str) -> int:
    """Return the smallest common width that 98% of the lines of `code` do not exceed."""
    lengths = sorted(map(len, code.splitlines())) or [0]
    if PEP8_WIDTH - 7 <= lengths[-1] <= PEP8_WIDTH:
        return PEP8_WIDTH
    percentile_98 = lengths[-1 - len(lengths) // 50]
    return next((width for width in COMMON_WIDTHS if percentile_98 <= width), COMMON_WIDTHS[-1])
