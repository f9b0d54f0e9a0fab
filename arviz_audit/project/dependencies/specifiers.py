"""Convert requirement lines in pip, conda or Poetry syntax to PEP 440 specifiers."""

import re
from collections.abc import Iterable

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.libraries.releases import COMPATIBLE_VERSIONS

# (package, specifier) pairs. An empty specifier sets no constraint; `||` separates alternatives.
Requirements = list[tuple[str, str]]

PACKAGE = "|".join(
    name.replace("-", "[-_]")
    for name in sorted({*COMPATIBLE_VERSIONS, "arviz-stats", "preliz"}, reverse=True)
)
REQUIREMENT = compile_lazily(rf"(?i)(?:[\w-]++::)?({PACKAGE})(?![\w.-]) *+(?:\[[^]]*+\])?([^;#@\\]*+)(;?)")
CLAUSE = compile_lazily(r"([<>=!~^]*+) *+(?<![\w.])(\d[\w.*]*+)(?:=[\w*]++| ++[\w*]++ *+$)?")


def normalize_package_name(package: str) -> str:
    return package.lower().replace("_", "-")


def parse_requirement_lines(lines: Iterable[object], *, keep_specifiers: bool = True) -> Requirements:
    matches = filter(
        None, (REQUIREMENT.match(line.strip(" \t\"'")) for line in lines if isinstance(line, str))
    )
    # A requirement with an environment marker is conditional, so it does not count as a pin.
    return [
        (
            normalize_package_name(line[1]),
            _convert_specifier(line[2]) if keep_specifiers and not line[3] else "",
        )
        for line in matches
    ]


def _convert_specifier(text: str) -> str:
    alternatives = [
        ",".join(_convert_clauses(alternative))
        for alternative in re.split(r"\|\|?", text.partition(" --")[0])
    ]
    return "||".join(alternatives) if all(alternatives) else ""


def _convert_clauses(text: str) -> Iterable[str]:
    """Yield PEP 440 clauses, converting conda's `=1.2=build`, `1.2 build` and Poetry's `^` and `~`."""
    for operator, version in CLAUSE.findall(text):
        parts = [int(part) for part in re.findall(r"\d{1,9}", version)]
        if operator in ("^", "~"):
            first_nonzero = next((index for index, part in enumerate(parts) if part), 0)
            prefix_length = first_nonzero + 1 if operator == "^" else 2
            yield from (f">={version}", f"=={'.'.join(map(str, parts[:prefix_length]))}.*")
        elif operator in ("", "="):
            yield f"=={version.rstrip('.*')}.*"
        else:
            yield operator + (version if operator in ("==", "!=") else version.rstrip(".*"))
