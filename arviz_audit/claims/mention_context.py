"""Analyze the words around a mention: which output it refers to, and whether it is specific or general."""

import re
from functools import cached_property

from arviz_audit.claims.claim import IntervalTerm
from arviz_audit.claims.mentions import Mention
from arviz_audit.claims.sentence_splitter import Sentence
from arviz_audit.claims.text_extraction import TextSource
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.lexicon.vocabulary import MARKUP_CHARACTERS, MAX_SAMPLE_LENGTH

CLAUSE_END = compile_lazily(r"[;:(|、；—]|,(?!\d)|\s-+\s")
ENUMERATOR = compile_lazily(r"[\s*_#>-]*+(?:\(?(?:\d{1,2}[a-z]?|[a-h]|i{1,3})[.)][*_]*+\s++)")
OUTPUT_KEYS = ("tables", "figures", "outputs")
MAX_CONTEXT = 300  # characters on each side of a mention


def get_last_words(text: str, count: int) -> str:
    starts = [match.start() for match in re.finditer(r"[^\W_]+", text[-80:])]
    return text[-80:][starts[-count] :] if len(starts) >= count else text


def get_first_words(text: str, count: int) -> str:
    ends = [match.end() for match in re.finditer(r"[^\W_]+", text[:80])]
    return text[: ends[count - 1]] if len(ends) >= count else text


