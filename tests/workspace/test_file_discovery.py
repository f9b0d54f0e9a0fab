import os

import pytest

from arviz_audit.workspace.targets import Flags, find_targets
from tests.commandline import WARNING_SOURCE, Project, build_notebook_json, run_subprocess

FENCED_SOURCE = f"```python\n{WARNING_SOURCE}```\n"
PROJECT_FILES = {
    ".gitignore": "\ufeffbuild/\r\n*.gen.py\r\n!keep.gen.py\r\n/top.py\r\n!\r\nbad\\\r\n",
    "arviz-audit.toml": 'exclude = ["archive", "docs/*.py"]',
    "a.py": WARNING_SOURCE,
    "B.IPYNB": build_notebook_json(WARNING_SOURCE),
    "café/é.qmd": f"```{{python}}\n{WARNING_SOURCE}```\n",
    "myst.md": f"```{{code-cell}}\n{WARNING_SOURCE}```\n",
    "keep.gen.py": WARNING_SOURCE,
    "sub/top.py": WARNING_SOURCE,
    "sub/.gitignore": "local.py\n!back.gen.py\n",
    "sub/back.gen.py": WARNING_SOURCE,
    "README.md": FENCED_SOURCE,
    "notes.txt": WARNING_SOURCE,
    "top.py": WARNING_SOURCE,
    "x.gen.py": WARNING_SOURCE,
    "sub/local.py": WARNING_SOURCE,
    "build/a.py": WARNING_SOURCE,
    "build/keep.gen.py": WARNING_SOURCE,
    "archive/deep/a.py": WARNING_SOURCE,
    "docs/conf.py": WARNING_SOURCE,
    ".ipynb_checkpoints/a.py": WARNING_SOURCE,
    "myenv/pyvenv.cfg": "",
    "myenv/lib/a.py": WARNING_SOURCE,
    "conda/conda-meta/history": "",
    "conda/a.py": WARNING_SOURCE,
}
DISCOVERED_PATHS = [
    "B.IPYNB",
    "a.py",
    "café/é.qmd",
    "keep.gen.py",
    "myst.md",
    "sub/back.gen.py",
    "sub/top.py",
]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, PROJECT_FILES)


def test_discovery_finds_only_scripts_and_notebooks(project):
    assert project.get_finding_paths() == DISCOVERED_PATHS
    assert project.get_json_report()["files"] == len(DISCOVERED_PATHS)


def test_force_exclude_on_all_files_matches_discovery(project):
    assert project.get_json_report("--force-exclude", *PROJECT_FILES) == project.get_json_report()


@pytest.mark.parametrize("name", ["README.md", "notes.txt", "top.py", "archive/deep/a.py", "myenv/lib/a.py"])
def test_explicit_file_is_checked_despite_exclusions(project, name):
    assert project.get_finding_paths(name) == [name]


@pytest.mark.parametrize(("directory", "file"), [("build", "build/a.py"), ("archive", "archive/deep/a.py")])
def test_explicit_directory_is_checked_unless_force_exclude(project, directory, file):
    assert file in project.get_finding_paths(directory)
    assert project.get_finding_paths("--force-exclude", directory) == []


def test_parent_gitignore_applies_in_subdirectory(project):
    project.write_files({"sub/y.gen.py": WARNING_SOURCE})
    assert project.get_finding_paths(subdirectory="sub") == ["back.gen.py", "top.py"]
    assert project.get_finding_paths("../a.py", subdirectory="sub") == ["../a.py"]


PATTERNS = [
    *["a.py", "/a.py", "?.py", "*b*", "d**.py", "**.py", "x y.py", "a.py  ", "#c.py", "\\#c.py", "\\"],
    *["*.py[cod]", "*.p[xy]", "[^a].py", "[!a].py", "[a-b].py", "[z-a].py", "[a", "[[]a"],
    *["d/", "/d", "d/*", "d/**", "**/e", "d/**/b.py", "d/e/", "e*/", "*", "/", "**", "/*"],
]


@pytest.mark.parametrize("negation", ["", "!b.py", "!d/", "!*/", "!d/e"])
def test_discovery_matches_git_ls_files(tmp_path, monkeypatch, negation):
    names = [
        f"{directory}{name}.py"
        for directory in ("", "d/", "d/e/", "e/d/")
        for name in ("a", "b", "#c", "x y")
    ]
    project = Project(tmp_path, dict.fromkeys(names, ""))
    run_subprocess("git", "init", cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    for pattern in PATTERNS:
        project.write_files({".gitignore": f"{pattern}\n{negation}\n"})
        git_result = run_subprocess(
            "git", "ls-files", "-oz", "--exclude-per-directory=.gitignore", "*.py", cwd=tmp_path
        )
        discovered_paths = [target.display_path for target in find_targets([], Flags())]
        assert discovered_paths == sorted(git_result.stdout.split("\0")[:-1]), pattern


def test_gitignore_outside_repository_is_not_applied(tmp_path):
    (tmp_path / ".gitignore").write_text("*.py")
    assert Project(tmp_path / "repository", {"a.py": WARNING_SOURCE}).get_finding_paths() == ["a.py"]


def test_duplicate_and_symlinked_paths_are_checked_once_under_real_name(tmp_path):
    project = Project(tmp_path, {"z.py": WARNING_SOURCE})
    (tmp_path / "link.py").symlink_to("z.py")
    assert project.get_finding_paths(".", "z.py", tmp_path / "z.py") == ["z.py"]


def test_symlink_cycles_fifos_and_broken_links_are_reported_as_unreadable(tmp_path):
    project = Project(tmp_path, {"z.py": WARNING_SOURCE})
    (tmp_path / "again").symlink_to(".")
    (tmp_path / "folder.py").symlink_to(".")
    (tmp_path / "loop.py").symlink_to("loop.py")
    (tmp_path / "dead.ipynb").symlink_to("nowhere")
    (tmp_path / "README.md").symlink_to("nowhere")
    for name in ("pipe.py", ".gitignore", "pyproject.toml"):
        os.mkfifo(tmp_path / name)
    unreadable_findings = [("dead.ipynb", "AZ501"), ("loop.py", "AZ501"), ("pipe.py", "AZ501")]
    assert project.get_findings() == [*unreadable_findings, ("z.py", "AZ101")]


def test_unlistable_directory_is_reported(tmp_path, monkeypatch):
    project = Project(tmp_path, {"locked/a.py": WARNING_SOURCE, "z.py": WARNING_SOURCE})
    scandir = os.scandir

    def mock_scandir(path):  # chmod has no effect for root, which CI may run as
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", mock_scandir)
    assert project.get_findings() == [("locked", "AZ501"), ("z.py", "AZ101")]
    assert "cannot be listed (Permission denied)" in project.run_check().stdout


def test_non_utf8_file_name_is_escaped(tmp_path):
    assert Project(tmp_path, {os.fsdecode(b"caf\xe9.py"): WARNING_SOURCE}).get_finding_paths() == [
        "caf\\xe9.py"
    ]
