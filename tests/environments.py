"""Real ArviZ installations for the tests, built with uv on first use.

`python -m tests.environments [NAME...]` builds them ahead of time and prints their interpreters.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

ENVIRONMENTS_DIRECTORY = Path(__file__).parent.parent / ".envs"
KERNEL_NAME = "arviz-audit-test"
# h5py, which ArviZ 0.x imports and ArviZ 1 saves with, has no build for Python 3.15.
DEFAULT_PYTHON_VERSION = (ENVIRONMENTS_DIRECTORY.parent / ".python-version").read_text().strip()
# The libraries in the API snapshots are pinned, so that a new release of one does not fail the tests.
XARRAY_PIN = "xarray==2026.12.0"
REQUIREMENTS = {
    "old": [
        "arviz==0.23.4",
        "pymc==5.28.5",
        "bambi==0.17.2",
        XARRAY_PIN,
        "numba>=0.63",  # no pre-release, which a resolver prefers to an older numpy
        "matplotlib<3.11",  # with 3.11, the arviz-plots that Bambi brings breaks `import arviz`
        "ipykernel",
    ],
    "new": [
        "arviz==1.4.0",
        "arviz-base==1.4.0",
        "arviz-plots==1.4.0",
        "arviz-stats==1.4.0",
        "pymc==6.5.2",
        "bambi==0.21.0",
        XARRAY_PIN,
        "numba==0.68.*",
        "matplotlib",
        "h5netcdf",
        "h5py",
        "ipykernel",
    ],
    # In arviz-stats 1.3.1, `summary` puts equal-tailed bounds under `hdi` column headers.
    "defective": ["arviz==1.3.*", "arviz-stats==1.3.1", "ipykernel"],
    "arviz-0.12": [
        "arviz==0.12.1",
        "matplotlib<3.7",
        "numpy<1.24",
        "pandas<1.5",
        "scipy<1.10",
        "setuptools<70",
        "xarray<2023",
    ],
    "newest-python": ["arviz==1.4.*", "matplotlib", "ipykernel"],
}
PYTHON_VERSION_OVERRIDES = {"newest-python": "3.15", "arviz-0.12": "3.10"}


def ensure_interpreter(name, requirements=None):
    """Return the Python of environment `name`, building it first if it is missing, incomplete or stale."""
    requirements = requirements or REQUIREMENTS[name]
    directory, version = (
        ENVIRONMENTS_DIRECTORY / name,
        PYTHON_VERSION_OVERRIDES.get(name, DEFAULT_PYTHON_VERSION),
    )
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp_path, expected_stamp = (
        directory / "requirements.txt",
        "\n".join([f"# Python {version}", *requirements]),
    )
    ENVIRONMENTS_DIRECTORY.mkdir(exist_ok=True)
    with FileLock(ENVIRONMENTS_DIRECTORY / f"{name}.lock"):
        if not (python.exists() and stamp_path.exists() and stamp_path.read_text() == expected_stamp):
            shutil.rmtree(directory, ignore_errors=True)
            _run_uv("venv", "--no-project", "--python", version, directory)
            _run_uv("pip", "install", "--python", python, *requirements)
            stamp_path.write_text(expected_stamp)
    return python


def install_kernel(python, directory):
    """Install `python` as kernel `KERNEL_NAME`, and return the environment variables that expose it."""
    command = [python, "-m", "ipykernel", "install", "--name", KERNEL_NAME, "--prefix", directory]
    subprocess.run(command, check=True, capture_output=True)
    return {"JUPYTER_PATH": str(Path(directory, "share", "jupyter"))}


def _run_uv(*arguments):
    # pyenv's shims hide every version but the selected one, so add each version's `bin` directory to PATH. If
    # none has the requested version, uv downloads it.
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    search_path = os.pathsep.join(
        [os.environ.get("PATH", ""), *map(str, sorted(pyenv_root.glob("versions/*/bin")))]
    )
    command = [find_uv_bin(), *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | {"PATH": search_path}, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"Could not build a test environment: {' '.join(command)}\n{result.stderr}")


if __name__ == "__main__":
    for environment_name in sys.argv[1:] or REQUIREMENTS:
        print(ensure_interpreter(environment_name))
