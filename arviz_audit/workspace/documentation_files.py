"""Decide whether a documentation file has any claim that `check` can compare with code."""

from pathlib import Path

from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.claims.quoted_bounds import find_range
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Document
from arviz_audit.engine.context import LintContext
from arviz_audit.lexicon.vocabulary import fold_text
from arviz_audit.project.file_index import find_project_root, list_project_files

PARAGRAPH_END = compile_lazily(r"\n[ \t\r]*+\n")


@cache_per_run()
def _has_notebooks(root: Path) -> bool:
    return any(name.endswith(".ipynb") for name in list_project_files(root))


def _may_have_link(document: Document, prefilter: Prefilter) -> bool:
    """Return whether a file outside `include` can have a link: to its own code, or through quoted bounds."""
    if prefilter.may_compute_interval or prefilter.has_local_imports:
        return True
    if not _has_notebooks(find_project_root(document.path.absolute().parent)):  # no saved outputs exist
        return False
    paragraphs = (part for block in document.blocks for part in PARAGRAPH_END.split(block.text))
    return any(
        "|" in text or find_range(fold_text(text), 0, len(text))
        for text in filter(prefilter.claim_keywords.matches_text, paragraphs)
    )


def is_comparable(context: LintContext) -> bool:
    """Return whether a claim in the document has a link, or the file is included and its code uses ArviZ."""
    document, settings = context.document, context.settings
    if not context.prefilter.needs_analysis:
        return False
    if settings.uses_prefilters and not (settings.is_included or _may_have_link(document, context.prefilter)):
        return False
    has_code = (
        settings.is_included
        and bool(document.code_blocks)
        and bool(context.model.uses or context.model.failures)
    )
    return has_code or any(not interval.is_opaque for claim in context.claims for interval in claim.intervals)
