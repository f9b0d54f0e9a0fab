"""Detect sentences that report the result of another author, publication or program."""

import re

from arviz_audit.claims.mention_context import OUTPUT_KEYS, MentionContext, get_first_words, get_last_words
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.lexicon.vocabulary import Language

CITATION = compile_lazily(r"\bet al\b|[A-Z][a-z]+(?:'s)?,? \(?(?:19|20)\d\d[a-z]?\)|\[@\w|\\cite|\{cite")


def is_attributed_to_others(context: MentionContext, code: str) -> bool:
    """Return whether the mention is attributed to a source that the case-folded `code` does not name."""
    language, start = context.language, context.mention.start
    if context.is_first_person:
        return False
    prefix = context.sentence.original_text[start - len(context.before) : start]
    attribution = re.match(
        r"[^.;]{0,40}?\b(?:report|publish|given|quoted|found)\w* (?:in|by) .{0,40}", context.after
    )
    source_text = (
        context.sentence.original_text[context.mention.end :][: attribution.end()] if attribution else ""
    )
    programs = language.get_pattern("software").findall(
        context.before + get_first_words(context.clause_after, 3)
    )
    is_cited = CITATION.search(f"{prefix} {source_text}") and not context.refers_to_output
    return bool(
        is_cited
        or any(program not in code for program in programs)
        or re.search(r"\b(?:in|In|en|En) R\b", prefix)
        or has_external_reference(language, f"{_get_attribution_scope(context)} {source_text.lower()}")
        or _has_external_subject(context, prefix, code)
        or _is_earlier_result(context)
    )


def _get_attribution_scope(context: MentionContext) -> str:
    """Return the text before the mention that may name its source.

    This is only the current clause in "Unlike the paper, the HDI ..." or "..., so the table above has ...".
    """
    language = context.language
    has_own_subject = context.refers_backward and language.contains_phrase(
        get_first_words(context.clause_before, 4), *OUTPUT_KEYS
    )
    is_contrasted = context.is_definite and language.has_prefix(context.before, "negations")
    return (
        context.clause_before
        if language.has_spaces and (has_own_subject or is_contrasted)
        else context.before
    )


def _is_earlier_result(context: MentionContext) -> bool:
    """Match "An older copy showed 94% HDIs", but not "Other groups have HDIs that hold zero"."""
    language = context.language
    has_marker = language.contains_phrase(get_first_words(context.before, 2), "others", "earlier")
    return (
        has_marker
        and context.is_prose
        and not (context.refers_to_output or language.contains_phrase(context.text, "outcomes"))
    )


def has_external_reference(language: Language, text: str) -> bool:
    """Match "the paper" and "a previous notebook", but not "this paper" or "the notebook"."""
    for match in language.get_pattern("publications", "documents").finditer(text):
        before = text[: match.start()]
        is_possessive = before.endswith("'s ")  # in "my colleague's slides", "my" does not modify "slides"
        determiners = get_last_words(before, 2 + is_possessive) if language.has_spaces else before[-1:]
        nearby_text = f"{determiners} {get_first_words(text[match.end() :], 1)}"
        if language.contains_phrase(nearby_text, "others", "earlier", "later"):
            return True
        if language.has_prefix(match[0], "publications") and (
            is_possessive or not language.contains_phrase(determiners, "local_determiners")
        ):
            return True
    return not language.has_spaces and language.contains_phrase(text, "others")


def _has_external_subject(context: MentionContext, original_text: str, code: str) -> bool:
    """Return whether a pronoun, or a name absent from `code`, precedes a verb such as "reports"."""
    language = context.language

    def is_external_name(word: str) -> bool:
        lowercase = word.lower()
        is_known_word = language.contains_phrase(
            lowercase, "author_tools", *OUTPUT_KEYS, "function_words", "definite", "task_openers"
        )
        is_name = (
            word.istitle() and not is_known_word and not lowercase.endswith("ing") and lowercase not in code
        )
        return is_name or language.contains_phrase(lowercase, "third_person")

    if not language.has_spaces:  # the verb may come anywhere, and a name is in Latin letters
        return language.contains_phrase(context.text, "reports") and any(
            map(is_external_name, re.findall("[A-Za-z]{4,}", original_text))
        )
    subjects = re.findall(r"(\w{4,})['’]s\W+$", original_text)
    attributions = language.get_pattern("citations").finditer(context.before)
    subjects += [
        name for match in attributions for name in re.findall(r"\w+", original_text[match.end() :])[:1]
    ]
    for verb in language.get_pattern("reports").finditer(context.before):
        is_passive = language.has_prefix(context.before[verb.end() :], "function_words")
        if not is_passive:
            subjects += re.findall(
                r"(?<![`\w])(\w+)(?: \([^)]*\))?(?: also| once)? $", original_text[: verb.start()]
            )
    return any(map(is_external_name, subjects))
