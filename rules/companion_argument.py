import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots, pymc_bambi
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.diagnostics import create_diagnostic, join_words, report_change, report_failure
from arviz_audit.migration.incompatibilities import is_broken_on_v1
from arviz_audit.migration.plan import PortWriter, run_recipe
from arviz_audit.migration.planner import plan_port
from arviz_audit.migration.recipes import posterior_predictive, pymc_bambi_calls
from arviz_audit.migration.recipes.pymc_bambi_calls import change_arguments, get_keyword

POSTERIOR_PREDICTIVE_FUNCTION = "sample_posterior_predictive"


@define_rule("AZ415", "companion-argument", Family.API)
def check_companion_argument(context: LintContext) -> Iterator[Diagnostic]:
    """A call passes something that PyMC 6 or Bambi 0.18, which ArviZ 1 needs, refuses or deprecates.

    ```python
    pm.sample_prior_predictive(samples=500)  # reported
    pm.sample(start=point)  # reported: it is now `initvals`
    pm.sample(idata_kwargs={"log_likelihood": True})  # reported: call `pm.compute_log_likelihood` instead
    model.predict(idata, kind="pps")  # reported: Bambi now calls it "response"
    pm.sample_prior_predictive(draws=500)  # fine
    ```

    Keywords are held against snapshots of the real releases. Using what Bambi's `interpret` gives as a data
    frame, or as a figure and its axes, is reported too.

    See the release notes of [PyMC](https://github.com/pymc-devs/pymc/releases) and [Bambi](https://github.com/bambinos/bambi/blob/main/CHANGELOG.md).
    """
    for site, call, path in _iter_library_calls(context):
        yield from _check_keywords(site, call, path)
        if path.rpartition(".")[2] in pymc_bambi.CHANGED_CALLS:
            yield from _check_log_likelihood(site, call)
    yield from _check_bambi_methods(context)
    for call_site in get_use_sites(context).calls.values():
        if (
            call_site.name.startswith("interpret.")
            and call_site.runs_on_v1
            and not is_broken_on_v1(call_site)
            and _uses_old_result_type(call_site)
        ):
            message = f"From Bambi 0.18, `{call_site.name}` gives another kind of object."
            advice = "Its table is at `.summary`. Draw a plot, which is seaborn's, with `.on(axes).plot()`."
            yield report_failure(call_site, message, advice, plan_port(call_site))


def _iter_library_calls(context: LintContext) -> Iterator[tuple[UseSite, ast.Call, str]]:
    for site in get_use_sites(context).pymc_bambi_references:
        call, path = site.get_call(site.node), site.get_dotted_name(site.node)
        if call and site.runs_on_v1 and call not in get_use_sites(context).calls:
            move = pymc_bambi.find_moved_name(path)
            yield site, call, move.replacement if move and move.replacement else path


