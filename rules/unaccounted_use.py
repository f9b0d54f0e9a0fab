import ast
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace
from packaging.version import Version

from arviz_audit.analysis.dataflow.aliases import find_uses, is_group_assignment
from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.inference_data import find_inference_data_sites
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family, MajorVersion, Severity
from arviz_audit.documents.ipython_syntax import is_python_block
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.interval_functions.schema import DefaultChange
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.recipes.datatree_groups import (
    NODE_MEMBERS,
    describe_location,
    find_idata_uses,
    find_mutations,
    get_group_access,
    get_group_ports,
    is_certain_group,
    needs_dataset,
)
from arviz_audit.migration.recipes.datatree_methods import find_changed_uses, is_changed_use
from arviz_audit.migration.vendored_copies import find_compat_copies
from arviz_audit.project.text_search import is_in_another_file

V0_COLUMN_PATTERN = compile_lazily(
    r"""["'`]((?:hdi|hpd)_\d{1,2}(?:\.\d+)?%|elpd_loo|elpd_waic|p_loo|p_waic)["'`]"""
)
PRODUCERS_BY_PREFIX = {
    "hdi": ("summary",),
    "elpd": ("compare", "loo", "waic"),
    "p": ("compare", "loo", "waic"),
}
ALIAS_CALL_PATTERN = compile_lazily(r"(?:az|arviz)\.(\w+)\(")
ARVIZ_USE_PATTERN = compile_lazily(r"\baz\.\w+\(|import arviz|from arviz")


@define_rule(
    "AZ431",
    "unaccounted-use",
    Family.API,
    on_by_default=False,
    needs=RuleInput.DOCUMENT,
    substitutes_for="AZ101",
)
def check_unaccounted_use(context: LintContext) -> Iterator[Diagnostic]:
    """Code uses inference data, or a name of 0.x, in a way that is not known to work the same on ArviZ 1.

    `migrate` turns this rule on, so that it calls a file ready only when nothing in it is in doubt. It ports
    what it can, such as a group that is handed to other code, and lists the rest: a column name of 0.x whose
    table comes from outside the project, or a cell with ArviZ code that could not be read as Python.

    ```python
    report(idata.posterior)  # reported: `report` now gets a node of a DataTree
    report(idata.posterior["rate"])  # fine
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html#datatree).
    """
    for site, port in get_group_ports(context).sources:
        if site.may_be_v0 and (port.unsupported_reason or port.has_actions):
            message = "In ArviZ 1 this group is a DataTree node, and it goes where a Dataset may be expected."
            advice = "Call `.to_dataset()` where a Dataset is needed, after any assignment to the group."
            yield report_change(site, message, advice, port)
    for use in find_changed_uses(context):
        if use.is_minor and use.site.may_be_v0:
            yield report_change(use.site, use.message, use.advice, use.port, use.node)
    if context.versions.written_for is not MajorVersion.V1:
        yield from _check_escaping_idata(context)
        yield from _check_mutations_after_copy(context)
        yield from _check_unresolved_aliases(context)
        yield from _check_getattr_calls(context)
        yield from _check_copy_calls(context)
        yield from _check_v0_column_names(context)
        yield from _check_third_party_defaults(context)
        yield from _check_unparsed_cells(context)


def _check_escaping_idata(context: LintContext) -> Iterator[Diagnostic]:
    """Report inference data that reaches code which cannot infer its type, and whose use changes."""
    reported = set()
    for start, (use, nesting) in find_idata_uses(context):
        is_new = start not in reported and use.node is not start.node
        if is_new and not nesting and start.may_be_v0 and _is_unported(use):
            reported.add(start)
            message = (
                f"This inference data reaches `{use.code.get_text(use.node)}` at {describe_location(use)}, "
                "whose use of it changes in ArviZ 1."
            )
            advice = "There, name it `idata` or annotate it as `az.InferenceData`, and run `migrate` again."
            yield replace(report_failure(start, message, advice), suggestion="")


