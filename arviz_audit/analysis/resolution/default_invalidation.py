"""Invalidate the defaults that code outside the interpreter's reach may have overridden."""

from itertools import chain
from pathlib import Path

from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.analysis.rcparams.arvizrc import (
    find_conflicting_arvizrcs,
    find_differing_arvizrcs,
    read_configured_fields,
)
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.analysis.rcparams.writes import RcParamsWrite, has_rcparams_reference, iter_rcparams_writes
from arviz_audit.analysis.reachability.search import may_call_rcparams_user
from arviz_audit.core.model import Evidence
from arviz_audit.libraries.interval_functions.schema import DefaultSource
from arviz_audit.libraries.rcparams_keys import INTERVAL_FIELDS
from arviz_audit.project.module_index import SourceCode


def may_depend_on_imported_writes(path: Path, prefilter: Prefilter, model: SemanticModel) -> bool:
    """Return whether rcParams writes in imported code could change an interval of `model`."""
    if not (model.intervals and prefilter.runs_project_code):
        return False
    uses_rcparams = any(
        interval.table_entry.default_source is not DefaultSource.LIBRARY
        and {*interval.evidence.values()} != {Evidence.ARGUMENT}
        for interval in model.intervals
        if interval.table_entry
    )
    may_read_level = (
        has_rcparams_reference(prefilter.code)
        or bool(read_configured_fields(path.parent / "arvizrc"))
        or (prefilter.has_claims and may_call_rcparams_user(prefilter.source, prefilter.words))
    )
    return (uses_rcparams or may_read_level) and get_write_index_for_file(path).has_interpretable_writes


def invalidate_overridden_defaults(
    path: Path, source: SourceCode, model: SemanticModel, *, scan_notebooks: bool
) -> None:
    """Invalidate each default in `model` that an uninterpreted write, patch or `arvizrc` may override.

    Notebooks that `%run` a notebook are found only with `scan_notebooks`, since that reads all of them.
    """
    uncertain_parts = (
        INTERVAL_FIELDS if model.has_lazy_write else read_configured_fields(path.parent / "arvizrc")
    )
    dependent = [
        (interval, part)
        for interval in model.intervals
        if interval.table_entry and interval.table_entry.default_source is not DefaultSource.LIBRARY
        for part, evidence in interval.evidence.items()
        if evidence is Evidence.DEFAULT or (evidence is Evidence.RCPARAMS and part in uncertain_parts)
    ]
    if not dependent:
        return
    invalid_parts = set(INTERVAL_FIELDS if model.has_lazy_write else find_conflicting_arvizrcs(path.parent))
    if "chdir(" in source.text or "%cd" in source.text or "ARVIZ_DATA" in source.text:
        invalid_parts.update(part for part in INTERVAL_FIELDS if find_differing_arvizrcs(path.parent, part))
    functions, patched_functions = {interval.function for interval, _ in dependent}, set()
    local_writes = (
        write for code in model.parsed_blocks for write in iter_rcparams_writes(path, source, code)
    )
    external_writes = get_write_index_for_file(path).iter_external_writes(
        path, source, functions, may_be_run_by_others=scan_notebooks or path.suffix == ".py"
    )
    parts = {part for _, part in dependent}
    for write in chain(local_writes, external_writes):
        model.rc_writes.append(write)
        if _was_interpreted_in_order(write, model):
            continue
        if not write.function:
            invalid_parts |= write.fields
        elif not write.is_scoped:  # a mock gives no interval
            patched_functions.add(write.function)
        if parts <= invalid_parts:  # further writes cannot change the result
            break
    for interval, part in dependent:
        if part in invalid_parts or interval.function in patched_functions:
            interval.invalidate_default(part)


def _was_interpreted_in_order(write: RcParamsWrite, model: SemanticModel) -> bool:
    """Return whether the interpreter knew, at each call, if `write` was in effect."""
    is_ordered = not write.affects_importers or write.location not in model.unordered_writes
    return is_ordered and write.location in model.interpreted_writes