class MentionContext:
    """A mention and its surrounding sentence. In a table row, the context ends with the cell."""

    def __init__(self, sentence: Sentence, mention: Mention) -> None:
        self.sentence = sentence
        self.mention = mention
        self.offset = sentence.start + mention.start  # relative to the segment
        self.paragraph = sentence.paragraph
        self.segment = sentence.paragraph.segment
        self.language = sentence.paragraph.language
        text = sentence.text
        self.before = text[max(mention.start - MAX_CONTEXT, 0) : mention.start]
        self.after = text[mention.end : mention.end + MAX_CONTEXT]
        self.is_in_table = text.lstrip().startswith("|")
        if self.is_in_table:
            self.after = self.after.partition("|")[0]
        self.text = self.before + text[mention.start : mention.end] + self.after
        self.clause_before = CLAUSE_END.split(self.before)[-1]
        self.clause_after = CLAUSE_END.split(self.after)[0]

    @property
    def is_prose(self) -> bool:
        """True for Markdown, and False for text in code, where "compute the HDI" describes the code."""
        label = self.segment.label
        return self.segment.source is TextSource.MARKDOWN or bool(label and label.is_markdown)

    @property
    def is_heading(self) -> bool:
        return self.segment.source is TextSource.MARKDOWN and self.sentence.text.lstrip().startswith("#")

    def _get_preceding_words(self, count: int) -> str:
        return (
            get_last_words(self.clause_before, count) if self.language.has_spaces else self.clause_before[-6:]
        )

    @cached_property
    def is_definite(self) -> bool:
        return (
            self.language.contains_phrase(self._get_preceding_words(2), "definite") and not self.is_indefinite
        )

    @cached_property
    def is_indefinite(self) -> bool:
        return self.language.has_suffix(self.clause_before, "indefinite")

    @property
    def is_first_person(self) -> bool:
        """True for a mention such as "our 94% HDI"."""
        return self.language.has_spaces and self.language.has_suffix(self.clause_before, "local_determiners")

    def _has_output_reference(self, adverb_key: str, adjective_key: str) -> bool:
        """Match "the table above" or "the previous plot", but not "above zero" or "the previous year"."""
        language, text = self.language, self.text
        for match in language.get_pattern(adverb_key).finditer(text):
            rest = text[match.end() :].lstrip(MARKUP_CHARACTERS).rstrip(".")
            has_object = re.match(
                r"[+.]?\d|zero|average|`|\w+ (?:threshold|line)", rest
            ) or language.has_prefix(rest, "definite", "indefinite")
            follows_output = language.has_suffix(text[: match.start()], *OUTPUT_KEYS)
            if follows_output or " " in match[0] or not (language.has_spaces and has_object):
                return True
        return any(
            language.contains_phrase(
                get_last_words(text[: match.start()], 1) + get_first_words(text[match.end() :], 2),
                *OUTPUT_KEYS,
            )
            or re.match(r"\W*(?:cell|code)", text[match.end() :])
            for match in language.get_pattern(adjective_key).finditer(text)
        )

    @cached_property
    def refers_backward(self) -> bool:
        return self._has_output_reference("above", "earlier")

    @property
    def is_shown_above(self) -> bool:
        """True if the mention itself refers backward.

        In "compute the 95% HDI and compare it with the one above", the reference belongs to the second task.
        """
        separators = self.language.get_pattern("list_links").finditer(self.after)
        has_second_task = any(
            self.language.has_prefix(self.after[match.end() :], "tasks") for match in separators
        )
        return self.refers_backward and self.is_definite and not has_second_task

    @property
    def follows_reference(self) -> bool:
        """True if earlier text in the same section has a reference such as "the table above"."""
        preceding = self.paragraph.segment_text[
            max(self.sentence.start - MAX_SAMPLE_LENGTH, 0) : self.sentence.start
        ]
        preceding = preceding.rpartition("\n#")[2]
        references = self.language.get_pattern("above").finditer(preceding)
        return any(
            self.language.contains_phrase(get_last_words(preceding[: match.end()], 3), *OUTPUT_KEYS)
            for match in references
        )

    @cached_property
    def refers_forward(self) -> bool:
        is_last = not self.paragraph.segment_text[self.sentence.start + len(self.sentence.text) :].strip()
        is_announced = self.language.contains_phrase(self.before, "announcements")
        return (
            self._has_output_reference("below", "later")
            or is_announced
            or (is_last and self.sentence.text.rstrip().endswith(":"))
        )

    def has_output_word(self, lexicon_key: str) -> bool:
        """Return whether the sentence has a word of `lexicon_key` outside the mention itself."""
        return self.language.contains_phrase(f"{self.before} ¤ {self.after}", lexicon_key)

    @cached_property
    def refers_to_output(self) -> bool:
        """True if the sentence refers to an output of this file, which overrides its other topics."""
        subject = self.language.get_pattern(*OUTPUT_KEYS).search(self.before)
        determiners = subject and get_last_words(self.before[: subject.start()], 3)
        is_subject = subject and (
            not self.language.has_spaces
            or not self.language.contains_phrase(determiners or "", "indefinite", "third_person", "others")
        )
        return (
            bool(is_subject and not self.is_instruction)
            or self.refers_backward
            or self._has_output_reference("below", "later")
        )

    @cached_property
    def sentence_body(self) -> str:
        """The sentence without its leading enumerator and opening words such as "then"."""
        text = self.sentence.text
        enumerator = ENUMERATOR.match(text)
        text = text[enumerator.end() :] if enumerator else text
        opener = self.language.get_pattern("task_openers").match(text.lstrip(MARKUP_CHARACTERS))
        return text.lstrip(MARKUP_CHARACTERS)[opener.end() :].lstrip(",") if opener else text

    @cached_property
    def is_instruction(self) -> bool:
        is_imperative = self.is_prose and self.language.has_prefix(self.sentence_body, "tasks")
        return (
            is_imperative
            and not self.refers_backward
            and not re.match(r"\W*\w+ (?:of|is|shows)\b", self.sentence_body)
        )

    @cached_property
    def is_definition(self) -> bool:
        """True if the sentence defines this mention or, if it has no level, another term with a kind."""
        others = [] if self.mention.levels else self.sentence.mentions[:5]
        return self._is_defined or any(
            MentionContext(self.sentence, other)._is_defined for other in others if other.kind
        )

    @property
    def _is_defined(self) -> bool:
        language = self.language
        is_defined = language.has_prefix(
            self.after.lstrip("),"), "defines_after"
        ) or language.contains_phrase(self._get_preceding_words(3), "defines_before")
        return is_defined and self.segment.label is None

    @property
    def term(self) -> IntervalTerm:
        is_vague = self.mention.term is not IntervalTerm.BAYESIAN and self.segment.label is None
        return (
            IntervalTerm.CONFIDENCE
            if is_vague and self.language.contains_phrase(self.text, "frequentist")
            else self.mention.term
        )

    @property
    def is_specific(self) -> bool:
        return (
            self.is_definite
            or self.mention.is_restated
            or self.refers_to_output
            or self.refers_forward
            or self.language.contains_phrase(self.text, "outcomes", "display_verbs", *OUTPUT_KEYS)
        )
