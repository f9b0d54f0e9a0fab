"""Port one file to a draft, and report what needs manual work. The file itself is not written here."""

from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.commands.check_file import FileResult, build_file_result, load_document
from arviz_audit.commands.fix_file import try_apply_edits
from arviz_audit.commands.migrate.helpers_module import get_import_name
from arviz_audit.commands.migrate.partial_marker import build_marker_edits
from arviz_audit.commands.migrate.requirements import find_inline_pin_changes
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.migration_results import MigratedFile, MigrationNote, RequirementChange
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, Family, FixMode, MajorVersion
from arviz_audit.documents.document import Document
from arviz_audit.editing.diff import format_unified_diff
from arviz_audit.editing.joint_fix import MigrationFix
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic
from arviz_audit.engine.runner import LintResult, lint_document
from arviz_audit.engine.selection import add_substitute_codes, get_migrate_codes
from arviz_audit.migration.apply import PortedDocument, apply_ports
from arviz_audit.workspace.targets import Target

LIBRARY_IMPORT = compile_lazily(
    r"(?m)^[ \t]*+(?:lazy ++)?(?:import|from) ++(?:\w++, *+)*?(arviz|pymc3|pymc|bambi)\b"
)
PYMC3_REASON = "it imports PyMC3, which does not work with ArviZ 1, so port the model to PyMC 6"
UNKNOWN_VERSION_REASON = "the pins say ArviZ 1, and nothing in the file shows which ArviZ it was written for"
MAY_BE_V0_REASON = f"{UNKNOWN_VERSION_REASON}; if that was 0.x, run `migrate --from 0`"
NOT_IMPORTABLE_NOTE = "`{0}` is not known to be on this file's import path, so the file has its own helpers."


class MigrateOptions(Struct, frozen=True, kw_only=True):
    has_selection: bool = False
    assumes_v0: bool = False  # treat a file without version indicators as written for 0.x
    helpers_module: str = ""
    helpers_path: str = ""  # the absolute path of `helpers_module`
    draft_directory: str = ""
    is_preview: bool = False  # if True, the outcome also contains a diff


class Draft(Struct):
    path: str
    digest: bytes  # of the original content, to detect concurrent changes


class PortOutcome(Struct):
    file_result: FileResult  # its findings need manual work
    migrated: MigratedFile | None = None  # None if the file does not use ArviZ
    libraries: frozenset[str] = frozenset()
    draft: Draft | None = None
    inline_pin_changes: list[RequirementChange] = []
    imported_helpers: list[str] = []  # compat functions imported from the `--helpers` module
    is_undecided: bool = False  # skipped for its unknown version, although a port would change it

    @property
    def needs_manual_work(self) -> bool:
        return bool(
            self.is_undecided
            or self.file_result.findings
            or (self.migrated and self.migrated.status == "partial")
        )

    def record_write_failure(self, target: Target, cause: str) -> None:
        self.file_result, self.draft = FileResult(failure=f"not ported: {cause}"), None
        self.migrated = MigratedFile(target.display_path, "partial", f"it was not written, since {cause}")


def migrate_file(target: Target, options: MigrateOptions) -> PortOutcome:
    """Port `target`. Only `--select` limits the rules; the config's selection applies only to `check`."""
    codes = target.settings.codes
    selected_codes = add_substitute_codes(codes) if options.has_selection and codes else None
    major_versions = frozenset({MajorVersion.V0}) if options.assumes_v0 else BOTH_MAJOR_VERSIONS
    settings = replace(
        target.settings, codes=get_migrate_codes(), possible_major_versions=major_versions, is_editing=True
    )
    target = replace(target, settings=settings)
    original = load_document(target)
    if not isinstance(original, Document):
        return PortOutcome(
            original, MigratedFile(target.display_path, "partial") if original.is_unread else None
        )
    lint_result = lint_document(original, settings)
    context = lint_result.context
    if not context.prefilter.needs_analysis:
        return PortOutcome(FileResult())
    ports = [
        port
        for rule, diagnostic in lint_result.diagnostics
        if (port := _get_port(diagnostic)) and (not selected_codes or rule.code in selected_codes)
    ]
    libraries = _detect_libraries(context, has_diagnostics=bool(lint_result.diagnostics))
    if not libraries:
        return PortOutcome(FileResult())
    if skip_outcome := _build_skip_outcome(target, lint_result, ports, options):
        return skip_outcome
    return _apply_ports(target, lint_result, ports, options, libraries)


