"""The `Rule` and `Diagnostic` types, and discovery of the rules in `arviz_audit.rules`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, TypedDict, Unpack

from msgspec import Struct

from arviz_audit.core.model import Confidence, Edit, Family, FixMode, IntervalSpec, Severity, Span

# A fix is planned lazily, so that `check` does not import libcst.
Fix = Callable[[], Sequence[Edit]]


class ClaimConflict(Struct, frozen=True):
    """The information that the user needs to resolve a contradiction between text and code."""

    paragraph: Span
    call: Span
    bounds: tuple[tuple[str, float, float], ...]  # (variable, lower, upper), from the saved output
    proposals: Mapping[FixMode, Fix]


class _DiagnosticBase(Struct, frozen=True):
    span: Span | None  # None means the whole file
    severity: Severity
    message: str


class Diagnostic(_DiagnosticBase, frozen=True, kw_only=True):
    """The output of a rule: a finding whose spans are not yet resolved to locations."""

    advice: str = ""
    evidence: str = ""
    related: tuple[tuple[Span, str], ...] = ()
    related_path: Path | None = None  # the file of the `related` spans, if that is not the document
    claimed: IntervalSpec | None = None
    actual: IntervalSpec | None = None
    quoted: tuple[float, float] | None = None
    confidence: Confidence = Confidence.HIGH
    fixes: Mapping[FixMode, Fix] = {}
    no_fix_reasons: Mapping[FixMode, str] = {}  # for each mode, why an expected fix is not offered
    suggestion: str = ""  # code for the author to paste
    conflict: Callable[[], ClaimConflict] | None = None


class RuleInput(Enum):
    """The input that a rule requires. The engine supplies it and disables prefilters that would drop it."""

    DOCUMENT = auto()  # the uses of ArviZ, and the intervals that some text may describe
    ALL_INTERVALS = auto()  # also the intervals that no text describes
    OUTPUTS = (
        auto()
    )  # saved or observed outputs, which another copy of the file may have even if this has none
    RUN = auto()
    READ_FAILURE = auto()  # the check function receives the cause of the failure instead of a context
    SUPPRESSIONS = auto()  # the check function receives the unused suppressions


CheckFunction = Callable[[Any], Iterable[Diagnostic]]


class Rule(Struct, frozen=True, kw_only=True):
    code: str
    name: str
    family: Family
    check: CheckFunction
    on_by_default: bool = True
    needs: RuleInput = RuleInput.DOCUMENT
    reports_unchecked: bool = False  # it reports input that was not checked and would otherwise look clean
    superseded_by: Family | None = None  # a finding of this family at the same position replaces the rule's
    in_migrate: bool = False
    checks_documentation: bool = False  # it also applies to a README or paper found by a directory walk
    substitutes_for: str = ""  # in `migrate`, selecting the rule with this code also selects this rule
    enabling_key: str = ""  # the config key that enables the rule

    @property
    def documentation(self) -> str:
        """The check function's docstring: Markdown whose first line is the summary."""
        return cleandoc(self.check.__doc__ or "")

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]


class RuleOptions(TypedDict, total=False):
    on_by_default: bool
    needs: RuleInput
    reports_unchecked: bool
    superseded_by: Family
    in_migrate: bool
    checks_documentation: bool
    substitutes_for: str
    enabling_key: str


def define_rule(
    code: str, name: str, family: Family, **options: Unpack[RuleOptions]
) -> Callable[[CheckFunction], Rule]:
    """Turn the decorated function into a `Rule`. Its docstring is its page in the rule reference."""
    if not options.get("on_by_default", True):  # the prefilters are valid only for the default rules
        options.setdefault("needs", RuleInput.ALL_INTERVALS)
    options.setdefault("in_migrate", family is Family.API or options.get("reports_unchecked", False))
    return lambda check: Rule(code=code, name=name, family=family, check=check, **options)


def index_by_code(rules: Iterable[Rule]) -> dict[str, Rule]:
    """Index `rules` by code. Raise `ValueError` if two of them share a code or a name."""
    index: dict[str, Rule] = {}
    for rule in rules:
        for key in (rule.code, rule.name):
            if index.setdefault(key, rule) is not rule:
                raise ValueError(f"The rules `{index[key].name}` and `{rule.name}` are both called {key}.")
    return {key: rule for key, rule in sorted(index.items()) if key == rule.code}


@cache
def load_rules() -> dict[str, Rule]:
    """Import all rule modules, and return the rules keyed and sorted by code."""
    package = import_module("arviz_audit.rules")
    names = (module_info.name for module_info in iter_modules(package.__path__))
    modules = [import_module(f"{package.__name__}.{name}") for name in names]
    return index_by_code(
        value for module in modules for value in vars(module).values() if isinstance(value, Rule)
    )
