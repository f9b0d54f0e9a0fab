"""Test that a rerun can read every project file and modifies none."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from arviz_audit.rerun import project_copy
from arviz_audit.rerun.options import RerunError
from tests import commandline
from tests.rerun.notebooks import (
    commit_all,
    mark_project_root,
    rerun_files,
    wait_until,
    write_file,
    write_notebook,
)

OVERWRITE_TEMPLATE = """
import os, pathlib, helpers, installed
assert helpers.VALUE == 1 and os.path.isdir("../.git")
assert not any(map(os.path.exists, ["../environment", "../pipe"]))
os.chdir(os.path.join({root!r}, "notebooks"))
for name in ["../data/ignored.csv", "absolute/ignored.csv", "relative.csv", "outside/back/data/ignored.csv",
             "outside/shared.csv", "outside.csv", pathlib.Path(installed.__file__).with_name("table.csv")]:
    assert open(name).read().startswith("kept"), name
    open(name, "a").write(" and changed")
assert open("relative.csv").read().count("changed") == 4
os.remove("a.ipynb")
open(os.devnull, "w").close()
"""
DATABASE_WRITE_SOURCE = """
with sqlite3.connect(root + "/data.db") as database:
    database.execute("insert into t values (2)")
assert sqlite3.connect(f"file:{root}/data.db", uri=True).execute("select count(*) from t").fetchone() == (2,)
"""
SHELL_WRITE_SOURCE = """
!echo ! >> "{root}/data.txt"
os.system("echo system >> " + root.replace(" ", "\\\\ ") + "/data.txt")
subprocess.run([sys.executable, "-c", f"print('list', file=open({root + '/data.txt'!r}, 'a'))"], check=True)
subprocess.run("echo folder >> data.txt", shell=True, cwd=root)
"""
LARGE_FILES_TEMPLATE = """
import glob, os, subprocess
open({starts!r}, "a").write("x")
[huge], [by_python], [by_program] = (glob.glob(pattern) for pattern in ("*.nc", "*.bin", "*.dat"))
assert os.path.getsize(huge) == {size} and os.stat(huge).st_blocks < 100 and not os.path.islink(huge)
with open(by_python, "r+b") as file:
    assert file.read(4) == b"real"
    file.truncate(4)
assert subprocess.check_output(["head", "-c4", by_program]) == b"real"
"""
WRITE_LARGE_FILES = """
import h5py, numpy as np, xarray as xr
values = np.ones(3_000_000)
with h5py.File("first.h5", "w") as file:
    file["values"] = values
xr.Dataset({"values": ("index", values)}).to_netcdf("second.nc")
open("third.dat", "wb").write(b"real" * 2**23)
"""
READ_LARGE_FILES = """
import glob, h5py, xarray as xr
assert h5py.File(glob.glob("*.h5")[0])["values"][-1] == 1
assert xr.open_dataset(glob.glob("*.nc")[0], engine="h5netcdf")["values"][-1] == 1
start = !head -c4 *.dat
assert start == ["real"]
"""
GIT_TEMPLATE = """
import os, subprocess
def git(*words):
    return subprocess.check_output(["git", *words], text=True).strip()