def _get_port(diagnostic: Diagnostic) -> MigrationFix | None:
    fix = diagnostic.fixes.get(FixMode.MIGRATE)
    return fix if isinstance(fix, MigrationFix) else None


def _detect_libraries(context: LintContext, *, has_diagnostics: bool) -> frozenset[str]:
    """Return the libraries that the document needs, or an empty set if it does not use ArviZ."""
    code = context.prefilter.code
    libraries = {*LIBRARY_IMPORT.findall(code), *(["zarr"] if "_zarr(" in code else [])}
    return frozenset(
        {"arviz", *libraries} if has_diagnostics or context.model.calls or libraries - {"zarr"} else ()
    )


def _build_skip_outcome(
    target: Target, lint_result: LintResult, ports: list[MigrationFix], options: MigrateOptions
) -> PortOutcome | None:
    versions, empty_result = lint_result.context.versions, FileResult()
    if target.settings.is_pinned_to_v0:
        return PortOutcome(
            empty_result, MigratedFile(target.display_path, "skipped", "the config holds it at ArviZ 0.x")
        )
    if target.is_in_nested_repo:
        return PortOutcome(
            empty_result,
            MigratedFile(target.display_path, "skipped", "it belongs to a submodule or another work tree"),
        )
    if versions.written_for is MajorVersion.V1:
        return PortOutcome(
            build_file_result(lint_result, target),
            MigratedFile(target.display_path, "skipped", "it was written for ArviZ 1"),
        )
    if (
        versions.has_no_indicator
        and versions.pins.major_version is MajorVersion.V1
        and not options.assumes_v0
    ):
        is_undecided = any(port.has_changes for port in ports)
        lint_result.diagnostics = [
            (rule, diagnostic)
            for rule, diagnostic in lint_result.diagnostics
            if rule.family is not Family.API
        ]
        migrated = MigratedFile(
            target.display_path, "skipped", MAY_BE_V0_REASON if is_undecided else UNKNOWN_VERSION_REASON
        )
        return PortOutcome(build_file_result(lint_result, target), migrated, is_undecided=is_undecided)
    return None


def _apply_ports(
    target: Target,
    lint_result: LintResult,
    ports: list[MigrationFix],
    options: MigrateOptions,
    libraries: frozenset[str],
) -> PortOutcome:
    original = lint_result.context.document
    module = get_import_name(lint_result.context, options.helpers_module, Path(options.helpers_path))
    edited = apply_ports(original, ports, module)
    applied_ports = {*ports} - {port for port, _ in edited.plan.rejected}
    notes = _build_notes(edited, target, options)
    if (
        any(_get_port(diagnostic) not in applied_ports for _, diagnostic in lint_result.diagnostics)
        or lint_result.context.versions.partial_migration_marker
    ):
        remaining = _lint_ported_document(edited, lint_result)
        document, file_result = remaining.context.document, build_file_result(remaining, target)
    else:
        document, file_result = edited.document, FileResult(suppressed_count=lint_result.suppressed_count)
    change_count = 0 if document.raw == original.raw else max(edited.plan.changed_count, 1)
    is_partial = file_result.findings or "pymc3" in libraries
    migrated = MigratedFile(
        target.display_path,
        "partial" if is_partial else "ready" if change_count else "unchanged",
        PYMC3_REASON if "pymc3" in libraries else "",
        change_count,
        tuple(edited.plan.compat_functions),
        notes,
    )
    outcome = PortOutcome(
        file_result,
        migrated,
        libraries,
        inline_pin_changes=find_inline_pin_changes(document, target.display_path),
    )
    outcome.imported_helpers = edited.plan.compat_functions if edited.plan.compat_module else []
    if change_count:
        try:
            outcome.draft = save_draft(original.raw, document.raw, options)
        except OSError as error:
            outcome.record_write_failure(target, f"its draft cannot be written ({error.strerror})")
            return outcome
    if change_count and options.is_preview:
        new_cell = edited.plan.new_cell[0] + 1 if edited.plan.new_cell else None
        file_result.output = format_unified_diff(original, document, target.display_path, new_cell).encode(
            errors="replace"
        )
    return outcome


