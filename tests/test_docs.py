"""Test the examples in the README and the upgrade guide, and the links between documentation pages."""

import re
import shlex
import shutil

import pytest

from tests.commandline import ROOT, Project, run_subprocess

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "CHANGELOG.md"]
CONSOLE_EXAMPLE_PATTERN = re.compile(r"(?s)```console\n\$ (.*?)```")


def assert_example_output(project, example, replacements=None):
    """Run the command in `example` and compare its output. An expected line of `...` matches any lines."""
    command, _, expected = example.partition("\n")
    output = project.run_cli(
        *[(replacements or {}).get(argument, argument) for argument in shlex.split(command)[1:]]
    ).stdout
    assert re.fullmatch(".*".join(map(re.escape, expected.split("...\n"))), output, re.DOTALL), output


@pytest.mark.parametrize(
    "example", CONSOLE_EXAMPLE_PATTERN.findall(README), ids=lambda example: example.split()[1]
)
def test_readme_example_prints_documented_output(example, tmp_path, new_python, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(new_python.parent.parent))
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    assert_example_output(Project(tmp_path), example)


def test_upgrade_guide_commands_print_documented_output(tmp_path, old_python, new_python):
    guide = (ROOT / "docs" / "upgrade.md").read_text(encoding="utf-8")
    script = re.search(r"(?s)```python\n(.*?)```", guide)[1]
    project = Project(tmp_path, {"wax.py": script, "requirements.txt": "arviz<1\npymc<6\n"})
    for command in ("init", "add .", "-c user.name=A -c user.email=a@example.org commit --message=Start"):
        run_subprocess("git", *command.split(), cwd=tmp_path)

    check, migrate, verify, final_check = CONSOLE_EXAMPLE_PATTERN.findall(guide)
    assert_example_output(project, check)
    assert_example_output(project, migrate)
    project.write_files({"requirements.txt": "arviz>=1.4\npymc>=6\n"})
    assert_example_output(project, verify, {".venv": old_python, "../new": new_python})
    assert_example_output(project, final_check)


def test_readme_links_to_every_documentation_page():
    table = README.partition("## Documentation")[2]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in table] == []


def test_ci_script_runs_readme_quickstart_commands():
    commands = re.findall(r"(?m)^python tools/quickstart.py \w+", README)
    assert len(commands) == 2 and set(commands) <= set((ROOT / ".ci" / "run").read_text().splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documentation_link_targets_and_anchors_exist(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
