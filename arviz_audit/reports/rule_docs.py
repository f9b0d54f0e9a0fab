"""Format the rules' docstrings for `arviz-audit rules` and for `docs/rules.md`."""

from collections.abc import Iterable

from arviz_audit.engine.registry import Rule, load_rules

REGENERATE_COMMAND = "python -m arviz_audit.reports.rule_docs > docs/rules.md"


def format_rule_list(rules: Iterable[Rule]) -> str:
    rows = [(rule.code, rule.name, rule.family, rule.summary + _format_status(rule)) for rule in rules]
    width = max((len(name) for _, name, _, _ in rows), default=0)
    return "".join(f"{code}  {name:{width}}  {family:7}  {summary}\n" for code, name, family, summary in rows)


def format_rule_section(rule: Rule) -> str:
    return (
        f"## {rule.code} {rule.name}\n\n"
        f"Family `{rule.family}`.{_format_status(rule)}\n\n{rule.documentation}\n"
    )


def render_rule_reference() -> str:
    rules = load_rules().values()
    rows = "".join(
        f"| [{rule.code}](#{rule.code.lower()}-{rule.name}) | `{rule.name}` | {rule.family} "
        f"| {rule.summary}{_format_status(rule)} |\n"
        for rule in rules
    )
    return (
        f"<!-- Generated from the rules' docstrings by: {REGENERATE_COMMAND} -->\n"
        "# Rules\n\n"
        "An **error** is wrong today. A **warning** is right today, or not known to be wrong, and wrong or\n"
        "broken after an upgrade. `arviz-audit rules RULE` prints any section of this page, and\n"
        "[Configuration](configuration.md) shows how to choose and suppress rules.\n\n"
        f"| Code | Name | Family | Finds |\n|---|---|---|---|\n{rows}\n"
        + "\n".join(map(format_rule_section, rules))
    )


def _format_status(rule: Rule) -> str:
    return "" if rule.on_by_default else " Off by default."


if __name__ == "__main__":
    print(render_rule_reference(), end="")
