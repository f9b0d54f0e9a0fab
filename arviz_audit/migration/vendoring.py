"""Render the source of compat functions in the style of the file that they are copied into."""

import ast
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pkgutil import get_data, iter_modules
from typing import Any

from msgspec import Struct

from arviz_audit import compat
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.lexer import STRING_OR_COMMENT
from arviz_audit.editing.code_style import CodeStyle

VENDORED_COMMENT = "# From `arviz-audit migrate`: these give on ArviZ 1 what ArviZ 0.x gave."
SIGNATURE_PATTERN = compile_lazily(r"def (\w++)\((.*?)\) -> ", re.DOTALL)
PARAMETER_PATTERN = compile_lazily(r"(\*{0,2}\w++): |(\*),")


class CompatFunction(Struct, frozen=True, dict=True):
    name: str
    source: str
    module_header: str  # the imports of its module

    @cached_property
    def parameters(self) -> list[str]:
        """The parameter names, including `*` and `**` prefixes and a bare `*`."""
        match = SIGNATURE_PATTERN.match(self.source)
        return [name or star for name, star in PARAMETER_PATTERN.findall(match[2] if match else "")]


@cache
def load_compat_functions() -> dict[str, CompatFunction]:
    functions: dict[str, CompatFunction] = {}
    for module in iter_modules(compat.__path__):
        text = (get_data(compat.__name__, f"{module.name}.py") or b"").decode().replace("\r\n", "\n")
        header, *sources = re.split(r"\n\n\n(?=def )", text.rstrip())
        functions |= {
            name: CompatFunction(name, source, header)
            for source in sources
            for name in re.findall(r"^def (\w+)", source)
        }
    return functions


@cache
def _find_free_names(name: str) -> frozenset[str]:
    """Return the names that compat function `name` uses without binding them."""
    nodes = list(ast.walk(ast.parse(load_compat_functions()[name].source)))
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    local_names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local_names |= {node.id for node in variables if isinstance(node.ctx, ast.Store)}
    return frozenset(node.id for node in variables) - local_names


def expand_dependencies(names: Iterable[str]) -> list[str]:
    """Return `names`, sorted, followed by the compat functions that they use transitively."""
    expanded = sorted(set(names))
    for name in expanded:  # the list grows during iteration
        expanded += sorted((_find_free_names(name) & load_compat_functions().keys()) - {*expanded})
    return expanded


@cache
def get_required_imports(name: str) -> dict[str, tuple[str, str]]:
    """Map each imported name that compat function `name` uses to its dotted path and import statement."""
    imports = {}
    for statement in ast.parse(load_compat_functions()[name].module_header).body:
        if isinstance(statement, ast.Import):
            (alias,) = statement.names
            imports[alias.asname or alias.name] = alias.name, ast.unparse(statement)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            for alias in statement.names:
                imports[alias.name] = (
                    f"{statement.module}.{alias.name}",
                    f"from {statement.module} import {alias.name}",
                )
    return {bound_name: imports[bound_name] for bound_name in sorted(_find_free_names(name) & imports.keys())}


@cache
def _insert_local_imports(name: str, local_names: frozenset[str]) -> str:
    """Return the source of `name` with `local_names` imported in its body, not at module level."""
    text = load_compat_functions()[name].source
    if not local_names:
        return text
    import libcst
    from libcst import matchers

    function = libcst.ensure_type(libcst.parse_statement(text), libcst.FunctionDef)
    if "Any" in local_names:  # the signature is evaluated before the local imports
        unannotated = matchers.replace(function, matchers.Param(), lambda node, _: _remove_annotation(node))
        function = libcst.ensure_type(unannotated, libcst.FunctionDef).with_changes(returns=None)
    module = libcst.Module(())
    used_names = (
        bound_name
        for bound_name in local_names
        if re.search(rf"\b{bound_name}\b", module.code_for_node(function.body))
    )
    statements = [
        libcst.parse_statement(line)
        for line in sort_imports(get_required_imports(name)[used][1] for used in used_names)
    ]
    docstring, first, *rest = function.body.body
    first = first.with_changes(leading_lines=[libcst.EmptyLine(indent=False)]) if statements else first
    body = function.body.with_changes(body=[docstring, *statements, first, *rest])
    return module.code_for_node(function.with_changes(body=body)).rstrip()


