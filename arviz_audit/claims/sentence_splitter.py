"""Split a text segment into paragraphs and sentences, and find the mentions in each sentence."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from arviz_audit.claims.mentions import Mention, find_mentions
from arviz_audit.claims.text_extraction import TextSegment, TextSource
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Kind, Span
from arviz_audit.lexicon.vocabulary import KeywordPrefilter, detect_language, fold_text

PARAGRAPH_END = compile_lazily(r"\n[ \t\r]*+\n|\n(?=#{1,6} )")
# The terminator precedes its lookbehinds, since the regex engine scans quickly for a first character.
SENTENCE_END = compile_lazily(
    r"[.!?。！？\n|](?:(?<=[。！？])"
    r"|(?<=[.!?])(?<![\d.!?].)(?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\bal.)(?<!\bfig.)(?<!\bz\. b.)(?<!\bz.)"
    r"[.!?]*+[*_\"')]*+\s"
    r"|(?<=\d[.!?])(?<!\n\d.)(?<!^\d.)\s(?!\d|und |perz)"
    r"|(?<=\n)(?=[ \t]*+(?:[-*+] |\d{1,3}[.)] |\||\w++: ))|(?<=\|)[ \t\r]*+\n)"
)
HEADING_LINE = compile_lazily(r"(?m)^ {0,12}#{1,6} .*\n")
MAX_SENTENCE_LENGTH = 2000  # longer text without a full stop is data, and is processed in chunks
MAX_MENTIONS = 24  # per sentence; more indicate data, and a line is reported only once


def _split_range(text: str, start: int, end: int, *separators: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    boundaries = {match.end() for pattern in separators for match in pattern.finditer(text, start, end)}
    return pairwise(sorted({start, end, *boundaries}))


class Paragraph:
    """A paragraph of case-folded text. Its offsets are relative to the segment."""

    def __init__(
        self, segment: TextSegment, segment_text: str, start: int, end: int, keywords: KeywordPrefilter
    ) -> None:
        self.segment = segment
        self.segment_text = segment_text
        self.start = start
        self.text = segment_text[start:end]
        self.span = segment.get_span(start, end)
        self.language = detect_language(self.text)
        self.sentences = [
            Sentence(self, offset, min(offset + MAX_SENTENCE_LENGTH, last), keywords)
            for first, last in _split_range(segment_text, start, end, SENTENCE_END, HEADING_LINE)
            for offset in range(first, last, MAX_SENTENCE_LENGTH)
        ]

    @cached_property
    def kinds(self) -> set[Kind]:
        return {kind for sentence in self.sentences for kind in sentence.kinds}

    @cached_property
    def heading(self) -> str:
        """The last heading before this paragraph in the same segment, or an empty string."""
        start = self.segment_text.rfind("\n#", 0, self.start + 1) + 1
        match = (
            HEADING_LINE.match(self.segment_text, start)
            if self.segment.source is TextSource.MARKDOWN
            else None
        )
        return match[0] if match else ""


class Sentence:
    def __init__(self, paragraph: Paragraph, start: int, end: int, keywords: KeywordPrefilter) -> None:
        self.paragraph = paragraph
        self.start = start
        self.text = paragraph.segment_text[start:end]
        label = paragraph.segment.label
        self.mentions: list[Mention] = []
        if keywords.matches_text(self.text):
            is_name = bool(label and (label.is_key or label.is_stored))
            self.mentions = find_mentions(
                self.text, is_name=is_name, is_legend=bool(label and label.is_band_legend)
            )[:MAX_MENTIONS]

    @property
    def original_text(self) -> str:
        """The sentence before case folding."""
        return self.paragraph.segment.text[self.start : self.start + len(self.text)]

    @property
    def kinds(self) -> set[Kind]:
        """The interval kinds that the sentence names explicitly."""
        return {kind for mention in self.mentions for kind in mention.named_kinds}

    def get_span(self, start: int, end: int) -> Span:
        return self.paragraph.segment.get_span(self.start + start, self.start + end)


def iter_paragraphs(segment: TextSegment, keywords: KeywordPrefilter) -> Iterator[Paragraph]:
    """Yield the paragraphs of `segment` that match `keywords`, and so may contain a claim."""
    text = fold_text(segment.text)
    for start, end in _split_range(text, 0, len(text), PARAGRAPH_END):
        if keywords.matches_text(text[start:end]):
            yield Paragraph(segment, text, start, end, keywords)
