"""Replace the separate outcomes of a jupytext pair's files with those of one port."""

import os
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.commands.check_file import FileResult
from arviz_audit.commands.migrate.jupytext_pairs import JupytextPair, PairOutOfSync, find_pair
from arviz_audit.commands.migrate.migrate_file import MigrateOptions, PortOutcome, migrate_file, save_draft
from arviz_audit.core.migration_results import MigratedFile
from arviz_audit.documents.document import Document
from arviz_audit.editing.diff import format_unified_diff
from arviz_audit.workspace.targets import Target

PlansByPath = dict[Path, tuple[Target, PortOutcome]]


def synchronize_pairs(plans: PlansByPath, options: MigrateOptions) -> dict[Path, Path]:
    """Update `plans` with the other files of each pair. Return the primary file of each derived file."""
    primaries: dict[Path, Path] = {}
    visited: set[Path] = set()
    for path, (target, outcome) in list(plans.items()):
        pair = find_pair(path) if outcome.draft and path not in visited else None
        if pair is None:
            continue
        visited.update(pair.formats)
        targets = {
            member: plans[member][0]
            if member in plans
            else replace(target, path=str(member), display_path=Path(os.path.relpath(member)).as_posix())
            for member in pair.formats
        }
        primary, cause = next(iter(targets)), ""
        try:
            pair.check_in_sync()
        except PairOutOfSync as error:  # jupytext will copy the newest file to the others
            primary, cause = max(targets, key=lambda member: member.stat().st_mtime), str(error)
        if primary not in plans:
            plans[primary] = targets[primary], migrate_file(targets[primary], options)
        for member in (member for member in targets if member != primary):
            primaries[member] = primary
            derived = _derive_outcome(pair, targets[member], plans[primary], cause, options)
            plans[member] = targets[member], derived
    return primaries


def _derive_outcome(
    pair: JupytextPair,
    target: Target,
    primary: tuple[Target, PortOutcome],
    cause: str,
    options: MigrateOptions,
) -> PortOutcome:
    (primary_target, primary_outcome), path = primary, Path(target.path)
    if cause:
        reason = (
            f"{cause}, so only the newer file was ported: run `jupytext --sync {primary_target.display_path}`"
        )
        return PortOutcome(FileResult(), MigratedFile(target.display_path, "partial", reason))
    migrated = primary_outcome.migrated or MigratedFile(target.display_path, "unchanged")
    reason = (
        f"see {primary_target.display_path}, its jupytext pair"
        if migrated.status == "partial"
        else migrated.reason
    )
    outcome = PortOutcome(FileResult(), replace(migrated, path=target.display_path, reason=reason, notes=()))
    if primary_outcome.draft:
        try:
            old, new = (
                path.read_bytes(),
                pair.apply_changes(Path(primary_outcome.draft.path).read_bytes(), path),
            )
            outcome.draft = save_draft(old, new, options)
        except OSError as error:
            outcome.record_write_failure(target, f"its draft cannot be written ({error.strerror})")
            return outcome
        documents = [Document(path, raw, {None: raw.decode()}, []) for raw in (old, new)]
        outcome.file_result.output = (
            format_unified_diff(documents[0], documents[1], target.display_path).encode() * options.is_preview
        )
    return outcome
