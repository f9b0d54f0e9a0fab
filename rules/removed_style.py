import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.values import DictValue, ListValue, get_constant
from arviz_audit.core.model import Family
from arviz_audit.editing.operations import CodePart, make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.api_changes import load_removed_styles
from arviz_audit.libraries.release_history import get_releases
from arviz_audit.libraries.releases import RECOMMENDED_RELEASE
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.incompatibilities import is_removed
from arviz_audit.migration.plan import PortWriter, run_recipe

BASE_STYLE = "arviz-darkgrid"
COLOR_CYCLE_KEY = "axes.prop_cycle"


@define_rule("AZ407", "removed-style", Family.API)
def check_removed_style(context: LintContext) -> Iterator[Diagnostic]:
    """A plotting style, or a way to apply one, is gone from ArviZ 1.

    ```python
    az.style.use("arviz-whitegrid")  # reported
    plt.style.use(["arviz-darkgrid", {"axes.facecolor": "white", "grid.color": ".8"}])  # fine
    ```

    `migrate` writes a style that is gone as its differences from `arviz-darkgrid`, which only ArviZ 1.0 and
    1.1 lack. `az.style` was matplotlib's own module. It now has no `context`, and takes neither a list nor
    `"default"`, so use `plt.style` for those.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).strings:
        name = get_string_literal(site.node) if site.runs_on_v1 else None
        if name in load_removed_styles():
            advice = f"Give `plt.style.use` the style `{BASE_STYLE}`, and a dict of the settings that differ."
            yield report_failure(
                site, f"The style `{name}` is gone from ArviZ 1.", advice, run_recipe(site, _expand_style)
            )
        elif name == BASE_STYLE and is_removed(site, get_releases("resources", name)):
            advice = f"Upgrade to `arviz>={RECOMMENDED_RELEASE}`."
            yield report_failure(site, f"ArviZ 1.0 and 1.1 lack the style `{name}`.", advice)
    for site in get_use_sites(context).references:
        member = (
            site.get_attribute()
            if site.get_dotted_name(site.node) == "arviz.style" and site.runs_on_v1
            else None
        )
        if member and _needs_matplotlib(site, member):
            message = f"ArviZ 1's `style.{member.attr}` is not matplotlib's any more, and fails here."
            yield report_failure(
                site, message, "Use `plt.style`.", run_recipe(site, _port_to_pyplot_style), member
            )


def _needs_matplotlib(site: UseSite, member: ast.Attribute) -> bool:
    call = site.get_call(member)
    if member.attr != "use":
        return member.attr in ("context", "library", "reload_library") or (
            member.attr == "available" and not call
        )
    argument = call.args[0] if call and call.args else None
    style = site.get_value(argument) if argument else None
    is_dropped = (
        not get_string_literal(argument) and get_constant(style) in load_removed_styles()
    )  # its port makes it a list
    return isinstance(style, ListValue | DictValue) or get_constant(style) == "default" or is_dropped


def _port_to_pyplot_style(writer: PortWriter) -> None:
    writer.replace_node(writer.site.node, import_member(writer, "matplotlib.pyplot", "style"))


def _expand_style(writer: PortWriter) -> None:
    site, styles = writer.site, load_removed_styles()
    name, parent = site.node.value, site.get_parent()
    settings: dict[str, CodePart] = dict(styles.themes.get(name) or {COLOR_CYCLE_KEY: styles.palettes[name]})
    if COLOR_CYCLE_KEY in settings:
        settings[COLOR_CYCLE_KEY] = make_template(
            "{0}(color={1})", import_member(writer, "matplotlib.pyplot", "cycler"), settings[COLOR_CYCLE_KEY]
        )
    consumer = site.get_receiving_call(parent if isinstance(parent, ast.List | ast.Tuple) else None)
    function = site.get_dotted_name(consumer.func) if consumer else ""
    is_style_assignment = isinstance(parent, ast.Assign) and "style" in ast.unparse(parent.targets[0]).lower()
    if not (function.endswith(("style.use", "style.context")) or is_style_assignment):
        raise EditError("we cannot see where the style is used")
    if name not in styles.themes:
        writer.replace_node(site.node, settings)
    elif isinstance(parent, ast.List | ast.Tuple):
        writer.replace_node(site.node, make_template("{0}, {1}", BASE_STYLE, settings))
    else:
        writer.replace_node(site.node, [BASE_STYLE, settings])
    if consumer and consumer is parent and function == "arviz.style.use":
        writer.replace_node(consumer.func, import_member(writer, "matplotlib.pyplot", "style.use"))
