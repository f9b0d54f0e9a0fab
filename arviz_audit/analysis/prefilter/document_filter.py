"""Decide from a document's text which analyses it needs."""

from functools import cached_property
from typing import TYPE_CHECKING

from arviz_audit.analysis.prefilter.api_usage import ARVIZ_ALIAS, ApiUsage
from arviz_audit.analysis.text_patterns import find_changed_default_calls, may_compute_interval
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.documents.document import Document
from arviz_audit.documents.words import extract_words
from arviz_audit.project.file_index import resolve_import_path
from arviz_audit.project.import_scanner import Import, scan_imports

if TYPE_CHECKING:  # imported lazily, since most files of a commit never need them
    from arviz_audit.lexicon.vocabulary import KeywordPrefilter
    from arviz_audit.project.module_index import SourceCode


class Prefilter:
    def __init__(self, document: Document, settings: FileSettings) -> None:
        self._document = document
        self._directory = document.path.absolute().parent
        self.is_enabled = settings.uses_prefilters
        self._tracks_all_intervals = settings.needs_all_intervals or not settings.uses_prefilters
        self.code = "\n".join([block.text for block in document.code_blocks])
        self._api_usage = ApiUsage(self.code)
        self._changed_default_calls = find_changed_default_calls(self.code)
        self._runs_script = "%run" in self.code

    @cached_property
    def words(self) -> frozenset[str]:
        return extract_words(self.code)

    @cached_property
    def may_compute_interval(self) -> bool:
        return may_compute_interval(self.code, self.words)

    @cached_property
    def may_pass_arrays_to_arviz(self) -> bool:
        return ARVIZ_ALIAS.search(self.code) is not None

    @cached_property
    def source(self) -> SourceCode:
        from arviz_audit.project.module_index import SourceCode

        source = SourceCode(self._directory, self.code)
        source.imports = self._imports
        return source

    @cached_property
    def _imports(self) -> list[Import]:
        return scan_imports(self.code)

    @cached_property
    def has_local_imports(self) -> bool:
        """True if the code imports a project module. The index is loaded only if an import may be local."""
        may_be_local = any(
            resolve_import_path(self._directory, statement.module) for statement in self._imports
        )
        return may_be_local and bool(self.source.local_imports)

    @property
    def runs_project_code(self) -> bool:
        return self._runs_script or self.has_local_imports or bool(self.shared_imports)

    @cached_property
    def shared_imports(self) -> dict[str, Import]:
        if self._document.path.suffix != ".qmd" or not self.code:
            return {}
        from arviz_audit.project.quarto_includes import collect_shared_imports

        return collect_shared_imports(self._document.path.absolute())

    @cached_property
    def claim_keywords(self) -> KeywordPrefilter:
        from arviz_audit.lexicon.vocabulary import KeywordPrefilter

        return KeywordPrefilter("\n".join([block.text for block in self._document.blocks]))

    @cached_property
    def has_claims(self) -> bool:
        """True if intervals must be tracked: text may describe them, or a rule checks all of them."""
        return self._tracks_all_intervals or bool(self.claim_keywords) or self._may_pass_bounds_to_labels()

    def _may_pass_bounds_to_labels(self) -> bool:
        """Return whether the code may compute an interval and call a project function that labels it."""
        return self.has_local_imports and self.may_compute_interval and self.may_call_labeler(self.words)

    def may_call_labeler(self, words: frozenset[str]) -> bool:
        """Return whether code with `words` may call an imported function that labels its arguments."""
        from arviz_audit.analysis.reachability.labels import has_reachable_labels
        from arviz_audit.analysis.reachability.search import iter_imported_members

        return has_reachable_labels(iter_imported_members(self.source, words), words)

    def is_function_relevant(self, function_text: str, words: frozenset[str]) -> bool:
        """Return whether `function_text` may have a finding, regardless of the file's name bindings."""
        if (
            not self.is_enabled
            or self._api_usage.may_occur_in(function_text)
            or any(call in function_text for call in self._changed_default_calls)
        ):
            return True
        return self.has_claims and (
            may_compute_interval(function_text, words) or self.claim_keywords.matches_text(function_text)
        )

    @property
    def needs_analysis(self) -> bool:
        return not self.is_enabled or self.may_have_findings

    @cached_property
    def may_have_findings(self) -> bool:
        if self._api_usage.has_usage or "<<<<<<< " in self.code:
            return True
        if self.shared_imports or (self._document.is_documentation and self.claim_keywords):
            return True
        if self._changed_default_calls or (
            self._api_usage.has_pymc_or_bambi and self._has_conflicting_pins()
        ):
            return True
        if self.may_compute_interval and self.has_claims:
            return True
        return self.may_import_arviz_indirectly(self.words) or self.may_import_interval(self.words)

    def _has_conflicting_pins(self) -> bool:
        from arviz_audit.project.dependencies.conflicts import find_pin_conflict
        from arviz_audit.project.dependencies.constraints import resolve_document_pins

        return find_pin_conflict(resolve_document_pins(self._document)) is not None

    def may_import_arviz_indirectly(self, words: frozenset[str]) -> bool:
        if self._runs_script:
            return True
        if not self.has_local_imports:
            return False
        from arviz_audit.analysis.reachability.search import uses_arviz_reexport

        return uses_arviz_reexport(self.source, words)

    def may_import_interval(self, words: frozenset[str]) -> bool:
        """Return whether code with `words` may get an interval from a project module, and describe it."""
        if not (self.has_local_imports and self.has_claims):
            return False
        from arviz_audit.analysis.reachability.search import get_interval_search, iter_imported_members

        return get_interval_search().can_reach_goal(iter_imported_members(self.source, words))
