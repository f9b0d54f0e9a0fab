import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, Family, MajorVersion, Span
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.plan import PortWriter, run_recipe
from arviz_audit.migration.planner import is_ported_to_compat, plan_port


@define_rule("AZ402", "removed-module", Family.API)
def check_removed_module(context: LintContext) -> Iterator[Diagnostic]:
    """A submodule is gone from ArviZ 1, which has everything at its top level.

    ```python
    az.stats.hdi(draws, 0.94)  # reported
    from arviz.labels import MapLabeller  # reported: it is now in `arviz_base.labels`
    az.hdi(draws, 0.94), az.labels.MapLabeller  # fine
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).references:
        statement, path = site.use.statement, site.get_dotted_name(site.node)
        module = ".".join(path.split(".")[:2])
        if module not in load_api_changes().modules or not site.runs_on_v1:
            continue
        if isinstance(site.node, ast.Attribute):
            member = _get_exported_member(site)
            is_removed_name = member and api_snapshots.get_major_versions(member.attr) == {MajorVersion.V0}
            if path != module or module == "arviz.labels" or is_removed_name:
                continue
        elif not isinstance(site.node, ast.alias) or (
            isinstance(statement, ast.ImportFrom)
            and (
                path == "arviz.labels"
                or (statement.module != "arviz" and site.node is not statement.names[0])
            )
        ):
            continue
        new_module = load_api_changes().modules[module]
        port = run_recipe(site, _port_module_reference, module, new_module)
        yield report_failure(
            site, f"`{module}` is gone from ArviZ 1.", f"Take its names from `{new_module}`.", port
        )


def _get_exported_member(site: UseSite) -> ast.Attribute | None:
    """Return the attribute that follows the submodules, such as `hdi` in `az.stats.stats.hdi`."""
    member = site.get_attribute()
    while member and member.attr in api_snapshots.SUBMODULES and site.get_attribute(member):
        member = site.get_attribute(member)
    return member


def _port_module_reference(writer: PortWriter, module: str, new_module: str) -> None:
    site, statement = writer.site, writer.site.use.statement
    member = _get_exported_member(site) if isinstance(site.node, ast.Attribute) else None
    names = [member.attr] if member else [alias.name for alias in getattr(statement, "names", ())]
    is_import = isinstance(statement, ast.Import)
    if (
        member
        and member.attr in COMPAT_FUNCTIONS
        and (call := get_use_sites(site.context).calls.get(site.get_call(member) or member))
        and is_ported_to_compat(call)
    ):
        writer.port.add_subplan(plan_port(call))
        return
    if (
        not is_import
        and new_module == "arviz"
        and not (names and all(MajorVersion.V1 in api_snapshots.get_major_versions(name) for name in names))
    ):
        raise EditError("the top level lacks what is taken from it")
    if module == "arviz.preview":
        _check_preview_calls(site)
    if member:
        writer.replace_node(member.value, site.node.value)
        return
    span = site.code.get_span(site.node if is_import else statement)
    submodule_pattern = (
        r"[\w.]*+" if new_module == "arviz" and not is_import else ""
    )  # `arviz` exports all those names
    pattern = rf"(?:lazy\s+)?(?:from\s+)?({re.escape(module)}{submodule_pattern})(?![\w.])"
    match = re.match(pattern, site.context.document.get_text(span))
    if not match:
        raise EditError("it reaches into ArviZ's internals")
    replacement = "arviz" if is_import and not site.node.asname else new_module
    writer.replace_span(Span(span.cell, span.start + match.start(1), span.start + match.end(1)), replacement)


def _check_preview_calls(site: UseSite) -> None:
    """Raise unless the preview calls, which behave as 1.x, would still be detected as 1.x code."""
    calls = get_use_sites(site.context).calls.values()
    version_sets = [
        api_snapshots.get_major_versions(call.name.partition(".")[0]) for call in calls if call.is_preview
    ]
    if not all(MajorVersion.V1 in major_versions for major_versions in version_sets):
        raise EditError("the top level lacks what is taken from it")
    is_clearly_v1 = {MajorVersion.V1} in version_sets and all(call.is_preview for call in calls)
    if BOTH_MAJOR_VERSIONS in version_sets and not is_clearly_v1:
        raise EditError("its calls would then pass for 0.x code: change it last")
