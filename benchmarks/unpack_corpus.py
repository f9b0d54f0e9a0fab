#!/usr/bin/env python3
"""Unpack the pinned commit of each corpus repository, text files only.

usage: unpack_corpus.py CLONES DEST [--data DIR]

CLONES holds one directory per repository, named owner+name, that is or contains its git directory.
DEST gets a directory of the same name for each. Keep DEST outside the project.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

SUFFIXES = (".py", ".ipynb", ".md", ".qmd", ".toml", ".txt", ".yml", ".yaml", ".lock", "arvizrc")


def unpack_commit(git_dir: Path, commit: str, output_directory: Path) -> bool:
    listing = subprocess.run(
        ["git", "--git-dir", git_dir, "ls-tree", "-rz", commit], capture_output=True, check=False
    )
    if listing.returncode:
        return False
    command = ["git", "--git-dir", git_dir, "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git_process:
        for entry in listing.stdout.decode(errors="surrogateescape").split("\0")[:-1]:
            metadata, name = entry.split("\t", 1)
            mode, _, blob = metadata.split()
            if not mode.startswith("100") or not name.endswith(SUFFIXES) or ".." in Path(name).parts:
                continue
            git_process.stdin.write(f"{blob}\n".encode())
            git_process.stdin.flush()
            size = git_process.stdout.readline().split()[-1]
            if size == b"missing":  # a partial clone may lack its largest files
                continue
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (output_directory / name).write_bytes(git_process.stdout.read(int(size) + 1)[:-1])
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("dest", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "corpus")
    args = parser.parse_args()
    missing_repos = []
    with (args.data / "repos.tsv").open() as repos_file:
        for row in csv.DictReader(repos_file, delimiter="\t"):
            directory = row["repo"].replace("/", "+")
            clone = args.clones / directory
            head_paths = [*clone.glob("HEAD"), *clone.glob("*/HEAD"), *clone.glob("*/.git/HEAD")]
            if not any(
                unpack_commit(head_path.parent, row["commit"], args.dest / directory)
                for head_path in head_paths
            ):
                missing_repos.append(row["repo"])
    for repo in missing_repos:
        print(f"no clone with the pinned commit: {repo}")
    return bool(missing_repos)


if __name__ == "__main__":
    sys.exit(main())
