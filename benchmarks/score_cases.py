#!/usr/bin/env python3
"""Run the checker on each case directory and compare the findings with its expected.json.

usage: score_cases.py [--command arviz-audit] [--cases DIR]
"""

import argparse
import json
import sys
from pathlib import Path

from findings import contains_line, run_check


def find_mismatches(command: str, case: Path) -> list[str]:
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    findings = run_check(command, case, ["."])

    def matches_expectation(finding: dict, expectation: dict) -> bool:
        return finding["family"] == expectation["family"] and contains_line(
            finding, expectation["file"], expectation["cell"], expectation["line"]
        )

    def is_flagged(expectation: dict) -> bool:
        return any(
            matches_expectation(f, expectation)
            and expectation.get("severity", f["severity"]) == f["severity"]
            for f in findings
        )

    mismatches = [
        f"missed {expectation}" for expectation in expected["must_flag"] if not is_flagged(expectation)
    ]
    mismatches += [
        f"false alarm {expectation}" for expectation in expected["must_not_flag"] if is_flagged(expectation)
    ]
    mismatches += [  # `must_flag` lists all prose, number and input findings, but not all calls
        f"unexpected {f['family']}: {f['path']}:{f['cell']}:{f['line']}: {f['message']}"
        for f in findings
        if (expected.get("quiet") or f["family"] in ("prose", "number", "input"))
        and not any(matches_expectation(f, expectation) for expectation in expected["must_flag"])
    ]
    return mismatches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=Path(__file__).parents[1] / "fixtures" / "cases")
    parser.add_argument("--command", default="arviz-audit")
    args = parser.parse_args()
    cases = sorted(path.parent for path in args.cases.glob("*/expected.json"))
    failure_count = 0
    for case in cases:
        mismatches = find_mismatches(args.command, case)
        failure_count += bool(mismatches)
        for mismatch in mismatches:
            print(f"{case.name}: {mismatch}")
    print(f"{len(cases) - failure_count} of {len(cases)} cases hold")
    return bool(failure_count or not cases)


if __name__ == "__main__":
    sys.exit(main())
