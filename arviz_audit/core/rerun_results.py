"""The result types of a rerun. Importing this module does not import the kernel client."""

import math
from typing import Literal

from msgspec import Struct

from arviz_audit.core.model import IntervalSpec, Kind

RunStatus = Literal["ok", "error", "timeout", "died"]
VersionUnderTest = Literal["old", "new"]


class Bounds(Struct, frozen=True):
    kind: Kind
    level: float
    lower: float
    upper: float

    @property
    def spec(self) -> IntervalSpec:
        return IntervalSpec(self.kind, self.level)

    @property
    def is_wrapped(self) -> bool:
        """True for an interval of angles that crosses ±π, so that `lower` exceeds `upper`."""
        return self.lower > self.upper

    @property
    def width(self) -> float:
        return self.upper - self.lower + math.tau * self.is_wrapped

    def measure_distance(self, other: Bounds) -> float:
        """Return the larger of the distances between the two lower and the two upper bounds."""
        differences = [self.lower - other.lower, self.upper - other.upper]
        if self.is_wrapped or other.is_wrapped:
            differences = [math.remainder(difference, math.tau) for difference in differences]
        return max(map(abs, differences))


class Density(Struct, frozen=True):
    """A density curve for the audit page: `heights`, scaled to 1, evenly spaced from `start` to `end`."""

    start: float
    end: float
    heights: tuple[float, ...]


class ObservedInterval(Struct, frozen=True):
    """The bounds that one interval call computed for one variable.

    `cell` and `line` are numbered as in a finding, and locate the outermost call in the document. If the call
    went through a function defined in the document, `inner_cell` and `inner_line` locate the innermost call;
    otherwise `inner_line` is None.
    """

    cell: int | None
    line: int
    function: str  # the unqualified name, such as "summary"
    variable: str
    mean: float
    draws: int  # 0 for the exact interval of a distribution
    old: Bounds
    new: Bounds
    mislabelled: bool = False  # the library was asked for an HDI and returned equal-tailed numbers
    density: Density | None = None
    inner_cell: int | None = None
    inner_line: int | None = None
    ran: VersionUnderTest = "new"  # the defaults of the library version that was executed
    returned: Bounds | None = (
        None  # the library's result if `mislabelled`; `old` and `new` are always correct
    )
    call: int = 0  # an identifier shared by all intervals that one call computed
    is_drawn: bool = False  # the interval was drawn by a plot function

    def get_bounds(self, version: VersionUnderTest) -> Bounds:
        return self.old if version == "old" else self.new

    @property
    def actual(self) -> Bounds:
        """The bounds that the user's code received in this run."""
        return self.returned or self.get_bounds(self.ran)


class ChangedOutput(Struct, frozen=True):
    cell: int | None
    line: int
    old: str
    new: str
    decisive: bool = True  # the outputs differ in more than decimals and the names of the bound columns
    calls: tuple[int, ...] = ()  # the `ObservedInterval.call` identifiers that the output depends on
    file: str = ""  # the file that the output would be written to, relative to the document's directory


class UnreplayedStatement(Struct, frozen=True):
    cell: int | None
    line: int
    reason: str


class UnexecutedFile(Struct, frozen=True):
    """A file that `rerun` checked but did not execute."""

    path: str
    reason: str


class RunFailure(Struct, frozen=True):
    cause: str
    cell: int | None = None
    line: int | None = None  # None if the run never reached the user's code
    advice: str = ""


class SamplerSubstitution(Struct, frozen=True):
    """A sampler call whose result was replaced with saved draws."""

    cell: int | None
    line: int
    file: str
    other_data: str = ""  # an observed variable whose saved values differ from the model's


class Run(Struct, frozen=True):
    path: str
    status: RunStatus
    python: str  # an absolute path; messages omit it, because the audit page may be shared
    arviz: str | None
    intervals: tuple[ObservedInterval, ...] = ()
    changed_outputs: tuple[ChangedOutput, ...] = ()
    not_replayed: tuple[UnreplayedStatement, ...] = ()
    failure: RunFailure | None = None
    stood_in: tuple[SamplerSubstitution, ...] = ()
    project_changes: tuple[str, ...] = ()  # the original project files that were modified during the run
    is_saved_posterior: bool = False  # if so, no code ran and the intervals have no location
