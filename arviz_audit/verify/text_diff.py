"""Compare two lines of text by their words and numbers."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from arviz_audit.libraries.column_mapping import BOUND_LABEL, METADATA_ATTRIBUTE
from arviz_audit.verify import column_mapping
from arviz_audit.verify.tolerances import StatisticIndex

NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
SCALAR_TYPE = re.compile(r"\bnp\.(?:float|u?int|bool|str)\w*+\(([^()]*+)\)")  # the repr in NumPy 2
ANSI_COLOR = re.compile(r"\x1b\[[\d;]*+m")
MEMORY_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
DURATION = re.compile(r"\b\d++:\d\d:\d\d\.\d{6}\b")  # as `datetime.now() - start` prints
OPTIONAL_TIME = r"(?:[T _-]?\d\d[:_-]?\d\d(?:[:_-]?\d\d)?(?:[.,]\d++)?)?"
TIME_OF_DAY = re.compile(r"\b(\d\d):(\d\d):\d\d(?:[.,]\d++)?")


class Change(NamedTuple):
    old: str
    new: str
    reason: str = ""  # why the change is harmless; empty if it is significant


class TextComparator:
    """Compares the text of two runs, allowing for their different directories, library versions and times."""

    def __init__(
        self,
        directories: tuple[str, str],
        versions: tuple[dict[str, str], dict[str, str]],
        start_time: datetime,
        statistic_index: StatisticIndex,
    ) -> None:
        self.statistic_index = statistic_index
        self._directories = [directory for directory in directories if directory]
        self._start_time, self._end_time = start_time - timedelta(minutes=1), datetime.now()
        date_patterns = {
            timestamp.strftime("%Y[-/_]?%m[-/_]?%d") for timestamp in (self._start_time, self._end_time)
        }
        self._run_date_pattern = re.compile(f"(?:{'|'.join(date_patterns)}){OPTIONAL_TIME}")
        pairs = {
            (old, versions[1][name]) for name, old in versions[0].items() if versions[1].get(name, old) != old
        }
        self._version_pairs = sorted(pairs, key=lambda pair: -len(pair[0]))

    def normalize_text(self, text: str) -> str:
        """Remove run directories, ANSI colors, NumPy scalar wrappers and extra whitespace from `text`."""
        for directory in self._directories:
            text = text.replace(directory, "")
        text = (
            SCALAR_TYPE.sub(r"\1", ANSI_COLOR.sub("", text))
            .replace("np.True_", "True")
            .replace("np.False_", "False")
        )
        return " ".join(text.split())

    def mask_times(self, text: str) -> str:
        def mask_if_during_run(match: re.Match[str]) -> str:
            start_minute = self._start_time.hour * 60 + self._start_time.minute
            elapsed_minutes = (int(match[1]) * 60 + int(match[2]) - start_minute) % (24 * 60)
            return (
                "<time>"
                if elapsed_minutes * 60 <= (self._end_time - self._start_time).total_seconds() + 60
                else match[0]
            )

        return TIME_OF_DAY.sub(
            mask_if_during_run, DURATION.sub("<time>", self._run_date_pattern.sub("<time>", text))
        )

    def get_alignment_key(self, text: str) -> str:
        """Return `text` without its numbers and addresses, so that corresponding lines get equal keys."""
        return NUMBER.sub(
            "#", MEMORY_ADDRESS.sub("", column_mapping.parse_label(self.normalize_text(text)).key)
        ).replace(" ", "")

    def classify_difference(self, old: str, new: str) -> str | None:
        """Return None for equal texts, "" for a significant difference, or else why it is harmless."""
        old, new = self.normalize_text(old), self.normalize_text(new)
        if old != new and all(METADATA_ATTRIBUTE.match(text) for text in (old, new) if text):
            return "the attributes in which ArviZ records its version"
        normalizers = (
            ("a memory address", lambda old, new: (MEMORY_ADDRESS.sub("", old), MEMORY_ADDRESS.sub("", new))),
            ("a time or a duration", lambda old, new: (self.mask_times(old), self.mask_times(new))),
            ("the version of a library", self._mask_versions),
            (column_mapping.RENAMED_REASON, _normalize_labels),
        )
        reason = None
        for name, normalize in normalizers:
            if old == new:
                return reason
            normalized = normalize(old, new)
            (old, new), reason = normalized, reason if normalized == (old, new) else name
        number_reason = _classify_number_differences(old, new, self.statistic_index)
        return reason if number_reason is None else number_reason

    def _mask_versions(self, old: str, new: str) -> tuple[str, str]:
        for versions in self._version_pairs:
            patterns = [
                re.compile(rf"(?<![\d.]){re.escape(self.normalize_text(version))}(?!\.?\d)")
                for version in versions
            ]
            if patterns[0].search(old) and patterns[1].search(new):
                old, new = patterns[0].sub("<version>", old), patterns[1].sub("<version>", new)
        return old, new


def _normalize_labels(old: str, new: str) -> tuple[str, str]:
    specs = (
        [column_mapping.parse_label(match[0]).spec for match in BOUND_LABEL.finditer(text)]
        for text in (old, new)
    )
    if not all(map(column_mapping.is_same_spec, *specs, strict=False)):
        return old, new
    return column_mapping.parse_label(old).key, column_mapping.parse_label(new).key


def _classify_number_differences(old: str, new: str, statistic_index: StatisticIndex) -> str | None:
    if NUMBER.sub("#", old).replace(" ", "") != NUMBER.sub("#", new).replace(" ", ""):
        return ""
    pairs = zip(map(float, NUMBER.findall(old)), map(float, NUMBER.findall(new)), strict=False)
    return min(
        (statistic_index.explain_difference(*pair) for pair in pairs if not column_mapping.are_close(*pair)),
        default=None,
    )
