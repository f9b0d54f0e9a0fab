import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.semantic_model import Use
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.documents.ast_utils import walk_statement
from arviz_audit.editing.text_edits import get_ast_line, iter_statements_at
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS
from arviz_audit.libraries.release_history import get_all_releases
from arviz_audit.migration.diagnostics import create_diagnostic, report_change, report_failure
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.plan import PortWriter, run_recipe

DOTTED_NAME_PATTERN = compile_lazily(
    r"""["'](?:[\w.]+\.)?(?:arviz|az)\.(?:stats\.|plots\.|data\.)?(\w+)["']"""
)
PATCH_FUNCTIONS = ("patch", "object", "setattr", "delattr", "spy")
IDATA_TYPE_PATTERN = compile_lazily(
    r"a(?<!\wa)(?:z|rviz)\.InferenceData\b"
)  # a literal prefix speeds up the search


@define_rule("AZ416", "name-in-string", Family.API)
def check_name_in_string(context: LintContext) -> Iterator[Diagnostic]:
    """A string names something that is gone from ArviZ 1: in a patch, or in a quoted annotation.

    ```python
    mock.patch("arviz.plot_posterior")  # reported
    mock.patch.object(az, "plot_posterior")  # reported
    mock.patch("arviz.from_netcdf")  # fine
    ```

    A test that patches such a name fails however the code under test is ported. `migrate` also lists patches
    of the functions that stay, since the ported code may call them otherwise.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site, name in _iter_patched_names(context):
        if api_snapshots.get_major_versions(name) == {MajorVersion.V0}:
            yield report_failure(
                site,
                f"This patches `{name}`, which is gone from ArviZ 1.",
                "Patch what the ported code calls.",
            )
        elif (
            name in COMPAT_FUNCTIONS
            and context.settings.possible_major_versions is not None
            and site.may_be_v0
        ):
            message = (
                f"This patches `{name}`, which the ported code may call with other arguments, or not at all."
            )
            yield report_change(
                site, message, "Patch what the ported code calls, and check what the test expects."
            )
    for site in (
        _find_matching_strings(context, IDATA_TYPE_PATTERN)
        if "InferenceData" in context.prefilter.code
        else ()
    ):
        if _is_annotation(site) and site.is_likely_v0:
            message = "`InferenceData` is now only an alias, and 1.0 lacks it."
            yield create_diagnostic(
                site,
                False,
                message,
                load_api_changes().get_name_advice("InferenceData"),
                run_recipe(site, _port_quoted_annotation),
            )


def _find_matching_strings(context: LintContext, pattern: re.Pattern[str]) -> Iterator[UseSite]:
    """Yield the string literals whose quoted text matches `pattern`."""
    for code in (
        code for code in context.model.parsed_blocks if "az." in code.source or "arviz." in code.source
    ):
        lines = {
            get_ast_line(code, code.block.start + match.start()) for match in pattern.finditer(code.source)
        }
        statements = {body[index] for line in lines for body, index in iter_statements_at(code.body, line)}
        for statement in statements:
            for node in walk_statement(statement):
                if (
                    isinstance(node, ast.Constant)
                    and get_string_literal(node)
                    and pattern.search(f'"{get_string_literal(node)}"')
                ):
                    yield UseSite(
                        context,
                        context.model.uses.get(node) or Use(node, code, statement, get_all_releases(), False),
                    )


def _is_patch_call(call: ast.Call | None) -> bool:
    is_optional = call and any(keyword.arg in ("create", "raising") for keyword in call.keywords)
    return bool(call and not is_optional and ast.unparse(call.func).rpartition(".")[2] in PATCH_FUNCTIONS)


def _iter_patched_names(context: LintContext) -> Iterator[tuple[UseSite, str]]:
    if not any(word in context.prefilter.code for word in ("patch", "setattr", "spy")):
        return
    for site in _find_matching_strings(context, DOTTED_NAME_PATTERN):
        if _is_patch_call(site.get_receiving_call()) and (
            match := DOTTED_NAME_PATTERN.fullmatch(f'"{site.node.value}"')
        ):
            yield site, match[1]
    for site in get_use_sites(context).references:
        call = (
            site.get_receiving_call()
            if site.get_dotted_name(site.node) == "arviz" and site.runs_on_v1
            else None
        )
        if call and _is_patch_call(call) and call.args[1:] and (name := get_string_literal(call.args[1])):
            yield site.get_site(call.args[1]), name


def _is_annotation(site: UseSite) -> bool:
    node: ast.AST = site.node
    while isinstance(parent := site.get_parent(node), ast.Subscript | ast.Tuple | ast.BinOp):
        node = parent
    return node in (getattr(parent, "annotation", None), getattr(parent, "returns", None))


def _port_quoted_annotation(writer: PortWriter) -> None:
    type_name = import_member(writer, "xarray", "DataTree").template
    writer.replace_string(writer.site.node, IDATA_TYPE_PATTERN.sub(type_name, writer.site.node.value))
