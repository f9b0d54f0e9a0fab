"""The result types of `verify`, which runs a file before and after its port."""

from typing import Literal

from msgspec import Struct

from arviz_audit.core.rerun_results import Run


class Difference(Struct, frozen=True):
    cell: int | None
    line: int | None
    old: str
    new: str
    reason: str = ""  # why the two values are equivalent, if they are


class FigurePair(Struct, frozen=True):
    """Base64-encoded PNG images. `old` or `new` is empty if that version drew no such figure."""

    cell: int | None
    line: int | None
    old: str
    new: str


class Verified(Struct, frozen=True):
    path: str
    status: Literal["same", "differs", "error", "timeout", "died"]
    differences: tuple[Difference, ...] = ()
    harmless: tuple[Difference, ...] = ()
    figures: tuple[FigurePair, ...] = ()
    cause: str = ""  # why the comparison of the two versions could not be completed
    old_arviz: str | None = None
    new_arviz: str | None = None


class ComparisonRun(Run, frozen=True):
    """The run of the ported file, as passed to the rules. `failure` may come from the original's run."""

    differences: tuple[Difference, ...] = ()
