"""Test that scripts and text notebooks are rerun, and that results use the file's line numbers."""

import pytest

from arviz_audit.rerun.cells import build_cells
from tests.rerun.notebooks import load_document, mark_project_root, rerun_files, write_file, write_notebook

DOCUMENTS = {
    "script.py": """
        import argparse, pathlib, sys
        import arviz as az

        def main():
            argparse.ArgumentParser().parse_args()
            assert pathlib.Path(__file__).is_file()
            print(az.hdi(list(range(100)))[1] > 90)

        az.hdi(list(range(100)), 0.5)
        if __name__ == "__main__":
            sys.exit(main())
        """,
    "quarto.qmd": """
        ```python
        raise SystemError
        ```

        - In a list:

          ```{python}
          #| label: first
          import arviz as az

          print(az.hdi(list(range(100)))[1] > 90)
          ```

        ```{python}
        #| eval: false
        raise SystemError
        ```
        """,
    "marimo_notebook.py": """
        import marimo
        app = marimo.App()

        @app.cell
        def _(az):
            # It runs after the cell below.
            print(az.hdi(list(range(100)))[1] > 90)
            return

        @app.cell
        def _():
            import arviz as az
            return (az,)

        @app.cell
        def _():
            raise type("MarimoStopError", (BaseException,), {})  # as `mo.stop` does
            unset = 1
            return (unset,)

        @app.cell
        def _(unset):
            print(unset)
            return
        """,
}


def test_rerun_reports_file_lines_for_script_quarto_and_marimo(defective_python, tmp_path):
    paths = [write_file(mark_project_root(tmp_path) / name, text) for name, text in DOCUMENTS.items()]
    paths[1].write_bytes(paths[1].read_bytes().replace(b"\n", b"\r\n"))
    runs = rerun_files(defective_python, *paths, jobs=2)
    assert [run.failure for run in runs] == [None] * 3
    locations = [[(entry.cell, entry.line, entry.inner_line) for entry in run.intervals] for run in runs]
    assert locations == [[(None, 9, None), (None, 11, 7)], [(None, 11, None)], [(None, 7, None)]]
    assert [entry.line for entry in runs[2].not_replayed] == [17, 23]
    changes = [[(entry.line, entry.old, entry.new) for entry in run.changed_outputs] for run in runs]
    assert changes == [[(line, "True", "False")] for line in (7, 11, 7)]


@pytest.mark.parametrize(
    ("source", "expected_source"),
    [
        ("%pip install -U arviz\na = 1", "pass\na = 1"),
        ("if a:\n    !pip -q install a \\\n b\nc", "if a:\n    pass\n\nc"),
        ("!{sys.executable} -m pip install pymc", "pass"),
        ("!conda install pymc", "pass"),
        ("!pip list", "!pip list"),
        ("text = '''\npip install a\n'''", "text = '''\npip install a\n'''"),
        ("%%writefile setup.sh\npip install a", "%%writefile setup.sh\npip install a"),
    ],
)
def test_install_commands_are_replaced_with_pass(tmp_path, source, expected_source):
    [cell] = build_cells(load_document(write_notebook(tmp_path / "a.ipynb", source)))
    assert cell.source == expected_source
