from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, get_use_sites
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.migration.diagnostics import join_words, report_failure
from arviz_audit.migration.incompatibilities import (
    format_release_advice,
    is_removed,
    is_v0_plot_dist,
    list_moved_positionals,
    list_unique_keywords,
)
from arviz_audit.migration.planner import plan_port

MAX_ADVICE_SENTENCES = 4
DATA_FIRST_ADVICE = "Pass the data first, by position."


@define_rule("AZ403", "removed-keyword", Family.API)
def check_removed_keyword(context: LintContext) -> Iterator[Diagnostic]:
    """A call passes a keyword, or a position, that its function lacks in ArviZ 1.

    Renaming `hdi_prob` to `ci_prob` is not enough: that also turns the HDI into an equal-tailed interval.

    ```python
    az.summary(idata, hdi_prob=0.9)                # reported
    az.summary(idata, ci_kind="hdi", ci_prob=0.9)  # ArviZ 1
    ```

    Only ArviZ's own functions count: a wrapper's `hdi_prob`, such as pymc-marketing's, is left alone.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).calls.values():
        keywords, moved = _list_removed_keywords(site), list_moved_positionals(site)
        if not (site.runs_on_v1 and (keywords or moved)) or is_v0_plot_dist(site):
            continue
        # The level comes first, since it is the one that changes numbers.
        keywords.sort(key=lambda keyword: keyword != "hdi_prob")
        if keywords:
            library = "Bambi 0.18" if site.name.startswith("interpret.") else "ArviZ 1"
            keyword_list = join_words([f"`{keyword}`" for keyword in keywords], "or")
            message = f"{library}'s `{site.name}` has no keyword {keyword_list}."
        else:
            message = f"ArviZ 1's `{site.name}` does not take `{moved[0]}` at this position."
        sentences = [_format_keyword_advice(site, keyword) for keyword in keywords] or [
            DATA_FIRST_ADVICE if moved[0] == "idata" else "Pass it by keyword."
        ]
        advice = " ".join(list(dict.fromkeys(sentences))[:MAX_ADVICE_SENTENCES])
        yield report_failure(site, message, advice, plan_port(site))


def _list_removed_keywords(site: CallSite) -> list[str]:
    if api_snapshots.get_major_versions(site.name) != {MajorVersion.V1}:
        return list_unique_keywords(site, MajorVersion.V0)
    return [
        name
        for name in site.keywords
        if is_removed(site, api_snapshots.get_keyword_releases(site.name, name), MajorVersion.V1)
    ]


def _format_keyword_advice(site: CallSite, keyword: str) -> str:
    function = site.name
    if advice := format_release_advice(site, api_snapshots.get_keyword_releases(function, keyword)):
        return advice
    old_signature, new_signature = (
        api_snapshots.get_signature(function, major_version) for major_version in MajorVersion
    )
    if function == "from_dict" and keyword in GROUPS:
        return 'Pass the groups in one dict: `from_dict({"posterior": ...})`.'
    if (
        old_signature
        and new_signature
        and keyword in (*old_signature.positional[:1], "idata")
        and "interpret." not in function
    ):
        return DATA_FIRST_ADVICE
    if advice := load_api_changes().get_keyword_advice(function, keyword):
        return advice
    if load_api_changes().is_cosmetic(function, keyword):
        return "A plot's looks are now set through `visuals`."
    return f"`{keyword}` has no direct successor, so check what is lost without it."
