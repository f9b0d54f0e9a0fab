"""Fixes that are applied together because they share imports and compat functions, as in `migrate`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from msgspec import Struct

from arviz_audit.core.model import Edit, Span


class MigrationPlan(Struct):
    edits: list[Edit] = []
    new_cell: tuple[int, str] | None = None  # the number of the preceding cell, and the new source
    changed_count: int = 0  # the number of uses that the edits change
    compat_functions: list[str] = []  # the names that the edited document defines or imports
    compat_module: str = ""  # the module from which they are imported, if any
    first_compat_use: Span | None = None  # the first use of a compat function
    notes: list[tuple[str, Span]] = []
    rejected: list[tuple[MigrationFix, str]] = []  # each fix with the reason for its rejection


class MigrationFix(ABC):
    @property
    @abstractmethod
    def has_changes(self) -> bool:
        """False if the use needs no edit, because a fix in another file keeps it working."""

    @abstractmethod
    def build_plan(
        self, fixes: Sequence[MigrationFix], module: str = "", *, may_add_cell: bool = True
    ) -> MigrationPlan:
        """Combine the `fixes` of one document. Compat functions are imported from `module`, if given."""

    def __call__(self) -> list[Edit]:
        return self.build_plan([self], may_add_cell=False).edits
