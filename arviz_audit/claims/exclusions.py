"""Exclusion rules: the conditions under which a mention of an interval is not reported as wrong.

Each rule has a name, a scope, and positive and negative examples in `tests/claims/test_exclusions.py`.
"""

import re
from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from arviz_audit.claims.attribution import has_external_reference, is_attributed_to_others
from arviz_audit.claims.mention_context import (
    ENUMERATOR,
    MAX_CONTEXT,
    OUTPUT_KEYS,
    MentionContext,
    get_first_words,
    get_last_words,
)
from arviz_audit.claims.quoted_bounds import extract_variable_keys, find_range
from arviz_audit.claims.sentence_splitter import Paragraph
from arviz_audit.claims.text_extraction import TextSource
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.lexicon.vocabulary import MARKUP_CHARACTERS

ARVIZ_RELEASE = compile_lazily(
    r"arviz\W{0,4}(?:versions?\W{1,2}|v)?[01](?:\.[\dx]|\b)|(?<![\d.])[01]\.x\b|version 1\.0"
)
QUOTED_TEXT = compile_lazily(r'"[^"]{1,200}"|“[^”]{1,200}”|«[^»]{1,200}»|„[^“]{1,200}“|「[^」]{1,200}」')
CALLOUT = compile_lazily(r"[\s>]*+(?:\*\*|__|\[!|#|[^\w\s\"“'*_-]|\w+(?: \w+)?:)")
SD_MULTIPLE = compile_lazily(
    r"(?<![\d.])(?:1[.,]96|2|1[.,]64\d?)\W{0,9}(?:times\W{0,3})?(?:sd|se\b|std|standard|sigma|σ)"
)
SHORT_QUOTATION_WORDS = 8


class Scope(Enum):
    """The extent of the text around the mention that an exclusion rule reads."""

    CLAUSE = auto()
    SENTENCE = auto()
    PARAGRAPH = auto()
    DOCUMENT = auto()


class FileContext:
    """The file-level data that exclusion rules need. `text` and `code` are case-folded."""

    def __init__(self, text: str, code: str, variables: Collection[str] = ()) -> None:
        self.variables = variables  # the variables of the file's intervals
        self.text = text
        self.code = code
        self._topic_shifts: dict[Paragraph, TopicShifts] = {}

    def get_topic_shifts(self, paragraph: Paragraph) -> TopicShifts:
        if paragraph not in self._topic_shifts:
            self._topic_shifts[paragraph] = TopicShifts(paragraph, self)
        return self._topic_shifts[paragraph]

    @cached_property
    def explains_default_change(self) -> bool:
        """True if the prose mentions ArviZ releases repeatedly, and both default levels."""
        has_both_levels = all(re.search(rf"{level}\W{{0,3}}(?:%|per)", self.text) for level in (89, 94))
        return (
            has_both_levels
            and len(ARVIZ_RELEASE.findall(self.text)) - len(ARVIZ_RELEASE.findall(self.code)) > 1
        )


class TopicShifts:
    """The definitions and negations after which a paragraph no longer describes the file's output."""

    def __init__(self, paragraph: Paragraph, file: FileContext) -> None:
        sentences = paragraph.sentences[:20]
        without_level = [
            MentionContext(sentence, mention)
            for sentence in sentences
            for mention in sentence.mentions[:5]
            if not mention.levels
        ]
        self.definitions = [context for context in without_level if context.is_definition]
        self.negations = [
            context for context in without_level if context.mention.kind and is_negated(context, file)
        ]


class ExclusionRule(Struct, frozen=True):
    name: str
    scope: Scope
    predicate: Callable[[MentionContext, FileContext], bool]
    is_topical: bool  # skipped for a sentence that refers to an output, or a label with bounds
    keeps_claim: bool  # the mention remains a claim, which may be at risk but is never wrong

    @property
    def is_overridable(self) -> bool:
        """True if the rule is lifted when the text quotes the exact bounds of one of our outputs."""
        return self.predicate in (
            is_external_result,
            is_external_topic,
            is_generic,
            is_prior_interval,
            is_hypothetical,
        )


EXCLUSION_RULES: list[ExclusionRule] = []
Predicate = Callable[[MentionContext, FileContext], bool]


