"""The claim model: a span of text that states an interval's kind, level or bounds."""

from enum import Enum, auto

from msgspec import Struct

from arviz_audit.analysis.model.interval import Interval, matches_spec
from arviz_audit.claims.quoted_bounds import QuotedBounds
from arviz_audit.claims.text_extraction import TextSegment
from arviz_audit.core.model import Confidence, IntervalSpec, Span


class Link(Enum):
    """The evidence that associates a claim with its intervals, strongest first."""

    FLOW = "the text is shown with these bounds"
    NUMBERS = "the text quotes its bounds"
    NAME = "the text names a variable that it summarises"
    POSITION = "the text stands next to it"
    SECTION = "it is the nearest interval to the text"
    AGREEMENT = "no interval in this file fits the text"
    PROJECT = "no interval in the project fits the text"


class IntervalTerm(Enum):
    """The term that the text uses for the interval. A vaguer term requires a stronger link."""

    BAYESIAN = auto()  # an HDI, a credible interval
    RANGE = auto()  # an interval, a band, a CI
    PERCENTILES = auto()  # the 3rd and 97th percentiles
    PROBABILITY = auto()  # a 94% probability that it lies between two numbers
    CONFIDENCE = auto()  # a confidence interval, or any range in a frequentist context


class SentenceFeatures(Struct, kw_only=True):
    """The linguistic features of a sentence that mentions an interval."""

    term: IntervalTerm
    exclusion_name: str = ""  # the exclusion rule that allows the text to differ from the code
    is_overridable: bool = False  # the exclusion is lifted if the quoted bounds match an output
    needs_bounds_match: bool = False  # the text is a claim only if its quoted bounds match an output
    mentions_estimate: bool = False  # has "posterior", or a second term for an interval
    is_specific: bool = False  # refers to a particular interval, not to intervals in general
    refers_to_output: bool = False  # as in "the table" or "shown above"
    refers_backward: bool = False
    refers_forward: bool = False
    mentions_table: bool = False
    mentions_figure: bool = False
    mentions_default: bool = False
    is_heading: bool = False
    is_definition: bool = False
    is_instruction: bool = False  # as in "Compute the 95% HDI", which can only describe the following code

    @property
    def has_exclusion(self) -> bool:
        return bool(self.exclusion_name)

    @property
    def refers_to_table(self) -> bool:
        return self.refers_to_output and self.mentions_table and not self.mentions_figure

    @property
    def is_bayesian(self) -> bool:
        return self.term is IntervalTerm.BAYESIAN

    @property
    def is_frequentist(self) -> bool:
        return self.term is IntervalTerm.CONFIDENCE


class Claim(Struct, eq=False):
    span: Span
    spec: IntervalSpec
    segment: TextSegment
    paragraph: Span
    sentence: Span
    features: SentenceFeatures
    variable_keys: frozenset[str]  # the words of the sentence that may name a variable
    kind_spans: tuple[Span, ...] = ()
    level_span: Span | None = None  # None if the level is absent, implied or computed
    level_count: int = 0  # the number of levels in the mention: 2 for "the 50% and 94% HDIs"
    is_column: bool = False
    quoted_bounds: tuple[QuotedBounds, ...] = ()
    intervals: tuple[Interval, ...] = ()  # the intervals that the claim may describe
    link: Link | None = None
    callee_location: str = ""  # if the spans are those of a call: the location of the label in the callee

    @property
    def confidence(self) -> Confidence:
        """HIGH if data flow, quoted bounds or an adjacent Bayesian term links text and interval."""
        is_adjacent = self.link in (Link.NAME, Link.POSITION) and self.features.is_bayesian
        is_certain = self.link in (Link.FLOW, Link.NUMBERS) or (
            is_adjacent and not self.features.is_definition
        )
        return Confidence.HIGH if is_certain and not self.callee_location else Confidence.MEDIUM

    def _matches_any_spec(self, interval: Interval, specs: tuple[IntervalSpec, ...]) -> bool:
        return any(matches_spec(self.spec, spec, interval.inner_levels) for spec in specs)

    @property
    def is_wrong(self) -> bool:
        """True if the claim contradicts the current spec of every linked interval."""
        return bool(self.intervals) and not any(
            self._matches_any_spec(interval, interval.current_specs) for interval in self.intervals
        )

    @property
    def is_at_risk(self) -> bool:
        """True if the claim may be correct now, but is incorrect once the code runs on ArviZ 1."""
        is_safe = any(
            self._matches_any_spec(interval, interval.upgraded_specs)
            and self._matches_any_spec(interval, interval.current_specs)
            for interval in self.intervals
        )
        return bool(self.intervals) and not self.is_wrong and not is_safe

    @property
    def primary_interval(self) -> Interval:
        """The linked interval that the claim most likely describes."""
        return next(
            (
                interval
                for interval in self.intervals
                if self._matches_any_spec(interval, interval.current_specs)
            ),
            self.intervals[0],
        )
