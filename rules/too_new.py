import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_use_sites
from arviz_audit.analysis.model.values import DictValue, Ref
from arviz_audit.core.model import Family, MajorVersion, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots, release_history
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.libraries.releases import RECOMMENDED_RELEASE
from arviz_audit.migration.diagnostics import join_words
from arviz_audit.migration.rcparams_access import iter_key_uses

V0_KEYWORDS = {"prob": "hdi_prob", "ci_prob": "hdi_prob", "ci_probs": "hdi_prob", "random_seed": "rng"}


@define_rule("AZ405", "too-new", Family.API, in_migrate=False)
def check_too_new(context: LintContext) -> Iterator[Diagnostic]:
    """Code uses a name, keyword or setting of ArviZ 1 that its pinned release does not have yet.

    Most of these raise. Two do not: `az.hdi(draws, prob=0.9)` on a 1-D array ignores the level and gives the
    94% HDI, and `az.from_dict({"posterior": ...})` makes one junk variable.

    ```python
    az.hdi(draws, prob=0.9)  # reported, under `arviz<1`
    az.hdi(draws, 0.9)  # fine
    ```

    A pin on 1.x counts too: `az.loo_resample` is reported under `arviz==1.3.0`, and not under `arviz>=1.3`.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site, node, feature, releases, alternative in _find_versioned_features(context):
        current = _get_current_releases(site)
        first_release = release_history.find_next_release(releases, current)
        if (
            release_history.to_major_versions(releases) == {MajorVersion.V1}
            and first_release
            and min(releases) > max(current)
        ):
            required_version = first_release.removesuffix(".0")
            current_version = (
                release_history.format_release(max(current))
                if MajorVersion.V1 in release_history.to_major_versions(current)
                else "0.x"
            )
            upgrade = f"to `arviz>={RECOMMENDED_RELEASE}`."
            is_pinned = current != site.use.guard or current == context.versions.pins.releases
            yield Diagnostic(
                site.code.get_span(node),
                Severity.ERROR,
                f"{feature} needs ArviZ {required_version}, but this code runs on {current_version}.",
                advice=f"{alternative}Or upgrade {upgrade}" if alternative else f"Upgrade {upgrade}",
                evidence=f"assuming {context.versions.assumed_version}"
                if is_pinned
                else f"its branch runs on {current_version} only",
            )


def _get_current_releases(site: UseSite) -> release_history.Releases:
    """Return the releases that the pins and the version guards allow; empty if a failure is handled."""
    versions = site.context.versions
    allowed = (
        site.target_releases
        if versions.runs_on is MajorVersion.V1
        else site.use.guard & versions.pins.releases
    )
    return frozenset() if site.use.is_error_handled else allowed


def _find_versioned_features(
    context: LintContext,
) -> Iterator[tuple[UseSite, ast.expr, str, release_history.Releases, str]]:
    """Yield each feature's site, node and description, the releases that have it, and its 0.x spelling."""
    for site in get_use_sites(context).references:
        name = site.value.arviz if isinstance(site.value, Ref) else None
        if name and not name.is_preview:
            releases = release_history.get_releases("names", name.name)
            yield site, site.get_call(site.node) or site.node, f"`{name.name}`", releases, ""
    for call in get_use_sites(context).calls.values():
        if not call.call.name.is_preview:
            yield from _find_call_features(call)
    for site, node, key, _ in iter_key_uses(context):
        if not site.is_preview:
            yield site, node, f"The setting `{key}`", release_history.get_releases("rc_keys", key), ""


def _find_call_features(
    call: CallSite,
) -> Iterator[tuple[UseSite, ast.expr, str, release_history.Releases, str]]:
    current, data = _get_current_releases(call), call.call.arguments.get_value("", 0)
    if not call.name.startswith("interpret.") and current.isdisjoint(
        release_history.get_releases("names", call.name)
    ):
        return  # the name itself is reported
    releases = {keyword: api_snapshots.get_keyword_releases(call.name, keyword) for keyword in call.keywords}
    keywords = [
        keyword
        for keyword, available in releases.items()
        if release_history.to_major_versions(available) == {MajorVersion.V1}
        and current
        and min(available) > max(current)
    ]
    if keywords:
        alternative = "".join(
            f"Rename `{keyword}` to `{V0_KEYWORDS[keyword]}`. "
            for keyword in keywords
            if keyword in V0_KEYWORDS
        )
        feature = f"`{call.name}` with {join_words([f'`{keyword}=`' for keyword in keywords], 'and')}"
        yield call, call.node, feature, max(map(releases.__getitem__, keywords), key=min), alternative
    elif call.name == "from_dict" and isinstance(data, DictValue) and GROUPS & data.entries.keys():
        feature = "`from_dict` with a dict of groups"
        yield (
            call,
            call.node,
            feature,
            release_history.get_major_releases(MajorVersion.V1),
            "Pass each group by keyword. ",
        )
