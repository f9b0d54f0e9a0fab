"""The `rules` command."""

import sys
from typing import TYPE_CHECKING

import click

from arviz_audit.cli import options

if TYPE_CHECKING:
    pass


@click.command()
@options.rule
def rules(rule: str | None) -> None:
    """List the rules, or explain one.

    RULE is a code such as AZ101, or a name such as default-interval. A family such as prose, or a code prefix
    such as AZ2, lists its rules.
    """
    from arviz_audit.engine.selection import match_rules
    from arviz_audit.reports.rule_docs import format_rule_list, format_rule_section
    from arviz_audit.reports.terminal import write_stream

    matching_rules = match_rules(rule or "AZ")
    write_stream(
        sys.stdout,
        format_rule_section(matching_rules[0])
        if rule and len(matching_rules) == 1
        else format_rule_list(matching_rules),
    )
