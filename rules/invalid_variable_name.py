import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.pymc_variables import find_model_variables
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.prefilter.api_usage import may_have_invalid_variable_name
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.incompatibilities import may_be_v0_call
from arviz_audit.migration.recipes.pymc_bambi_calls import get_keyword

SLASH_MESSAGE = "A DataTree, which holds the draws in ArviZ 1, cannot have a `/` in the name `{}`."
SLASH_IN_KEY_PATTERN = compile_lazily(r"""/[^"'\n]{0,200}+["']\s*+[:,\])]""")
CONVERTERS = ("InferenceData", "convert_to_inference_data", "from_dict")


@define_rule("AZ433", "invalid-variable-name", Family.API)
def check_invalid_variable_name(context: LintContext) -> Iterator[Diagnostic]:
    """A variable's name has a slash, or is also the name of a dimension. ArviZ 1 and PyMC 6 refuse those.

    ```python
    az.from_dict(posterior={"[Fe/H]": draws})  # reported
    with pm.Model(coords={"county": counties}):
        pm.Data("county", county_index)  # reported
    with pm.Model(coords={"county": counties}):
        pm.Data("county_index", county_index)  # fine
    ```

    `migrate` leaves these, because other files and saved fits may use the name. To show the old name in plots
    and tables, pass a `MapLabeller`.

    See the [change to PyMC](https://github.com/pymc-devs/pymc/pull/8256).
    """
    if not context.prefilter.is_enabled or may_have_invalid_variable_name(context.prefilter.code):
        yield from _check_model_variables(context)
    if context.prefilter.is_enabled and not SLASH_IN_KEY_PATTERN.search(context.prefilter.code):
        return
    for call_site in get_use_sites(context).calls.values():
        call, is_converter = call_site.node, call_site.name in CONVERTERS
        keyword_values = [keyword.value for keyword in call.keywords if keyword.arg != "attrs"]
        data_nodes = [*call.args[:1], *(keyword_values if is_converter else ())]
        keys = [key for node in data_nodes for key in _find_keys(call_site, node, is_converter)]
        if call_site.name == "from_emcee" and (var_names := get_keyword(call, "var_names")):
            keys += _find_elements(*_resolve_variable(call_site, var_names))
        if call_site.name != "compare" and may_be_v0_call(call_site):  # the keys of `compare` name models
            yield from _check_slashes(keys)
    for site in get_use_sites(context).by_type_kind[TypeKind.GROUP]:
        if site.may_be_v0 and (subscript := site.get_subscript()):
            yield from _check_slashes([site.get_site(subscript.slice)])


def _check_slashes(name_sites: list[UseSite]) -> Iterator[Diagnostic]:
    for site in name_sites:
        if "/" in (name := get_string_literal(site.node) or ""):
            yield report_failure(site, SLASH_MESSAGE.format(name), "Rename it wherever it is used.")


def _check_model_variables(context: LintContext) -> Iterator[Diagnostic]:
    named_calls = {
        variable.node.func: variable for variable in find_model_variables(context) if variable.name
    }
    dimensions_by_block: dict[ast.stmt, set[str | None]] = {}
    for class_name in sorted({variable.constructor for variable in named_calls.values()}):
        for site in get_name_index(context).find_sites(class_name):
            if not ((variable := named_calls.get(site.node)) and site.runs_on_v1):
                continue
            name_site = site.get_site(variable.node.args[0])
            yield from _check_slashes([name_site, *_find_elements(site, variable.get_keyword("dims"))])
            for block in (block for block in site.ancestors if isinstance(block, ast.With)):
                if block not in dimensions_by_block:
                    dimensions_by_block[block] = _find_dimensions(site, block)
                if variable.name in dimensions_by_block[block]:
                    message = (
                        f"PyMC 6 refuses a variable named `{variable.name}`, like one of its dimensions."
                    )
                    yield report_failure(name_site, message, "Rename the variable wherever it is used.")


def _find_dimensions(site: UseSite, block: ast.With) -> set[str | None]:
    """Return the literal dimension names of the model that `block` enters; none if that model has a name."""
    site, model = _resolve_variable(site, block.items[0].context_expr)
    if not (isinstance(model, ast.Call) and getattr(model.func, "attr", "") == "Model"):
        return set()
    name_sites = _find_keys(site, get_keyword(model, "coords"))
    for call in (node for node in walk_ast(block) if isinstance(node, ast.Call)):
        method = getattr(call.func, "attr", "")
        if method == "add_coord" and call.args:
            name_sites.append(site.get_site(call.args[0]))
        elif method[:1].isupper() and method != "DataArray":
            name_sites += _find_elements(site, get_keyword(call, "dims"))
    return (
        set()
        if model.args or get_keyword(model, "name")
        else {get_string_literal(name.node) for name in name_sites}
    )


def _resolve_variable(site: UseSite, node: ast.expr | None) -> tuple[UseSite, ast.expr | None]:
    """Return the expression that was last assigned to `node` before `site`, or `node` if there is none."""
    index = get_name_index(site.context)
    bindings = index.find_bindings(site, node) if isinstance(node, ast.Name) else []
    earlier = (
        binding for binding in reversed(bindings) if index.get_position(binding) < index.get_position(site)
    )
    if binding := next(earlier, None):
        match binding.get_parent():
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.withitem(context_expr=value):
                return binding, value
    return site, node


def _find_elements(site: UseSite, node: ast.expr | None) -> list[UseSite]:
    return [site.get_site(element) for element in getattr(node, "elts", [node]) if element]


def _find_keys(site: UseSite, node: ast.expr | None, include_datasets: bool = False) -> list[UseSite]:
    """Return the keys of the dict literal that `node` holds, directly or in `xarray.Dataset(...)`."""
    site, node = _resolve_variable(site, node)
    match node:
        case ast.Dict(keys):
            return [site.get_site(key) for key in keys if key]
        case ast.Call(ast.Attribute(attr="Dataset") | ast.Name("Dataset"), [data, *_]) if include_datasets:
            return _find_keys(site, data)
    return []
