"""The `arviz-audit` program."""

import click

from arviz_audit import __version__
from arviz_audit.cli.command_group import LazyCommandGroup


@click.group(
    cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="arviz-audit", message="%(prog)s %(version)s")
def main() -> None:
    """Find, explain and port what ArviZ 1's new default interval changes.

    By default, ArviZ 0.x gave a 94% HDI, and ArviZ 1 gives an 89% equal-tailed interval. Start with
    `arviz-audit check`. To move a project to ArviZ 1, go on with `migrate` and then `verify`.

    A command exits with 0 if there is nothing to report, with 1 if there are findings, and with 2 if it was
    used wrongly or the tool failed.
    """
