"""The `rerun` command."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from arviz_audit.cli import options
from arviz_audit.rerun.options import RerunOptions

_KERNEL_OPTIONS = (
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=RerunOptions().timeout,
        show_default=True,
        metavar="SECONDS",
        help="Stop a run of a file after this long.",
    ),
    click.option(
        "--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Run this many files side by side."
    ),
    click.option("--dask", metavar="ADDRESS", help="Run on a Dask cluster that shares this file system."),
)


def add_kernel_options(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` with the options shared by all commands that execute code."""
    for option in reversed(_KERNEL_OPTIONS):
        command = option(command)
    return command


@click.command()
@options.paths
@options.format
@options.output
@click.option(
    "--python",
    metavar="EXE",
    help="Run in this interpreter or environment.  [default: the active one, or the project's]",
)
@click.option(
    "--draws",
    multiple=True,
    type=click.Path(dir_okay=False),
    metavar="FILE.nc",
    help="Use this saved posterior in place of the sampler. Repeat it for each model.",
)
@add_kernel_options
@click.option(
    "--in-place", is_flag=True, help="Run in the project itself, where the code can overwrite files."
)
@options.select
@options.ignore
@options.fail_on
@options.errors_only
@options.exit_zero
def rerun(
    paths: tuple[str, ...],
    format: str,
    output: str | None,
    errors_only: bool,
    exit_zero: bool,
    **option_values: Any,
) -> None:
    """Show which results the new defaults change.

    Runs each file in PATH that may compute an interval, once, in a scratch copy of its project. It shows
    every interval under the old and the new defaults on the same draws, and reports each result that depends
    on the choice. A PATH may also be a saved posterior, such as fit.nc.

    It runs your code with your rights, so rerun only code that you trust.
    """
    from arviz_audit.cli.output import hide_warnings, report_and_exit
    from arviz_audit.commands.rerun import rerun_paths
    from arviz_audit.reports.terminal import show_progress
    from arviz_audit.workspace.targets import Flags

    if errors_only and option_values["fail_on"] == "warning":
        raise click.UsageError("--errors-only hides the warnings, so it takes no --fail-on warning.")
    gc.enable()  # this process is long-lived, and creates garbage outside `call_safely`
    run_options = RerunOptions(**{name: option_values.pop(name) for name in RerunOptions.__struct_fields__})
    result = rerun_paths(
        paths, Flags(**option_values), run_options, partial(show_progress, "Running", is_slow=True)
    )
    if errors_only:
        hide_warnings(result)
    if exit_zero:
        result.failing = 0
    report_and_exit(result, format, output)
