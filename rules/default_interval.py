from collections.abc import Iterator, Mapping

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.core.model import Family, FixMode, MajorVersion, Severity, Span
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, Fix, define_rule
from arviz_audit.fixes.fix_selection import CHECK_MODES, get_fix_selector
from arviz_audit.libraries.rcparams_keys import LEVEL_KEYS
from arviz_audit.migration.default_ports import plan_default_port
from arviz_audit.migration.diagnostics import create_diagnostic

from ._interval_messages import format_evidence, format_function, format_interval_change


@define_rule("AZ101", "default-interval", Family.DEFAULT, superseded_by=Family.API)
def check_default_interval(context: LintContext) -> Iterator[Diagnostic]:
    """A call leaves its interval's kind or level to ArviZ's default.

    ArviZ 0.x defaults to a 94% HDI and ArviZ 1 to an 89% equal-tailed interval, so the same call gives
    other numbers after an upgrade, and a reader cannot tell from the code which it gave.

    ```python
    az.summary(idata)                               # reported
    az.summary(idata, ci_kind="hdi", ci_prob=0.94)  # ArviZ 1
    az.hdi(draws, 0.94)                             # fine on 0.x and 1.x
    ```

    A call is reported only if its bounds are shown, read, saved or passed on, so `az.summary(idata)["r_hat"]`
    is not. A kind and level that are set through `rcParams`, `rc_context` or an `arvizrc` count as stated.

    PreliZ, pymc-bart and Bambi's `plot_priors` moved their defaults too, so they are reported likewise.
    A default that never moved, such as NumPyro's, is not.

    See the [change of level](https://github.com/arviz-devs/arviz-stats/pull/200) and the
    [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    yield from _check_third_party_defaults(context)
    default_intervals: dict[Span, Interval] = {}
    for interval in context.resolution.intervals:
        is_local_call = interval.call and not interval.origin_label and not interval.call.use.is_error_handled
        if (
            is_local_call
            and interval.default_parts
            and get_bound_consumers(context).are_bounds_used(interval)
        ):
            default_intervals.setdefault(interval.span, interval)
    for span, interval in default_intervals.items():
        consequence = f"it gives {interval.new.with_article}"
        if MajorVersion.V0 in interval.major_versions and interval.old != interval.new:
            consequence = f"{interval.old.with_article} on ArviZ 0.x, {interval.new.with_article} on 1.x"
        fix_options = get_fix_selector(context).select_default_fixes(interval)
        yield Diagnostic(
            span,
            Severity.WARNING,
            f"`{interval.function}` leaves its {' and '.join(interval.default_parts)} "
            f"to the default: {consequence}.",
            advice=_format_advice(interval, context.versions.written_for),
            evidence=format_evidence(context, interval) if interval.observed_spec else "",
            actual=interval.current_specs[0] if len(interval.current_specs) == 1 else None,
            fixes={**fix_options["fixes"], **_get_migration_fixes(context, interval)},
            no_fix_reasons=fix_options["no_fix_reasons"],
        )


def _check_third_party_defaults(context: LintContext) -> Iterator[Diagnostic]:
    default_intervals = {
        interval.span: interval
        for interval in context.resolution.intervals
        if interval.table_entry
        and interval.table_entry.default_change
        and interval.default_parts
        and not interval.origin_label
    }
    for span, interval in default_intervals.items():
        yield Diagnostic(
            span,
            Severity.WARNING,
            f"{format_function(interval)} leaves its {' and '.join(interval.default_parts)} to the default: "
            f"{format_interval_change(interval)}.",
            advice=_format_third_party_advice(interval),
            no_fix_reasons=dict.fromkeys(
                CHECK_MODES, "only calls of ArviZ and Bambi's `interpret` are edited"
            ),
            actual=interval.current_specs[0] if len(interval.current_specs) == 1 else None,
        )


def _format_third_party_advice(interval: Interval) -> str:
    assert interval.table_entry
    facts, spec = interval.table_entry, interval.current_specs[0]
    if not facts.level_keywords[MajorVersion.V1]:
        return f'No argument sets it, so set `rcParams["{LEVEL_KEYS[0]}"]` before the call.'
    level = (*interval.inner_levels, spec.level) if interval.inner_levels else spec.level
    arguments = {
        "kind": f'{facts.kind_keyword}="{spec.kind}"',
        "level": f"{facts.level_keywords[MajorVersion.V1]}={level}",
    }
    argument_text = ", ".join(arguments[part] for part in interval.default_parts)
    subject = "it gives" if len(interval.current_specs) == 1 else "you want, such as"
    return f"State what {subject}: `{argument_text}`."


def _get_migration_fixes(context: LintContext, interval: Interval) -> Mapping[FixMode, Fix]:
    site = get_use_sites(context).calls.get(interval.call.node) if interval.call else None
    port = site and plan_default_port(site)
    return create_diagnostic(site, False, "", "", port).fixes if site and port else {}


def _format_advice(interval: Interval, written_for: MajorVersion | None) -> str:
    assert interval.table_entry
    keyword = interval.table_entry.level_keywords[MajorVersion.V1]
    has_changed = (
        written_for is MajorVersion.V0
        and not interval.observed_spec
        and interval.current_specs[0] != interval.old
    )
    spec = interval.old if has_changed else interval.current_specs[0]
    level = (*interval.inner_levels, spec.level) if interval.inner_levels else spec.level
    if not keyword:
        settings = {"kind": f'"stats.ci_kind": "{spec.kind}"', "level": f'"{LEVEL_KEYS[0]}": {level}'}
        entries = ", ".join(settings[part] for part in interval.default_parts)
        return f"No argument sets it, so make the call inside `with az.rc_context({{{entries}}})`."
    if interval.function == "hdi" and MajorVersion.V0 in interval.current_major_versions:
        return f"Pass the level by position, which ArviZ 0.x and 1 both accept: `hdi(..., {level})`."
    arguments = {"kind": f'ci_kind="{spec.kind}"', "level": f"{keyword}={level}"}
    argument_text = ", ".join(arguments[part] for part in interval.default_parts)
    if has_changed:
        return f"The file was written for ArviZ 0.x. To get its old numbers back, pass `{argument_text}`."
    if MajorVersion.V0 in interval.current_major_versions and not interval.function.startswith("interpret"):
        return f"To keep these numbers on ArviZ 1, pass `{argument_text}` as you upgrade."
    return f"State what it gives: `{argument_text}`."
