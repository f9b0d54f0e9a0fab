"""Format the descriptions of intervals that appear in findings."""

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.core.model import Evidence, MajorVersion, Span
from arviz_audit.engine.context import LintContext


def format_function(interval: Interval) -> str:
    """Return the name of the interval's function, such as "`summary`" or "NumPyro's `hpdi`"."""
    if " " in interval.function:  # computed manually, so this is a description
        return f"the {interval.function}"
    is_third_party = interval.table_entry and not interval.call
    return (
        f"{interval.table_entry.library}'s `{interval.function}`"
        if interval.table_entry and is_third_party
        else f"`{interval.function}`"
    )


def format_call(context: LintContext, interval: Interval, origin: Span) -> str:
    """Return the interval's function and location relative to `origin`, such as "`summary` in cell 4"."""
    span = interval.span
    if interval.origin_label:
        return f"{format_function(interval)} in {interval.origin_label},"
    if span.cell is not None and span.cell != origin.cell:
        return f"{format_function(interval)} in cell {span.cell}"
    return f"{format_function(interval)} on line {context.document.get_line_number(span.cell, span.start)}"


def format_interval(interval: Interval) -> str:
    return (
        interval.current_specs[0].with_article
        if len(interval.current_specs) == 1
        else format_interval_change(interval)
    )


def format_interval_change(interval: Interval) -> str:
    old_label, new_label = map(interval.describe_releases, MajorVersion)
    short_new_label = new_label.removeprefix("ArviZ ")
    return f"{interval.old.with_article} on {old_label} and {interval.new.with_article} on {short_new_label}"


def format_evidence(context: LintContext, interval: Interval) -> str:
    if interval.mislabel_evidence:
        return (
            f"{interval.mislabel_evidence}, and before 1.3.2 `summary` gives equal-tailed numbers for an HDI"
        )
    if interval.observed_spec:
        return f"kind and level {interval.observed_by.value}"
    if interval.table_entry is None:
        return interval.explanation
    if interval.call is None:
        evidence = f"by its arguments and {interval.table_entry.library}'s defaults"
        has_known_version = interval.default_parts and len(interval.current_major_versions) == 1
        return (
            f"{evidence}, in {interval.describe_releases(min(interval.current_major_versions))}"
            if has_known_version
            else evidence
        )
    kind, level = interval.kind_evidence.value, interval.level_evidence.value
    source = f"kind and level {kind}" if kind == level else f"kind {kind}, level {level}"
    if Evidence.DEFAULT not in (interval.kind_evidence, interval.level_evidence):
        return source
    if interval.current_major_versions == set(MajorVersion) or interval.current_major_versions == {
        context.versions.runs_on
    }:
        return f"{source}, assuming {context.versions.assumed_version}"
    return f"{source}, in {min(interval.current_major_versions).label}"