def _check_keywords(site: UseSite, call: ast.Call, path: str) -> Iterator[Diagnostic]:
    old_signature, new_signature = (
        api_snapshots.parse_signature(pymc_bambi.get_parameters(path, major_version))
        for major_version in MajorVersion
    )
    renames, library = (
        load_api_changes().library_keywords.get(path, {}),
        pymc_bambi.RELEASE_TITLES[path.partition(".")[0]],
    )
    passed_names = [keyword.arg for keyword in call.keywords if keyword.arg]
    removed = [
        name
        for name in passed_names
        if old_signature
        and new_signature
        and name in old_signature.keywords - new_signature.keywords
        and not new_signature.has_var_keyword
    ]
    if renamed_names := [name for name in passed_names if name in renames]:
        advice = " ".join(
            f"Rename `{name}` to `{renames[name]}`." if renames[name] else f"Drop `{name}`."
            for name in renamed_names
        )
        port = run_recipe(site, _rename_keywords, call, {name: renames[name] for name in renamed_names})
        # A keyword that neither signature names was read from `**kwargs`, and no longer is.
        if set(renamed_names) & set(removed) or (
            old_signature
            and new_signature
            and renamed_names[0] not in old_signature.keywords | new_signature.keywords
        ):
            yield report_failure(
                site, f"In {library}, `{path}` has no `{renamed_names[0]}`.", advice, port, call
            )
        elif site.is_likely_v0:
            yield create_diagnostic(
                site, False, f"{library} deprecates `{renamed_names[0]}` in `{path}`.", advice, port, call
            )
    if (removed := [name for name in removed if name not in renames]) and not site.may_use_earlier_release(
        path.partition(".")[0]
    ):
        message = f"In {library}, `{path}` has no {join_words([f'`{name}`' for name in removed], 'or')}."
        yield report_failure(site, message, "See its documentation for what takes its place.", None, call)
    if (
        old_signature
        and new_signature
        and len(new_signature.positional) < len(call.args) <= len(old_signature.positional)
    ):
        # The first parameter of `find_MAP` changed too.
        first_index = 0 if path.endswith("find_MAP") else len(new_signature.positional)
        names_by_index = {
            index: renames.get(old_signature.positional[index], old_signature.positional[index])
            for index in range(first_index, len(call.args))
        }
        keyword_only = old_signature.positional[len(new_signature.positional)]
        message = f"In {library}, `{path}` takes `{keyword_only}` by keyword only."
        yield report_failure(
            site,
            message,
            "Pass it by keyword.",
            run_recipe(site, change_arguments, call, names_by_index),
            call,
        )


def _rename_keywords(writer: PortWriter, call: ast.Call, renames: dict[str, str]) -> None:
    if any(get_keyword(call, new) for new in renames.values() if new):
        raise EditError("it has the new keyword too")
    change_arguments(
        writer,
        call,
        {old: new for old, new in renames.items() if new},
        tuple(old for old in renames if not renames[old]),
    )


def _check_log_likelihood(site: UseSite, call: ast.Call) -> Iterator[Diagnostic]:
    is_sampler = not site.get_dotted_name(call.func).endswith((POSTERIOR_PREDICTIVE_FUNCTION, "sample_smc"))
    if is_sampler and pymc_bambi_calls.get_log_likelihood_option(call) and site.is_likely_v0:
        port = run_recipe(site, pymc_bambi_calls.port_log_likelihood_option, call)
        if not port.unsupported_reason:  # the option still works, so it must not block `migrate`
            message = "PyMC 6 deprecates `log_likelihood` in `idata_kwargs`."
            yield create_diagnostic(
                site, False, message, "Call `compute_log_likelihood` after sampling.", port, call
            )


def _iter_method_calls(context: LintContext, method: str) -> Iterator[tuple[UseSite, ast.Call]]:
    for site in get_name_index(context).find_sites(method):
        if isinstance(site.node, ast.Attribute) and site.runs_on_v1 and (call := site.get_call(site.node)):
            yield site, call


def _check_bambi_methods(context: LintContext) -> Iterator[Diagnostic]:
    code = context.prefilter.code
    has_bambi = "bambi" in code
    for method, keyword, index in (("predict", "kind", 1), ("fit", "inference_method", 6)):
        renames = load_api_changes().bambi_values[keyword]
        # Without an import of Bambi, only `"pps"` reliably identifies a Bambi call.
        old_values = [value for value in renames if (has_bambi or value == "pps") and value in code]
        for site, call in _iter_method_calls(context, method) if old_values else ():
            argument = get_keyword(call, keyword) or next(iter(call.args[index:]), None)
            if argument and (old_value := get_string_literal(argument)) in old_values:
                message = f"From Bambi 0.18, `{method}` does not know `{old_value}` as its `{keyword}`."
                port = run_recipe(site, PortWriter.replace_string, argument, renames[old_value])
                yield report_failure(site, message, f'Write `"{renames[old_value]}"`.', port, call)
            elif (
                argument
                and not isinstance(argument, ast.Constant)
                and (old_value := _find_indirect_value(site, argument, old_values))
            ):
                message = f"This `{keyword}` may be `{old_value}`, which Bambi no longer knows from 0.18."
                yield report_failure(
                    site, message, f'Write `"{renames[old_value]}"` where it is set.', None, call
                )
    for site, call in _iter_method_calls(context, "fit") if has_bambi and "log_likelihood" in code else ():
        if site.get_type_kind(site.node.value) is TypeKind.BAMBI_MODEL:
            yield from _check_log_likelihood(site, call)


