"""Select the Python interpreter for a document, and query its installed packages."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from arviz_audit.core.rerun_results import RunFailure
from arviz_audit.rerun.options import RerunError

ENVIRONMENT_DIRECTORIES = (".venv", "venv", "env", ".conda", ".pixi/envs/default")
MIN_PYTHON_VERSION = (3, 9)
QUERY_SCRIPT = """
import sys
sys.path[:] = filter(None, sys.path)  # files in the working directory must not shadow these modules
import json
info = {"version": sys.version_info[:2]}
if sys.version_info >= (3, 8):
    from importlib import metadata, util
    info["ipykernel"], info["pip"] = bool(util.find_spec("ipykernel")), bool(util.find_spec("pip"))
    info["has_other_library"] = any(map(util.find_spec, ("numpyro", "preliz")))
    for name in ("arviz-stats", "arviz"):
        for distribution in metadata.distributions(name=name):
            info["arviz"] = distribution.version
            break
print("\\n" + json.dumps(info))
"""


class PythonInfo(Struct, frozen=True):
    version: tuple[int, int]
    arviz: str | None = None
    ipykernel: bool = False
    pip: bool = False
    has_other_library: bool = False  # NumPyro or PreliZ, whose intervals are observable without ArviZ


def select_python(requested: str | None, directory: Path, root: Path, flag: str = "--python") -> str:
    """Return the interpreter's absolute path, unresolved, since a virtual environment's is a symlink."""
    if requested:
        requested = os.path.expanduser(requested)
        if not (executable := _find_executable(Path(requested)) or shutil.which(requested)):
            raise RerunError(f"{flag}: {requested} is not an interpreter or an environment.")
        return os.path.abspath(executable)
    directories = [parent for parent in (directory, *directory.parents) if parent.is_relative_to(root)]
    project_envs = [parent / name for parent in directories for name in ENVIRONMENT_DIRECTORIES]
    conda_envs = [os.environ.get("CONDA_PREFIX")]
    # conda activates `base` in every shell, so it ranks below the project's environments.
    candidates = (
        [*project_envs, *conda_envs]
        if os.environ.get("CONDA_DEFAULT_ENV") == "base"
        else [*conda_envs, *project_envs]
    )
    pythons = (
        _find_executable(Path(environment))
        for environment in (os.environ.get("VIRTUAL_ENV"), *candidates)
        if environment
    )
    return os.path.abspath(next(filter(None, pythons), sys.executable))


def _find_executable(environment: Path) -> str | None:
    names = ("bin/python", "Scripts/python.exe", "python.exe")
    return next(filter(None, (shutil.which(environment.absolute() / name) for name in names)), None)


def inspect_python(python: str, flag: str = "--python") -> PythonInfo:
    try:
        command = [python, "-c", QUERY_SCRIPT]
        process = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True
        )
        return msgspec.json.decode(process.stdout.strip().rpartition(b"\n")[2], type=PythonInfo)
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
        raise RerunError(f"{python} does not work as a Python; name another with {flag}.") from error


def shorten_python_path(python: str) -> str:
    """Return `python` relative to the working directory, or else only from its environment's directory on."""
    path = Path(python)
    if path.is_relative_to(Path.cwd()) and Path.cwd() != Path(path.anchor):
        return str(path.relative_to(Path.cwd()))
    return os.path.join("...", *path.parts[max(2, len(path.parts) - 3) :])


def strip_environment_paths(text: str, python: str) -> str:
    """Shorten the absolute paths of `python` and its `lib` directory in the error message `text`."""
    short_path = shorten_python_path(python)
    lib_path, short_lib_path = (
        os.path.join(Path(path).parent.parent, "lib", "") for path in (python, short_path)
    )
    return text.replace(python, short_path).replace(lib_path, short_lib_path)


def check_prerequisites(python: str, python_info: PythonInfo) -> RunFailure | None:
    name = shorten_python_path(python)
    if python_info.version < MIN_PYTHON_VERSION:
        version, min_version = (
            ".".join(map(str, parts)) for parts in (python_info.version, MIN_PYTHON_VERSION)
        )
        return RunFailure(
            f"{name} is Python {version}", advice=f"Give --python a Python {min_version} or later."
        )
    availability = {
        "ipykernel": python_info.ipykernel,
        "arviz": python_info.arviz or python_info.has_other_library,
    }
    if not (missing := [package for package, is_installed in availability.items() if not is_installed]):
        return None
    quoted = subprocess.list2cmdline([name]) if os.name == "nt" else shlex.quote(name)
    if name.startswith("..."):  # an abbreviated path cannot be used in a command
        instruction, install_command = (
            "In that environment, run",
            "python -m pip install" if python_info.pip else "uv pip install",
        )
    else:
        instruction, install_command = (
            "Run",
            f"{quoted} -m pip install" if python_info.pip else f"uv pip install --python {quoted}",
        )
    return RunFailure(
        f"{name} has no {' and no '.join(missing)}",
        advice=f"{instruction} `{install_command} {' '.join(missing)}`, "
        "or name the project's own environment with --python.",
    )
