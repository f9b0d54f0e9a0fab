"""The `Interval` record of an expression that computes an interval, and comparisons of specs."""

from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, Evidence, IntervalSpec, MajorVersion, Span
from arviz_audit.libraries.interval_functions.schema import IntervalFunction
from arviz_audit.libraries.rcparams_keys import IntervalField

if TYPE_CHECKING:
    from arviz_audit.analysis.model.semantic_model import ArvizCall

UNKNOWN_SPEC = IntervalSpec()


class BoundsRow(Struct, frozen=True):
    """The bounds of one variable in a saved output or a rerun."""

    variable: str
    lower: float
    upper: float
    mean: float | None = None
    mcse: float = 0.0
    rounding: float = 0.0
    # The spec and bounds that a rerun computed under the other major version's defaults.
    alternate: tuple[IntervalSpec, float, float] | None = None


class LinkScope(IntEnum):
    """The claims that an interval can contradict, by their distance. Any interval can confirm a claim."""

    NONE = 0  # a single bound, or a multiple of a variable that is only named like a standard deviation
    ADJACENT = 1  # often has another purpose, such as trimming data: only text displayed with it
    FULL = 2


class Interval(Struct, eq=False):
    """One call, or pair of calls, with one set of arguments. An opaque call has `UNKNOWN_SPEC`."""

    span: Span  # for an interval computed in another file, the document's call that leads to it
    function: str
    old: IntervalSpec = UNKNOWN_SPEC  # `old` and `new`: the spec under the defaults of 0.x and of 1.x
    new: IntervalSpec = UNKNOWN_SPEC
    kind_evidence: Evidence = Evidence.ARGUMENT
    level_evidence: Evidence = Evidence.ARGUMENT
    inner_levels: tuple[float, ...] = ()  # of additional bands that the same call draws
    variables: frozenset[str] | None = None  # None if it may cover any variable
    call: ArvizCall | None = None
    table_entry: IntervalFunction | None = None  # its entry in the table of interval functions
    tail_spans: tuple[Span, ...] = ()  # of a pair of literal quantiles, lower first
    origin: tuple[Path, int] | None = None  # the file and its line or cell, if not in this document
    call_site: tuple[Path, Span] | None = None  # for a documentation file, where `span` is the claim's
    major_versions: frozenset[MajorVersion] = BOTH_MAJOR_VERSIONS  # in which the call gives an interval
    is_deferred: bool = False  # a placeholder for imported code that is analyzed only if a claim needs it
    is_figure: bool = False
    fails_on_upgrade: bool = False  # a level keyword raises on 1.x, so the interval cannot change silently
    link_scope: LinkScope = LinkScope.FULL
    explanation: str = ""  # the reason for its spec, if it has no `table_entry`

    # Set during resolution, from the detected versions and the outputs.
    current_major_versions: frozenset[MajorVersion] = BOTH_MAJOR_VERSIONS
    observed_spec: IntervalSpec | None = None  # from a saved output or a rerun
    observed_by: Evidence = Evidence.SAVED_OUTPUT
    rows: tuple[BoundsRow, ...] = ()
    mislabel_evidence: str = ""  # why we conclude that its `hdi` columns hold equal-tailed bounds

    def get_spec(self, major_version: MajorVersion) -> IntervalSpec:
        return self.new if major_version is MajorVersion.V1 else self.old

    @property
    def origin_label(self) -> str:
        """The text of `origin` in a finding, such as "plots.py, line 3"; empty for this document."""
        if self.origin is None:
            return ""
        path, number = self.origin
        return f"{path.name}, {'cell' if path.suffix == '.ipynb' else 'line'} {number}"

    def describe_releases(self, major_version: MajorVersion) -> str:
        """Return the name of the library releases that have the defaults of `major_version`."""
        if self.table_entry and self.table_entry.default_change:
            default_change, library = self.table_entry.default_change, self.table_entry.library
            return (
                f"{library} {default_change.certain_since} and later"
                if major_version
                else f"{library} before {default_change.possible_since}"
            )
        return major_version.label if self.table_entry else f"{'later' if major_version else 'early'} PyMC3"

    @property
    def current_specs(self) -> tuple[IntervalSpec, ...]:
        """The specs that the call may give now: two if the unknown major version makes a difference."""
        if self.observed_spec:
            return (self.observed_spec,)
        return tuple(
            dict.fromkeys(
                self.get_spec(major_version) for major_version in sorted(self.current_major_versions)
            )
        )

    @property
    def upgraded_specs(self) -> tuple[IntervalSpec, ...]:
        """The specs that the call may give after the upgrade to ArviZ 1.x."""
        if (
            MajorVersion.V0 not in self.current_major_versions
            or self.fails_on_upgrade
            or self.old == self.new
        ):
            return self.current_specs
        return (self.new,)

    @property
    def evidence(self) -> dict[IntervalField, Evidence]:
        return {"kind": self.kind_evidence, "level": self.level_evidence}

    @property
    def default_parts(self) -> tuple[IntervalField, ...]:
        """The parts ("kind", "level") that the call leaves at their default."""
        return tuple(part for part, evidence in self.evidence.items() if evidence is Evidence.DEFAULT)

    def invalidate_default(self, part: IntervalField) -> None:
        """Mark `part` as unknown, because code that was not analyzed may have changed its default."""
        if part == "kind":  # 0.x has no rcParams key for the kind
            self.new, self.kind_evidence = IntervalSpec(None, self.new.level), Evidence.RCPARAMS
        else:
            self.old, self.new = IntervalSpec(self.old.kind), IntervalSpec(self.new.kind)
            self.level_evidence = Evidence.RCPARAMS

    @property
    def is_opaque(self) -> bool:
        return self.old == self.new == UNKNOWN_SPEC and not (self.observed_spec or self.is_deferred)


def is_same_level(first: float, second: float) -> bool:
    return abs(first - second) < 0.0005


def _matches_rounded_level(stated: float, actual: float) -> bool:
    """Return whether `stated` approximates `actual`, as 68% does 68.27%. Tolerance shrinks near 100%."""
    return is_same_level(stated, actual) or abs(stated - actual) < min(0.0049, (1 - max(stated, actual)) / 8)


def matches_spec(stated: IntervalSpec, actual: IntervalSpec, inner_levels: tuple[float, ...] = ()) -> bool:
    """Return whether `stated` is consistent with the known parts of `actual`, or with an inner level."""
    if stated.level is not None and any(is_same_level(stated.level, level) for level in inner_levels):
        is_quartiles = stated.level == 0.5 and actual.kind == "hdi"  # as in a 0.x forest plot
        return stated.kind is None or actual.kind in (None, stated.kind) or is_quartiles
    if stated.kind and actual.kind and stated.kind != actual.kind:
        return False
    return stated.level is None or actual.level is None or _matches_rounded_level(stated.level, actual.level)