def _find_indirect_value(site: UseSite, argument: ast.expr, old_values: list[str]) -> str | None:
    """Return the entry of `old_values` that `argument` has, or a Bambi-specific one quoted in the file."""
    value, code = get_constant(site.get_value(argument)), site.context.prefilter.code
    distinctive = (old_value for old_value in old_values if old_value not in ("mean", "mcmc"))
    quoted = (old_value for old_value in distinctive if f'"{old_value}"' in code or f"'{old_value}'" in code)
    if value in old_values:
        return str(value)
    return next(quoted, None) if site.context.settings.possible_major_versions is not None else None


def _uses_old_result_type(site: CallSite) -> bool:
    if "plot_" in site.name:
        parent = site.get_parent()
        return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple)
    member = site.get_attribute()
    return site.is_likely_v0 and bool(
        member and member.attr in ("head", "round", "loc", "iloc", "to_numpy", "query")
    )


@define_rule("AZ427", "frozen-variable", Family.API)
def check_frozen_variable(context: LintContext) -> Iterator[Diagnostic]:
    """PyMC 5 drew a variable afresh for a prediction, and PyMC 6 copies it from the posterior.

    No error follows, but the interval for a new group shrinks to that of the group which was fitted.

    ```python
    with pm.Model() as market:
        stall = pm.Normal("stall", 50, 10)
        pm.Normal("takings", stall, 2, observed=takings)
    pm.sample_posterior_predictive(idata, market, var_names=["stall"])  # reported
    pm.sample_posterior_predictive(idata, market, var_names=["stall"], sample_vars=["stall"])  # PyMC 6
    pm.sample_posterior_predictive(idata, market, var_names=["takings"])  # fine
    ```

    A variable that depends on data which `set_data` changes is frozen likewise. Code that was written for
    ArviZ 1 is left alone.

    See the [change to PyMC](https://github.com/pymc-devs/pymc/pull/8209).
    """
    for site, call, path in _iter_library_calls(context):
        is_explicit = get_keyword(call, "sample_vars") or get_keyword(call, "freeze_vars")
        if not path.endswith(POSTERIOR_PREDICTIVE_FUNCTION) or is_explicit or not site.is_likely_v0:
            continue
        var_names = posterior_predictive.get_var_names(site, call)
        needs_graph = posterior_predictive.has_frozen_dependents(site, var_names)
        resampled = [name for name in var_names if not posterior_predictive.is_observed(site, name)]
        is_free = any(
            variable.is_free and variable.is_sampled
            for name in resampled
            for variable in posterior_predictive.find_variables_named(site.context, name)
        )
        # `check` reports only with evidence of a change; `migrate` reports unless a change is ruled out.
        is_migrating = context.settings.possible_major_versions is not None
        is_unknown = is_migrating and not posterior_predictive.uses_sampled_model(site, call)
        if is_migrating and posterior_predictive.is_repeated_extension(site, call):
            port = run_recipe(site, posterior_predictive.port_repeated_extension, call, var_names)
            message = "PyMC 6 replaces the predictive draws that this fit has already."
            yield report_change(site, message, "Leave `extend_inferencedata` out.", port, call)
        elif needs_graph or is_free or is_unknown or (resampled and is_migrating):
            message = "PyMC 6 copies from the posterior a variable that PyMC 5 drew afresh here."
            port = run_recipe(
                site, posterior_predictive.port_resampling, call, var_names, needs_graph or is_unknown
            )
            yield report_change(
                site, message, "Name the variables to draw afresh in `sample_vars`.", port, call
            )
