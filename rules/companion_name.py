import ast
from collections.abc import Iterator

from msgspec.structs import replace

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.model import Family, MajorVersion, Span
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import pymc_bambi
from arviz_audit.migration.diagnostics import create_diagnostic, report_change, report_failure
from arviz_audit.migration.import_editor import drop_imports, get_import_path
from arviz_audit.migration.incompatibilities import is_broken_on_v1
from arviz_audit.migration.plan import PortPlan, PortWriter, run_recipe
from arviz_audit.migration.planner import get_planner, needs_port, plan_port


@define_rule("AZ414", "companion-name", Family.API)
def check_companion_name(context: LintContext) -> Iterator[Diagnostic]:
    """A name has moved or is gone in PyMC 6, PyTensor 3 or Bambi 0.18, which ArviZ 1 needs.

    ```python
    pm.callbacks.Tracker()  # reported: it is now in `pm.variational`
    pm.invlogit(odds)  # reported: it warns, and goes in the next release
    pm.math.invlogit(odds)  # fine
    import pytensor.tensor as pt
    pt.slinalg.solve(a, b)  # reported: it is now in `pt.linalg`
    ```

    Every name of PyMC and Bambi is held against a snapshot of the real releases. Those that PyMC took from
    ArviZ, such as `pm.summary`, are leaving its top level too. For PyTensor, the rule covers the names
    that model code uses, and not the internals.

    See the release notes of [PyMC](https://github.com/pymc-devs/pymc/releases) and [Bambi](https://github.com/bambinos/bambi/blob/main/CHANGELOG.md).
    """
    for site in get_use_sites(context).pymc_bambi_references:
        move = _find_move(site)
        if move is None:
            continue
        library = pymc_bambi.RELEASE_TITLES[move.path.partition(".")[0]]
        advice = f"Use `{move.replacement}`." if move.replacement else move.advice
        port = (
            run_recipe(site, _port_moved_name, move)
            if move.replacement
            else PortPlan("no rewrite gives the same result")
        )
        if move.path in pymc_bambi.UNLOADED_MODULES:
            message = f"{library} deprecates `{move.path}`, and has it only after an explicit import."
            diagnostic = report_change(site, message, advice, port)
        elif move.is_deprecated_alias:
            diagnostic = create_diagnostic(
                site, False, f"{library} deprecates `{move.path}`, and is about to remove it.", advice, port
            )
        else:
            diagnostic = report_failure(
                site, f"{library}, which goes with ArviZ 1, has no `{move.path}`.", advice, port
            )
        yield replace(diagnostic, span=_get_attribute_span(site))


def _find_move(site: UseSite) -> pymc_bambi.MovedName | None:
    """Return the move of the name at `site`, unless another rule reports it or it may be a new name."""
    path, reference = site.get_dotted_name(site.node), site.value
    move = pymc_bambi.find_moved_name(path) if site.runs_on_v1 else None
    is_import = isinstance(site.node, ast.alias)
    if move is None or isinstance(site.node, ast.Name) or (move.path != path and not is_import):
        return None
    name = reference.arviz if isinstance(reference, Ref) else None
    call = get_use_sites(site.context).calls.get(site.get_call(site.node) or site.node)
    if name and name.root == "pymc" and (not move.is_deprecated_alias or (call and is_broken_on_v1(call))):
        return None
    is_current = (
        site.context.versions.runs_on is MajorVersion.V1
        and site.context.versions.written_for is not MajorVersion.V0
    )
    may_exist = (is_current and not move.existed_before) or site.may_use_earlier_release(
        path.partition(".")[0]
    )
    return None if may_exist and not move.replacement else move


def _get_attribute_span(site: UseSite) -> Span:
    """Return the span of the last attribute, so that a finding at the call's start is not replaced."""
    span = site.use.span
    return (
        Span(span.cell, span.end - len(site.node.attr), span.end)
        if isinstance(site.node, ast.Attribute)
        else span
    )


def _port_moved_name(writer: PortWriter, move: pymc_bambi.MovedName) -> None:
    site, node = writer.site, writer.site.node
    if isinstance(node, ast.alias):
        _port_moved_import(writer, move)
        return
    call = get_use_sites(site.context).calls.get(site.get_call(node) or node)
    is_ported = call and needs_port(call) and get_planner(site.context).select_port(call).has_actions
    if call and is_ported:
        writer.port.add_subplan(plan_port(call))
    elif call and (reason := get_planner(site.context).select_port(call).unsupported_reason):
        raise EditError(reason)
    elif isinstance(site.value, Ref) and site.value.arviz and not call and site.may_be_v0:
        writer.port.is_ported_at_source = True  # `port_function_reference` handles the reference
    elif move.replacement.startswith(prefix := f"{site.get_dotted_name(node.value)}."):
        writer.rename_node(node, move.replacement.removeprefix(prefix))
    else:
        raise EditError("it has moved to another package")


def _port_moved_import(writer: PortWriter, move: pymc_bambi.MovedName) -> None:
    site, statement, alias = writer.site, writer.site.use.statement, writer.site.node
    new_path = move.replacement + site.get_dotted_name(alias).removeprefix(move.path)
    if isinstance(statement, ast.Import):
        writer.replace_span(site.use.span, new_path + f" as {alias.asname}" * bool(alias.asname))
        return
    assert isinstance(statement, ast.ImportFrom)
    if alias is not next(other for other in statement.names if _has_replacement(statement, other)):
        writer.port.is_ported_at_source = True  # the first moved alias ports the whole statement
        return
    moved_aliases = [other for other in statement.names if _has_replacement(statement, other)]
    for other in moved_aliases:
        path = get_import_path(statement, other)
        alias_move = pymc_bambi.find_moved_name(path)
        assert alias_move
        module, _, name = (alias_move.replacement + path.removeprefix(alias_move.path)).rpartition(".")
        bound_name = other.asname or other.name
        writer.port.imports.append(
            (f"from {module} import {name}" + f" as {bound_name}" * (bound_name != name), site)
        )
    drop_imports(writer, moved_aliases)


def _has_replacement(statement: ast.ImportFrom, alias: ast.alias) -> bool:
    move = pymc_bambi.find_moved_name(get_import_path(statement, alias))
    return bool(move and move.replacement)
