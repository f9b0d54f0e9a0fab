"""The `verify` command."""

import gc
from functools import partial
from typing import Any

import click

from arviz_audit.cli import options
from arviz_audit.cli.rerun import add_kernel_options


@click.command()
@options.paths
@click.option(
    "--old-python", required=True, metavar="EXE", help="The interpreter or environment that has ArviZ 0.x."
)
@click.option(
    "--python",
    metavar="EXE",
    help="The interpreter or environment that has ArviZ 1.  [default: the active one, or the project's]",
)
@click.option(
    "--against",
    default="HEAD",
    show_default=True,
    metavar="REV",
    help="The git revision from before the port.",
)
@options.format
@options.output
@add_kernel_options
def verify(
    paths: tuple[str, ...],
    old_python: str,
    against: str,
    format: str,
    output: str | None,
    **option_values: Any,
) -> None:
    """Compare a port's results with the old code's.

    Runs each file in PATH twice, in scratch copies of its project: as it is in git on the old libraries, and
    as it is now on the new ones. The second run is given the draws of the first, so each model is fitted only
    once. Then it compares what the two runs printed, displayed, drew, raised and wrote.

    It exits with 0 only if every file is the same. It runs your code with your rights, so verify only code
    that you trust.
    """
    from arviz_audit.cli.output import report_and_exit
    from arviz_audit.commands.verify import verify_paths
    from arviz_audit.reports.terminal import show_progress
    from arviz_audit.rerun.options import RerunOptions

    gc.enable()  # this process is long-lived, and creates garbage outside `call_safely`
    progress_bar = partial(show_progress, "Verifying", is_slow=True)
    report_and_exit(
        verify_paths(paths, old_python, against, RerunOptions(**option_values), progress_bar), format, output
    )
