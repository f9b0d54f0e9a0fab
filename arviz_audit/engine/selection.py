"""Resolve selectors (a code, a code prefix, a name or a family) to rules."""

from collections.abc import Iterable
from functools import cache

from arviz_audit.core.errors import SetupError, suggest_spelling
from arviz_audit.core.model import Family
from arviz_audit.engine.registry import Rule, RuleInput, load_rules


def split_selectors(values: str | Iterable[str]) -> tuple[str, ...]:
    text = values if isinstance(values, str) else ",".join(values)
    return tuple(text.replace(",", " ").split())


def list_selectors() -> list[str]:
    return [*Family, *(selector for rule in load_rules().values() for selector in (rule.code, rule.name))]


@cache
def match_rules(selector: str) -> tuple[Rule, ...]:
    lowercase = selector.lower()
    matches = tuple(
        rule
        for rule in load_rules().values()
        if lowercase in (rule.name, rule.family)
        or (lowercase.startswith("az") and rule.code.lower().startswith(lowercase))
    )
    if not matches and lowercase not in tuple(Family):
        hint = suggest_spelling(selector, list_selectors()) or " `arviz-audit rules` lists them."
        raise SetupError(f"There is no rule `{selector}`.{hint}")
    return matches


def match_codes(selectors: Iterable[str]) -> frozenset[str]:
    return frozenset(rule.code for selector in selectors for rule in match_rules(selector))


def select_codes(selectors: Iterable[str]) -> frozenset[str]:
    """Return the codes that `selectors` enable, plus those of the rules that report unchecked input.

    A rule that is off by default is selected only by its full code or name.
    """
    return get_unchecked_input_codes().union(
        rule.code
        for selector in selectors
        for rule in match_rules(selector)
        if rule.on_by_default or selector.lower() in (rule.code.lower(), rule.name)
    )


@cache
def get_default_codes() -> frozenset[str]:
    return select_codes(["AZ"])


def is_enabled(code: str, codes: frozenset[str] | None) -> bool:
    return code in (get_default_codes() if codes is None else codes)


@cache
def get_unchecked_input_codes() -> frozenset[str]:
    """Return the codes of the rules that report unchecked input. Only ignoring one by name disables it."""
    return frozenset(code for code, rule in load_rules().items() if rule.reports_unchecked)


@cache
def get_migrate_codes() -> frozenset[str]:
    return frozenset(code for code, rule in load_rules().items() if rule.in_migrate)


def add_substitute_codes(selected: frozenset[str]) -> frozenset[str]:
    """Return `selected` plus the codes of the rules that substitute for those rules in `migrate`."""
    has_all_defaults = get_migrate_codes() & get_default_codes() <= selected
    return selected.union(
        code
        for code, rule in load_rules().items()
        if rule.substitutes_for and (has_all_defaults or rule.substitutes_for in selected)
    )


def get_codes_enabled_by(key: str) -> tuple[str, ...]:
    return tuple(code for code, rule in load_rules().items() if rule.enabling_key == key)


@cache
def get_rules_by_input(rule_input: RuleInput, codes: frozenset[str] | None) -> tuple[Rule, ...]:
    return tuple(
        rule for code, rule in load_rules().items() if rule.needs is rule_input and is_enabled(code, codes)
    )


@cache
def get_document_rules(codes: frozenset[str] | None) -> tuple[Rule, ...]:
    """Return the enabled rules whose check function takes a `LintContext`."""
    return tuple(
        rule
        for code, rule in load_rules().items()
        if rule.needs not in (RuleInput.READ_FAILURE, RuleInput.SUPPRESSIONS) and is_enabled(code, codes)
    )


def filter_documentation_codes(codes: frozenset[str] | None) -> frozenset[str]:
    """Return the enabled codes that apply to a documentation file which is neither named nor included."""
    return frozenset(
        code for code, rule in load_rules().items() if rule.checks_documentation and is_enabled(code, codes)
    )
