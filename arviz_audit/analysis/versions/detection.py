"""Infer the ArviZ major version that a document runs on, was written for, and was saved with."""

import ast
from collections.abc import Iterator
from functools import cached_property

from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.analysis.model.semantic_model import ArvizCall, SemanticModel, Use
from arviz_audit.analysis.model.values import DictValue, Ref
from arviz_audit.analysis.rcparams.arvizrc import read_arvizrc
from arviz_audit.analysis.versions import cell_outputs
from arviz_audit.analysis.versions.cell_outputs import BoundHeader, SavedOutput
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, MAJOR_VERSIONS, MajorVersion, Span
from arviz_audit.documents.document import Block, Document
from arviz_audit.libraries import api_snapshots, compat_index, pymc_bambi, release_history
from arviz_audit.libraries.api_changes import load_removed_styles
from arviz_audit.libraries.inference_groups import DATATREE_MEMBERS, GROUPS
from arviz_audit.libraries.releases import FIRST_NUMERIC_SUMMARY, RECOMMENDED_RELEASE
from arviz_audit.libraries.result_schemas import RENAMED_BOUND_NAMES, RENAMED_LOO_FIELDS
from arviz_audit.project.dependencies.constraints import Pins, parse_version_pin, resolve_document_pins

COMPAT_IMPORT = compile_lazily(
    rf"import [(\s]*+(?:\w++,\s*+){{0,50}}?"
    rf"({compat_index.COMPAT_PREFIX}(?:{'|'.join(compat_index.ENTRY_POINT_NAMES)}))\b"
)
COMPAT_RESULT_NAME = compile_lazily(r"`(?:hdi|eti|hpd)[_=][^p]")  # 0.x names that compat results keep
PARTIAL_MIGRATION_MARKER = "# Partly ported from ArviZ 0.x."  # written by `migrate`


def _get_sole_version(major_versions: frozenset[MajorVersion] | set[MajorVersion]) -> MajorVersion | None:
    return next(iter(major_versions)) if len(major_versions) == 1 else None


def _iter_call_indicators(call: ArvizCall) -> Iterator[tuple[MajorVersion | None, str]]:
    name = call.name.name
    if api_snapshots.get_major_versions(name) == BOTH_MAJOR_VERSIONS:
        for keyword in call.arguments.keywords:
            yield (
                _get_sole_version(
                    release_history.to_major_versions(api_snapshots.get_keyword_releases(name, keyword))
                ),
                f"`{keyword}=`",
            )
    if (
        name == "from_dict"
        and isinstance(data := call.arguments.get_value("", 0), DictValue)
        and data.entries
    ):
        yield MajorVersion.V1 if GROUPS & data.entries.keys() else MajorVersion.V0, "`from_dict`'s argument"


def _get_reference_indicator(reference: Ref) -> tuple[MajorVersion | None, str]:
    name = reference.arviz
    if name and name.is_compat:
        return MajorVersion.V1, f"`{reference.path.rpartition('.')[2]}`"
    if name:
        return None if name.is_preview else _get_sole_version(
            api_snapshots.get_major_versions(name.name)
        ), f"`{name.name}`"
    move = pymc_bambi.find_moved_name(reference.path)
    is_removed = (
        move and move.replacement and not move.is_deprecated_alias
    )  # other names may still exist in PyMC 6
    return MajorVersion.V0 if is_removed else None, f"`{reference.path}`"


def _infer_member_version(kind: TypeKind, member: str, is_called: bool) -> MajorVersion | None:
    """Return the only major version in which a value of type `kind` has the attribute `member`, if any."""
    if kind is TypeKind.LOO:
        return (
            MajorVersion.V1
            if member in RENAMED_LOO_FIELDS.values()
            else MajorVersion.V0
            if member in RENAMED_LOO_FIELDS
            else None
        )
    if kind not in (TypeKind.INFERENCE_DATA, TypeKind.GROUP):
        return None
    if member in DATATREE_MEMBERS or (member == "to_dataset" and is_called):
        return MajorVersion.V1
    is_v0_only = (
        member in api_snapshots.get_exclusive_members(MajorVersion.V0, of_group=kind is TypeKind.GROUP)
        or member == "groups"
    )
    return MajorVersion.V0 if is_v0_only and is_called else None


