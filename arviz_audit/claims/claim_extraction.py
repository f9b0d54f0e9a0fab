"""Extract claims from a text segment: find each mention, apply the exclusion rules, and parse its bounds."""

import ast
import re
from collections.abc import Iterator

from arviz_audit.claims.claim import Claim, IntervalTerm, SentenceFeatures
from arviz_audit.claims.exclusions import ExclusionRule, FileContext, find_exclusion_rule
from arviz_audit.claims.mention_context import MentionContext
from arviz_audit.claims.mentions import Mention, StatedLevel
from arviz_audit.claims.quoted_bounds import QuotedBounds, extract_variable_keys, find_range
from arviz_audit.claims.quoted_tables import iter_table_bounds
from arviz_audit.claims.sentence_splitter import Sentence, iter_paragraphs
from arviz_audit.claims.text_extraction import TextSegment, TextSource
from arviz_audit.core.model import IntervalSpec
from arviz_audit.lexicon.vocabulary import KeywordPrefilter

BOUNDS_LOOKBEHIND = 40  # characters before "(94% HDI)" that are searched for its bounds


def extract_claims(segment: TextSegment, keywords: KeywordPrefilter, file: FileContext) -> Iterator[Claim]:
    for paragraph in iter_paragraphs(segment, keywords):
        for sentence in paragraph.sentences:
            variable_keys = extract_variable_keys(sentence.text) if sentence.mentions else frozenset()
            for mention in sentence.mentions:
                context = MentionContext(sentence, mention)
                rule = find_exclusion_rule(context, file)
                if rule is None or rule.keeps_claim or rule.is_overridable:
                    claims = _build_claims(context, _build_features(context, rule), variable_keys)
                    yield from (
                        claim for claim in claims if rule is None or rule.keeps_claim or claim.quoted_bounds
                    )


def _build_features(context: MentionContext, rule: ExclusionRule | None) -> SentenceFeatures:
    return SentenceFeatures(
        term=context.term,
        exclusion_name=rule.name if rule else "",
        needs_bounds_match=bool(rule and not rule.keeps_claim),
        is_overridable=bool(rule and rule.is_overridable),
        is_specific=context.is_specific,
        mentions_estimate=len(context.sentence.mentions) > 1
        or context.language.contains_phrase(context.text, "inferences"),
        refers_to_output=context.refers_to_output,
        refers_backward=context.refers_backward
        or (context.follows_reference and not (context.refers_forward or context.is_instruction)),
        refers_forward=context.refers_forward or context.is_instruction,
        mentions_table=context.has_output_word("tables"),
        mentions_figure=context.has_output_word("figures"),
        mentions_default=context.language.contains_phrase(context.text, "defaults"),
        is_heading=context.is_heading,
        is_definition=context.is_definition,
        is_instruction=context.is_instruction,
    )


def _build_claims(
    context: MentionContext, features: SentenceFeatures, variable_keys: frozenset[str]
) -> Iterator[Claim]:
    """Yield one claim per level of the mention, so two for "the 50% and 94% HDIs"."""
    sentence, mention = context.sentence, context.mention
    quoted_bounds = (
        *iter_table_bounds(sentence, mention),
        *_iter_sentence_bounds(sentence, mention, variable_keys),
    )
    levels: list[StatedLevel | None] = [
        level for level in mention.levels if not _is_parameter_value(context, level)
    ]
    for level in levels or [None]:
        yield Claim(
            sentence.get_span(mention.start, mention.end),
            IntervalSpec(mention.kind, level.value if level else None),
            context.segment,
            context.paragraph.span,
            sentence.get_span(0, len(sentence.text)),
            features,
            variable_keys,
            kind_spans=tuple(sentence.get_span(*span) for span in mention.kind_ranges),
            level_span=sentence.get_span(*level.digit_range) if level and level.digit_range else None,
            level_count=len(mention.levels),
            is_column=mention.is_column,
            quoted_bounds=quoted_bounds,
        )


def _iter_sentence_bounds(
    sentence: Sentence, mention: Mention, variable_keys: frozenset[str]
) -> Iterator[QuotedBounds]:
    """Yield the range after `mention`, or before it if it is parenthesized: "0.1 to 0.2 (94% HDI)"."""
    text = sentence.text
    end = next((other.start for other in sentence.mentions if other.start >= mention.end), len(text))
    match = find_range(text, mention.end, end)
    if not match and mention is sentence.mentions[0] and text[: mention.start].rstrip("*_ ").endswith("("):
        match = find_range(text, max(mention.start - BOUNDS_LOOKBEHIND, 0), mention.start)
    if not match and mention.term is IntervalTerm.PROBABILITY:
        match = find_range(text, 0, mention.start)
    if match:
        yield QuotedBounds(sentence.get_span(*match[:2]), match[2], variable_keys)


def _is_parameter_value(context: MentionContext, level: StatedLevel) -> bool:
    """Return whether a docstring or comment gives `level` as a parameter's default or example value."""
    segment = context.segment
    if segment.source not in (TextSource.DOCSTRING, TextSource.COMMENT):
        return False
    values = (level.value, round(1 - level.value, 6))
    match = re.search(
        r"(?<![\d.])(0?\.\d++)\W{1,4}(?:for|to get|gives|means|yields)\b[^.]{0,20}$", context.before
    )
    if match and float(match[1]) in values:
        return True
    arguments = getattr(segment.definition, "args", None)
    defaults = [*arguments.defaults, *arguments.kw_defaults] if arguments else []
    default_values = {default.value for default in defaults if isinstance(default, ast.Constant)}
    return not default_values.isdisjoint((*values, round(level.value * 100, 4)))