def _is_unported(use: UseSite) -> bool:
    if use.context.versions.written_for is MajorVersion.V1 or not use.runs_on_v1:
        return False
    if access := get_group_access(use):
        port = get_group_ports(use.context).by_node.get(access.node)
        if (port and (port.unsupported_reason or port.has_actions)) or is_certain_group(access):
            return False
        aliases = [alias for _, alias in find_uses([access])]
        handles_nodes = any(getattr(site.get_attribute(), "attr", "") in NODE_MEMBERS for site, _ in aliases)
        return not handles_nodes and any(needs_dataset(*alias) for alias in aliases)
    return use.node not in _get_idata_nodes(use.context) and is_changed_use(use)


@cache_per_context
def _get_idata_nodes(context: LintContext) -> set[ast.AST]:
    return {site.node for site in find_inference_data_sites(context)}


def _check_mutations_after_copy(context: LintContext) -> Iterator[Diagnostic]:
    """Report mutations of a Dataset after it is stored in inference data: 0.x shared it, 1.x copies."""
    position = get_name_index(context).get_position
    for stored in _find_stored_variables(context):
        bindings = get_name_index(context).find_bindings(stored, stored.node)
        end = next((position(site) for site in bindings if position(site) > position(stored)), None)
        loads = [
            load
            for load in get_name_index(context).get_usage(stored.node.id, stored.function).local_loads
            if position(stored) < position(load) and not (end and end <= position(load))
        ]
        if stored.get_type_kind(stored.node) is TypeKind.INFERENCE_DATA or _is_extension(stored):
            loads = list(filter(None, map(get_group_access, loads)))
        if stored.may_be_v0 and (mutations := find_mutations(loads)):
            message = (
                f"ArviZ 1 copies `{stored.node.id}` here, so the inference data misses the assignment at "
                f"{describe_location(mutations[0])}."
            )
            yield report_change(
                stored, message, "Make that assignment first, or make it on the inference data."
            )


def _is_extension(site: UseSite) -> bool:
    return getattr(getattr(site.get_receiving_call(), "func", None), "attr", "") == "extend"


def _find_stored_variables(context: LintContext) -> Iterator[UseSite]:
    """Yield the variables that are assigned to a group, or passed to a call that adds groups."""
    for site in find_inference_data_sites(context):
        method = site.get_attribute()
        call = site.get_call(method) if method and method.attr in ("add_groups", "extend") else None
        value = getattr(site.use.statement, "value", None)
        if call or (
            isinstance(site.node, ast.Call)
            and site.get_dotted_name(site.node.func).endswith(".InferenceData")
        ):
            call = call or site.node
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            values = (
                entry
                for node in arguments
                for entry in (node.values if isinstance(node, ast.Dict) else [node])
            )
            yield from (site.get_site(node) for node in values if isinstance(node, ast.Name))
        elif (
            isinstance(value, ast.Name)
            and value is not site.node
            and is_group_assignment(site.get_site(value))
        ):
            yield site.get_site(value)


def _check_unresolved_aliases(context: LintContext) -> Iterator[Diagnostic]:
    """Report calls on a variable named `az` or `arviz` whose value cannot be resolved."""
    call_counts = Counter(ALIAS_CALL_PATTERN.findall(context.prefilter.code))
    unresolved = call_counts - Counter(getattr(call.func, "attr", "") for call in context.model.calls)
    for function in sorted(
        name
        for name in unresolved
        if api_snapshots.get_major_versions(name) and name not in load_api_changes().unchanged
    ):
        for site in get_name_index(context).find_sites(function):
            if any(getattr(parent, "name", "") in find_compat_copies(context) for parent in site.ancestors):
                continue
            owner = getattr(site.node, "value", None)
            is_alias = getattr(owner, "id", getattr(owner, "attr", "")).lstrip("_") in ("az", "arviz")
            if is_alias and site.get_call(site.node) and not isinstance(site.value, Ref) and site.runs_on_v1:
                message = (
                    f"This looks like ArviZ's `{function}`, but we cannot see where the module comes from."
                )
                yield report_failure(
                    site, message, "Import it with `import arviz as az`, and run `migrate` again."
                )


