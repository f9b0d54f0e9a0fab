"""The types that describe a function in the table of interval functions."""

from enum import Enum, auto

from msgspec import Struct

from arviz_audit.core.model import DEFAULTS, IntervalSpec, Kind, MajorVersion


class DefaultSource(Enum):
    """The source of the kind and level that a call does not specify."""

    ARVIZ = auto()
    ARVIZ_AT_IMPORT = auto()  # on 1.x, ArviZ's level at the time that the library was imported
    LIBRARY = auto()


class LevelFormat(Enum):
    """The format in which an argument specifies the level."""

    LEVEL = auto()  # 0.9, or a list of levels
    ALPHA = auto()  # 0.1
    QUANTILES = auto()  # (0.05, 0.95)
    PERCENTILES = auto()  # (5, 95)
    ERROR_BAR = auto()  # seaborn's ("pi", 90)


class DefaultChange(Struct, frozen=True):
    """A change of a library's own default. Between the two releases, it depends on other packages."""

    package: str
    possible_since: str  # the first release that may have the new default
    certain_since: str  # the first release that always has the new default
    is_implied_by_v1: bool = False  # with ArviZ 1 installed, the library has the new default


class BoundColumns(Struct, frozen=True):
    """Patterns for the bound headers of a saved table. A group in `upper` captures a percentage."""

    lower: str
    upper: str
    captures_level: bool = False  # the captured percentage is the level, not the upper percentile
    is_reliable: bool = True  # False if the headers may stay the same at another level


class Condition(Struct, frozen=True):
    """A condition on one argument. A dotted `argument`, such as `visuals.trunk`, names a dict entry."""

    argument: str
    values: tuple[object, ...] = ()  # empty means any value except None and False
    position: int | None = None  # needed if the API snapshots have no signature


class IntervalFunction(Struct, frozen=True, kw_only=True):
    """An interval function. Pairs are for (0.x, 1.x), or for before and after `default_change` if set."""

    library: str = "ArviZ"  # the name that findings display
    defaults: tuple[IntervalSpec, IntervalSpec] = (DEFAULTS[MajorVersion.V0], DEFAULTS[MajorVersion.V1])
    default_source: DefaultSource = DefaultSource.ARVIZ
    default_change: DefaultChange | None = None
    override_pattern: str = ""  # code or a sibling file name that matches makes the default unknown

    level_keywords: tuple[str, str] = ("hdi_prob", "ci_prob")
    level_positions: tuple[int, int] | None = None  # needed if the API snapshots have no signature
    level_aliases: tuple[str, ...] = ()
    level_format: LevelFormat = LevelFormat.LEVEL
    inner_levels: tuple[float, ...] = ()  # the levels of additional bands that are drawn by default

    kind_keyword: str = "ci_kind"  # on 1.x; empty if no keyword selects the kind
    kind_position: int | None = None
    hdi_flag: str = ""  # a keyword that gives an HDI if true, and an ETI if false
    equal_tailed_when: tuple[Condition, ...] = ()  # any of these conditions forces an ETI
    ignores_hdi: bool = False  # it accepts `ci_kind="hdi"`, but still draws quantiles

    hidden_when: tuple[tuple[Condition, ...], ...] = ()  # no interval if all of one group are true
    # The function gives an interval only if one of these conditions is true. None means always.
    shown_when: tuple[tuple[Condition, ...] | None, tuple[Condition, ...] | None] = (None, None)
    summarizes_observed: bool = False  # a prior predictive check, in which rcParams can enable an interval

    is_figure: bool = False
    has_headers: bool = False  # its saved output names its kind and level in column headers
    columns: BoundColumns | None = None  # for a saved table that is not in ArviZ's format
    is_distinctive: bool = False  # the method name alone identifies it, if its library is imported
    describes_prior: bool = False  # nearby text seldom refers to such an interval
    is_reference_band: bool = False  # a band around a diagnostic, not a posterior interval; not checked

    @property
    def fixed_kind(self) -> Kind | None:
        """The interval kind if no keyword or rcParams key can change it, or else None."""
        return None if self.kind_keyword else self.defaults[MajorVersion.V1].kind


def make_defaults(kind: Kind | None) -> tuple[IntervalSpec, IntervalSpec]:
    """Return the defaults of a function that has `kind` in both major versions and uses ArviZ's level."""
    return IntervalSpec(kind, DEFAULTS[MajorVersion.V0].level), IntervalSpec(
        kind, DEFAULTS[MajorVersion.V1].level
    )