def save_draft(original: bytes, edited: bytes, options: MigrateOptions) -> Draft:
    """Write `edited` to a temporary file in `options.draft_directory`. Raises `OSError`."""
    with NamedTemporaryFile(dir=options.draft_directory, delete=False) as draft:
        draft.write(edited)
    return Draft(draft.name, sha256(original).digest())


def _lint_ported_document(edited: PortedDocument, lint_result: LintResult) -> LintResult:
    """Return the remaining diagnostics. Mark a partial port, so that it is not taken for 1.x code."""
    settings, is_changed = lint_result.context.settings, edited.document is not lint_result.context.document
    result = lint_document(edited.document, settings) if is_changed else lint_result
    marked = _set_partial_marker(result, is_partial=True) if is_changed else result
    is_partial = any(
        rule.family is Family.API and not _is_ported_elsewhere(diagnostic)
        for rule, diagnostic in marked.diagnostics
    )
    result = marked if is_partial else _set_partial_marker(result, is_partial=False)
    reason = next((reason for _, reason in edited.plan.rejected), "")
    reported_spans = {  # `migrate`-only diagnostics at these spans are redundant
        diagnostic.span
        for rule, diagnostic in result.diagnostics
        if rule.family is Family.API and rule.on_by_default and not _is_ported_elsewhere(diagnostic)
    }
    result.diagnostics = [
        (rule, _add_refusal_reason(diagnostic, reason) if reason and _get_port(diagnostic) else diagnostic)
        for rule, diagnostic in result.diagnostics
        if not _is_ported_elsewhere(diagnostic)
        and (rule.on_by_default or diagnostic.span not in reported_spans)
    ]
    return result


def _set_partial_marker(lint_result: LintResult, *, is_partial: bool) -> LintResult:
    context = lint_result.context
    edits = build_marker_edits(context, is_partial)
    document = try_apply_edits(context.document, frozenset(edits)) if edits else None
    return lint_document(document, context.settings) if document else lint_result


def _is_ported_elsewhere(diagnostic: Diagnostic) -> bool:
    """Return whether the port of another file keeps the use in `diagnostic` working."""
    port = _get_port(diagnostic)
    return port is not None and not port.has_changes


def _add_refusal_reason(diagnostic: Diagnostic, reason: str) -> Diagnostic:
    return replace(
        diagnostic, advice=f"{diagnostic.advice} `migrate` leaves it, since {reason}.".lstrip(), fixes={}
    )


def _build_notes(
    edited: PortedDocument, target: Target, options: MigrateOptions
) -> tuple[MigrationNote, ...]:
    map_span, module = edited.create_span_mapper(), options.helpers_module
    notes, first_use = list(edited.plan.notes), edited.plan.first_compat_use
    if module and first_use and not edited.plan.compat_module:
        notes.append((NOT_IMPORTABLE_NOTE.format(module), first_use))
    notes = sorted(set(notes), key=lambda note: (note[1].position, note[0]))
    return tuple(
        MigrationNote(text, edited.document.locate_span(map_span(span), target.display_path, target.details))
        for text, span in notes
    )
