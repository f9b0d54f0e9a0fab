"""Rewrite one call. The call stays unchanged unless a recipe handles every argument."""

import ast
from collections.abc import Callable
from typing import Any

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite
from arviz_audit.analysis.model.values import LocalRef, Ref
from arviz_audit.core.model import MajorVersion
from arviz_audit.editing.call_editor import ArgumentKey, get_value_spans
from arviz_audit.editing.operations import CallChange, CodePart
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.call_arguments import get_data_node, get_old_signature, map_arguments
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.plan import PortWriter


class CallRewriter:
    def __init__(self, writer: PortWriter, site: CallSite) -> None:
        self.writer = writer
        self.site = site
        self.data_node = get_data_node(site)
        self._arguments = map_arguments(site)
        self._pending_names = dict.fromkeys([*self._arguments, *site.keywords])
        self._renames: dict[ArgumentKey, str] = {}
        self._dropped_keys: list[ArgumentKey] = []
        self._new_values: dict[ArgumentKey, CodePart] = {}

    @property
    def is_fully_explicit(self) -> bool:
        """Return whether no argument is passed through `*`, `**` or `partial`."""
        node = self.site.node
        is_starred = any(isinstance(argument, ast.Starred) for argument in node.args)
        is_partial = any(len(call.arguments.positional) != len(node.args) for call in self.site.evaluations)
        has_indirect_keywords = any(keyword.arg is None for keyword in node.keywords) or {
            *self.site.keywords
        } - {*self._arguments}
        return not (is_starred or is_partial or has_indirect_keywords)

    @property
    def pending_names(self) -> list[str]:
        return list(self._pending_names)

    def __contains__(self, name: str) -> bool:
        return name in self._arguments or name in self.site.keywords

    def get_key(self, name: str) -> ArgumentKey | None:
        """Return the keyword or index of argument `name`; None if the call does not spell it out."""
        return self._arguments[name][0] if name in self._arguments else None

    def get_argument(self, name: str) -> ast.expr | None:
        """Return the node of argument `name`, or None if it is omitted or the literal None."""
        if name in self and name not in self._arguments:
            raise EditError(f"its `{name}` is passed from elsewhere")
        node = self._arguments[name][1] if name in self._arguments else None
        return None if isinstance(node, ast.Constant) and node.value is None else node

    def pop_argument(self, name: str) -> ast.expr | None:
        """Remove argument `name` from the call, and return its node."""
        node = self.get_argument(name)
        if name in self._pending_names:
            del self._pending_names[name]
            self._dropped_keys.append(self._arguments[name][0])
        return node

    def pop_choice(self, name: str, default: Any, *alternatives: Any) -> Any:
        """Pop argument `name` and return its value, which must be `default` or in `alternatives`."""
        node = self.pop_argument(name)
        value = default if name not in self else node.value if isinstance(node, ast.Constant) else node
        value = value.lower() if isinstance(value, str) else value
        if value not in (default, *alternatives):
            raise EditError(f"ArviZ 1 has nothing for this value of `{name}`")
        return value

    def keep_arguments(self, *names: str) -> None:
        """Mark the arguments `names` as handled, leaving positional ones positional."""
        for name in names:
            self._pending_names.pop(name, None)

    def keep_keywords(self, *names: str) -> None:
        """Mark the arguments `names` as handled, and pass them by keyword."""
        for name in names:
            self.rename_argument(name, name)

    def rename_argument(self, name: str, new_name: str, template: str = "", *parts: CodePart) -> None:
        """Pass argument `name` as `new_name`. With `template`, wrap its value, which is `{0}`."""
        if name not in self._pending_names:
            return
        self.get_argument(name)
        del self._pending_names[name]
        key, node = self._arguments[name]
        if key not in (0, new_name):
            self._renames[key] = new_name
        if template:
            self.writer.wrap_node(node, template, *parts)

    def set_argument(self, name: ArgumentKey, value: CodePart) -> None:
        self._new_values[name] = value

    def resolve_pending(self) -> None:
        """Drop pending arguments that are None or cosmetic; raise `EditError` for any other."""
        for name in self.pending_names:
            if self.get_argument(name) is None:
                self.pop_argument(name)
            elif load_api_changes().is_cosmetic(self.site.call.name.canonical_name, name):
                self.pop_argument(name)
                self.writer.add_note(
                    f"`{self.site.name}` lost its `{name}`, which only changed how it looks."
                )
            else:
                raise EditError(f"ArviZ 1 has nothing for its `{name}`")

    def finish_port(self, function: str | None = None) -> None:
        """Make the call use ArviZ 1's `function`, where the kept arguments must mean the same."""
        site, function = self.site, function or self.site.name
        old_signature, new_signature = (
            get_old_signature(site),
            api_snapshots.get_signature(function, MajorVersion.V1),
        )
        if new_signature and old_signature and old_signature.positional:
            self.rename_argument(old_signature.positional[0], new_signature.positional[0])
        for name, new_name in load_api_changes().renamed_keywords.get(site.name, {}).items():
            self.rename_argument(name, new_name)
        self.resolve_pending()
        path = site.get_dotted_name(site.node.func)
        if function != site.name or path.startswith(("pymc.", "arviz.stats.", "arviz.plots.")):
            self._replace_callee(function, path)
        self.apply_changes()

    def _replace_callee(self, function: str, path: str) -> None:
        func = self.site.node.func
        if function == self.site.name and (isinstance(func, ast.Name) or path.count(".") > 1):
            return  # the module reference or the import has its own port
        rename_reference(self.writer, func, function)

    def apply_changes(self) -> None:
        if self._renames or self._dropped_keys or self._new_values:
            get_value_spans(self.site.code, self.site.node)
            change = CallChange(
                self.site.code, self.site.node, self._renames, self._dropped_keys, self._new_values
            )
            self.writer.port.changes.append(change)


Recipe = Callable[[CallRewriter], None]


def rename_reference(writer: PortWriter, node: ast.expr, name: str) -> None:
    """Replace the ArviZ reference `node` with a reference to the top-level `arviz.<name>`."""
    if isinstance(node, ast.Attribute) and writer.site.get_dotted_name(node.value) == "arviz":
        writer.rename_node(node, name)
    else:
        writer.replace_node(node, import_member(writer, "arviz", name))


def is_user_variable(site: UseSite, node: ast.expr) -> bool:
    """Return whether `node` is a variable or attribute of the user's code, and not an imported name."""
    if isinstance(node, ast.Name):
        return any(
            not isinstance(binding.node, ast.alias)
            for binding in get_name_index(site.context).find_bindings(site, node)
        )
    owner = site.get_value(node.value) if isinstance(node, ast.Attribute) else None
    return not isinstance(owner, Ref | LocalRef)


def is_from_library(site: UseSite, node: ast.expr) -> bool:
    """Return whether `node` comes from the library. A project module may re-export a compat function."""
    if isinstance(node, ast.Attribute):
        return isinstance(site.get_value(node.value), Ref)
    sources = [
        import_record.module
        for import_record in site.context.prefilter.source.imports
        if import_record.local_name in (getattr(node, "id", ""), "*")
    ]
    return bool(sources) and all(source.startswith(api_snapshots.ROOTS) for source in sources)
