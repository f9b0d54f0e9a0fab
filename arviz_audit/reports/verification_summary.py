"""The terminal summary of `verify`."""

from collections import Counter
from collections.abc import Iterator

from arviz_audit.core.errors import ensure_full_stop
from arviz_audit.core.verification_results import Difference, Verified

MAX_DIFFERENCES = 10
MAX_LINE_LENGTH = 120


def render_verification(verified: list[Verified]) -> Iterator[str]:
    """Yield a section for each file, then the totals. The caller sanitizes and colors the lines."""
    for file in verified:
        yield from _render_file(file)
        yield ""
    statuses = Counter(file.status for file in verified)
    unverified = len(verified) - statuses["same"] - statuses["differs"]
    yield f"Same: {statuses['same']:,}. Different: {statuses['differs']:,}. Not verified: {unverified:,}."


def list_failed_files(verified: list[Verified]) -> Iterator[str]:
    """Yield the cause or first difference of each file whose status is not "same", for the stderr summary."""
    for file in verified:
        if file.cause:
            yield f"{file.path}: {file.status}: {ensure_full_stop(file.cause)}"
        elif file.differences:
            first, *other_differences = file.differences
            remainder = f" (and {len(other_differences):,} more)" if other_differences else ""
            yield f"{file.path}: {file.status}: {_format_position(first)}{remainder}"
            yield f"    old: {_truncate_to_line(first.old)}"
            yield f"    new: {_truncate_to_line(first.new)}"


def _render_file(file: Verified) -> Iterator[str]:
    old, new = (f"ArviZ {version}" if version else "no ArviZ" for version in (file.old_arviz, file.new_arviz))
    yield f"{file.path}: {file.status}" + (
        f" ({old} before, {new} after)" if file.old_arviz or file.new_arviz else ""
    )
    if file.cause:
        yield f"  Not verified: {ensure_full_stop(file.cause)}"
    for difference in file.differences[:MAX_DIFFERENCES]:
        yield f"  {_format_position(difference)}"
        yield f"    old: {_truncate_to_line(difference.old)}"
        yield f"    new: {_truncate_to_line(difference.new)}"
    if len(file.differences) > MAX_DIFFERENCES:
        yield f"  and {len(file.differences) - MAX_DIFFERENCES:,} more; --format json lists them all"
    if reasons := Counter(difference.reason for difference in file.harmless):
        yield "  Harmless differences:"
        yield from (f"  {count:5,}  {reason}" for reason, count in reasons.most_common())
    if file.figures:
        yield f"  Figures: {len(file.figures):,}. --format html shows the old and the new side by side."


def _format_position(difference: Difference) -> str:
    if difference.line is None:
        return "in the whole file"
    cell = "" if difference.cell is None else f"cell {difference.cell}, "
    return f"{cell}line {difference.line}"


def _truncate_to_line(text: str) -> str:
    text = " ".join(text.split()) or "(nothing)"
    return text if len(text) <= MAX_LINE_LENGTH else text[:MAX_LINE_LENGTH] + "..."
