"""Run `migrate` on a copy of a directory of projects, and measure what it ports and what it breaks.

usage: score_migration.py CORPUS [--keep DIRECTORY]

A file needs porting if `migrate` changes it or leaves an `api` finding in it. Files that import PyMC3 are
counted separately. Exits with 1 on any regression, or if the share of fully ported files is below the target.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import nbformat

MIN_PORTED_SHARE = 0.85
# These rules report version pins, which are still 0.x in the migrated copy.
PIN_RULE_CODES = ("AZ405", "AZ417")


def run_json_report(directory, *arguments):
    command = [sys.executable, "-m", "arviz_audit", *arguments, "--format", "json"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if process.returncode > 1:
        sys.exit(process.stderr)
    return json.loads(process.stdout)


def group_by_path(findings, predicate):
    findings_by_path = defaultdict(list)
    for finding in filter(predicate, findings):
        findings_by_path[finding["path"]].append(finding)
    return findings_by_path


def is_api_finding(finding):
    return finding["family"] == "api" and finding["code"] not in PIN_RULE_CODES


def is_valid_notebook(path):
    try:
        with warnings.catch_warnings(action="ignore"):
            nbformat.validate(json.loads(path.read_bytes()))
    except ValueError, nbformat.ValidationError:
        return False
    return True


def find_undefined_names(directory):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821"]
    process = subprocess.run([*command, "--output-format", "json"], cwd=directory, capture_output=True)
    return {
        (to_relative_path(violation["filename"], directory), violation["message"])
        for violation in json.loads(process.stdout)
    }


def to_relative_path(filename, directory):
    return Path(filename).relative_to(Path(directory).resolve()).as_posix()


def iter_regressions(corpus, corpus_copy, initial_report, migration):
    final_report, second_migration = (
        run_json_report(corpus_copy, "check"),
        run_json_report(corpus_copy, "migrate"),
    )
    statuses = {file["path"]: file["status"] for file in migration["migrated"] if file["changes"]}
    yield from (
        f"{file['path']}: a second run changes it" for file in second_migration["migrated"] if file["changes"]
    )
    for report, name in ((final_report, "check"), (second_migration, "a second run")):
        for path, findings in group_by_path(report["findings"], is_api_finding).items():
            if statuses.get(path) == "ready":
                yield f"{path}:{findings[0]['line']}: it is ready, but {name} says: {findings[0]['message']}"
    for family in ("prose", "input"):
        counts = [
            Counter(
                f["path"] for f in report["findings"] if f["family"] == family and f["severity"] == "error"
            )
            for report in (initial_report, final_report)
        ]
        yield from (f"{path}: it gained a `{family}` error" for path in counts[1] - counts[0])
    for path in (path for path in statuses if path.endswith(".ipynb")):
        if not is_valid_notebook(corpus_copy / path) and is_valid_notebook(corpus / path):
            yield f"{path}: it no longer validates"
    yield from (
        f"{path}: {message}"
        for path, message in sorted(find_undefined_names(corpus_copy) - find_undefined_names(corpus))
    )


def print_statistics(migration):
    remaining_findings = group_by_path(migration["findings"], is_api_finding)
    files = [file for file in migration["migrated"] if file["status"] != "skipped"]
    files = [file for file in files if file["changes"] or file["path"] in remaining_findings]
    eligible_files = [file for file in files if "PyMC3" not in file["reason"]]
    ported_files = [file for file in eligible_files if file["path"] not in remaining_findings]
    compat_file_count = sum(bool(file["helpers"]) for file in ported_files)
    print(
        f"{len(ported_files)} of {len(eligible_files)} files have no api finding left: "
        f"{len(ported_files) / len(eligible_files):.1%}"
    )
    print(f"{compat_file_count} of those needed a helper: {compat_file_count / len(ported_files):.1%}")
    print(f"{len(files) - len(eligible_files)} more import PyMC3\n\nThe commonest leftovers, by files:")
    reasons = Counter(
        reason
        for file in eligible_files
        for reason in {
            f"{f['code']} {re.search(r'`[^`]+`|$', f['message'])[0]}: {f['advice'].partition('since ')[2]}"
            for f in remaining_findings.get(file["path"], ())
        }
    )
    print(*(f"{count:5}  {reason}" for reason, count in reasons.most_common(15)), sep="\n")
    return len(ported_files) / len(eligible_files)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--keep", type=Path, help="make the copy in this new directory, and leave it there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        corpus_copy = options.keep or Path(temp_directory, "corpus")
        # Links are followed, so that no edit can reach the original through one.
        shutil.copytree(options.corpus, corpus_copy, ignore_dangling_symlinks=True)
        initial_report, migration = (
            run_json_report(corpus_copy, "check"),
            run_json_report(corpus_copy, "migrate"),
        )
        if options.keep:
            corpus_copy.with_suffix(".json").write_text(json.dumps(migration))
        ported_share, regressions = (
            print_statistics(migration),
            list(iter_regressions(options.corpus, corpus_copy, initial_report, migration)),
        )
    print(f"\nDamage: {len(regressions)}", *regressions, sep="\n")
    return bool(regressions) or ported_share < MIN_PORTED_SHARE


if __name__ == "__main__":
    sys.exit(main())
