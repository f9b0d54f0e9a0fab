"""The `migrate` command."""

import sys
from typing import Any

import click

from arviz_audit.cli import options
from arviz_audit.reports import get_required_details


@click.command()
@options.paths
@click.option("--diff", is_flag=True, help="Show what would change, and write nothing.")
@click.option(
    "--from",
    "written_for",
    type=click.Choice(["0"]),
    help="If a file does not show which ArviZ it was written for, assume 0.x, even if the pins say 1.x.",
)
@click.option(
    "--helpers", metavar="MODULE", help="Put the helper functions in this one module, not in each file."
)
@options.format
@options.output
@options.select
@options.arviz
@options.config
@options.exclude
@options.force_exclude
def migrate(
    paths: tuple[str, ...],
    diff: bool,
    written_for: str | None,
    helpers: str | None,
    format: str,
    output: str | None,
    **flag_values: Any,
) -> None:
    """Port ArviZ 0.x code to 1.x, keeping its results.

    Rewrites the scripts and notebooks in each PATH, by default the working directory, and ports their PyMC
    and Bambi calls too. Where 1.x has no plain way to do the same, a small helper function is copied into the
    file. What cannot be ported stays as it is, and is listed with its reason.

    It exits with 1 if a file needs a person or --from 0, or if --diff has something to show.
    """
    from arviz_audit.cli.output import report_and_exit
    from arviz_audit.commands.migrate import migrate_project
    from arviz_audit.commands.migrate.migrate_file import MigrateOptions
    from arviz_audit.reports.terminal import show_progress, write_diff
    from arviz_audit.workspace.targets import Flags, find_targets

    flags = Flags(**flag_values, details=get_required_details(format))
    targets = find_targets(paths, flags)
    migrate_options = MigrateOptions(
        has_selection=bool(flags.select), assumes_v0=bool(written_for), helpers_module=helpers or ""
    )
    with show_progress("Migrating", len(targets)) as advance:
        result, diff_text = migrate_project.migrate_targets(
            targets, migrate_options, only_diff=diff, on_done=advance
        )
    if diff:
        write_diff(diff_text)
    report_and_exit(result, format, output, stream=sys.stderr if diff else None)
