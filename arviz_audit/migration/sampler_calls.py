"""Determine which sampler a `pm.sample` call uses, and which sampler statistics the code reads."""

import ast
from collections.abc import Iterator
from pathlib import Path

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import MajorVersion
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.editing.call_editor import ArgumentKey
from arviz_audit.editing.operations import CodePart
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries import pymc_bambi
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.recipes.pymc_bambi_calls import get_keyword, may_predate_pymc_6
from arviz_audit.project.dependencies import requirement_files
from arviz_audit.project.file_index import list_ancestor_directories

SAMPLE_PATHS = ("pymc.sample", "pymc.sampling.sample", "pymc.sampling.mcmc.sample")
# Keywords of `pm.sample` that only PyMC's own sampler supports, unless they have these default values.
PYMC_ONLY_DEFAULTS: dict[str, object] = {"callback": None, "trace": None, "return_inferencedata": True}
PYMC_SAMPLER_ARGUMENTS: dict[ArgumentKey, CodePart] = {"nuts_sampler": "pymc"}


def find_sample_calls(context: LintContext) -> Iterator[tuple[UseSite, ast.Call]]:
    for site in get_use_sites(context).pymc_bambi_references:
        if site.get_dotted_name(site.node) in SAMPLE_PATHS and (call := site.get_call(site.node)):
            yield site, call


def find_overrides(call: ast.Call, defaults: dict[str, object]) -> list[str]:
    """Return the keywords in `defaults` to which `call` passes anything but the literal default value."""
    arguments = {name: node for name in defaults if (node := get_keyword(call, name))}
    return [
        name
        for name, node in arguments.items()
        if not (isinstance(node, ast.Constant) and node.value == defaults[name])
    ]


def find_extra_keywords(call: ast.Call) -> list[str]:
    """Return the keywords that `pm.sample` forwards to PyMC's own step methods."""
    parameters = (pymc_bambi.get_parameters("pymc.sample", MajorVersion.V1) or "").split()
    accepted = {*parameters, *load_api_changes().library_keywords["pymc.sample"], "nuts", "target_accept"}
    return [keyword.arg for keyword in call.keywords if keyword.arg and keyword.arg not in accepted]


def find_default_sampler_calls(context: LintContext) -> dict[ast.Call, UseSite]:
    """Return the `pm.sample` calls that may predate PyMC 6, and for which it prefers nutpie."""
    # Options for `pgbart` imply a BART variable, which NUTS cannot sample.
    defaults = PYMC_ONLY_DEFAULTS | {"step": None, "init": "auto", "pgbart": None}
    return {
        call: site
        for site, call in find_sample_calls(context)
        if may_predate_pymc_6(site)
        and not (get_keyword(call, "nuts_sampler") or find_overrides(call, defaults))
    }


@cache_per_context
def find_dependent_calls(context: LintContext) -> dict[ast.Call, UseSite]:
    """Return the calls that need `PYMC_SAMPLER_ARGUMENTS`; `check` needs more evidence than `migrate`."""
    calls, is_migrating = (
        find_default_sampler_calls(context),
        context.settings.possible_major_versions is not None,
    )
    if not (calls and (is_migrating or has_nutpie(context))):
        return {}
    reads_statistic = any(
        name in load_api_changes().nutpie_statistics for _, name in find_statistic_reads(context)
    )
    return {
        call: site
        for call, site in calls.items()
        if find_extra_keywords(call)
        or "include_transformed" in site.code.get_text(call)
        or (is_migrating and (reads_statistic or (has_nutpie(context) and not has_unpacked_keywords(call))))
    }


def has_unpacked_keywords(call: ast.Call) -> bool:
    return any(keyword.arg is None for keyword in call.keywords)


def has_nutpie(context: LintContext) -> bool:
    return "nutpie" in context.prefilter.code or _is_nutpie_required(context.document.path.absolute().parent)


@cache_per_run()
def _is_nutpie_required(directory: Path) -> bool:
    """Return whether a manifest or lock file in `directory`, or a parent in the project, names nutpie."""
    return any(
        b"nutpie" in (parent / name).read_bytes()
        for parent in list_ancestor_directories(directory)
        for name, packages in (
            *requirement_files.iter_lock_requirements(parent),
            *requirement_files.iter_manifest_requirements(parent),
        )
        if packages
    )


def find_statistic_reads(context: LintContext) -> Iterator[tuple[UseSite, str]]:
    """Yield each use of `sample_stats` in code that may predate PyMC 6, with each name that it reads."""
    for site in get_use_sites(context).by_type_kind[TypeKind.GROUP]:
        inferred_type = site.value.inferred_type
        if not (inferred_type and inferred_type.name.endswith("sample_stats") and may_predate_pymc_6(site)):
            continue
        match site.get_parent():
            case ast.Attribute(attr="get") as method if call := site.get_call(method):
                keys = call.args[:1]
            case ast.Attribute(attr=name):
                keys = [ast.Constant(name)]
            case ast.Subscript(slice=key) | ast.Compare(left=key):
                keys = key.elts if isinstance(key, ast.List) else [key]
            case _:
                continue
        values = (get_string_literal(key) or get_constant(site.get_value(key)) for key in keys)
        yield from ((site, value) for value in values if isinstance(value, str))
