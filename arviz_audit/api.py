"""The Python API. In Jupyter, a result displays as the audit page."""

from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any, Literal

from msgspec.structs import replace

from arviz_audit.commands.check import CheckRun
from arviz_audit.commands.rerun import rerun_paths
from arviz_audit.commands.verify import verify_paths
from arviz_audit.core.errors import SetupError
from arviz_audit.core.model import Finding, Severity
from arviz_audit.core.rerun_results import Run
from arviz_audit.core.verification_results import Verified
from arviz_audit.engine.selection import split_selectors
from arviz_audit.reports.result import Result
from arviz_audit.rerun.options import RerunOptions
from arviz_audit.workspace.targets import Flags, StrPath, find_targets

__all__ = ["Finding", "Result", "Run", "SetupError", "Verified", "check", "rerun", "verify"]

_DEFAULT_OPTIONS = RerunOptions()


def check(
    *paths: StrPath,
    arviz: str | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    fail_on: Literal["warning", "error"] | None = None,
    baseline: StrPath | None = None,
    processes: int | None = 1,
) -> Result:
    """Audit files and directories, by default the working directory, without running or changing them.

    The config applies as on the command line, and the arguments are its flags. `processes=None` uses
    every core on a large tree. Raises `SetupError` for a wrong path, argument or config.
    """
    if fail_on not in (None, *Severity):
        raise SetupError(f'`fail_on` is "warning" or "error", not {fail_on!r}.')
    flags = Flags(
        arviz=None if arviz is None else _validate_string("arviz", arviz),
        select=_parse_selectors("select", select),
        ignore=_parse_selectors("ignore", ignore),
        fail_on=Severity(fail_on) if fail_on else None,
        baseline=_validate_path("baseline", baseline) if baseline else None,
    )
    if processes is not None:
        _validate_positive("processes", processes, int)
    check_run = CheckRun(find_targets(_validate_paths(paths), flags), paths)
    return check_run.build_result(check_run.process_targets(processes=processes))


def rerun(
    *paths: StrPath,
    python: StrPath | None = None,
    timeout: float = _DEFAULT_OPTIONS.timeout,
    jobs: int = _DEFAULT_OPTIONS.jobs,
    dask: str | None = None,
    in_place: bool = False,
    draws: StrPath | Iterable[StrPath] = (),
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
) -> Result:
    """Execute the files that may compute an interval, and audit them with what was observed.

    This runs their code and is no sandbox. The result's `runs` hold each interval under both defaults.
    A path may be a saved posterior, and `draws` names saved posteriors that replace the sampler calls.
    """
    draws_paths = tuple(_validate_path("draws", file) for file in _coerce_to_list("draws", draws))
    options = replace(
        _build_rerun_options(python, timeout, jobs, dask), in_place=bool(in_place), draws=draws_paths
    )
    flags = Flags(select=_parse_selectors("select", select), ignore=_parse_selectors("ignore", ignore))
    return rerun_paths(_validate_paths(paths), flags, options)


def verify(
    *paths: StrPath,
    old_python: StrPath,
    python: StrPath | None = None,
    against: str = "HEAD",
    timeout: float = _DEFAULT_OPTIONS.timeout,
    jobs: int = _DEFAULT_OPTIONS.jobs,
    dask: str | None = None,
) -> Result:
    """Run each file as it is in git on `old_python`, and as it is now on `python`, with the same draws.

    This runs their code and is no sandbox. The result's `verified` says for each file whether it is the same.
    """
    options = _build_rerun_options(python, timeout, jobs, dask)
    return verify_paths(
        _validate_paths(paths),
        _validate_path("old_python", old_python),
        _validate_string("against", against),
        options,
    )


def _build_rerun_options(python: StrPath | None, timeout: float, jobs: int, dask: str | None) -> RerunOptions:
    _validate_positive("timeout", timeout, int | float)
    _validate_positive("jobs", jobs, int)
    address = None if dask is None else _validate_string("dask", dask)
    return RerunOptions(_validate_path("python", python) if python else None, timeout, jobs, address)


def _validate_paths(paths: Iterable[object]) -> list[str]:
    nested_paths = next((path for path in paths if isinstance(path, list | tuple | set)), None)
    if nested_paths is not None:
        raise SetupError(
            f"Give each path as an argument of its own, as in `check(*paths)`, not {nested_paths!r}."
        )
    return [_validate_path("paths", path) for path in paths]


def _validate_path(name: str, path: object) -> str:
    return _validate_string(
        name, fspath(path) if isinstance(path, PathLike) else path, "a string or a `Path`"
    )


def _validate_string(name: str, value: object, expected: str = "a string") -> str:
    if not isinstance(value, str) or "\0" in value:
        raise SetupError(f"`{name}` takes {expected}, not {value!r}.")
    return value


def _coerce_to_list(name: str, values: object) -> list[object]:
    if isinstance(values, str | PathLike):
        return [values]
    if not isinstance(values, Iterable):
        raise SetupError(f"`{name}` takes a string or a list, not {values!r}.")
    return list(values)


def _parse_selectors(name: str, selectors: object) -> tuple[str, ...]:
    return split_selectors(
        [_validate_string(name, selector) for selector in _coerce_to_list(name, selectors)]
    )


def _validate_positive(name: str, value: Any, expected_type: Any) -> None:
    if not (isinstance(value, expected_type) and value > 0):
        raise SetupError(
            f"`{name}` must be a positive {'whole ' * (expected_type is int)}number, not {value!r}."
        )
