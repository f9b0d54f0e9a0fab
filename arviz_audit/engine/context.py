"""The analysis results for one document that rules can query. Each is computed on first access."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING

from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.documents.document import Document

if TYPE_CHECKING:
    from arviz_audit.analysis.model.semantic_model import SemanticModel
    from arviz_audit.analysis.resolution.resolver import Resolution
    from arviz_audit.analysis.versions.detection import VersionInfo
    from arviz_audit.claims.claim import Claim
    from arviz_audit.claims.classification import Classifications
    from arviz_audit.core.rerun_results import Run
    from arviz_audit.engine.analysis_passes import AnalysisPass


class LintContext:
    """Lazily computed analysis results. Imports are lazy too: most files of a commit need no analysis."""

    def __init__(self, document: Document, settings: FileSettings, run: Run | None = None) -> None:
        self.document = document
        self.settings = settings
        self.run = run

    @cached_property
    def prefilter(self) -> Prefilter:
        return Prefilter(self.document, self.settings)

    @cached_property
    def _analysis(self) -> AnalysisPass:
        from arviz_audit.engine.analysis_passes import run_analysis_passes

        return run_analysis_passes(self)

    @cached_property
    def model(self) -> SemanticModel:
        return self._analysis.model

    @cached_property
    def versions(self) -> VersionInfo:
        return self._analysis.versions

    @cached_property
    def resolution(self) -> Resolution:
        return self._analysis.resolution

    @cached_property
    def claims(self) -> list[Claim]:
        return self._analysis.claims

    @cached_property
    def classifications(self) -> Classifications:
        from arviz_audit.claims.classification import classify_claims

        return classify_claims(self.document, self.claims)

    def release_results(self) -> None:
        """Free the cached results. The diagnostics of this context cannot be fixed afterwards."""
        if "_analysis" in vars(self):
            self.model.free_syntax_trees()
        vars(self).clear()


def cache_per_context[T](function: Callable[[LintContext], T]) -> Callable[[LintContext], T]:
    """Cache the result of `function` on its `LintContext`, so that both are freed together."""

    @wraps(function)
    def get_cached_result(context: LintContext) -> T:
        results: dict[object, T] = vars(context).setdefault("shared", {})
        if function not in results:
            results[function] = function(context)
        return results[function]

    return get_cached_result