def _remove_annotation(parameter: Any) -> Any:
    import libcst

    return parameter.with_changes(annotation=None, equal=libcst.MaybeSentinel.DEFAULT)


def sort_imports(statements: Iterable[str]) -> list[str]:
    """Return `statements` in isort's order, merged into one statement for each module."""
    names_by_prefix: dict[str, list[str]] = {}
    for statement in sorted(set(statements), key=lambda line: (line.startswith("from"), line.lower())):
        prefix, _, name = statement.partition(" import ")
        names_by_prefix.setdefault(prefix, []).append(name)
    return [
        f"{prefix} import {', '.join(names)}" if names[0] else prefix
        for prefix, names in names_by_prefix.items()
    ]


@cache
def _apply_style(text: str, quote: str, indent: str) -> str:
    def convert_quotes(token: re.Match[str]) -> str:
        is_simple = token[0].startswith('"') and not token[0].startswith('"""') and "'" not in token[0]
        return f"'{token[0][1:-1]}'" if is_simple else token[0]

    text = STRING_OR_COMMENT.sub(convert_quotes, text) if quote == "'" else text
    return re.sub(r"(?m)^(?:    )++", lambda match: indent * (len(match[0]) // 4), text)


def render_functions(
    names: list[str], style: CodeStyle, is_local: Callable[[str, str], bool], prefix: str = ""
) -> str:
    """Render `names`, each after `prefix`; `is_local(name, path)` selects the function-local imports."""
    texts = []
    for name in names:
        local_names = frozenset(
            bound_name
            for bound_name, (path, _) in get_required_imports(name).items()
            if is_local(bound_name, path)
        )
        texts.append(
            prefix + _apply_style(_insert_local_imports(name, local_names), style.quote, style.indent)
        )
    return "\n\n\n".join(texts)


def prepend_imports(source: str, statements: Iterable[str]) -> str:
    lines = sort_imports(statements)
    stdlib_lines = [line for line in lines if line.split()[1] in sys.stdlib_module_names]
    groups = filter(
        None, ("\n".join(stdlib_lines), "\n".join(line for line in lines if line not in stdlib_lines))
    )
    return "\n\n\n".join(filter(None, ["\n\n".join(groups), source]))


def render_compat_module(
    names: Iterable[str], existing_names: set[str], style: CodeStyle, *, is_new: bool
) -> str:
    """Return the source to append to the `--helpers` module.

    Each function imports its libraries locally, so a file for which ArviZ is optional can import the module.
    """
    missing = [name for name in expand_dependencies(names) if name not in existing_names]
    if not is_new:
        return f"\n\n{render_functions(missing, style, lambda *_: True)}\n" if missing else ""
    pairs = (pair for name in missing for pair in get_required_imports(name).values())
    stdlib_imports = {path: line for path, line in pairs if path.partition(".")[0] in sys.stdlib_module_names}
    source = render_functions(missing, style, lambda _, path: path not in stdlib_imports)
    return (
        f'"""{VENDORED_COMMENT.removeprefix("# ")}"""\n\n{prepend_imports(source, stdlib_imports.values())}\n'
    )


def is_package_import(statement: ast.stmt, package: str) -> bool:
    """Return whether `statement` is an absolute import of `package` or of one of its modules."""
    match statement:
        case ast.Import(aliases):
            return any(alias.name.partition(".")[0] == package for alias in aliases)
        case ast.ImportFrom(str(module), level=0):
            return module.partition(".")[0] == package
    return False
