"""Run the Northgate notebooks on real ArviZ 1, and save their outputs.

From the repository's root, with the `test` extra: python -m tools.refresh_fixtures
"""

import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.environments import KERNEL_NAME, ensure_interpreter, install_kernel

FIXTURES = Path(__file__).parent.parent / "fixtures"


def main():
    with tempfile.TemporaryDirectory() as directory:
        os.environ.update(install_kernel(ensure_interpreter("new"), directory))
        for path in sorted(FIXTURES.glob("northgate*/*.ipynb")):
            notebook = nbformat.read(path, as_version=4)
            NotebookClient(notebook, kernel_name=KERNEL_NAME, record_timing=False).execute(cwd=directory)
            nbformat.write(notebook, path)
            print(path)


if __name__ == "__main__":
    main()
