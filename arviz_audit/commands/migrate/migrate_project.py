"""Port many files. All are planned before any is written, since a file's plan may read other files."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from arviz_audit.commands.aggregation import merge_results, zip_results
from arviz_audit.commands.migrate.helpers_module import HelpersModule
from arviz_audit.commands.migrate.migrate_file import Draft, MigrateOptions, PortOutcome, migrate_file
from arviz_audit.commands.migrate.pair_outcomes import synchronize_pairs
from arviz_audit.commands.migrate.requirements import find_requirement_changes
from arviz_audit.commands.process_pool import Crash, map_files
from arviz_audit.core.migration_results import MigratedFile
from arviz_audit.documents.document import Document
from arviz_audit.editing.atomic_write import WriteError, save_document
from arviz_audit.reports.result import Result
from arviz_audit.workspace.targets import Target


def migrate_targets(
    targets: Sequence[Target], options: MigrateOptions, *, only_diff: bool, on_done: Callable[[int], None]
) -> tuple[Result, str]:
    """Port `targets`. Return the result and, with `only_diff`, the diff instead of writing the files."""
    module = HelpersModule(options.helpers_module) if options.helpers_module else None
    if module:
        options = replace(options, helpers_module=module.name, helpers_path=str(module.path.absolute()))
    with TemporaryDirectory(prefix="arviz-audit-") as draft_directory:
        options = replace(options, draft_directory=draft_directory, is_preview=only_diff)
        process_file = partial(migrate_file, options=options)
        outcomes = list(
            map(_convert_crash, targets, map_files(process_file, targets, on_done=on_done), strict=True)
        )
        plans = {
            Path(target.path): (target, outcome) for target, outcome in zip(targets, outcomes, strict=True)
        }
        primaries = synchronize_pairs(plans, options)
        targets, outcomes = (
            [target for target, _ in plans.values()],
            [outcome for _, outcome in plans.values()],
        )
        helper_names = {name for outcome in outcomes for name in outcome.imported_helpers}
        module_outcome = next(
            (
                outcome
                for target, outcome in zip(targets, outcomes, strict=True)
                if module and module.has_path(target.path)
            ),
            None,
        )
        diff = (
            module.add_functions(
                helper_names,
                only_diff=only_diff,
                needs_port=bool(
                    module_outcome and module_outcome.migrated and module_outcome.migrated.changes
                ),
            )
            if module and helper_names
            else ""
        )
        # Jupyter rejects a pair whose notebook is newer than its text file, so write derived files last.
        for path in () if only_diff else sorted(plans, key=primaries.__contains__):
            target, outcome = plans[path]
            if outcome.draft and path in primaries and not plans[primaries[path]][1].draft:
                outcome.record_write_failure(target, f"{primaries[path].name}, its pair, was not written")
            elif outcome.draft:
                _write_draft(target, outcome, outcome.draft)
    result = merge_results(
        [(target, outcome.file_result) for target, outcome in zip(targets, outcomes, strict=True)]
    )
    result.migrated = [outcome.migrated for outcome in outcomes if outcome.migrated]
    result.requirements = find_requirement_changes(
        (target.path, outcome.libraries)
        for target, outcome in zip(targets, outcomes, strict=True)
        if outcome.libraries
    )
    result.requirements += [change for outcome in outcomes for change in outcome.inline_pin_changes]
    result.assumed.clear()  # what a file runs on today does not decide its port
    diff += b"".join(outcome.file_result.output for outcome in outcomes).decode()
    result.is_preview = only_diff
    result.failing = sum(outcome.needs_manual_work for outcome in outcomes) or bool(diff)
    return result, diff


def _convert_crash(target: Target, outcome: PortOutcome | Crash) -> PortOutcome:
    if isinstance(outcome, Crash):
        return PortOutcome(
            zip_results([target], [outcome])[0][1], MigratedFile(target.display_path, "partial")
        )
    return outcome


def _write_draft(target: Target, outcome: PortOutcome, draft: Draft) -> None:
    path = Path(target.path)
    try:
        raw = path.read_bytes()
        if sha256(raw).digest() != draft.digest:
            raise WriteError("it changed after it was read")
        save_document(Document(path, raw, {}, []), Document(path, Path(draft.path).read_bytes(), {}, []))
    except (WriteError, OSError) as error:
        outcome.record_write_failure(target, str(error))
