"""The result of `migrate` for each file. Remaining manual work is reported as findings."""

from typing import Literal

from msgspec import Struct

from arviz_audit.core.model import Location


class MigrationNote(Struct, frozen=True):
    """A message about ported code that the user should review."""

    text: str
    place: Location


class MigratedFile(Struct, frozen=True):
    path: str
    status: Literal["ready", "unchanged", "partial", "skipped"]
    reason: str = ""  # why the file was skipped, or why it is not ready apart from its findings
    changes: int = 0
    helpers: tuple[str, ...] = ()  # the compat functions that were copied into the file
    notes: tuple[MigrationNote, ...] = ()


class RequirementChange(Struct, frozen=True):
    """A line that must be changed or added in a requirement file for the project to run on ArviZ 1."""

    path: str  # empty if the project has no such file
    line: int | None  # None for a line to add
    old: str
    new: str
    reason: str = ""
