"""Read and write baseline files. Every released format version stays readable.

Format 1 has a path, a rule, a digest and a count in each entry. Format 2 adds the severity to each entry,
and for each file a sample of its lines, which identifies the file after a rename.
"""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import UNSET, Struct, UnsetType

from arviz_audit.core.errors import SetupError
from arviz_audit.core.model import Severity

FORMAT_VERSION = 2


class BaselineEntry(Struct):
    path: str  # relative to the baseline's directory
    code: str
    digest: str
    count: int = 1
    severity: Severity | UnsetType = UNSET  # unset in format 1


class FileSample(Struct):
    path: str
    sample: str


class BaselineContents(Struct):
    findings: list[BaselineEntry]
    files: list[FileSample] = []


class _Header(Struct):
    version: int = msgspec.field(name="arviz-audit-baseline")


def read_baseline(path: str) -> BaselineContents:
    try:
        raw = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except FileNotFoundError as error:
        advice = "Make it with `arviz-audit check --write-baseline FILE`."
        raise SetupError(f"The baseline {path} cannot be read ({error.strerror}). {advice}") from error
    except OSError as error:
        raise SetupError(f"The baseline {path} cannot be read ({error.strerror}).") from error
    try:
        version = msgspec.json.decode(raw, type=_Header).version
        if version > FORMAT_VERSION:
            raise SetupError(f"The baseline {path} has version {version}, from a newer arviz-audit. Upgrade.")
        return msgspec.json.decode(raw, type=BaselineContents)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = "it holds merge conflict markers" if b"\n<<<<<<< " in raw else error
        raise SetupError(f"{path} is not a valid baseline ({cause}).") from error


def write_baseline(path: str, contents: BaselineContents) -> None:
    """Write one entry per line, without line numbers or totals, to minimize merge conflicts."""
    from arviz_audit.commands.output_files import save_text

    findings = f'"findings": {_encode_rows(contents.findings)}'
    # A baseline that is only pruned stays in format 1, so that older releases can still read it.
    if contents.findings and not any(entry.severity for entry in contents.findings):
        fields = ['"arviz-audit-baseline": 1', findings]
    else:
        fields = [
            f'"arviz-audit-baseline": {FORMAT_VERSION}',
            findings,
            f'"files": {_encode_rows(contents.files)}',
        ]
    save_text(path, "{\n  " + ",\n  ".join(fields) + "\n}\n")


def _encode_rows(rows: Iterable[Struct]) -> str:
    lines = (msgspec.json.format(msgspec.json.encode(row), indent=0).decode() for row in rows)
    return "[" + ",".join(f"\n    {line}" for line in lines) + "\n  ]"