assert git("rev-parse", "--show-toplevel") == os.path.dirname(os.getcwd())
assert (git("rev-parse", "HEAD"), git("status", "--short", "..")) == ({commit!r}, "?? a.ipynb")
git("add", "--all")
git("-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--message", "In the copy")
"""


def read_directory_contents(directory):
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in names)
    return {path: Path(path).read_bytes() for path in paths if os.path.isfile(path)}


def test_rerun_blocks_project_writes_through_links_and_absolute_paths(
    defective_python, tmp_path, monkeypatch
):
    root, outside = tmp_path / "project", tmp_path / "outside"
    for path in (root / "data/ignored.csv", root / "src/table.csv", outside / "shared.csv"):
        write_file(path, "kept")
    for name in (".git/HEAD", "environment/pyvenv.cfg", "src/installed.py"):
        write_file(root / name, "")
    write_file(root / ".gitignore", "data/")
    write_file(root / "notebooks/helpers.py", "VALUE = 1")
    os.mkfifo(root / "pipe")
    links = {"absolute": root / "data", "relative.csv": "../data/ignored.csv", "outside": outside}
    for name, target in {**links, "outside.csv": outside / "shared.csv", "loop": "loop", "up": ".."}.items():
        (root / "notebooks" / name).symlink_to(target)
    (root / "null").symlink_to(os.devnull)
    (outside / "back").symlink_to(root)
    monkeypatch.setenv("PYTHONPATH", str(root / "src"))  # as an editable install does
    target = str(root / "data/ignored.csv")
    write_sources = [f"open({target!r}, 'w')", f"import xarray; xarray.Dataset().to_netcdf({target!r})"]
    paths = [
        write_notebook(root / f"notebooks/{index}.ipynb", cell) for index, cell in enumerate(write_sources)
    ]
    path = write_notebook(root / "notebooks/a.ipynb", OVERWRITE_TEMPLATE.format(root=str(root)))
    original_contents = read_directory_contents(tmp_path)
    relative_run, *absolute_runs = rerun_files(defective_python, path, *paths, jobs=2)
    assert (relative_run.status, relative_run.failure) == ("ok", None)
    assert all("rerun does not change the project" in run.failure.cause for run in absolute_runs)
    assert read_directory_contents(tmp_path) == original_contents


def test_extension_modules_and_shell_commands_do_not_modify_project(old_python, tmp_path):
    root = mark_project_root(tmp_path / "my study")
    write_file(root / "data.txt", "kept")
    with closing(sqlite3.connect(root / "data.db")) as database:
        database.executescript("create table t(a); insert into t values (1)")
    error_tags = ["raises-exception"]
    cells = [
        f"import h5py, os, sqlite3, subprocess, sys\nroot = {str(root)!r}",
        DATABASE_WRITE_SOURCE,
        ("sqlite3.Connection(root + '/data.db').execute('drop table t')", error_tags),
        ("h5py.File(root + '/data.txt', 'w')", error_tags),
        ("os.mkdir(root + '/new')", error_tags),
        SHELL_WRITE_SOURCE,
        f"%%bash\ncd '{root}' && echo bash >> data.txt",
        "assert open('data.txt').read().split() == 'kept! system list folder bash'.split()",
        "open(root + '/data.txt').read()",
    ]
    path = write_notebook(root / "a.ipynb", *cells)
    original_contents = read_directory_contents(tmp_path)
    [run] = rerun_files(old_python, path)
    assert (run.failure.cell, run.project_changes) == (len(cells), ()), run.failure
    assert "has changed its own copy" in run.failure.cause
    assert read_directory_contents(tmp_path) == original_contents and not (root / "new").exists()


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn", "joblib"])
def test_worker_process_does_not_modify_project(method, joblib_python, tmp_path):
    save_source = "import multiprocessing, pathlib, joblib\n"
    save_source += "def save(path):\n    write = pathlib.Path(path).write_text\n"
    save_source += (
        "    joblib.Parallel(2)([joblib.delayed(write)('new')] * 2)"
        if method == "joblib"
        else f"    multiprocessing.get_context({method!r}).Pool(1).apply(write, ['new'])"
    )
    data_path = write_file(mark_project_root(tmp_path) / "data.txt", "kept")
    relative_write_source = "save('data.txt')\nassert open('data.txt').read() == 'new'"
    [run] = rerun_files(
        joblib_python,
        write_notebook(tmp_path / "a.ipynb", save_source, relative_write_source, f"save({str(data_path)!r})"),
    )
    assert (run.failure.cell, data_path.read_text()) == (3, "kept")
    assert "rerun does not change the project" in run.failure.cause


def test_write_from_shell_script_is_blocked_or_reported(defective_python, tmp_path):
    files = {
        "save.sh": f"echo changed > {tmp_path}/data.txt",
        "data.txt": "kept",
        "a.ipynb": commandline.build_notebook_json("import arviz as az\n!sh save.sh\naz.hdi([1, 2], 0.5);"),
    }
    result = commandline.Project(tmp_path, files).run_cli(
        "rerun", "--python", defective_python, "--format", "json"
    )
    [finding] = json.loads(result.stdout)["findings"]
    is_unchanged = (tmp_path / "data.txt").read_text() == "kept"  # true if Linux mounts it read-only
    assert (result.exit_code, finding["family"], finding["code"]) == (
        1,
        "input",
        "AZ503" if is_unchanged else "AZ505",
    )


def test_external_project_change_during_rerun_is_an_error(defective_python, tmp_path):
    root, started_path = tmp_path / "project", tmp_path / "started"
    waiting_source = f"import arviz as az, os, time\nopen({str(started_path)!r}, 'w').close()\n"
    waiting_source += (
        f"while os.path.exists({str(started_path)!r}):\n    time.sleep(0.05)\naz.hdi([1, 2], 0.5);"
    )
    project = commandline.Project(
        root, {"a.ipynb": commandline.build_notebook_json(waiting_source), "gone.csv": "", "edited.csv": ""}
    )

    def edit_project():
        wait_until(started_path.exists)
        project.write_files({"edited.csv": "1", "new/added.csv": ""})
        (root / "gone.csv").unlink()
        started_path.unlink()

    with ThreadPoolExecutor() as pool:
        pool.submit(edit_project)
        result = project.run_cli(
            "rerun", "--python", defective_python, "--select", "default", "--format", "json"
        )
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["code"], finding["severity"]) == (1, "AZ505", "error")
    assert "`edited.csv`, `gone.csv`, `new/added.csv`" in finding["message"]


def test_large_file_is_copied_only_on_access(defective_python, tmp_path):
    root = mark_project_root(tmp_path / "project")
    sizes = {"huge.nc": 50 * project_copy.MAX_COPY_BYTES, "by-python.bin": 2**25, "by-program.dat": 2**25}
    for name, size in sizes.items():
        with (root / name).open("wb") as file:
            file.write(b"real")
            file.truncate(size)
    path = write_notebook(
        root / "a.ipynb", LARGE_FILES_TEMPLATE.format(starts=str(tmp_path / "starts"), size=sizes["huge.nc"])
    )
    [run] = rerun_files(defective_python, path)
    assert (run.failure, run.project_changes) == (None, ())
    assert (tmp_path / "starts").read_text() == "x"
    assert (root / "by-python.bin").stat().st_size == 2**25


@pytest.mark.parametrize("max_bytes", [2**31, 2**22], ids=["copied in advance", "filled on demand"])
def test_file_runs_once_when_compiled_code_reads_a_large_file(max_bytes, new_python, tmp_path, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_COPY_BYTES", max_bytes)
    root, starts_path = mark_project_root(tmp_path / "project"), tmp_path / "starts"
    commandline.run_subprocess(new_python, "-c", WRITE_LARGE_FILES, cwd=root)
    cells = (f"open({str(starts_path)!r}, 'a').write('x')", READ_LARGE_FILES)
    [run] = rerun_files(new_python, write_notebook(root / "a.ipynb", *cells))
    assert (run.failure, starts_path.read_text()) == (None, "x")


@pytest.mark.parametrize(
    ("max_bytes", "comment", "expected_status"),
    [(2**31, "", "ok"), (2**22, "# draws.dat", "ok"), (2**22, "", "error")],
)
def test_unfilled_placeholder_fails_the_run_without_a_restart(
    max_bytes, comment, expected_status, defective_python, tmp_path, monkeypatch
):
    monkeypatch.setattr(project_copy, "MAX_COPY_BYTES", max_bytes)
    root, starts_path = mark_project_root(tmp_path / "project"), tmp_path / "starts"
    (root / "draws.dat").write_bytes(b"real" * 2**23)
    write_file(root / "read.sh", "head -c4 *.dat")
    cells = (
        f"open({str(starts_path)!r}, 'a').write('x')  {comment}",
        "start = !sh read.sh\nassert start == ['real']",
    )
    [run] = rerun_files(defective_python, write_notebook(root / "a.ipynb", *cells))
    assert (run.status, starts_path.read_text()) == (expected_status, "x")
    assert run.status == "ok" or "`draws.dat` was too large to copy in advance" in run.failure.cause


def test_git_works_in_copy_of_sha256_repository(defective_python, tmp_path):
    write_file(tmp_path / "study/data.csv", "kept")
    commandline.run_subprocess("git", "init", "--quiet", "--object-format=sha256", cwd=tmp_path)
    commit = commit_all(tmp_path)
    [run] = rerun_files(
        defective_python, write_notebook(tmp_path / "study/a.ipynb", GIT_TEMPLATE.format(commit=commit))
    )
    assert (len(commit), run.failure) == (64, None)


def test_project_copy_includes_git_and_data_above_nested_package(defective_python, tmp_path):
    repository, unversioned_directory = tmp_path / "repository", tmp_path / "loose"
    for directory in (repository, unversioned_directory):
        write_file(directory / "data/a.csv", "kept")
        mark_project_root(directory / "study")
    commit = commit_all(repository)
    read_source = "assert open('../data/a.csv').read() == 'kept'\nopen('../data/a.csv', 'w').close()"
    paths = [
        write_notebook(repository / "study/a.ipynb", GIT_TEMPLATE.format(commit=commit), read_source),
        write_notebook(unversioned_directory / "study/a.ipynb", read_source),
    ]
    original_contents = read_directory_contents(tmp_path)
    assert [run.failure for run in rerun_files(defective_python, *paths, jobs=2)] == [None, None]
    assert read_directory_contents(tmp_path) == original_contents


def test_oversized_project_is_rejected_unless_copying_is_disabled(defective_python, tmp_path, monkeypatch):
    monkeypatch.setattr(project_copy, "MAX_COPY_BYTES", 10_000)
    write_file(mark_project_root(tmp_path) / "many.csv", "x" * 10_001)
    path = write_notebook(tmp_path / "a.ipynb", "file = open('result.txt', 'w')\nfile.write('left open')")
    source = path.read_bytes()
    with pytest.raises(RerunError, match=r"too large to copy.*--in-place"):
        rerun_files(defective_python, path)
    [run] = rerun_files(defective_python, path, in_place=True)
    assert (run.status, (tmp_path / "result.txt").read_text(), path.read_bytes()) == (
        "ok",
        "left open",
        source,
    )


def test_project_root_prefers_repository_then_package_then_working_directory(tmp_path, monkeypatch):
    write_file(tmp_path / "marked/.git", "gitdir: elsewhere")
    mark_project_root(tmp_path / "marked/inner")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    expected_roots = {
        "marked/a/b": "marked",
        "marked/inner/a": "marked",
        "here/a": "here",
        "away/a": "away/a",
    }
    for directory, root in expected_roots.items():
        assert project_copy.find_copy_root(tmp_path / directory / "a.ipynb") == tmp_path / root
