import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal
from arviz_audit.core.model import DEFAULTS, Family, MajorVersion
from arviz_audit.editing.operations import make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.rcparams_keys import LEVEL_KEYS
from arviz_audit.libraries.release_history import get_releases
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.import_editor import get_lines_span
from arviz_audit.migration.incompatibilities import is_removed
from arviz_audit.migration.plan import PortPlan, PortWriter, defer_to_source, run_recipe
from arviz_audit.migration.rcparams_access import KeyAccess, iter_key_uses
from arviz_audit.project.text_search import is_in_another_file


@define_rule("AZ406", "rcparams-key", Family.API)
def check_rcparams_key(context: LintContext) -> Iterator[Diagnostic]:
    """An rcParams key is gone from ArviZ 1, or means something else there.

    ```python
    az.rcParams["stats.hdi_prob"] = 0.9  # reported
    az.rcParams["stats.ci_prob"] = 0.9   # from 0.19; in 1.x, also set "stats.ci_kind" to "hdi"
    ```

    An unknown key in an `arvizrc` beside the file makes `import arviz` fail, so it is reported at the import.
    In code written for 0.x, reading the default level is reported too, and so is `stats.ic_scale`, which 1.x
    accepts and ignores.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    key_uses = [use for use in iter_key_uses(context) if use[0].runs_on_v1 and not use[0].is_preview]
    level_writes = [
        site for site, _, key, access in key_uses if key in LEVEL_KEYS and access is not KeyAccess.READ
    ]
    for site, node, key, access in key_uses:
        new_key = load_api_changes().renamed_rc_keys.get(key)
        is_read = key in LEVEL_KEYS and access is KeyAccess.READ
        reads_default = is_read and not any(_is_always_before(write, site) for write in level_writes)
        if level_writes and context.settings.possible_major_versions is None:
            reads_default = False  # only `migrate` reports a read that may see the default
        if is_removed(site, get_releases("rc_keys", key)):
            suffix = " in `arvizrc`, so `import arviz` fails" if access is KeyAccess.ARVIZRC else ""
            port = (
                run_recipe(site, _port_level_read, bool(level_writes))
                if reads_default
                else _plan_key_port(site, node, key)
            )
            advice = f"Write `{new_key}`." if new_key else "Remove it."
            yield report_failure(site, f"ArviZ 1 does not know the key `{key}`{suffix}.", advice, port, node)
        elif reads_default and site.may_be_v0:
            message = "This reads the default level, which is 0.94 in ArviZ 0.x and 0.89 in 1.x."
            port = run_recipe(site, _port_level_read, bool(level_writes))
            yield report_change(site, message, "Write the level out.", port, node)
        elif key == "stats.ic_scale" and access is not KeyAccess.READ and site.may_be_v0:
            message = "ArviZ 1 ignores `stats.ic_scale`, and gives `loo` on the log scale."
            yield report_change(
                site, message, "Remove it, and convert the values yourself.", defer_to_source(), node
            )


def _is_always_before(write_site: UseSite, read_site: UseSite) -> bool:
    if isinstance(write_site.use.statement, ast.With):
        return write_site.use.statement in read_site.ancestors
    position = get_name_index(read_site.context).get_position
    return not write_site.ancestors and position(write_site) < position(read_site)


def _plan_key_port(site: UseSite, node: ast.expr, key: str) -> PortPlan:
    new_key = load_api_changes().renamed_rc_keys.get(key)
    if key == "data.load" and "to_netcdf" not in site.context.prefilter.code:
        return run_recipe(site, _remove_key_assignment)
    if new_key and get_string_literal(node):
        return run_recipe(site, PortWriter.replace_string, node, new_key)
    return PortPlan("the key is written elsewhere" if new_key else "it has no successor")


def _port_level_read(writer: PortWriter, is_set_in_file: bool) -> None:
    site = writer.site
    if (item := site.get_subscript()) and not isinstance(item.ctx, ast.Load):
        raise EditError("it changes the setting in place")
    path = site.context.document.path.absolute()
    may_be_set = is_set_in_file or is_in_another_file(path, "_prob", r"stats\.(?:ci|hdi)$")
    level = (
        make_template("{0}()", writer.require_compat("legacy_level"))
        if may_be_set
        else DEFAULTS[MajorVersion.V0].level
    )
    writer.replace_node(site.get_subscript() or site.node, level)


def _remove_key_assignment(writer: PortWriter) -> None:
    """Remove the assignment to a key that only controlled when 0.x loaded a file."""
    site = writer.site
    statement = site.use.statement
    if not (isinstance(statement, ast.Assign) and statement.targets == [site.get_subscript()]):
        raise EditError("it has no successor")
    writer.get_statement_separator()
    if site.ancestors:
        writer.replace_span(site.code.get_span(statement), "pass")
    else:
        writer.replace_span(get_lines_span(site.code, site.context, statement), "")
