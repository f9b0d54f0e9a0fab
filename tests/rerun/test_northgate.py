import re
from pathlib import Path

import pytest

from arviz_audit.rerun.ranking import describe_interval
from tests.rerun.notebooks import rerun_files

FIXTURES = Path(__file__).parents[2] / "fixtures"
MONTE_CARLO_ERROR = 0.004  # three standard errors of an upper bound from 20,000 draws


def test_northgate_rerun_matches_exact_intervals_and_changed_decision(python, major_version):
    [run] = rerun_files(python, FIXTURES / "northgate" / "northgate.ipynb")
    assert (run.status, run.arviz[0]) == ("ok", "0" if major_version == "old" else "1")
    [rate] = run.intervals
    assert (rate.cell, rate.line, rate.function, rate.variable, rate.ran) == (
        4,
        1,
        "summary",
        "rate",
        major_version,
    )
    assert (str(rate.old.spec), str(rate.new.spec)) == ("94% HDI", "89% ETI")
    actual = (rate.mean, rate.old.lower, rate.old.upper, rate.new.lower, rate.new.upper)
    assert actual == pytest.approx((0.1, 0.00349, 0.21879, 0.02008, 0.22152), abs=MONTE_CARLO_ERROR)
    assert re.fullmatch(
        r"mean 0\.100, 89% equal-tailed interval 0\.020 to 0\.22\d, from 20,000 draws",
        describe_interval(rate, "new"),
    )
    decisions = [(output.cell, output.old, output.new) for output in run.changed_outputs if output.decisive]
    assert decisions == [(6, "keep the old wax", "order the new wax")]
    assert run.not_replayed == ()
    density = rate.density
    peak = density.start + (density.end - density.start) * density.heights.index(1) / (
        len(density.heights) - 1
    )
    assert peak == pytest.approx(1 / 18, abs=0.02)


def test_corrected_northgate_rerun_has_no_changes(new_python):
    [run] = rerun_files(new_python, FIXTURES / "northgate-corrected" / "northgate.ipynb")
    [rate] = run.intervals
    assert rate.old == rate.new
    assert (run.status, run.changed_outputs, run.not_replayed) == ("ok", (), ())