def register_exclusion(
    scope: Scope, *, is_topical: bool = False, keeps_claim: bool = False
) -> Callable[[Predicate], Predicate]:
    def register_predicate(predicate: Predicate) -> Predicate:
        EXCLUSION_RULES.append(
            ExclusionRule(predicate.__name__.replace("_", " "), scope, predicate, is_topical, keeps_claim)
        )
        return predicate

    return register_predicate


def find_exclusion_rule(context: MentionContext, file: FileContext) -> ExclusionRule | None:
    """Return the first rule that applies. Rules that discard the claim are registered first."""
    label = context.segment.label
    has_bounds = bool(label and label.intervals)
    for rule in EXCLUSION_RULES:
        if has_bounds and rule.predicate not in LABEL_PREDICATES:
            continue
        if not (rule.is_topical and context.refers_to_output) and rule.predicate(context, file):
            return rule
    return None


@register_exclusion(Scope.CLAUSE)
def is_negated(context: MentionContext, file: FileContext) -> bool:
    """Match "it is not an HDI" and "wider than the HDI", but not "it is not inside the HDI"."""
    language = context.language
    preceding = context.clause_before[-5:]
    if language.has_spaces:
        preceding = get_last_words(context.clause_before, 3 if context.is_definite else 5)
    after_negation = language.get_text_after(preceding, "negations")
    has_negation = after_negation is not None and not language.contains_phrase(after_negation, "containment")
    return has_negation or language.has_prefix(context.after, "negations_after")


@register_exclusion(Scope.SENTENCE)
def has_adjusted_level(context: MentionContext, file: FileContext) -> bool:
    """Match "one-sided" or "Bonferroni", after which the level is not the mass between two bounds."""
    return context.language.contains_phrase(context.text, "adjustments")


@register_exclusion(Scope.SENTENCE)
def is_release_history(context: MentionContext, file: FileContext) -> bool:
    """Match a description of what an earlier release did."""
    word_count = 9 if context.mention.is_column else 3  # as in "`hdi_3%` and `hdi_97%` were renamed"
    has_history_word = context.language.contains_phrase(
        context.before + get_first_words(context.after, word_count), "history"
    )
    return ARVIZ_RELEASE.search(context.text) is not None or (
        has_history_word and not context.refers_backward
    )


@register_exclusion(Scope.SENTENCE)
def is_contrast(context: MentionContext, file: FileContext) -> bool:
    """Match a sentence that names both kinds, unless it only says that an output is not the other kind."""
    if len(context.sentence.kinds) < 2:
        return False
    others = (
        MentionContext(context.sentence, other)
        for other in context.sentence.mentions
        if other is not context.mention
    )
    return not (
        context.refers_to_output
        and all(other.before.endswith((" not ", " not a ", " not an ")) for other in others)
    )


@register_exclusion(Scope.SENTENCE)
def is_question(context: MentionContext, file: FileContext) -> bool:
    ending = context.after if context.is_in_table else context.sentence.text
    return re.search(r"(?<!\?)[?？][\s*_\"')]{0,6}$", ending[-9:]) is not None


@register_exclusion(Scope.SENTENCE)
def is_external_result(context: MentionContext, file: FileContext) -> bool:
    """Match a result of another author, publication or program."""
    return is_attributed_to_others(context, file.code)


@register_exclusion(Scope.SENTENCE, is_topical=True)
def is_quotation(context: MentionContext, file: FileContext) -> bool:
    """Match words that are quoted, not asserted. A callout counts as the author's own text."""
    start, text = context.mention.start, context.sentence.text
    quoted_text = next(
        (match[0] for match in QUOTED_TEXT.finditer(text) if match.start() < start < match.end()), ""
    )
    if quoted_text and context.segment.source not in (TextSource.STRING, TextSource.CAPTION):
        return len(quoted_text.split()) <= SHORT_QUOTATION_WORDS or context.language.contains_phrase(
            context.before, "reports", "publications"
        )
    if context.language.has_suffix(context.before, "speech"):
        return True
    paragraph_text = context.paragraph.text.lstrip()
    if not (context.is_prose and paragraph_text.startswith(">")):
        return False
    is_attributed = re.search(r"\n[> ]*(?:—|--? ?[a-z]+,)", paragraph_text) is not None
    return is_attributed or not (
        CALLOUT.match(paragraph_text) or _has_quoted_bounds(context) or _has_variable_name(context, file)
    )


def _has_variable_name(context: MentionContext, file: FileContext) -> bool:
    words = {*extract_variable_keys(context.text), *re.findall(r"[a-z]{2,3}\b", context.text)}
    return not words.isdisjoint(file.variables)


