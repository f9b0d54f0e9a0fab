import pytest

from tests.commandline import CLEAN_SOURCE, IMPORT, WARNING_SOURCE, Project, build_notebook_json

IGNORE_COMMENT = "# arviz-audit: ignore[AZ101]"
HTML_IGNORE_COMMENT = "<!-- arviz-audit: ignore[prose] -->"
CALL = "az.summary(idata)"
CLAIM = "The table shows the 50% HDI of each rate."


def list_lines_and_codes(directory, code, *flags):
    return Project(directory, {"a.py": IMPORT + code}).get_findings(*flags, keys=("line", "code"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "code",
    [
        f"{CALL}  {IGNORE_COMMENT}",
        f"{CALL}  {IGNORE_COMMENT} we want the default",
        f"{CALL}  # type: ignore {IGNORE_COMMENT}",
        f"{CALL}  # arviz-audit: ignore",
        f"{CALL}  # arviz-audit: ignore[default-interval]",
        f"{CALL}  #arviz-audit:ignore [default]",
        f"{IGNORE_COMMENT}\n\n# why\n{CALL}",
        f"az.summary(  {IGNORE_COMMENT}\n    idata,\n)",
        f"print(\n    {CALL},\n)  {IGNORE_COMMENT}",
        "# arviz-audit: ignore[AZ201]\n# The 50% HDI of each rate\naz.hdi(idata, 0.9)",
    ],
)
def test_ignore_comment_suppresses_only_its_statement(tmp_path, code, newline):
    source = f"{CALL}\n{code}\n\n{CALL}\n"
    assert list_lines_and_codes(tmp_path, source.replace("\n", newline)) == [
        (2, "AZ101"),
        (source.count("\n") + 1, "AZ101"),
    ]
    assert Project(tmp_path).get_json_report()["summary"]["suppressed"] == 1


@pytest.mark.parametrize(
    "code",
    [
        f'x = "{IGNORE_COMMENT}", {CALL}',
        f"{CALL}  # do not write arviz-audit: ignore[AZ101]",
        f"{CALL}  # noqa: AZ101",
    ],
)
def test_directive_in_string_or_other_comment_suppresses_nothing(tmp_path, code):
    assert list_lines_and_codes(tmp_path, code) == [(2, "AZ101")]


def test_ignore_comment_on_block_header_excludes_body(tmp_path):
    assert list_lines_and_codes(tmp_path, f"if x:  {IGNORE_COMMENT}\n    {CALL}") == [
        (2, "AZ504"),
        (3, "AZ101"),
    ]


def test_ignore_file_comment_suppresses_findings_in_entire_file(tmp_path):
    cells = (WARNING_SOURCE, CALL, "md:<!-- arviz-audit: ignore-file[default] -->")
    project = Project(
        tmp_path,
        {"a.ipynb": build_notebook_json(*cells), "b.py": f"{WARNING_SOURCE}\n# arviz-audit: ignore-file"},
    )
    result = project.run_check()
    assert result.exit_code == 0
    assert "Not shown: 3 suppressed." in result.stdout


@pytest.mark.parametrize(
    ("markdown", "expected_codes"),
    [
        (f"{CLAIM} {HTML_IGNORE_COMMENT}", []),
        (f"{HTML_IGNORE_COMMENT} {CLAIM}", []),
        (f"{HTML_IGNORE_COMMENT}\n\nAs promised,\nhere it is. {CLAIM}", []),
        (f"{HTML_IGNORE_COMMENT}\nAnother paragraph.\n\n{CLAIM}", ["AZ504", "AZ201"]),
        (f"{CLAIM} `{HTML_IGNORE_COMMENT}`", ["AZ201"]),
        (f"```\n{HTML_IGNORE_COMMENT}\n```\n{CLAIM}", ["AZ201"]),
    ],
)
def test_html_comment_suppresses_only_its_paragraph(tmp_path, markdown, expected_codes):
    assert (
        Project(
            tmp_path, {"a.ipynb": build_notebook_json(f"md:{markdown}", CLEAN_SOURCE)}
        ).get_finding_codes()
        == expected_codes
    )


def test_html_comment_suppresses_only_next_code_fence(tmp_path):
    fence = f"```{{python}}\n{IMPORT}\n{CALL}\n```\n"
    project = Project(tmp_path, {"a.qmd": f"<!-- arviz-audit: ignore[AZ101] -->\n{fence}{fence}"})
    assert project.get_findings(keys=("line", "code")) == [(10, "AZ101")]


def test_ignore_tag_suppresses_only_its_cell(tmp_path):
    tag = "arviz-audit:ignore[AZ101]"
    files = {
        "a.ipynb": build_notebook_json((WARNING_SOURCE + CALL, [tag]), CALL, ("x = 1", [tag])),
        "b.py": f'# %% tags=["{tag}"]\n{WARNING_SOURCE}# %%\n{CALL}\n',
        "c.md": f"```{{code-cell}}\n:tags: [{tag}]\n{WARNING_SOURCE}```\n",
    }
    findings = Project(tmp_path, files).get_findings(keys=("path", "cell", "line", "code"))
    assert findings == [("a.ipynb", 2, 1, "AZ101"), ("a.ipynb", 3, 1, "AZ504"), ("b.py", None, 5, "AZ101")]


@pytest.mark.parametrize(
    ("comment", "expected_codes", "message"),
    [
        ("ignore[AZ101, prose]", ["AZ504"], "no `prose` finding to suppress"),
        ("ignore[default-intervall]", ["AZ101", "AZ504"], "Did you mean `default-interval`?"),
        ("ignore[]", ["AZ101", "AZ504"], "names no rule"),
        ("ignore(AZ101)", ["AZ101", "AZ504"], "form is wrong"),
        ("ignore AZ201", ["AZ101", "AZ504"], "form is wrong"),
        ("ignore[AZ101", ["AZ101", "AZ504"], "form is wrong"),
        ("disable=AZ101", ["AZ101", "AZ504"], "form is wrong"),
    ],
)
def test_unused_or_malformed_suppression_is_reported(tmp_path, comment, expected_codes, message):
    project = Project(tmp_path, {"a.py": f"{IMPORT}{CALL}  # arviz-audit: {comment}\n"})
    assert project.get_finding_codes() == expected_codes
    assert message in project.run_check().stdout


def test_unused_suppression_is_reported_in_file_without_arviz(tmp_path):
    project = Project(tmp_path, {"a.py": f"x = 1  {IGNORE_COMMENT}\ny = 2  # arviz-audit: ignore"})
    assert project.get_finding_codes() == ["AZ504", "AZ504"]


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        (f"x = 1  {IGNORE_COMMENT}", ["--ignore", "AZ101"]),
        (f"x = 1  {IGNORE_COMMENT}", ["--ignore", "AZ504"]),
        ("x = 1  # arviz-audit: ignore", ["--select", "prose,AZ504"]),
        ("x = 1  # arviz-audit: ignore[AZ101, AZ504]", []),
        ("x = 1  # arviz-audit: ignore[incomplete-report]", []),
        ("x = 1  # arviz-audit: ignore[AZ301]", []),
        ("x = 1  # arviz-audit: ignore[failed-rerun]", []),
    ],
)
def test_unused_suppression_is_not_reported_if_rule_is_inactive_or_ignored(tmp_path, code, flags):
    assert list_lines_and_codes(tmp_path, code, *flags) == []


def test_blanket_suppression_does_not_suppress_unreadable_code(tmp_path):
    invalid_code = "az.summary(idata,, 1)"
    project = Project(
        tmp_path, {"a.ipynb": build_notebook_json(IMPORT + "# arviz-audit: ignore-file", invalid_code)}
    )
    assert project.get_finding_codes() == ["AZ502"]