class VersionInfo:
    def __init__(self, document: Document, model: SemanticModel, settings: FileSettings) -> None:
        self._document = document
        self._model = model
        self._configured_version = settings.arviz
        self._possible_versions = settings.possible_major_versions

    @cached_property
    def pins(self) -> Pins:
        pins = resolve_document_pins(self._document)
        if not self._configured_version:
            return pins
        configured = parse_version_pin(self._configured_version)
        # The ArviZ version does not determine the patch version of arviz-stats, so keep a pin on that.
        is_compatible = pins.major_version in (None, configured.major_version) and not (
            pins.requires_stats_below(FIRST_NUMERIC_SUMMARY)
            and configured.is_within("arviz", FIRST_NUMERIC_SUMMARY)
        )
        stats_pins = {
            name: versions
            for name, versions in pins.allowed_versions.items()
            if is_compatible and name == "arviz-stats"
        }
        return Pins(configured.source, stats_pins | configured.allowed_versions)

    @cached_property
    def target_releases(self) -> release_history.Releases:
        """The 1.x releases that the code must run on: the pinned ones, or else the recommended ones."""
        return (
            self.pins.releases
            if self.pins.major_version is MajorVersion.V1
            else release_history.select_releases(RECOMMENDED_RELEASE)
        )

    @cached_property
    def indicators(self) -> dict[MajorVersion, str]:
        """For each major version, the first name or keyword in the code that exists only in it."""
        return self.strong_indicators or self._indicators_by_strength[1]

    @property
    def strong_indicators(self) -> dict[MajorVersion, str]:
        """`indicators` without `InferenceData` used as a type, which 1.x keeps as a deprecated alias."""
        return self._indicators_by_strength[0]

    @cached_property
    def _indicators_by_strength(self) -> tuple[dict[MajorVersion, str], dict[MajorVersion, str]]:
        strong: dict[MajorVersion, str] = {}
        weak: dict[MajorVersion, str] = {}
        for use, major_version, indicator in self._iter_indicators():
            if major_version is None or (
                use and (use.major_versions != BOTH_MAJOR_VERSIONS or use.is_error_handled)
            ):
                continue
            is_type = indicator == "`InferenceData`" and not (use and self._is_called(use))
            (weak if is_type else strong).setdefault(major_version, indicator)
        if any(compat_index.COMPAT_PREFIX in indicator for indicator in strong.values()):
            strong = {
                major_version: indicator
                for major_version, indicator in strong.items()
                if not COMPAT_RESULT_NAME.match(indicator)
            }
        return strong, weak

    def _is_called(self, use: Use) -> bool:
        return getattr(self._model.get_parent(use), "func", None) is use.node

    def _iter_indicators(self) -> Iterator[tuple[Use | None, MajorVersion | None, str]]:
        model = self._model
        for node, use in model.uses.items():
            value = model.get_value(node)
            if isinstance(value, Ref):
                yield use, *_get_reference_indicator(value)
            elif isinstance(node, ast.Constant) and node.value in load_removed_styles():
                yield use, MajorVersion.V0, f"`{node.value!s}`"
            elif value.inferred_type:
                yield use, *self._get_attribute_indicator(use)
        for call, *_ in model.calls.values():
            if not (call.name.is_preview or call.name.is_compat):
                yield from (
                    (call.use, major_version, indicator)
                    for major_version, indicator in _iter_call_indicators(call)
                )
        for definition in model.definitions:
            if compat_index.is_compat_definition(definition):
                yield None, MajorVersion.V1, f"`{definition.name}`"
        if match := COMPAT_IMPORT.search("\n".join(code.source for code in model.parsed_blocks)):
            yield None, MajorVersion.V1, f"`{match[1]}`"
        yield from self._iter_rcparams_indicators()
        yield from self._iter_header_indicators()

    def _get_attribute_indicator(self, use: Use) -> tuple[MajorVersion | None, str]:
        """Return the major version implied by the attribute that is read from an ArviZ result at `use`."""
        inferred_type, member = self._model.get_value(use.node).inferred_type, self._model.get_parent(use)
        if not (inferred_type and isinstance(member, ast.Attribute)):
            return None, ""
        parent = self._model.get_parent(use, member)
        call = parent if isinstance(parent, ast.Call) and parent.func is member else None
        if inferred_type.source_calls and any(
            producer.name.is_preview for producer in inferred_type.source_calls
        ):
            return None, ""
        if inferred_type.source_calls and call and member.attr in ("sel", "isel"):
            names = {keyword.arg for keyword in call.keywords}
            for indicated_version, name in zip(
                MAJOR_VERSIONS, ("hdi", RENAMED_BOUND_NAMES["hdi"]), strict=True
            ):
                if name in names:
                    return indicated_version, f"`{name}=`"
        major_version = _infer_member_version(inferred_type.kind, member.attr, call is not None)
        return (
            None
            if major_version is MajorVersion.V0 and inferred_type.origin is DataOrigin.HEURISTIC
            else major_version,
            f"`{member.attr}`",
        )

    def _iter_rcparams_indicators(self) -> Iterator[tuple[Use | None, MajorVersion | None, str]]:
        model = self._model
        keys = dict.fromkeys(read_arvizrc(self._document.path.absolute().parent)) | model.rc_keys
        for key, write in keys.items():
            major_versions = release_history.to_major_versions(release_history.get_releases("rc_keys", key))
            is_preview = write and "arviz_base" in write.code.source
            yield (
                write,
                None
                if is_preview and MajorVersion.V1 in major_versions
                else _get_sole_version(major_versions),
                f"`{key}`",
            )

    def _iter_header_indicators(self) -> Iterator[tuple[Use | None, MajorVersion | None, str]]:
        model = self._model
        for label in model.labels:
            if label.is_tested and isinstance(label.node, ast.Constant):
                match = cell_outputs.BOUND_HEADER.fullmatch(str(label.node.value))
                if match and match[0] not in self._assigned_headers and (use := model.uses[label.node]):
                    yield use, cell_outputs.parse_bound_header(match).major_version, f"`{match[0]}`"

    @cached_property
    def _assigned_headers(self) -> set[object]:
        """The column headers that the code assigns itself, which therefore indicate no version."""
        return {getattr(label.node, "value", None) for label in self._model.labels if label.is_stored}

    @cached_property
    def outputs(self) -> dict[Block, list[SavedOutput]]:
        blocks = self._document.code_blocks
        datatree_implies_v1 = not any(
            ".to_datatree(" in block.text or "open_datatree" in block.text for block in blocks
        )
        return {
            block: [SavedOutput(output, datatree_implies_v1) for output in block.outputs]
            for block in blocks
            if block.outputs
        }

    def get_native_headers(self, output: SavedOutput) -> list[BoundHeader]:
        return [header for header in output.headers if header.text not in self._assigned_headers]

    def detect_output_version(self, block: Block) -> MajorVersion | None:
        """Return the major version that produced the saved outputs of `block`, if they agree."""
        major_versions: set[MajorVersion | None] = set()
        for output in self.outputs.get(block, ()):
            major_versions |= {header.major_version for header in self.get_native_headers(output)} or {
                output.major_version
            }
        return _get_sole_version(
            {major_version for major_version in major_versions if major_version is not None}
        )

    @cached_property
    def saved_with(self) -> MajorVersion | None:
        """The major version that produced the document's saved outputs, if they agree."""
        printed_versions = {
            output.major_version
            for outputs in self.outputs.values()
            for output in outputs
            if "arviz" in output.versions
        }
        major_versions = printed_versions or set(map(self.detect_output_version, self.outputs))
        if not printed_versions and self._uses_previews:
            major_versions.discard(MajorVersion.V1)  # the preview packages give 1.x output on 0.x too
        return _get_sole_version(
            {major_version for major_version in major_versions if major_version is not None}
        )

    @cached_property
    def _uses_previews(self) -> bool:
        return any(call.name.is_preview for call, *_ in self._model.calls.values())

    @cached_property
    def has_no_indicator(self) -> bool:
        return not (self.indicators or self.saved_with is not None or self.partial_migration_marker)

    @cached_property
    def written_for(self) -> MajorVersion | None:
        """The major version that the code was written for; None if it indicates neither or both."""
        if self.has_no_indicator:
            return _get_sole_version(self._possible_versions or set())
        major_version = _get_sole_version(set(self.indicators)) if self.indicators else self.saved_with
        return None if major_version is MajorVersion.V1 and self.partial_migration_marker else major_version

    @property
    def may_be_ported_already(self) -> bool:
        """True if the pins require 1.x and nothing indicates that this file predates them."""
        return (
            self._possible_versions is None
            and self.has_no_indicator
            and self.pins.major_version is MajorVersion.V1
        )

    @cached_property
    def partial_migration_marker(self) -> Span | None:
        blocks = (block for block in self._document.code_blocks if PARTIAL_MIGRATION_MARKER in block.text)
        return next((block.get_span(block.text.index(PARTIAL_MIGRATION_MARKER)) for block in blocks), None)

    @cached_property
    def _runtime_version_and_reason(self) -> tuple[MajorVersion | None, str]:
        if self.pins.major_version is not None:
            return (
                self.pins.major_version,
                f"{'set by' if self._configured_version else 'pinned in'} {self.pins.source}",
            )
        if len(self.indicators) == 1:
            return next(iter(self.indicators)), "by its names and keywords"
        return self.saved_with, "nothing says which" if self.saved_with is None else "by its saved outputs"

    @property
    def runs_on(self) -> MajorVersion | None:
        return self._runtime_version_and_reason[0]

    @property
    def assumed_version(self) -> str:
        major_version, reason = self._runtime_version_and_reason
        if release_history.are_all_unrecorded(self.pins.releases):
            latest = release_history.format_release(release_history.get_latest_release())
            return f"ArviZ {latest}, the newest that arviz-audit knows (a newer release is {reason})"
        return f"{'both ArviZ 0.x and 1.x' if major_version is None else major_version.label} ({reason})"
