"""Detect renames of a baseline's files by content, since a CI checkout may lack the git history."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from operator import eq
from zlib import crc32

from msgspec import Struct

from arviz_audit.commands.check_file import FileResult, check_file, load_document
from arviz_audit.commands.process_pool import call_safely
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import Document
from arviz_audit.workspace.targets import Target

SAMPLE_SIZE = 12  # lines
MIN_SIMILARITY = 0.5  # a renamed file retains more than this fraction
NON_WORD = compile_lazily(r"[^\w\r\n]++")
FindingCounts = Counter[tuple[str, str]]  # by code and digest


class MissingFile(Struct):
    """A file that has baseline entries but no longer exists."""

    path: str  # absolute
    findings: FindingCounts
    sample: set[str]  # empty in format 1

    def measure_similarity(self, candidate: RenameCandidate) -> float:
        """Return the fraction of the sampled line hashes that occur in `candidate`."""
        return len(self.sample & candidate.line_hashes) / len(self.sample)


class RenameCandidate:
    """A file without baseline entries. `file_result` is None if this run did not check it."""

    def __init__(self, target: Target, file_result: FileResult | None = None) -> None:
        self.target = target
        self.file_result = file_result

    @cached_property
    def findings(self) -> FindingCounts:
        file_result = self.file_result or call_safely(check_file, self.target)
        findings = file_result.findings if isinstance(file_result, FileResult) else []
        return Counter((finding.code, finding.digest) for finding in findings)

    @cached_property
    def line_hashes(self) -> set[str]:
        return hash_lines(self.target)


def hash_lines(target: Target) -> set[str]:
    """Hash the words of each line of code and text, ignoring outputs, whitespace and punctuation."""
    document = call_safely(load_document, target)
    text = "\n".join(document.texts.values()) if isinstance(document, Document) else ""
    lines = set(NON_WORD.sub("", text).split())
    return {f"{crc32(line.encode()) >> 8:06x}" for line in lines}


def sample_line_hashes(target: Target) -> str:
    """Return the lowest line hashes: an unbiased sample that is stable under small edits."""
    return " ".join(sorted(hash_lines(target))[:SAMPLE_SIZE])


def detect_renames(
    missing_files: Sequence[MissingFile], candidates: Iterable[RenameCandidate]
) -> dict[str, RenameCandidate]:
    """Map missing paths to their rename candidates, one to one, so that a copy inherits no entries."""
    renames: dict[str, RenameCandidate] = {}
    assigned = set()
    for _, missing, candidate in sorted(
        _score_candidates(missing_files, candidates), key=lambda match: match[0], reverse=True
    ):
        if missing.path not in renames and candidate not in assigned:
            renames[missing.path] = candidate
            assigned.add(candidate)
    return renames


def _score_candidates(
    missing_files: Sequence[MissingFile], candidates: Iterable[RenameCandidate]
) -> Iterator[tuple[tuple[float, ...], MissingFile, RenameCandidate]]:
    """Yield `(score, missing, candidate)` for each possible rename. A higher score is more likely."""
    by_finding = defaultdict(list)
    for missing in missing_files:
        for key in missing.findings:
            by_finding[key].append(missing)
    for candidate in candidates:
        # Compare the lines first, because reading a file is faster than checking it.
        if not candidate.file_result and all(
            missing.sample and missing.measure_similarity(candidate) <= MIN_SIMILARITY
            for missing in missing_files
        ):
            continue
        overlapping = {
            missing.path: missing for key in candidate.findings for missing in by_finding.get(key, ())
        }
        for missing in overlapping.values():
            finding_overlap = (missing.findings & candidate.findings).total() / missing.findings.total()
            # A shared finding is not sufficient: many files contain `az.summary(idata)`.
            similarity = missing.measure_similarity(candidate) if missing.sample else finding_overlap
            if similarity > MIN_SIMILARITY:
                # On a tie, prefer the file outside this run: a hook that is given only a new copy does not
                # see the older file.
                path_scores = _score_path_similarity(missing.path, candidate.target.path)
                yield (
                    (finding_overlap, similarity, candidate.file_result is None, *path_scores),
                    missing,
                    candidate,
                )


def _score_path_similarity(old: str, new: str) -> tuple[int, float]:
    """Return the number of equal trailing path components, and the similarity of the file names."""
    old_parts, new_parts = old.split(os.sep)[::-1], new.split(os.sep)[::-1]
    common_part_count = sum(takewhile(bool, map(eq, old_parts, new_parts, strict=False)))
    return common_part_count, SequenceMatcher(None, old_parts[0], new_parts[0]).quick_ratio()
