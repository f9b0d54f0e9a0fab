"""The environment variables of a run, which prevent its subprocesses from installing packages."""

import os
import shlex
import shutil
from pathlib import Path

from arviz_audit.instrumentation.write_protection import install_detection
from arviz_audit.rerun.git import get_environment_without_git

RUN_ID_VARIABLE = "ARVIZ_AUDIT_RUN"  # inherited by all of the kernel's subprocesses, even detached ones
# These cover an installer that a script calls by its full path, bypassing the shims.
DRY_RUN_VARIABLES = {"PIP_DRY_RUN": "1", "CONDA_DRY_RUN": "true", "MAMBA_DRY_RUN": "true", "UV_NO_SYNC": "1"}
SHIM_TEMPLATE = """#!/bin/sh
for word do case "$word" in run) break;; {verbs}) exit 0;; esac; done
exec {real} "$@"
"""


def build_run_environment(python: str, directory: Path, temp_directory: Path) -> dict[str, str]:
    """Return the variables for a run in `directory`, creating their directories in `temp_directory`."""
    tmpdir, shim_directory = temp_directory / "tmp", temp_directory / "bin"
    tmpdir.mkdir()
    search_path = os.pathsep.join([os.path.dirname(python), os.environ.get("PATH", os.defpath)])
    _write_installer_shims(shim_directory, search_path)
    return get_environment_without_git() | {
        RUN_ID_VARIABLE: str(temp_directory),
        "PATH": os.pathsep.join([str(shim_directory), search_path]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(shim_directory), os.environ.get("PYTHONPATH")])),
        "PWD": str(directory),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # never opens a blocking window
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(tmpdir)),
        **DRY_RUN_VARIABLES,
    }


def _write_installer_shims(directory: Path, search_path: str) -> None:
    """Write shims that skip installs in nested scripts, whose commands the instrumentation cannot inspect."""
    directory.mkdir()
    shutil.copy(install_detection.__file__, directory / "sitecustomize.py")
    for name in install_detection.INSTALLERS if os.name == "posix" else ():
        if executable := shutil.which(name, path=search_path):
            script = SHIM_TEMPLATE.format(
                verbs="|".join(install_detection.SUBCOMMANDS), real=shlex.quote(executable)
            )
            (directory / name).write_bytes(os.fsencode(script))
            (directory / name).chmod(0o755)
