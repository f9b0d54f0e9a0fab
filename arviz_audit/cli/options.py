"""The arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from arviz_audit.core.model import Severity
from arviz_audit.reports import FORMATS


def _parse_selectors(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    if not values:
        return ()
    from arviz_audit.engine.selection import split_selectors

    return split_selectors(values)


def _validate_output_path(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    if path is not None and not context.resilient_parsing:
        from arviz_audit.commands.output_files import validate_output_path

        validate_output_path(path)
    return path


def make_output_option(name: str, help: str) -> Callable[[Any], Any]:
    """Return a click option whose value is the path of an output file."""
    return click.option(name, type=click.Path(dir_okay=False), callback=_validate_output_path, help=help)


def _resolve_format(context: click.Context, option: click.Parameter, format: str | None) -> str:
    # click processes explicit options before defaulted ones, so `--output` is already parsed here.
    if format is None and isinstance(output := context.params.get("output"), str):
        from arviz_audit.cli.output import infer_format

        return infer_format(output)
    return format or "text"


def _complete_selector(context: click.Context, option: click.Parameter, prefix: str) -> list[str]:
    from arviz_audit.engine.selection import list_selectors

    return [selector for selector in list_selectors() if selector.lower().startswith(prefix.lower())]


def _make_selector_option(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(
        name,
        multiple=True,
        metavar="RULES",
        callback=_parse_selectors,
        shell_complete=_complete_selector,
        help=help,
    )


# No `exists` or `readable` check: an unreadable file is a finding, and the other files are still checked.
paths = click.argument(
    "paths", nargs=-1, type=click.Path(readable=False, allow_dash=True), metavar="[PATH]..."
)
rule = click.argument("rule", required=False, shell_complete=_complete_selector)
format = click.option(
    "--format",
    type=click.Choice(FORMATS),
    callback=_resolve_format,
    help="The format of the report.  [default: by the suffix of --output, or else text]",
)
output = make_output_option("--output", "Write the report to this file, such as audit.html or audit.json.")
arviz = click.option(
    "--arviz",
    metavar="VERSION",
    help="The ArviZ that the code runs on, such as 0.23 or 1.  [default: from the config, pins or code]",
)
select = _make_selector_option(
    "--select", "Run only these rules. Give codes, code prefixes, names or families, separated by commas."
)
ignore = _make_selector_option("--ignore", "Leave out these rules.")
fail_on = click.option(
    "--fail-on",
    type=click.Choice(["warning", "error"]),
    callback=lambda context, option, value: value and Severity(value),
    help="Exit with 1 for any finding (warning), or only for errors.  [default: warning]",
)
exit_zero = click.option(
    "--exit-zero",
    is_flag=True,
    help="Exit with 0 even if there are findings. A failure of the tool is still 2.",
)
errors_only = click.option(
    "--errors-only",
    is_flag=True,
    help="Show only what is wrong today. Warnings are counted, and do not fail.",
)
force_exclude = click.option(
    "--force-exclude",
    is_flag=True,
    help="Apply the exclusions to files that you name, as well as to folders.",
)
config = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False),
    help="Use this config for every file, not the nearest.",
)
exclude = click.option(
    "--exclude",
    multiple=True,
    metavar="PATTERNS",
    callback=lambda context, option, values: tuple(filter(None, ",".join(values).split(","))),
    help="Leave out these files and folders too. Write them as in .gitignore, separated by commas.",
)
