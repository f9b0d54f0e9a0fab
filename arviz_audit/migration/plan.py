"""A port plan holds the changes that take one use to 1.x, or the reason why it is unsupported."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from arviz_audit.analysis.dataflow.use_sites import UseSite
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.chunk_options import INLINE
from arviz_audit.documents.document import LINE_END
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.editing import text_edits
from arviz_audit.editing.joint_fix import MigrationFix, MigrationPlan
from arviz_audit.editing.operations import (
    Change,
    CodePart,
    CodeTemplate,
    Replacement,
    TextChange,
    make_dotted_name,
    make_template,
)
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context

STATEMENT_SUFFIX_PATTERN = compile_lazily(r"[ \t]*+;?[ \t]*+(?:#.*)?")


class PortPlan(MigrationFix):
    """The changes for one use, which are applied atomically."""

    def __init__(self, unsupported_reason: str = "", site: UseSite | None = None) -> None:
        self.unsupported_reason = unsupported_reason
        self.site = site
        self.changes: list[Change] = []
        self.imports: list[tuple[str, UseSite]] = []  # (new statement, anchor import)
        self.compat_names: set[str] = set()
        self.notes: list[tuple[str, Span]] = []
        self.disables_panel_limit = False
        self.is_ported_at_source = False  # no edit here: the port of the value's source keeps it working
        self._subplans: list[PortPlan | Callable[[], PortPlan]] = []

    def build_plan(
        self, fixes: Sequence[MigrationFix], module: str = "", *, may_add_cell: bool = True
    ) -> MigrationPlan:
        from arviz_audit.migration.assembler import assemble_ports  # lazy: imports libcst

        ports = [fix for fix in fixes if isinstance(fix, PortPlan) and (fix.has_changes or fix.has_notes)]
        site = next((port.site for port in ports if port.site), None)
        return assemble_ports(site.context, ports, module, may_add_cell) if site else MigrationPlan()

    @property
    def has_changes(self) -> bool:
        return any(part.changes or part.disables_panel_limit for part in self.iter_parts())

    @property
    def has_notes(self) -> bool:
        """Return whether any part has a note, as an unchanged call with different output may have."""
        return any(part.notes for part in self.iter_parts())

    def add_subplan(self, subplan: PortPlan | Callable[[], PortPlan]) -> PortPlan:
        """Add `subplan`. A callable is evaluated lazily, and must return a supported plan."""
        self._subplans.append(subplan)
        if isinstance(subplan, PortPlan):
            self.unsupported_reason = self.unsupported_reason or subplan.unsupported_reason
            self.site = self.site or subplan.site
        return self

    def iter_parts(self) -> Iterator[PortPlan]:
        yield self
        for subplan in self._subplans:
            yield from (subplan if isinstance(subplan, PortPlan) else subplan()).iter_parts()

    @property
    def has_actions(self) -> bool:
        subplan_flags = (
            not isinstance(subplan, PortPlan) or subplan.has_actions for subplan in self._subplans
        )
        return bool(
            self.changes or self.notes or self.is_ported_at_source or self.disables_panel_limit
        ) or any(subplan_flags)


def defer_to_source() -> PortPlan:
    port = PortPlan()
    port.is_ported_at_source = True
    return port


def run_recipe(site: UseSite, recipe: Callable[..., object], *arguments: object) -> PortPlan:
    """Call `recipe` with a `PortWriter` and return its plan; `EditError` gives an unsupported plan."""
    writer = PortWriter(site)
    try:
        recipe(writer, *arguments)
    except EditError as error:
        return PortPlan(str(error))
    return writer.port


@cache_per_context
def is_marimo(context: LintContext) -> bool:
    return context.document.is_marimo


class PortWriter:
    """Records the changes to the statement at `site` in a `PortPlan`."""

    def __init__(self, site: UseSite, port: PortPlan | None = None) -> None:
        self.site = site
        self.code = site.code
        self.port = port or PortPlan(site=site)

    def bind_site(self, site: UseSite) -> PortWriter:
        """Return a writer that adds changes at `site` to the same plan."""
        if site.code.block.is_display_only:
            raise EditError("code that is only displayed uses it")
        return PortWriter(site, self.port)

    def replace_node(self, node: ast.expr, replacement: CodePart) -> None:
        self.port.changes.append(Replacement(self.code, node, replacement))

    def wrap_node(self, node: ast.expr, template: str, *parts: CodePart) -> None:
        """Replace `node` with `template`, in which `{0}` is `node` and `{1}` onward are `parts`."""
        self.replace_node(node, make_template(template, node, *parts))

    def rename_node(self, node: ast.Attribute | ast.keyword, name: str) -> None:
        if isinstance(node, ast.Attribute):
            self.replace_span(text_edits.rename_attribute(self.code, node, name).span, name)
        else:
            text_edits.get_editable_span(self.code, node.value)  # raises CannotEdit if no edit is safe
            span = self.code.get_span(node)
            self.replace_span(Span(span.cell, span.start, span.start + len(node.arg or "")), name)

    def replace_string(self, node: ast.expr, content: str) -> None:
        """Replace the content of the string literal `node`, keeping its prefix and quotes."""
        match = re.fullmatch(r"""([rRuU]?(?:'''|\"\"\"|['"]))[^'"\n]*+(['"]++)""", self.code.get_text(node))
        self.replace_node(node, make_dotted_name(f"{match[1]}{content}{match[2]}") if match else content)

    def replace_span(self, span: Span, *pieces: str | CodeTemplate) -> None:
        self.port.changes.append(TextChange(self.code, span, pieces))

    def add_note(self, text: str) -> None:
        self.port.notes.append((text, self.site.use.span))

    def require_compat(self, name: str) -> CodeTemplate:
        from arviz_audit.migration.vendored_copies import check_name_available

        check_name_available(self.site.context, name)
        if INLINE in self.code.block.tags and not any(code.body for code in self._iter_earlier_chunks()):
            raise EditError("it needs a helper, and no chunk comes before it")
        self.port.compat_names.add(name)
        return make_dotted_name(name)

    def _iter_earlier_chunks(self) -> Iterator[ParsedCode]:
        codes = self.site.context.model.parsed_blocks
        return (code for code in codes[: codes.index(self.code)] if INLINE not in code.block.tags)

    def get_statement_separator(self) -> str:
        """Return the statement's newline and indent; raise `EditError` if it shares a line."""
        document, span = self.site.context.document, self.code.get_span(self.site.use.statement)
        first_line, last_line = (
            document.get_line_span(span.cell, document.get_line_number(span.cell, offset))
            for offset in (span.start, span.end)
        )
        text = document.texts[span.cell]
        indent = text[first_line.start : span.start]
        if indent.strip() or not STATEMENT_SUFFIX_PATTERN.fullmatch(text, span.end, last_line.end):
            raise EditError("it takes several statements, and shares its line with other code")
        newline = LINE_END.search(text, span.end) or LINE_END.search(text)
        return (newline[0] if newline else "\n") + indent

    def append_statement(self, statement: CodeTemplate) -> None:
        """Insert `statement` after the statement at the writer's site."""
        document, span = self.site.context.document, self.code.get_span(self.site.use.statement)
        end = document.get_line_span(span.cell, document.get_line_number(span.cell, span.end)).end
        self.replace_span(Span(span.cell, end, end), self.get_statement_separator(), statement)