def _has_quoted_bounds(context: MentionContext) -> bool:
    offsets = (other.start - context.mention.end for other in context.sentence.mentions)
    return (
        find_range(context.after, 0, next((end for end in offsets if end >= 0), len(context.after)))
        is not None
    )


@register_exclusion(Scope.SENTENCE, is_topical=True)
def is_derivation(context: MentionContext, file: FileContext) -> bool:
    """Match a sentence that derives its own interval, such as from two standard deviations."""
    is_derived = SD_MULTIPLE.search(context.text) or context.language.contains_phrase(
        context.before, "derivations"
    )
    return bool(is_derived) and context.is_prose


@register_exclusion(Scope.SENTENCE, is_topical=True)
def is_homonym(context: MentionContext, file: FileContext) -> bool:
    """Match "HDI" in the sense of the Human Development Index."""
    if context.mention.levels or _has_quoted_bounds(context):
        return False
    return context.language.contains_phrase(context.text, "homonyms")


@register_exclusion(Scope.PARAGRAPH, is_topical=True)
def is_kind_comparison(context: MentionContext, file: FileContext) -> bool:
    return len(context.paragraph.kinds) > 1


@register_exclusion(Scope.PARAGRAPH, is_topical=True)
def is_after_negation(context: MentionContext, file: FileContext) -> bool:
    """Match a mention of a kind that the paragraph has already negated, as in "rather than an HDI"."""
    negations = (
        other for other in file.get_topic_shifts(context.paragraph).negations if other.offset < context.offset
    )
    return any(other.mention.kind == context.mention.kind for other in negations) and not _has_quoted_bounds(
        context
    )


@register_exclusion(Scope.PARAGRAPH, is_topical=True)
def is_external_topic(context: MentionContext, file: FileContext) -> bool:
    """Match a paragraph that starts with another publication and has not returned to the author's work."""
    first_sentence = context.paragraph.sentences[0]
    if (
        first_sentence is context.sentence
        or not context.is_prose
        or context.is_in_table
        or "\n-" in context.paragraph.text
    ):
        return False
    subject = get_first_words(first_sentence.text, 5)
    is_first_person = re.search(r"\b(?:we|our|here|now)\b", context.before)
    return not is_first_person and has_external_reference(context.language, subject)


@register_exclusion(Scope.DOCUMENT)
def is_migration_tutorial(context: MentionContext, file: FileContext) -> bool:
    """Match prose in a file that explains the change of defaults.

    In a quotation, a quiz or a paragraph about a release, this includes even "the table shows".
    """
    if not (context.is_prose and file.explains_default_change) or _has_quoted_bounds(context):
        return False
    paragraph = context.paragraph
    return (
        not context.refers_to_output
        or re.match(r"\s*>|\W*(?:[a-e]\)|true or false)", paragraph.text) is not None
        or any(context.before.count(quote) % 2 for quote in '"“«')
        or context.language.contains_phrase(paragraph.heading, "exercises")
        or ARVIZ_RELEASE.search(paragraph.text[: 2 * MAX_CONTEXT]) is not None
    )


@register_exclusion(Scope.PARAGRAPH, keeps_claim=True)
def is_exercise(context: MentionContext, file: FileContext) -> bool:
    language, paragraph = context.language, context.paragraph
    if context.is_instruction:
        is_numbered = ENUMERATOR.match(context.sentence.text) or ENUMERATOR.match(paragraph.text)
        starts_with_try = re.match(r"\W*try\b", context.sentence_body)
        if is_numbered or starts_with_try or language.contains_phrase(paragraph.heading, "exercises"):
            return True
    follows_question = "?" in paragraph.text[: context.sentence.start - paragraph.start]
    if follows_question and (
        context.is_instruction or re.match(r"\W*(?:look|check|say|explain)\b", context.sentence_body)
    ):
        return True
    if (
        language.contains_phrase(get_first_words(paragraph.text, 3), "suppositions")
        and not context.refers_to_output
    ):
        return True
    match = language.get_pattern("exercises").search(context.text)
    if (
        match
        and language.has_suffix(context.text[: match.start()], "indefinite")
        and not context.refers_to_output
    ):
        return not get_first_words(context.text[match.end() :].partition(",")[0], 1).strip(
            ". "
        )  # "as an exercise"
    opening = get_first_words(paragraph.text, 2) if language.has_spaces else context.text
    return language.contains_phrase(opening, "exercises") and not context.is_shown_above


