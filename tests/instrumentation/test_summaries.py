"""Test that a rerun's bounds and tables equal ArviZ's own output with the other default passed explicitly."""

import json

import pytest

from tests.commandline import Project
from tests.rerun.notebooks import rerun_cases

ANGLES_SETUP = """
import json
angles = xr.Dataset(
    {
        "heading": (("chain", "draw"), rng.vonmises(2.0, 20, (4, 1000))),
        "wind": (("chain", "draw", "site"), rng.vonmises([3.1, -1], 20, (4, 1000, 2))),
        "rate": data["rate"],
    }
)
options = {"circ_var_names": ["heading", "wind"], "kind": "stats", "round_to": "none"}
"""
CIRCULAR_SUMMARY = "print(json.dumps(az.summary(angles, **options{}).iloc[:, [0, 2, 3]].values.tolist()))"
OLD_DEFAULT_ARGUMENTS = ", ci_kind='hdi', ci_prob=0.94"
TABLE_CALLS = {
    "wide": "az.summary(data{})",
    "long": "az.summary(data, fmt='long'{})",
    "long, scalar": "az.summary(one, fmt='long'{})",
    "transposed": "az.summary(data{}).T",
    "selected rows": "az.summary(data{}).loc[['rate']]",
}


@pytest.fixture(scope="module")
def summaries(new_python, tmp_path_factory):
    """Return the run, cell numbers by name, and each call's output under the new and the old default."""
    directory = tmp_path_factory.mktemp("summaries")
    calls = {"circular": CIRCULAR_SUMMARY} | {name: f"print({call})" for name, call in TABLE_CALLS.items()}
    reference_path = tmp_path_factory.mktemp("reference") / "printed.json"
    variants = {name: [call.format(""), call.format(OLD_DEFAULT_ARGUMENTS)] for name, call in calls.items()}
    reference = f"""
        import contextlib, io
        def capture_output(source):
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(source)
            return stream.getvalue()
        printed = {{name: list(map(capture_output, sources)) for name, sources in {variants!r}.items()}}
        with open({str(reference_path)!r}, "w") as file:
            json.dump(printed, file)
    """
    sources = (
        {"angles": ANGLES_SETUP}
        | {name: pair[0] for name, pair in variants.items()}
        | {"reference": reference}
    )
    run, cells = rerun_cases(new_python, directory, sources)
    return run, cells, json.loads(reference_path.read_text())


def test_circular_summary_bounds_match_arviz_for_both_defaults(summaries):
    run, cells, reference_outputs = summaries
    intervals = [observed for observed in run.intervals if observed.cell == cells["circular"]]
    [change] = (output for output in run.changed_outputs if output.cell == cells["circular"])
    assert [observed.variable for observed in intervals] == ["heading", "wind[0]", "wind[1]", "rate"]
    assert [observed.new.is_wrapped for observed in intervals] == [False, True, False, False]
    for version, text in zip(("new", "old"), reference_outputs["circular"], strict=True):
        expected = [pytest.approx(row) for row in json.loads(text)]
        assert [
            [row.mean, row.get_bounds(version).lower, row.get_bounds(version).upper] for row in intervals
        ] == expected
        assert json.loads(getattr(change, version)) == expected


@pytest.mark.parametrize("name", TABLE_CALLS)
def test_replay_changes_only_bounds_of_formatted_summary(summaries, name):
    run, cells, reference_outputs = summaries
    [change] = (output for output in run.changed_outputs if output.cell == cells[name])
    assert not change.decisive
    for reported_text, text in zip((change.new, change.old), reference_outputs[name], strict=True):
        rows = [line.split() for line in text.splitlines()]
        if name in ("wide", "selected rows"):  # the replay does not update `ess_tail` for `ci_prob`
            assert [line.split()[-7:-5] for line in reported_text.splitlines()] == [
                row[-7:-5] for row in rows
            ]
        else:
            assert [line.split() for line in reported_text.splitlines()] == [
                row for row in rows if row[0][-2:] in ("lb", "ub")
            ]


def test_correctly_quoted_circular_bounds_are_not_reported(new_python, tmp_path):
    source = (
        "# %%\nimport arviz as az, numpy as np\n"
        "angles = np.random.default_rng(1).vonmises(2.0, 20, (4, 500))\n"
        "fit = az.from_dict({'posterior': {'heading': angles}})\n"
        "print(az.summary(fit, circ_var_names=['heading'], ci_kind='eti', ci_prob=0.89))\n"
        "# %% [markdown]\n# The 89% ETI of heading is 1.65 to 2.36.\n"
    )
    project = Project(tmp_path, {"a.py": source, "requirements.txt": "arviz>=1.4"})
    result = project.run_cli("rerun", "--python", new_python, "--select", "number,prose")
    assert result.exit_code == 0, result.stdout
    assert "both: 89% ETI  1.6" in result.stdout
