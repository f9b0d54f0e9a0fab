"""The shared module in which `--helpers` puts the compat functions."""

import ast
import keyword
from collections.abc import Iterable
from pathlib import Path

from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.core.errors import SetupError
from arviz_audit.documents.document import Document, FileSkipped, ReadError
from arviz_audit.documents.formats import read_document
from arviz_audit.editing.atomic_write import write_atomically
from arviz_audit.editing.code_style import detect_style
from arviz_audit.editing.diff import format_unified_diff
from arviz_audit.engine.context import LintContext
from arviz_audit.libraries.compat_index import COMPAT_PREFIX, is_compat_definition
from arviz_audit.migration.vendoring import is_package_import, render_compat_module
from arviz_audit.project.file_index import list_directory
from arviz_audit.project.import_graph import read_source_code
from arviz_audit.project.module_index import is_main_guard


class HelpersModule:
    def __init__(self, module_name: str) -> None:
        """Resolve the dotted `module_name` against the working directory or `src`. Raises `SetupError`."""
        parts = (
            module_name.removesuffix(".py")
            .removeprefix("./")
            .removeprefix("src/")
            .replace("/", ".")
            .split(".")
        )
        if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
            raise SetupError(
                f"--helpers takes the name of a module, such as `mypackage.compat`, not `{module_name}`."
            )
        self.name = ".".join(parts)
        candidates = [Path(*prefix, *parts).with_suffix(".py") for prefix in ((), ("src",))]
        self.path = next((path for path in candidates if path.parent.is_dir()), candidates[0])
        if not self.path.parent.is_dir():
            raise SetupError(
                f"--helpers names the module `{self.name}`, but there is no folder `{self.path.parent}`."
            )
        try:
            self._document = self._parse_document(self.path.read_bytes() if self.path.exists() else b"")
            body = ast.parse(self._document.texts[None]).body
        except (OSError, SyntaxError, ReadError, FileSkipped) as error:
            raise SetupError(
                f"--helpers cannot add to {self.path}, which cannot be read as Python."
            ) from error
        compat_functions = [
            node for node in body if isinstance(node, ast.FunctionDef) and node.name.startswith(COMPAT_PREFIX)
        ]
        self._defined_names = {node.name for node in compat_functions}
        if user_defined := [node.name for node in compat_functions if not is_compat_definition(node)]:
            raise SetupError(f"--helpers cannot use {self.path}, which has a `{user_defined[0]}` of its own.")

    def _parse_document(self, raw: bytes) -> Document:
        return read_document(self.path, raw) if raw.strip() else Document(self.path, raw, {None: ""}, [])

    def has_path(self, path: str) -> bool:
        return Path(path) == self.path.absolute()

    def add_functions(self, function_names: Iterable[str], *, only_diff: bool, needs_port: bool) -> str:
        """Append the missing `function_names` to the module. With `only_diff`, return the diff instead."""
        if needs_port:
            raise SetupError(
                f"--helpers cannot use {self.path}, which needs porting itself. Name a new module."
            )
        old_source = self._document.texts[None]
        style = detect_style(self.path, old_source)
        added_source = render_compat_module(
            function_names, self._defined_names, style, is_new=not old_source.strip()
        )
        raw = self._document.raw + added_source.replace("\n", style.newline).encode()
        if only_diff:
            diff = format_unified_diff(self._document, self._parse_document(raw), self.path.as_posix())
            return diff if self.path.exists() else "--- /dev/null\n" + diff.partition("\n")[2]
        try:
            write_atomically(self.path.resolve(), raw)
        except OSError as error:
            raise SetupError(
                f"{self.path} cannot be written ({error.strerror}), so no file was ported."
            ) from error
        return ""


def get_import_name(context: LintContext, module: str, module_path: Path) -> str:
    """Return the name under which the audited file can import `module`; empty if none is known to work."""
    path, package = context.document.path.absolute(), module.partition(".")[0]
    if not module:
        return ""
    directory = module_path.parent
    if path.parent == directory and not _is_in_package(path):
        return module_path.stem  # Python and Jupyter put a file's own directory on `sys.path`
    if "." not in module:
        return ""
    package_directory = module_path.parents[module.count(".") - 1]
    statements = [
        statement
        for code in context.model.parsed_blocks
        if not code.block.is_display_only
        for statement in code.body
    ]
    is_beside_package = path.parent == package_directory.parent
    if is_beside_package or any(is_package_import(statement, package) for statement in statements):
        return module
    if path.suffix != ".py" or package_directory not in path.parents:
        return ""
    # A file of the package may also be a script, which is run from its own directory.
    is_member = any(getattr(statement, "level", 0) for statement in statements) or (
        not any(map(is_main_guard, statements)) and _is_imported_from_package(path, package)
    )
    level = len(path.relative_to(package_directory).parts)
    return "." * level + module.partition(".")[2] if is_member else ""


def _is_in_package(path: Path) -> bool:
    is_regular = "__init__.py" in list_directory(path.parent)
    return path.suffix == ".py" and (is_regular or _is_imported_from_package(path, path.parent.name))


def _is_imported_from_package(path: Path, package: str) -> bool:
    """Return whether some file imports `path` relatively, or by a dotted name that includes `package`."""
    importers = get_write_index_for_file(path).import_graph.compute_reverse_closure(path) - {path}
    imports = (imported for importer in importers for imported in read_source_code(importer).imports)
    return path.stem == "__init__" or any(
        path.stem in (*parts, imported.name) and (not parts[0] or package in parts)
        for imported in imports
        if (parts := imported.module.split("."))
    )
