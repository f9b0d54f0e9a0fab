import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots, release_history
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS
from arviz_audit.migration.call_rewriter import rename_reference
from arviz_audit.migration.compat_calls import port_function_reference
from arviz_audit.migration.diagnostics import create_diagnostic, report_failure
from arviz_audit.migration.import_editor import drop_imports, import_member
from arviz_audit.migration.incompatibilities import is_removed
from arviz_audit.migration.plan import PortPlan, PortWriter, run_recipe
from arviz_audit.migration.planner import plan_port
from arviz_audit.project.text_search import is_imported


@define_rule("AZ401", "removed-name", Family.API)
def check_removed_name(context: LintContext) -> Iterator[Diagnostic]:
    """A function or class is gone from ArviZ 1.

    ```python
    az.plot_posterior(idata)  # reported
    az.plot_dist(idata, ci_kind="hdi", ci_prob=0.94)  # fine
    ```

    The names that PyMC forwards, such as `pm.plot_posterior`, count too. `az.InferenceData` as a type is only
    a warning from ArviZ 1.1 on, where it is a deprecated alias of `xarray.DataTree`.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in filter(_is_removed_name, get_use_sites(context).references):
        name = _get_arviz_name(site)
        advice, call = load_api_changes().get_name_advice(name), site.get_call(site.node)
        if name == "InferenceData" and not call:
            is_missing = is_removed(site, release_history.get_releases("resources", name))
            yield create_diagnostic(
                site,
                is_missing,
                "`InferenceData` is now only an alias, and 1.0 lacks it.",
                advice,
                _plan_name_port(site),
            )
        else:
            yield report_failure(site, f"`{name}` is gone from ArviZ 1.", advice, _plan_name_port(site), call)


def _get_arviz_name(site: UseSite) -> str:
    name = site.value.arviz if isinstance(site.value, Ref) else None
    return name.name if name and not name.is_preview else ""


def _is_removed_name(site: UseSite) -> bool:
    name = _get_arviz_name(site)
    is_missing = (
        api_snapshots.get_major_versions(name) == {MajorVersion.V0} or name in load_api_changes().renamed
    )
    is_full_reference = isinstance(site.node, ast.alias) or not site.get_attribute()
    return (
        is_missing
        and is_full_reference
        and site.runs_on_v1
        and f"arviz.{name}" not in load_api_changes().modules
    )


def _plan_name_port(site: UseSite) -> PortPlan:
    if isinstance(site.node, ast.alias):
        return _plan_import_ports(site.context)[site.use.statement]
    if call := get_use_sites(site.context).calls.get(site.get_call(site.node) or site.node):
        return plan_port(call)
    return run_recipe(site, _port_reference)


def _port_reference(writer: PortWriter) -> None:
    site, name = writer.site, _get_arviz_name(writer.site)
    if name == "InferenceData":
        if isinstance(site.get_parent(), ast.ClassDef):
            raise EditError("a subclass relies on its constructor and its methods")
        writer.replace_node(site.node, import_member(writer, "xarray", "DataTree"))
    elif name in load_api_changes().renamed and name not in COMPAT_FUNCTIONS and name != "extract_dataset":
        rename_reference(writer, site.node, load_api_changes().renamed[name])
    elif isinstance(site.value, Ref) and site.value.arviz:
        port_function_reference(writer, site.value.arviz)


@cache_per_context
def _plan_import_ports(context: LintContext) -> dict[ast.stmt, PortPlan]:
    by_statement: dict[ast.stmt, list[UseSite]] = {}
    for site in filter(_is_removed_name, get_use_sites(context).references):
        if isinstance(site.node, ast.alias):
            by_statement.setdefault(site.use.statement, []).append(site)
    return {
        statement: run_recipe(alias_sites[0], _port_removed_imports, alias_sites)
        for statement, alias_sites in by_statement.items()
    }


def _port_removed_imports(writer: PortWriter, alias_sites: list[UseSite]) -> None:
    """Port every use of the names in `alias_sites`, and then remove their import."""
    context = writer.site.context
    for site in alias_sites:
        bound_name = site.node.asname or site.node.name
        uses = [
            use for use in get_use_sites(context).references if getattr(use.node, "id", None) == bound_name
        ]
        # A capitalized name may appear in a quoted annotation.
        may_be_quoted = "__all__" in context.prefilter.code or bound_name[0].isupper()
        is_quoted = may_be_quoted and re.search(rf"""["']{bound_name}["']""", context.prefilter.code)
        if is_quoted or (
            not uses
            and context.document.path.suffix == ".py"
            and is_imported(context.document.path.absolute())
        ):
            raise EditError("other code may need the name")
        for use in uses:
            method = use.get_attribute()
            call = get_use_sites(context).calls.get(use.get_call(method) or use.node)
            port = (
                plan_port(call)
                if method and call
                else PortPlan("it is not called")
                if method
                else _plan_name_port(use)
            )
            if port.unsupported_reason:
                raise EditError("some of its uses need a person")
            writer.port.add_subplan(port)
    drop_imports(writer, [site.node for site in alias_sites])