def _check_getattr_calls(context: LintContext) -> Iterator[Diagnostic]:
    """Report `getattr(az, name)`. A call with a default value counts as a version check."""
    for site in get_name_index(context).find_sites("getattr"):
        call = site.get_call(site.node)
        if not (
            call and len(call.args) == 2 and site.get_dotted_name(call.args[0]) == "arviz" and site.runs_on_v1
        ):
            continue
        name = get_string_literal(call.args[1]) or ""
        is_in_compat = any(
            getattr(parent, "name", "") in find_compat_copies(context) for parent in site.ancestors
        )
        if not (is_in_compat or name.startswith("__") or name in load_api_changes().unchanged):
            message = "This picks a function of ArviZ by its name, and most of them change in ArviZ 1."
            yield report_failure(
                site, message, "Name the function in code, and run `migrate` again.", None, call
            )


def _check_copy_calls(context: LintContext) -> Iterator[Diagnostic]:
    for site in find_inference_data_sites(context) if "copy" in context.prefilter.code else ():
        call = site.get_receiving_call()
        if call and site.get_dotted_name(call.func) == "copy.copy" and site.may_be_v0:
            message = "In ArviZ 0.x this copy shared its groups with the original, and in 1.x it does not."
            yield report_change(site, message, "Write `.copy()` for a copy of its own.", None, call)


def _check_v0_column_names(context: LintContext) -> Iterator[Diagnostic]:
    user_columns = {getattr(label.node, "value", None) for label in context.model.labels if label.is_stored}
    for code in context.model.parsed_blocks:
        for match in V0_COLUMN_PATTERN.finditer(code.source):
            is_comment = "#" in code.source[code.source.rfind("\n", 0, match.start()) + 1 : match.start()]
            if not (
                is_comment
                or match[1] in user_columns
                or _has_producer(context, PRODUCERS_BY_PREFIX.get(match[1].partition("_")[0], ()))
            ):
                message = f"ArviZ 1 has no `{match[1]}`, and no call in the project is known to give it."
                advice = "If it comes from a library's result, use the name that the library now gives it."
                yield Diagnostic(code.block.get_span(*match.span()), Severity.WARNING, message, advice=advice)


def _has_producer(context: LintContext, functions: tuple[str, ...]) -> bool:
    calls = [f"{prefix}{function}" for function in functions for prefix in ("az.", "legacy_")]
    has_local_call = any(call.name.name in functions for call, *_ in context.model.calls.values())
    path = context.document.path.absolute()
    return has_local_call or any(
        call in context.prefilter.code or is_in_another_file(path, call) for call in calls
    )


def _check_third_party_defaults(context: LintContext) -> Iterator[Diagnostic]:
    """Report third-party intervals whose default changes in the release that ArviZ 1 requires."""
    default_intervals = (
        interval
        for interval in context.model.intervals
        if interval.default_parts and not interval.origin_label
    )
    for interval in {interval.span: interval for interval in default_intervals}.values():
        move = interval.table_entry.default_change if interval.table_entry else None
        if not (move and move.is_implied_by_v1) or _has_new_default(context, move):
            continue
        message = (
            f"`{interval.function}` gives {interval.new.with_article} in the release that ArviZ 1 needs, "
            f"and gave {interval.old.with_article} in {interval.describe_releases(MajorVersion.V0)}."
        )
        advice = "State the level that you want."
        if interval.current_major_versions != {MajorVersion.V0}:
            advice += f" If you use {move.certain_since} or later already, nothing changes: pin that instead."
        yield Diagnostic(interval.span, Severity.WARNING, message, advice=advice)


def _has_new_default(context: LintContext, move: DefaultChange) -> bool:
    """Return whether a saved output, or else the pins, show a release with the new default."""
    printed_versions = (
        output.versions.get(move.package)
        for outputs in context.versions.outputs.values()
        for output in outputs
    )
    if version := next(filter(None, printed_versions), None):
        return Version(version) >= Version(move.certain_since)
    return context.versions.pins.is_within(move.package, move.certain_since)


def _check_unparsed_cells(context: LintContext) -> Iterator[Diagnostic]:
    for block in context.document.code_blocks:
        if not is_python_block(block) and (match := ARVIZ_USE_PATTERN.search(block.text)):
            message = "This cell uses ArviZ, but is not run as Python here, so it was not read."
            yield Diagnostic(
                block.get_span(*match.span()), Severity.WARNING, message, advice="Port it by hand."
            )
