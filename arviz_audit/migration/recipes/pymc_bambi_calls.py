"""Ports of calls into PyMC and Bambi."""

import ast

from arviz_audit.analysis.dataflow.bindings import get_assignment_target
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.core.model import Evidence, MajorVersion
from arviz_audit.editing.call_editor import ArgumentKey, get_value_spans
from arviz_audit.editing.operations import CallChange, CodePart, make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.migration.call_rewriter import CallRewriter
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.level_arguments import port_level_argument
from arviz_audit.migration.plan import PortWriter
from arviz_audit.migration.recipes.result_uses import is_result_unread

EFFECT_TABLE_NOTE = "Bambi's table of effects has the same numbers, but writes its `value` column otherwise."


def get_keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def may_predate_pymc_6(site: UseSite) -> bool:
    """Return `site.is_likely_old`, except in `check` for a mixed-version file that is pinned to 1.x."""
    versions = site.context.versions
    is_current = (
        versions.pins.major_version is MajorVersion.V1
        and versions.written_for is None
        and not versions.partial_migration_marker
    )
    return site.is_likely_v0 and not (is_current and site.context.settings.possible_major_versions is None)


def change_arguments(
    writer: PortWriter,
    call: ast.Call,
    rename: dict[ArgumentKey, str] | None = None,
    drop: tuple[ArgumentKey, ...] = (),
    put: dict[ArgumentKey, CodePart] | None = None,
) -> None:
    get_value_spans(writer.code, call)
    writer.port.changes.append(CallChange(writer.code, call, rename or {}, drop, put or {}))


def port_interpret_call(call: CallRewriter) -> None:
    """Port `comparisons` and `slopes`. The other functions changed more, and need compat functions."""
    site = call.site
    if "plot_" in site.name or site.name == "interpret.predictions":
        raise EditError("its result has changed")
    member = site.get_attribute()
    if member and member.attr in ("summary", "draws"):  # already written for Bambi 0.18
        call.keep_arguments(*call.pending_names)
        return
    if not (site.is_only_displayed() or is_result_unread(site)):
        raise EditError("its table has other columns, in another order")
    # Bambi reads rcParams only once, when it is imported.
    if any(interval.level_evidence is Evidence.RCPARAMS for interval in site.intervals):
        call.pop_argument("prob")
        call.set_argument("prob", make_template("{0}()", call.writer.require_compat("legacy_level")))
    else:
        port_level_argument(call, "prob", "prob")
    call.rename_argument("comparison_type", "comparison")
    call.keep_arguments("model", "idata", "contrast", "wrt", "conditional", "average_by")
    call.keep_keywords(*call.pending_names)
    call.apply_changes()
    call.writer.wrap_node(site.node, "{0}.summary")
    call.writer.add_note(EFFECT_TABLE_NOTE)


def get_log_likelihood_option(call: ast.Call) -> ast.expr | None:
    """Return the value of `log_likelihood` in a literal `idata_kwargs`, or None."""
    match get_keyword(call, "idata_kwargs"):
        case ast.Dict(keys, values):
            return next(
                (
                    value
                    for key, value in zip(keys, values, strict=True)
                    if get_string_literal(key) == "log_likelihood"
                ),
                None,
            )
        case ast.Call(ast.Name("dict")) as options:
            return get_keyword(options, "log_likelihood")
    return None


def port_log_likelihood_option(writer: PortWriter, call: ast.Call) -> None:
    """Replace the deprecated `log_likelihood` in `idata_kwargs` with a call after sampling."""
    options, requested = get_keyword(call, "idata_kwargs"), get_log_likelihood_option(call)
    if isinstance(options, ast.Dict) and all(map(get_string_literal, options.keys)):
        other_options = {
            get_string_literal(key): value for key, value in zip(options.keys, options.values, strict=True)
        }
    elif isinstance(options, ast.Call) and all(keyword.arg for keyword in options.keywords):
        other_options = {keyword.arg: keyword.value for keyword in options.keywords}
    else:
        raise EditError("its `idata_kwargs` are not written out")
    del other_options["log_likelihood"]
    if not (isinstance(requested, ast.List) or isinstance(getattr(requested, "value", None), bool)):
        raise EditError("only the run knows whether it is wanted")
    if other_options:
        change_arguments(writer, call, put={"idata_kwargs": other_options})
    else:
        change_arguments(writer, call, drop=("idata_kwargs",))
    if getattr(requested, "value", True):
        _add_log_likelihood_call(writer, call, requested if isinstance(requested, ast.List) else None)


def _add_log_likelihood_call(writer: PortWriter, call: ast.Call, var_names: ast.expr | None) -> None:
    site, owner = writer.site, getattr(call.func, "value", None)
    target = get_assignment_target(site, call)
    if site.get_type_kind(owner) is TypeKind.BAMBI_MODEL or getattr(call.func, "attr", "") == "fit":
        if not (target and isinstance(owner, ast.Name)):
            raise EditError("its result or its model is not in a variable")
        writer.append_statement(make_template("{0}.compute_log_likelihood({1})", owner, target))
        return
    arguments = {"var_names": var_names, "model": get_keyword(call, "model")}
    if not isinstance(arguments["model"], ast.Name | ast.Attribute | None):
        raise EditError("its model is not in a variable")
    options = {name: value for name, value in arguments.items() if value} | {"progressbar": False}
    template = "{0}({1}" + "".join(f", {name}={{{index}}}" for index, name in enumerate(options, 2)) + ")"
    function = import_member(writer, "pymc", "compute_log_likelihood")
    try:
        if target is None or not site.ancestors:  # a cell would display its last expression
            raise EditError
        writer.append_statement(make_template(template, function, target, *options.values()))
    except EditError:
        writer.replace_node(call, make_template(template, function, call, *options.values()))
