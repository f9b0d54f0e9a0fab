"""Combine a document's ports into edits, adding each required import and compat function once."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import UseSite
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.chunk_options import INLINE
from arviz_audit.documents.document import normalize_newlines
from arviz_audit.documents.markdown import MarkdownDocument, iter_fences
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.editing.code_style import CodeStyle, detect_style
from arviz_audit.editing.joint_fix import MigrationFix, MigrationPlan
from arviz_audit.editing.line_wrapping import wrap_lines
from arviz_audit.editing.operations import Change, TextChange
from arviz_audit.editing.renderer import Renderer, RenderError
from arviz_audit.editing.text_edits import iter_statements_at
from arviz_audit.engine.context import LintContext
from arviz_audit.migration import vendoring
from arviz_audit.migration.import_editor import (
    Import,
    create_import_site,
    get_lines_span,
    get_module_alias,
    get_position,
    index_imports,
    is_bound_only_to,
    is_library_import,
    list_top_imports,
)
from arviz_audit.migration.plan import PortPlan, is_marimo
from arviz_audit.migration.vendored_copies import find_compat_copies
from arviz_audit.migration.vendoring import VENDORED_COMMENT

DISABLE_PANEL_LIMIT_TEMPLATE = (
    "{az}.rcParams[{quote}plot.max_subplots{quote}] = None  # ArviZ 1 raises past 40 panels"
)
MARIMO_CELL_PATTERN = compile_lazily(r"(?m)^@app\.")
ImportGroup = tuple[ParsedCode, list[ast.stmt], int, int]  # code, body, first index, last index


def assemble_ports(
    context: LintContext, ports: Iterable[PortPlan], compat_module: str, may_add_cell: bool
) -> MigrationPlan:
    parts_by_port = {port: list(port.iter_parts()) for port in ports}
    rejected: list[tuple[MigrationFix, str]] = []
    while True:
        parts = list(
            dict.fromkeys(
                part
                for port_parts in parts_by_port.values()
                for part in port_parts
                if part.changes or part.notes or part.disables_panel_limit
            )
        )
        try:
            plan = _Assembler(context, parts, compat_module, may_add_cell).build_plan()
        except RenderError as error:
            failed_ports = [
                port
                for port, port_parts in parts_by_port.items()
                if any(error.change in part.changes for part in port_parts)
            ]
            rejected += [(port, str(error)) for port in failed_ports]
            parts_by_port = {
                port: port_parts
                for port, port_parts in parts_by_port.items()
                if failed_ports and port not in failed_ports
            }
        else:
            plan.rejected = rejected
            return plan


def _is_import_block(statement: ast.stmt) -> bool:
    """Return whether `statement` is an import, or a `try` or `if` whose body has only imports."""
    return isinstance(statement, Import) or (
        isinstance(statement, ast.Try | ast.If) and all(isinstance(child, Import) for child in statement.body)
    )


def _find_import_group(anchor: UseSite) -> ImportGroup:
    candidates = iter_statements_at(anchor.code.body, anchor.use.statement.lineno)
    body, first = next((body, index) for body, index in candidates if body[index] is anchor.use.statement)
    last = first
    while (
        first
        and isinstance(body[first - 1], Import)
        and getattr(body[first - 1], "module", "") != "__future__"
    ):
        first -= 1
    while last + 1 < len(body) and isinstance(body[last + 1], Import):
        last += 1
    return anchor.code, body, first, last


class _Assembler:
    def __init__(
        self, context: LintContext, ports: list[PortPlan], compat_module: str, may_add_cell: bool
    ) -> None:
        self.context = context
        self.ports = ports
        self.compat_module = compat_module
        self.may_add_cell = may_add_cell and context.document.path.suffix == ".ipynb"
        self.style: CodeStyle = detect_style(context.document.path, context.prefilter.code)
        self.plan = MigrationPlan(
            changed_count=sum(bool(port.changes) for port in ports),
            notes=[note for port in ports for note in port.notes],
        )
        self.changes: list[Change] = [change for port in ports for change in port.changes]
        self.new_imports: dict[ast.stmt, tuple[ImportGroup, set[str]]] = {}  # by group's first statement
        self.insertions: list[Change] = []

    def build_plan(self) -> MigrationPlan:
        for statement, anchor in (pair for port in self.ports for pair in port.imports):
            self._add_import(_find_import_group(anchor), statement)
        self._add_compat_functions()
        changes_by_code: dict[ParsedCode, list[Change]] = defaultdict(list)
        # Of two insertions at the same offset, the later one is written first.
        for change in (*self.insertions, *self._iter_import_changes(), *self.changes):
            changes_by_code[change.code].append(change)
        for code, changes in changes_by_code.items():
            self.plan.edits += Renderer(code, changes).iter_edits(self.style.width)
        return self.plan

    def _add_import(self, import_group: ImportGroup, statement: str) -> None:
        self.new_imports.setdefault(import_group[1][import_group[2]], (import_group, set()))[1].add(statement)

    def _iter_import_changes(self) -> Iterable[Change]:
        for (code, body, first, last), statements in self.new_imports.values():
            first_line = get_lines_span(code, self.context, body[first])
            indent = re.split(r"\S", self.context.document.get_text(first_line))[0]
            lines = [self._wrap_import(indent + line) for line in vendoring.sort_imports(statements)]
            stdlib_lines = [line for line in lines if line.split()[1] in sys.stdlib_module_names]
            if stdlib_lines:
                first_module = self.context.document.get_text(first_line).split()[1]
                separator = "" if first_module.partition(".")[0] in sys.stdlib_module_names else "\n"
                yield self._insert_text(code, first_line.start, "\n".join(stdlib_lines) + "\n" + separator)
            other_lines = [line for line in lines if line not in stdlib_lines]
            module_imports = [line for line in other_lines if line.lstrip().startswith("import")]
            last_module_index = max(
                (index for index in range(first, last + 1) if isinstance(body[index], ast.Import)),
                default=last,
            )
            # Of two insertions at the same offset, the later one is written first.
            for index, group in (
                (last, other_lines[len(module_imports) :]),
                (last_module_index, module_imports),
            ):
                yield from [self._insert_after(code, body[index], "\n".join(group))] if group else []

    def _wrap_import(self, line: str) -> str:
        prefix, _, imported_names = line.partition(" import ")
        is_too_long = len(line) > self.style.width and imported_names
        return (
            wrap_lines("", f"{prefix} import ({imported_names})", self.style.width, "\n")
            if is_too_long
            else line
        )

    def _insert_text(self, code: ParsedCode, offset: int, text: str) -> Change:
        span = Span(code.block.cell, offset, offset)
        return TextChange(code, span, (text.replace("\n", self.style.newline),))

    def _insert_after(self, code: ParsedCode, statement: ast.stmt, text: str) -> Change:
        span = get_lines_span(code, self.context, statement)
        has_line_ending = self.context.document.get_text(span).endswith(("\n", "\r"))
        return self._insert_text(code, span.end, f"{text}\n" if has_line_ending else f"\n{text}")

    def _add_compat_functions(self) -> None:
        context = self.context
        use_sites = [
            port.site for port in self.ports if port.site and (port.compat_names or port.disables_panel_limit)
        ]
        if not use_sites:
            return
        first_use = min(use_sites, key=lambda site: get_position(context, site.code, site.use.statement))
        outermost = (*first_use.ancestors, first_use.use.statement)[0]
        earlier_imports = [
            pair
            for pair in list_top_imports(context)
            if get_position(context, *pair) < get_position(context, first_use.code, outermost)
        ]
        # The file may add the package of `compat_module` to `sys.path` just before importing it.
        package = self.compat_module.partition(".")[0]
        package_import = next(
            (pair for pair in list_top_imports(context) if vendoring.is_package_import(pair[1], package)),
            None,
        )
        if is_marimo(context) or (package_import and package_import not in earlier_imports):
            self.compat_module, package_import = "", None
        required_names = {name for port in self.ports for name in port.compat_names} - find_compat_copies(
            context
        )
        compat_names = (
            sorted(required_names) if self.compat_module else vendoring.expand_dependencies(required_names)
        )
        self.plan.compat_functions = compat_names = [
            name for name in compat_names if name not in find_compat_copies(context)
        ]
        self.plan.compat_module = self.compat_module
        self.plan.first_compat_use = first_use.use.span if compat_names else None
        anchor = package_import or next(
            (pair for pair in earlier_imports if is_library_import(pair[1])), None
        )
        if any(port.disables_panel_limit for port in self.ports):
            self._disable_panel_limit()
        if compat_names and is_marimo(context) and isinstance(context.document, MarkdownDocument):
            self._add_to_marimo_markdown(compat_names)
        elif compat_names and is_marimo(context):
            self._add_to_marimo(compat_names)
        elif compat_names and earlier_imports:
            self._add_after_imports(
                compat_names, anchor or earlier_imports[0], first_use, allow_eager=anchor is not None
            )
        elif compat_names:
            self._add_before_statement(compat_names, first_use.code, outermost)

    def _disable_panel_limit(self) -> None:
        arviz_import = next(
            arviz_import
            for arviz_import in list_top_imports(self.context)
            if "arviz" in (alias.name for alias in arviz_import[1].names)
        )
        code, body, _, last = _find_import_group(create_import_site(self.context, *arviz_import))
        line = DISABLE_PANEL_LIMIT_TEMPLATE.format(
            az=get_module_alias(self.context, "arviz"), quote=self.style.quote
        )
        self.insertions.append(self._insert_after(code, body[last], f"\n{line}"))

    def _render_compat_source(self, compat_names: list[str], prefix: str = "") -> str:
        """Return code that imports `compat_names`, or defines them with function-local imports."""
        if self.compat_module:
            return self._wrap_import(f"from {self.compat_module} import {', '.join(compat_names)}")
        source = vendoring.render_functions(compat_names, self.style, lambda *_: True, prefix)
        return f"{VENDORED_COMMENT}\n{source}"

    def _add_to_marimo_markdown(self, compat_names: list[str]) -> None:
        """Insert `compat_names` as a cell before the first one, with the same fence syntax."""
        text = normalize_newlines(self.context.document.texts[None])
        first_start = min(block.start for block in self.context.document.code_blocks)
        fence = next(fence for fence in iter_fences(text) if fence.end > first_start)
        info_strings = ("{marimo} python", "{marimo .python}")
        info_string = next(
            (prefix for prefix in info_strings if fence.info.startswith(prefix[:8])), "python {.marimo}"
        )
        cell = f"```{info_string}\n{self._render_compat_source(compat_names).rstrip()}\n```\n\n"
        span = Span(None, fence.start, fence.start)
        self.plan.edits.append(Edit(span, cell.replace("\n", self.style.newline)))

    def _add_to_marimo(self, compat_names: list[str]) -> None:
        match = MARIMO_CELL_PATTERN.search(self.context.document.texts[None])
        source = f"{VENDORED_COMMENT}\n" + vendoring.render_functions(
            vendoring.expand_dependencies(compat_names), self.style, lambda *_: True, "@app.function\n"
        )
        offset = match.start() if match else 0
        self.plan.edits.append(
            Edit(Span(None, offset, offset), f"{source}\n\n\n".replace("\n", self.style.newline))
        )

    def _add_before_statement(self, compat_names: list[str], code: ParsedCode, statement: ast.stmt) -> None:
        if INLINE in code.block.tags:
            codes = self.context.model.parsed_blocks
            code = next(other for other in codes if other.body and INLINE not in other.block.tags)
        non_imports = (line for line in code.body if not (_is_import_block(line) or _is_docstring(line)))
        statement = min(
            next(non_imports, code.body[-1]), statement, key=lambda line: (line not in code.body, line.lineno)
        )
        index = code.body.index(statement)
        if index:
            self.insertions.insert(
                0,
                self._insert_block_after(
                    code, code.body, index - 1, self._render_compat_source(compat_names)
                ),
            )
        else:
            first_node = min(
                (statement, *getattr(statement, "decorator_list", ())), key=lambda node: node.lineno
            )
            offset = get_lines_span(code, self.context, first_node).start
            self.insertions.append(
                self._insert_text(code, offset, f"{self._render_compat_source(compat_names)}\n\n\n")
            )

    def _insert_block_after(self, code: ParsedCode, body: list[ast.stmt], index: int, source: str) -> Change:
        """Insert `source` after `body[index]`, with two blank lines on each side."""
        end = get_lines_span(code, self.context, body[index]).end - code.block.start
        following_text = code.block.text[end:]
        blank_count = (
            following_text[: len(following_text) - len(following_text.lstrip())].count("\n")
            if following_text.strip()
            else 2
        )
        return self._insert_after(code, body[index], f"\n\n{source}" + "\n" * max(2 - blank_count, 0))

    def _add_after_imports(
        self, compat_names: list[str], pair: tuple[ParsedCode, Import], first_use: UseSite, allow_eager: bool
    ) -> None:
        import_group = code, body, _, last = _find_import_group(create_import_site(self.context, *pair))
        if self.compat_module:
            self._add_import(import_group, f"from {self.compat_module} import {', '.join(compat_names)}")
            return
        using_statement = (*first_use.ancestors, first_use.use.statement)[0]
        while (
            last + 1 < len(body)
            and _is_import_block(body[last + 1])
            and body[last + 1] is not using_statement
        ):
            last += 1
        needs_new_cell = self.may_add_cell and first_use.code is not code
        insert_position = get_position(self.context, code, body[-1 if needs_new_cell else last])
        required_imports = {
            bound_name: pair
            for name in compat_names
            for bound_name, pair in vendoring.get_required_imports(name).items()
        }
        local_names = {
            bound_name
            for bound_name, (path, _) in required_imports.items()
            if not self._can_use_global_import(bound_name, path, insert_position, allow_eager)
        }
        missing_imports = {
            line
            for bound_name, (path, line) in required_imports.items()
            if bound_name not in local_names
            and not self._is_imported_before(bound_name, path, insert_position)
        }
        source = f"{VENDORED_COMMENT}\n" + vendoring.render_functions(
            compat_names, self.style, lambda bound_name, _: bound_name in local_names
        )
        if needs_new_cell:
            missing_imports -= self.new_imports.get(import_group[1][import_group[2]], (import_group, set()))[
                1
            ]
            self.plan.new_cell = code.block.cell or 0, vendoring.prepend_imports(source, missing_imports)
            return
        for statement in missing_imports:
            self._add_import(import_group, statement)
        indent = re.split(
            r"\S", self.context.document.get_text(get_lines_span(code, self.context, body[last]))
        )[0]
        self.insertions.insert(
            0, self._insert_block_after(code, body, last, re.sub(r"(?m)^(?=.)", indent, source))
        )

    def _is_imported_before(self, bound_name: str, path: str, insert_position: tuple[int, int]) -> bool:
        name, import_position = index_imports(self.context).get(path, ("", insert_position))
        return name == bound_name and import_position <= insert_position

    def _can_use_global_import(
        self, bound_name: str, path: str, insert_position: tuple[int, int], allow_eager: bool
    ) -> bool:
        """Return whether compat functions may use a top-level import of `path` as `bound_name`."""
        if not is_bound_only_to(self.context, bound_name, path):
            return False
        if self._is_imported_before(bound_name, path, insert_position):
            return True
        is_name_available = index_imports(self.context).get(path, ("",))[
            0
        ] == bound_name or not get_name_index(self.context).find_variable(bound_name, None)
        return is_name_available and (allow_eager or path.partition(".")[0] in sys.stdlib_module_names)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
