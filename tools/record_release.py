"""Add ArviZ releases to `arviz-history.json`, which says in which releases each name, keyword and key exists.

usage: record_release.py PYTHON...

Each PYTHON is an interpreter that has one release installed. Pass them in the order of their releases.
A row covers a minor release, so install its last patch release.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TOOLS_DIRECTORY = Path(__file__).parent
HISTORY_PATH = TOOLS_DIRECTORY.parent / "arviz_audit" / "libraries" / "data" / "arviz-history.json"
TABLES = ("names", "keywords", "rc_keys")


def capture_snapshot(python):
    command = [python, TOOLS_DIRECTORY / "snapshot_api.py", "arviz"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def list_features(snapshot):
    """Return the (table, key) pairs that the release in `snapshot` has."""
    features = {("names", name) for name in snapshot["names"]}
    features |= {("rc_keys", key) for key in snapshot["rcParams"]}
    for function, parameters in snapshot["names"].items():
        keywords = set((parameters or "").split()) - {"*", "**"}
        features |= {("keywords", f"{function}({keyword})") for keyword in keywords}
    return features


def add_release(history, snapshot):
    """Return `history` with an `until` for each feature that `snapshot` lacks, and a row for each new one."""
    release, current_features = snapshot["release"], list_features(snapshot)
    if release in history["releases"]:
        sys.exit(f"{HISTORY_PATH.name} already has ArviZ {release}.")
    features_by_range = defaultdict(set)
    for row in history["rows"]:
        for feature in ((table, key) for table in TABLES for key in row.get(table, "").split()):
            until = row.get("until", "" if feature in current_features else release)
            features_by_range[row["since"], until].add(feature)
    open_features = set().union(
        *(features for (_, until), features in features_by_range.items() if not until)
    )
    features_by_range[release, ""] = current_features - open_features
    rows = [build_row(*bounds, features) for bounds, features in features_by_range.items() if features]
    releases = [*history["releases"], release]
    rows.sort(key=lambda row: (releases.index(row["since"]), [*releases, None].index(row.get("until"))))
    return {"releases": releases, "rows": rows}


def build_row(since, until, features):
    tables = {table: " ".join(sorted(key for name, key in features if name == table)) for table in TABLES}
    return {field: value for field, value in {"since": since, "until": until, **tables}.items() if value}


if __name__ == "__main__":
    history = json.loads(HISTORY_PATH.read_text())
    for python in sys.argv[1:] or sys.exit(__doc__):
        history = add_release(history, capture_snapshot(python))
    HISTORY_PATH.write_text(json.dumps(history, indent=1) + "\n")
