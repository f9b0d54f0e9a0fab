"""The basic data types that all stages share: intervals, spans, locations and findings."""

from enum import Enum, IntEnum, StrEnum
from typing import Literal

from msgspec import Struct

Kind = Literal["hdi", "eti"]
KINDS: tuple[Kind, ...] = ("hdi", "eti")


class MajorVersion(IntEnum):
    V0 = 0
    V1 = 1

    @property
    def label(self) -> str:
        return f"ArviZ {self.value}.x"


MAJOR_VERSIONS = tuple(MajorVersion)  # faster to iterate over than the enum
BOTH_MAJOR_VERSIONS = frozenset(MajorVersion)


class Evidence(Enum):
    """The source of an interval's kind or level, from most to least reliable."""

    OBSERVED = "observed in the rerun"
    SAVED_OUTPUT = "read from the saved output"
    ARGUMENT = "set in the code"
    RCPARAMS = "set in rcParams or arvizrc"
    DEFAULT = "left to ArviZ's default"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Confidence(StrEnum):
    """The certainty of a finding, independent of its severity. Only `HIGH` findings are fixed."""

    HIGH = "high"
    MEDIUM = "medium"


class Family(StrEnum):
    DEFAULT = "default"
    PROSE = "prose"
    NUMBER = "number"
    API = "api"
    INPUT = "input"


class FixMode(StrEnum):
    """The modes of editing a file. Each value is the command that selects the mode."""

    PIN = "check --fix"
    KEEP_PROSE = "check --fix --keep prose"
    KEEP_NUMBERS = "check --fix --keep numbers"
    MIGRATE = "migrate"


def format_percent(level: float) -> str:
    return f"{round(level * 100, 4):g}%"


class IntervalSpec(Struct, frozen=True):
    """An interval's kind and level; None where unknown or unstated."""

    kind: Kind | None = None
    level: float | None = None

    def __str__(self) -> str:
        name = self.kind.upper() if self.kind else "interval"
        return name if self.level is None else f"{format_percent(self.level)} {name}"

    @property
    def with_article(self) -> str:
        text = str(self)
        return f"{'an' if text.startswith(('8', '11%', '18%', 'H', 'E', 'i')) else 'a'} {text}"


DEFAULTS = {MajorVersion.V0: IntervalSpec("hdi", 0.94), MajorVersion.V1: IntervalSpec("eti", 0.89)}


class Span(Struct, frozen=True):
    """A range of characters in a notebook cell, or in a text file when `cell` is None."""

    cell: int | None
    start: int
    end: int

    @property
    def position(self) -> tuple[int, int]:
        """The cell index and start offset, as a sort key for document order."""
        return self.cell or 0, self.start

    def contains_span(self, other: Span) -> bool:
        return self.cell == other.cell and self.start <= other.start and other.end <= self.end


class Edit(Struct, frozen=True):
    span: Span
    text: str


class Quotation(Struct, frozen=True):
    """The statement or sentence that contains a span. `marked` is the text of the span itself."""

    before: str = ""
    marked: str = ""
    after: str = ""


class LocationFields(Struct, frozen=True):
    """The optional fields of a `Location` to compute. Each costs a pass over the file."""

    file_line: bool = True
    quotation: bool = True


ALL_LOCATION_FIELDS = LocationFields()


class Location(Struct, frozen=True):
    """A span in lines and columns, for display. All numbers are 1-based, and `end_column` is exclusive."""

    path: str
    cell: int | None = None
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    file_line: int = 1  # the line on disk: for a notebook, in its JSON
    excerpt: str = ""  # the first line of the span; a very long line is truncated around the span
    excerpt_column: int = 1  # the column of that line at which `excerpt` starts
    quotation: Quotation | None = None  # None for a whole file


class RelatedLocation(Struct, frozen=True):
    place: Location
    label: str


class Finding(Struct, frozen=True):
    place: Location
    code: str
    name: str
    family: Family
    severity: Severity
    message: str
    advice: str = ""
    evidence: str = ""
    related: tuple[RelatedLocation, ...] = ()
    claimed: IntervalSpec | None = None
    actual: IntervalSpec | None = None
    quoted: tuple[float, float] | None = None
    fixable: tuple[FixMode, ...] = ()
    confidence: Confidence = Confidence.HIGH
    suggestion: str = ""  # code for the author to paste
