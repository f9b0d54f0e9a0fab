import math

import pytest

from arviz_audit.core.rerun_results import Bounds, ChangedOutput, ObservedInterval, Run, UnreplayedStatement
from arviz_audit.reports.html_report.chart import build_chart
from arviz_audit.reports.rerun_summary import render_run
from arviz_audit.rerun.ranking import describe_interval, has_zero_flip, measure_shift, rank_intervals
from tests.rerun.notebooks import rerun_cases


def build_interval(variable, old, new, mean=0.1, **fields):
    return ObservedInterval(
        4,
        1,
        "summary",
        variable,
        mean,
        20_000,
        Bounds("hdi", 0.94, *old),
        Bounds("eti", 0.89, *new),
        **fields,
    )


def test_ranking_puts_zero_crossing_and_decisions_before_shift_size():
    intervals = (
        build_interval("still", (1, 1), (1, 1)),
        build_interval("far", (1, 2), (1.4, 2), call=1),
        build_interval("decides", (1, 2), (1.01, 2), call=2),
        build_interval("zero", (-0.01, 1), (0.01, 1)),
        build_interval("near", (100, 200), (110, 200)),
    )
    outputs = (ChangedOutput(5, 1, "1.0", "1.4", False, (1,)), ChangedOutput(6, 1, "no", "yes", True, (2,)))
    run = Run("a.ipynb", "ok", "python", "1.3.0", intervals, outputs)
    assert [interval.variable for interval in rank_intervals(run)] == [
        "zero",
        "decides",
        "far",
        "near",
        "still",
    ]


@pytest.mark.parametrize(
    ("mean", "bounds", "numbers"),
    [
        (0.1, (0.02008, 0.22152), ("0.100", "0.020 to 0.222")),
        (1234.8, (1197.971, 1271.433), ("1234.8", "1198.0 to 1271.4")),
        (5.0, (-0.0004, 10.2), ("5.0", "-0.0004 to 10.2")),
        (2e-12, (1e-12, 3e-12), ("2e-12", "1e-12 to 3e-12")),
        (0.0, (0.0, 0.0), ("0.00", "0.00 to 0.00")),
    ],
)
def test_interval_sentence_has_enough_significant_digits(mean, bounds, numbers):
    expected = "mean {}, 89% equal-tailed interval {}, from 20,000 draws".format(*numbers)
    assert describe_interval(build_interval("rate", bounds, bounds, mean), "new") == expected


def test_interval_across_pi_uses_circular_distance():
    heading = build_interval("heading", (2.6, -3.1), (2.7, 3.1))
    assert measure_shift(heading) == pytest.approx(0.1 / (math.tau - 5.7))
    assert not has_zero_flip(heading)
    assert build_chart(heading, []) is None


def test_run_summary_limits_intervals_per_call():
    band = [build_interval(f"mu[{index}]", (1, 2), (1.3, 2), call=1, is_drawn=True) for index in range(50)]
    unchanged = [build_interval(f"fixed[{index}]", (1, 1), (1, 1), call=2) for index in range(50)]
    run = Run(
        "a.ipynb",
        "ok",
        "python",
        "1.3.0",
        (*unchanged, *band, build_interval("rate", (1, 2), (1.1, 2), call=3)),
    )
    variables = [line.split()[-1] for line in render_run(run) if "summary:" in line]
    assert variables == ["mu[0]", "mu[1]", "mu[2]", "rate"]


def test_run_summary_matches_expected_layout():
    rate = build_interval("rate", (0.00349, 0.21879), (0.02008, 0.22152))
    changed, skipped = (
        ChangedOutput(6, 2, "keep", "order"),
        UnreplayedStatement(7, 1, "`to_csv` writes a file"),
    )
    assert list(render_run(Run("a.ipynb", "ok", "python", "1.3.0", (rate,), (changed,), (skipped,)))) == [
        "a.ipynb: ran on ArviZ 1.3.0 (python)",
        "  Results that change with the defaults:",
        "    cell 6, line 2",
        "      old: keep",
        "      new: order",
        "  Intervals: 1 observed, 1 changed by the defaults:",
        "    cell 4, line 1, summary: rate",
        "      old: 94% HDI  0.003 to 0.219    new: 89% ETI  0.020 to 0.222    (moves 8% of its width)",
        "      report: mean 0.100, 89% equal-tailed interval 0.020 to 0.222, from 20,000 draws",
        "  Not replayed, so their results may change too:",
        "    cell 7, line 1: `to_csv` writes a file",
    ]


def test_large_vector_is_fully_recorded_and_truncated_in_summary(defective_python, tmp_path):
    source = "az.hdi(xr.Dataset({'w': (('chain', 'draw', 'i'), rng.normal(1.7, 1, (1, 200, 10_000)))}))"
    run, _ = rerun_cases(defective_python, tmp_path, {"vector": source})
    lines = list(render_run(run))
    assert len({interval.variable for interval in run.intervals}) == 10_000
    assert len(lines) < 50
    assert "    and 9,990 more; --format json lists them all" in lines
    assert all(interval.density for interval in rank_intervals(run)[:10])