@register_exclusion(Scope.CLAUSE, keeps_claim=True)
def is_hypothetical(context: MentionContext, file: FileContext) -> bool:
    """Match a hypothetical: "if a 94% HDI excludes zero", but not "if the 94% HDI above does"."""
    language = context.language
    clause = context.clause_before + ("" if language.has_spaces else context.clause_after)
    is_conditional = language.contains_phrase(clause, "modals", "conditionals") or language.has_prefix(
        context.after, "conditionals"
    )
    if is_conditional and not (context.is_definite and context.refers_to_output):
        return True
    has_bounds = _has_quoted_bounds(context)
    is_hedged = language.contains_phrase(
        f"{context.before} {context.clause_after}", "hedges", "suppositions", "modals", "conditionals"
    )
    if context.is_indefinite or not (
        language.has_spaces or context.refers_to_output
    ):  # languages without spaces have no articles
        return is_hedged or (not has_bounds and language.contains_phrase(context.after, "conditionals"))
    # "The HDI" with no level may be the HDI in general.
    is_specific = context.is_definite and (bool(context.mention.levels) or _has_variable_name(context, file))
    return is_hedged and not (is_specific or context.refers_to_output or has_bounds)


@register_exclusion(Scope.SENTENCE, is_topical=True, keeps_claim=True)
def is_generic(context: MentionContext, file: FileContext) -> bool:
    """Match a general statement: "a 95% HDI holds most of the mass", "journals ask for 95% HDIs"."""
    language, words = context.language, context.clause_before.strip(MARKUP_CHARACTERS).split()
    if not (context.is_prose and language.has_spaces) or context.is_definite or context.is_heading:
        return False
    if context.is_indefinite and (
        len(words) == 1 or language.contains_phrase(words[-2], "subordinators")
    ):  # the subject
        has_predicate = len(context.clause_after.split()) > 2 and not re.search(
            r"[:(]\W*\w+\W*$", context.before
        )
        return has_predicate and not _has_quoted_bounds(context)
    preceding_word = " ".join(words[: len(words) - context.is_indefinite][-1:])
    is_object = len(words) > 1 + context.is_indefinite and (
        preceding_word == "for" or not language.contains_phrase(preceding_word, "function_words")
    )
    is_own_result = (
        language.has_prefix(context.sentence_body, "definite", "local_determiners", "tasks")
        or language.contains_phrase(
            context.before, "first_person", "author_tools", "inferences", "local_determiners"
        )
        or language.contains_phrase(context.text, "outcomes", "display_verbs", *OUTPUT_KEYS)
        or _has_variable_name(context, file)
    )
    return (
        is_object
        and not (is_own_result or context.is_in_table or context.mention.is_restated)
        and "first_person" in language.table
    )


@register_exclusion(Scope.PARAGRAPH, is_topical=True, keeps_claim=True)
def is_after_definition(context: MentionContext, file: FileContext) -> bool:
    """Match a mention that follows a definition of the term in its paragraph, and so is general."""
    definitions = [
        other
        for other in file.get_topic_shifts(context.paragraph).definitions
        if other.offset < context.offset
    ]
    if any(other.sentence is context.sentence and other.mention.kind for other in definitions):
        return True
    is_defined = any(other.sentence is not context.sentence for other in definitions)
    return is_defined and not (
        context.language.contains_phrase(context.text, "outcomes") or _has_quoted_bounds(context)
    )


@register_exclusion(Scope.SENTENCE, is_topical=True, keeps_claim=True)
def is_prior_interval(context: MentionContext, file: FileContext) -> bool:
    """Match an interval of the prior, but not one that is only compared with the prior."""
    language = context.language
    previous = get_last_words(context.before.removesuffix(context.clause_before), 1)  # "For the prior, ..."
    nearby_text = f"{previous} {context.clause_before} {get_first_words(context.clause_after, 3)}"
    is_compared = language.contains_phrase(get_first_words(context.clause_after, 3), "negations")
    return language.contains_phrase(nearby_text, "priors") and not (
        is_compared or language.contains_phrase(context.text, "inferences")
    )


LABEL_PREDICATES = (is_negated, has_adjusted_level, is_release_history, is_contrast, is_homonym)
