"""Mutate the fixtures, then parse, lint and fix them. For a long run: `python -m tests.fuzz SEED ROUNDS`."""

import json
import random
import re
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arviz_audit.commands.fix_file import fix_document
from arviz_audit.core.model import FixMode, IntervalSpec
from arviz_audit.documents.document import FileSkipped, ReadError
from arviz_audit.documents.formats import READERS, read_document
from arviz_audit.engine.runner import lint_document
from tests.commandline import ROOT
from tests.support import build_settings

SAMPLE_PATHS = sorted(path for path in (ROOT / "fixtures").rglob("*") if path.suffix in READERS)
TOKEN_PATTERN = re.compile(r"\w+|\s+|.", re.DOTALL)
EDGE_CASE_TOKENS = [
    "\r",
    "\r\n",
    "\f",
    "\u2028",
    "İ",
    "𝛽",
    "\x1b[2J",
    "\\",
    "'''",
    "```",
    "%%",
    "{",
    "}",
    "*",
    "**",
    "0",
    "None",
    "1e999",
]


def mutate_text(rng, text, seed_sources):
    tokens = TOKEN_PATTERN.findall(text) or [""]
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(tokens))
        seed_source = rng.choice(seed_sources)
        line = rng.choice(seed_source.split("\n"))
        tokens[index] = rng.choice(
            [
                "",
                tokens[index] * 2,
                rng.choice(EDGE_CASE_TOKENS),
                rng.choice(TOKEN_PATTERN.findall(seed_source) or EDGE_CASE_TOKENS),
                f"\n{line}\n",
            ]
        )
    return "".join(tokens)


def read_sources(path):
    text = path.read_text(encoding="utf-8")
    return (
        ["".join(cell["source"]) for cell in json.loads(text)["cells"]] if path.suffix == ".ipynb" else [text]
    )


def mutate_file(rng, path, seed_sources):
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".ipynb" or rng.random() < 0.25:
        return mutate_text(rng, text, seed_sources)
    notebook = json.loads(text)
    cell = rng.choice(notebook["cells"])
    source = mutate_text(rng, "".join(cell["source"]), seed_sources)
    split_offset = rng.randint(0, len(source))
    cell["source"] = rng.choice(
        [source, source.splitlines(True), [source[:split_offset], "", source[split_offset:]]]
    )
    return json.dumps(notebook, indent=rng.choice([None, 1, 4]), ensure_ascii=rng.random() < 0.5)


def strip_cell_sources(document):
    notebook = json.loads(document.raw)
    return notebook | {"cells": [cell | {"source": ""} for cell in notebook["cells"]]}


def run_fuzzer(rng, directory, round_count, sample_paths=SAMPLE_PATHS):
    (directory / ".git").mkdir(exist_ok=True)
    seed_sources = [source for path in sample_paths for source in read_sources(path)]
    outcomes = Counter()
    for _ in range(round_count):
        sample_path = rng.choice(sample_paths)
        path, raw = directory / sample_path.name, mutate_file(rng, sample_path, seed_sources).encode()
        path.write_bytes(raw)  # keep the input on disk for debugging a failure
        try:
            document = read_document(path, raw)
        except ReadError, FileSkipped:
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        settings = build_settings(
            rng.choice([None, "0.23", "1.3"]), "AZ", house_style=IntervalSpec("eti", 0.89)
        )
        for _, diagnostic in lint_document(document, settings).diagnostics:
            location = document.locate_span(diagnostic.span, path.name)
            assert (location.line, location.column) <= (location.end_line, location.end_column)
        mode = rng.choice(list(FixMode))
        fix_result = fix_document(lint_document(document, settings), mode)
        outcomes["edited"] += bool(fix_result.fix_count)
        assert (
            fix_document(lint_document(fix_result.document, settings), mode).document.raw
            == fix_result.document.raw
        )
        assert path.suffix != ".ipynb" or strip_cell_sources(fix_result.document) == strip_cell_sources(
            document
        )
    return outcomes


if __name__ == "__main__":
    seed, rounds = map(int, sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (60 + rounds // 10,) * 2)
    print(run_fuzzer(random.Random(seed), Path(tempfile.mkdtemp(prefix="fuzz-")), rounds))
