"""Use sites: the expressions that use ArviZ, with queries on their syntactic context for the rules."""

import ast
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

from arviz_audit.analysis.model.inferred_type import InferredType, TypeKind
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import ArvizCall, Use
from arviz_audit.analysis.model.values import Ref, Value
from arviz_audit.core.model import MajorVersion
from arviz_audit.editing.text_edits import iter_statements_at
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.pymc_bambi import RELEASE_TITLES, SNAPSHOT_RELEASES
from arviz_audit.libraries.release_history import Releases

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def get_string_literal(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class UseSite:
    def __init__(self, context: LintContext, use: Use) -> None:
        self.context = context
        self.use = use
        self.code = use.code
        self.node: Any = use.node
        self.value = context.model.get_value(use.node)

    def get_value(self, node: ast.AST) -> Value:
        return self.context.model.get_value(node)

    def get_type(self, node: ast.AST | None) -> InferredType | None:
        return self.get_value(node).inferred_type if node else None

    def get_type_kind(self, node: ast.AST | None) -> TypeKind | None:
        return inferred_type.kind if (inferred_type := self.get_type(node)) else None

    def get_dotted_name(self, node: ast.AST) -> str:
        """Return the dotted name of an imported or built-in `node`, such as "numpy.abs", or else ""."""
        value = self.get_value(node)
        return value.path if isinstance(value, Ref) else node.id if isinstance(node, ast.Name) else ""

    def get_parent(self, node: ast.AST | None = None) -> ast.AST:
        return self.context.model.get_parent(self.use, node)

    def get_attribute(self, node: ast.AST | None = None) -> ast.Attribute | None:
        """Return the parent expression if it has the form `node.name`."""
        parent = self.get_parent(node)
        return parent if isinstance(parent, ast.Attribute) else None

    def get_subscript(self, node: ast.AST | None = None) -> ast.Subscript | None:
        """Return the parent expression if it has the form `node[key]`."""
        parent = self.get_parent(node)
        return parent if isinstance(parent, ast.Subscript) and parent.value is (node or self.node) else None

    def get_call(self, node: ast.AST | None) -> ast.Call | None:
        """Return the parent expression if it has the form `node(...)`."""
        parent = node and self.get_parent(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def get_receiving_call(self, node: ast.AST | None = None) -> ast.Call | None:
        parent = self.get_parent(node)
        parent = self.get_parent(parent) if isinstance(parent, ast.keyword) else parent
        return parent if isinstance(parent, ast.Call) and parent.func is not (node or self.node) else None

    def is_only_displayed(self, node: ast.AST | None = None) -> bool:
        """Return whether the value of `node` is only printed or displayed, and not used by other code."""
        call = self.get_receiving_call(node)
        if call:
            files = (
                self.get_dotted_name(keyword.value) for keyword in call.keywords if keyword.arg == "file"
            )
            is_saved = any(not file.startswith("sys.std") for file in files)
            return self.get_dotted_name(call.func).rpartition(".")[2] in ("print", "display") and not is_saved
        return isinstance(self.get_parent(node), ast.Expr)

    @cached_property
    def ancestors(self) -> list[ast.stmt]:
        """The compound statements that contain the site's statement, outermost first."""
        statement = self.use.statement
        ancestors = (body[index] for body, index in iter_statements_at(self.code.body, statement.lineno))
        return [compound for compound in ancestors if compound is not statement and hasattr(compound, "body")]

    @cached_property
    def function(self) -> FunctionNode | None:
        """The innermost function that contains the site."""
        return next(
            (compound for compound in reversed(self.ancestors) if isinstance(compound, FunctionNode)), None
        )

    def get_site(self, node: ast.expr) -> UseSite:
        """Return the use site of `node`, which must be in the same statement."""
        use = self.use
        return UseSite(self.context, Use(node, use.code, use.statement, use.guard, use.is_error_handled))

    @property
    def is_preview(self) -> bool:
        """True for a name from `arviz_stats` or another preview package, which behave as 1.x on 0.x too."""
        value = self.get_value(getattr(self.node, "func", self.node))
        return isinstance(value, Ref) and value.arviz is not None and value.arviz.is_preview

    @property
    def target_releases(self) -> Releases:
        """The pinned or recommended 1.x releases on which the site's branch is executed."""
        return self.use.guard & self.context.versions.target_releases

    @property
    def runs_on_v1(self) -> bool:
        """True if no version guard or fallback prevents the site from running, and failing, on 1.x."""
        return bool(self.target_releases) and not (self.use.is_error_handled and self._has_fallback)

    @cached_property
    def _has_fallback(self) -> bool:
        """`check` accepts any `try`; `migrate` requires a branch for the other major version."""
        if self.context.settings.possible_major_versions is None:
            return True
        from arviz_audit.analysis.dataflow.fallbacks import has_version_fallback  # avoids an import cycle

        try_statements = [compound for compound in self.ancestors if isinstance(compound, ast.Try)]
        return not try_statements or any(
            has_version_fallback(self, statement) for statement in try_statements
        )

    @property
    def may_be_v0(self) -> bool:
        """True if the site runs on 1.x but may have been written for 0.x semantics."""
        versions = self.context.versions
        may_be_v0_file = (
            versions.written_for is not MajorVersion.V1 and versions.saved_with is not MajorVersion.V1
        )
        return may_be_v0_file and self.runs_on_v1 and MajorVersion.V0 in self.use.major_versions

    def may_use_earlier_release(self, library: str) -> bool:
        """Return whether the site runs on ArviZ 1 with a `library` release that may predate the snapshot."""
        versions = self.context.versions
        is_v1_file = versions.runs_on is MajorVersion.V1 and versions.written_for is not MajorVersion.V0
        return is_v1_file and not versions.pins.is_within(library, SNAPSHOT_RELEASES[library])

    @property
    def is_likely_v0(self) -> bool:
        """`may_be_v0`, unless the pins require 1.x and the file has no version indicator."""
        return self.may_be_v0 and not self.context.versions.may_be_ported_already


class CallSite(UseSite):
    def __init__(self, context: LintContext, evaluations: list[ArvizCall]) -> None:
        super().__init__(context, evaluations[0].use)
        self.evaluations = evaluations
        self.call = evaluations[0]
        self.name = self.call.name.name
        self.keywords = list(dict.fromkeys(key for call in evaluations for key in call.arguments.keywords))
        self.intervals: list[Interval] = []
        self.results: list[UseSite] = []  # the expressions whose value is the call's result or a part of it


def _is_inside_package(path: Path, name: str) -> bool:
    return any(
        directory.name == name and (directory / "__init__.py").exists()
        for directory in path.absolute().parents
    )


class UseSites:
    """The use sites of a document, grouped once for all the rules."""

    def __init__(self, context: LintContext) -> None:
        model = context.model
        self.calls: dict[ast.AST, CallSite] = {
            node: CallSite(context, evaluations)
            for node, evaluations in model.calls.items()
            if not evaluations[0].name.is_compat
        }
        self.references: list[UseSite] = []  # references to ArviZ names
        self.pymc_bambi_references: list[UseSite] = []  # references to names that changed
        self.strings: list[UseSite] = []  # string literals, and values that contain them
        self.by_type_kind: dict[TypeKind, list[UseSite]] = defaultdict(list)
        # In the source tree of PyMC or Bambi itself, that library's names are project code.
        library_prefixes = tuple(
            f"{name}." for name in RELEASE_TITLES if not _is_inside_package(context.document.path, name)
        )
        for node, use in model.uses.items():
            site = self.calls.get(node) or UseSite(context, use)
            if isinstance(site.value, Ref):
                name = site.value.arviz
                self.references += [site] if name and not name.is_compat else []
                self.pymc_bambi_references += [site] if site.value.path.startswith(library_prefixes) else []
            elif site.value.labels or isinstance(node, ast.Constant):
                self.strings.append(site)
            if inferred_type := site.value.inferred_type:
                self.by_type_kind[inferred_type.kind].append(site)
                for producer in self.find_producing_calls(inferred_type):
                    producer.results.append(site)
        for interval in context.resolution.intervals:
            if interval.call and interval.call.node in self.calls:
                self.calls[interval.call.node].intervals.append(interval)

    def find_producing_calls(self, inferred_type: InferredType | None) -> list[CallSite]:
        """Return the calls in this document that may have produced `inferred_type`, sorted by line."""
        nodes = (
            {call.node for call in inferred_type.source_calls if call.node in self.calls}
            if inferred_type
            else ()
        )
        return sorted((self.calls[node] for node in nodes), key=lambda call: call.node.lineno)

    def find_calls(self, *names: str) -> list[CallSite]:
        return [call for call in self.calls.values() if call.name in names]


get_use_sites = cache_per_context(UseSites)
