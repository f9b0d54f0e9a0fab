"""The click group, which imports each command lazily and reserves exit code 1 for findings."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

from arviz_audit.core.errors import SetupError

COMMAND_NAMES = ("check", "migrate", "rerun", "rules", "verify")  # each is also a module name
EXIT_FAILURE = 2
EXIT_INTERRUPTED = 130  # the shell's exit code for SIGINT
EXIT_BROKEN_PIPE = 141  # the shell's exit code for SIGPIPE


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        command: click.Command = getattr(import_module(f"{__package__}.{cmd_name}"), cmd_name)
        return command

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _map_errors_to_exit_codes():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _map_errors_to_exit_codes():
            return super().invoke(ctx)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run the CLI with process-wide setup, which tests skip by calling the `main` method directly."""
        # A stream is None if the process was started with its file descriptor closed.
        sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
        sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
        gc.disable()  # `call_safely` collects garbage between files
        exit_status = SystemExit(None)
        # Registered first, so that it runs after the exit handlers of libraries.
        atexit.register(lambda: _exit_without_teardown(exit_status.code))
        try:
            return self.main(*args, **kwargs)
        except SystemExit as system_exit:
            exit_status.code = system_exit.code
            raise


def _exit_without_teardown(exit_code: object) -> None:
    """Exit without Python's object finalization, which would take a tenth of a short run's time."""
    if isinstance(exit_code, int):
        with suppress(OSError):  # Python reports the error during its normal shutdown
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_code)


@contextmanager
def _map_errors_to_exit_codes() -> Iterator[None]:
    """Convert each exception to its own exit code, where click would exit with 1."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.ClickException as error:
        error.show()
        sys.exit(EXIT_FAILURE)
    except KeyboardInterrupt, click.Abort:
        _exit_with_message("Interrupted.", EXIT_INTERRUPTED)
    except BrokenPipeError:
        _exit_with_message("", EXIT_BROKEN_PIPE)
    except (SetupError, OSError) as error:
        _exit_with_message(f"Error: {error}", EXIT_FAILURE)
    except Exception:
        from traceback import format_exc

        _exit_with_message(
            f"{format_exc()}arviz-audit failed. This is a fault in the tool: please report it.", EXIT_FAILURE
        )


def _exit_with_message(message: str, exit_code: int) -> None:
    from arviz_audit.reports.terminal import print_stderr

    try:
        if message:
            print_stderr(message)
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:  # Python would retry the flush at exit and print an error
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(exit_code)
