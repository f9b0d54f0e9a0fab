"""The `check` command. Imports are lazy, because a pre-commit hook starts it on every commit."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from arviz_audit.cli import options
from arviz_audit.core.model import FixMode
from arviz_audit.reports import get_required_details

if TYPE_CHECKING:
    from arviz_audit.commands.aggregation import FileResults
    from arviz_audit.commands.check import CheckRun
    from arviz_audit.reports.result import Result
    from arviz_audit.workspace.targets import Flags

FIX_MODES = {None: FixMode.PIN, "prose": FixMode.KEEP_PROSE, "numbers": FixMode.KEEP_NUMBERS}


@click.command()
@options.paths
@options.format
@options.output
@options.arviz
@options.select
@options.ignore
@options.fail_on
@options.errors_only
@options.exit_zero
@click.option(
    "--fix", is_flag=True, help="Add to each call the kind and level of interval that it gives today."
)
@click.option(
    "--keep",
    type=click.Choice(["prose", "numbers"]),
    help="With --fix, say what stays where text and code disagree: `prose` changes the call to fit the text, "
    "and `numbers` rewords the text to fit the call.",
)
@click.option("--interactive", is_flag=True, help="With --fix, ask you how to settle each contradiction.")
@click.option("--diff", is_flag=True, help="Print the changes that --fix would make, and write nothing.")
@click.option("--baseline", type=click.Path(dir_okay=False), help="Hide the findings that this file accepts.")
@click.option("--no-baseline", is_flag=True, help="Show accepted findings too, whatever the config says.")
@options.make_output_option("--write-baseline", "Accept today's findings, and record them in this file.")
@click.option(
    "--prune-baseline", is_flag=True, help="Drop mended findings from the baseline, and record renamed files."
)
@click.option("--statistics", is_flag=True, help="Count the findings of each rule instead of listing them.")
@click.option("--stdin-filename", type=click.Path(readable=False), help="Check standard input as this file.")
@options.config
@options.exclude
@options.force_exclude
def check(
    paths: tuple[str, ...],
    format: str,
    output: str | None,
    fix: bool,
    keep: str | None,
    interactive: bool,
    diff: bool,
    errors_only: bool,
    exit_zero: bool,
    write_baseline: str | None,
    prune_baseline: bool,
    statistics: bool,
    stdin_filename: str | None,
    **flag_values: Any,
) -> None:
    """Find default intervals, and text that misstates one.

    Reads the scripts and notebooks in each PATH, or in the working directory if you give none. It never runs
    them, and changes them only with --fix. An error is wrong today; a warning goes wrong with an upgrade.
    """
    from arviz_audit.cli.output import hide_warnings, report_and_exit, report_totals_and_exit
    from arviz_audit.commands.check import CheckRun
    from arviz_audit.commands.check_file import check_file
    from arviz_audit.reports.terminal import show_progress, write_stream
    from arviz_audit.workspace.targets import Flags, build_stdin_targets, find_targets

    _reject_usage_if(keep and not (fix or diff), "--keep needs --fix or --diff.")
    _reject_usage_if(
        interactive and (not fix or diff or keep or stdin_filename),
        "--interactive needs --fix, and takes no --diff, --keep or --stdin-filename.",
    )
    _reject_usage_if(
        interactive and not (sys.stdin and sys.stdin.isatty()), "--interactive needs a terminal."
    )
    _reject_usage_if(
        diff and (output or format != "text"), "--diff prints a diff, so it takes no --format or --output."
    )
    _reject_usage_if(
        errors_only and flag_values["fail_on"] == "warning",
        "--errors-only hides the warnings, so it takes no --fail-on warning.",
    )
    _reject_usage_if(
        write_baseline and flag_values["baseline"], "Give --baseline or --write-baseline, not both."
    )
    _reject_usage_if(
        (write_baseline or prune_baseline) and (diff or stdin_filename),
        "A baseline is not written with --diff or --stdin-filename.",
    )
    _reject_usage_if(
        "-" in paths and not stdin_filename, "Standard input needs --stdin-filename, which gives its format."
    )
    _reject_usage_if(
        stdin_filename and paths not in ((), ("-",), (stdin_filename,)),
        "--stdin-filename takes no other PATH.",
    )

    flag_values["baseline"] = write_baseline or flag_values["baseline"]
    flags = Flags(**flag_values, details=get_required_details(format))
    content = sys.stdin.buffer.read() if stdin_filename else b""
    targets = (
        build_stdin_targets(stdin_filename, content, flags) if stdin_filename else find_targets(paths, flags)
    )
    _reject_usage_if(
        prune_baseline and targets and not any(target.baseline for target in targets),
        "--prune-baseline needs --baseline, or `baseline` in the config.",
    )
    check_run = CheckRun(targets, [stdin_filename] if stdin_filename else paths, new_baseline=write_baseline)
    process_file = check_file
    if interactive:
        fix = _run_interactive_fix(check_run)
    if fix or diff:
        from arviz_audit.commands.fix import fix_file

        process_file = partial(fix_file, mode=FIX_MODES[keep], only_diff=diff)
    with show_progress("Checking", len(targets)) as advance:
        file_results = check_run.process_targets(process_file, on_done=advance)
    result = check_run.build_result(file_results, prune=prune_baseline)
    result.flags = _get_flags_to_repeat(flags)
    if errors_only:
        hide_warnings(result)
    if diff:
        _show_diff(file_results, result)
    if exit_zero:
        result.failing = 0
    if diff:
        report_totals_and_exit(result, statistics=statistics)
    if fix and stdin_filename:
        write_stream(sys.stdout, b"".join(file_result.output for _, file_result in file_results) or content)
        report_and_exit(result, format, output, statistics=statistics, stream=sys.stderr)
    report_and_exit(result, format, output, statistics=statistics)


def _run_interactive_fix(check_run: CheckRun) -> bool:
    """Prompt for each contradiction. Return False if the user quit, so that no other fix is applied."""
    from arviz_audit.cli.prompts import TerminalPrompter
    from arviz_audit.commands.interactive_fix import fix_interactively

    return fix_interactively(
        [
            target
            for target, file_result in check_run.process_targets()
            if any(finding.claimed for finding in file_result.findings)
        ],
        TerminalPrompter(),
    )


def _reject_usage_if(condition: object, message: str) -> None:
    if condition:
        raise click.UsageError(message)


def _get_flags_to_repeat(flags: Flags) -> list[tuple[str, str]]:
    """Return the flags that a command suggested by the report needs to select the same findings."""
    flag_values = {
        "--arviz": flags.arviz,
        "--select": ",".join(flags.select),
        "--ignore": ",".join(flags.ignore),
    }
    flag_values |= {"--config": flags.config, "--exclude": ",".join(flags.exclude)}
    return [(flag, value) for flag, value in flag_values.items() if value]


def _show_diff(file_results: FileResults, result: Result) -> None:
    """Write only the diff to stdout, so that it can be piped. A non-empty diff marks `result` as failing."""
    from arviz_audit.reports.messages import format_count
    from arviz_audit.reports.terminal import write_diff

    write_diff(b"".join(file_result.output for _, file_result in file_results).decode())
    if result.fixed:
        result.notes.append(f"Would make {format_count(result.fixed, 'fix', 'fixes')}; nothing was written.")
    result.failing, result.fixed = result.failing or result.fixed, 0
