"""The events that the instrumentation writes during a run, one JSON line for each."""

from pathlib import Path

import msgspec
from msgspec import Struct

from arviz_audit.core.rerun_results import (
    ChangedOutput,
    ObservedInterval,
    RunFailure,
    SamplerSubstitution,
    UnreplayedStatement,
)
from arviz_audit.core.verification_results import Difference

CellValue = float | str


class Table(Struct, frozen=True):
    """A table, an array or labelled data. `cells` holds a list for each column."""

    rows: list[str]
    columns: list[str]
    cells: list[list[CellValue]]
    is_ordered: bool  # whether the row order is significant


class Located(Struct, frozen=True):
    cell: int | None
    line: int | None


class CapturedOutput(Located, frozen=True):
    kind: str  # printed, displayed, raised or written
    file: str = ""
    text: str = ""
    table: Table | None = None


class Event(Struct):
    location: tuple[int | None, int] | None = None
    sampler: str | None = None  # the name of a sampler that has started; empty once it has returned
    exited_early: bool = False
    intervals: tuple[ObservedInterval, ...] = ()
    changed_output: ChangedOutput | None = None
    not_replayed: UnreplayedStatement | None = None
    substitution: SamplerSubstitution | None = None
    failure: RunFailure | None = None  # the instrumentation could not observe a call
    # Written only during `verify`:
    output: CapturedOutput | None = None
    background_output: tuple[str, str] | None = None  # a thread's or process's ID, and its printed text
    statistics: Table | None = None
    difference: Difference | None = None
    versions: dict[str, str] = {}


def read_event_log(path: Path) -> list[Event]:
    decoder = msgspec.json.Decoder(Event, strict=False)  # a mean is a string, since it may be infinite
    # The last line is empty, or was truncated when the kernel was killed.
    return [decoder.decode(line) for line in path.read_bytes().split(b"\n")[:-1]]
