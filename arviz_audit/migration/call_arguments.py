"""Map a call's arguments to the parameter names of its ArviZ 0.x signature."""

import ast

from arviz_audit.analysis.dataflow.use_sites import CallSite
from arviz_audit.core.model import MajorVersion
from arviz_audit.editing.call_editor import ArgumentKey
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes


def get_old_signature(site: CallSite) -> api_snapshots.Signature | None:
    name = site.call.name.canonical_name
    return api_snapshots.get_signature(name, MajorVersion.V0) or api_snapshots.get_signature(
        load_api_changes().renamed.get(name, ""), MajorVersion.V0
    )


def map_arguments(site: CallSite) -> dict[str, tuple[ArgumentKey, ast.expr]]:
    """Map each parameter name to the keyword or index, and the value, of its explicit argument."""
    signature = get_old_signature(site)
    parameter_names = signature.positional if signature else ()
    arguments: dict[str, tuple[ArgumentKey, ast.expr]] = {}
    for index, node in enumerate(site.node.args):
        arguments[parameter_names[index] if index < len(parameter_names) else f"argument {index + 1}"] = (
            index,
            node,
        )
    return arguments | {
        keyword.arg: (keyword.arg, keyword.value) for keyword in site.node.keywords if keyword.arg
    }


def get_data_node(site: CallSite) -> ast.expr | None:
    signature = get_old_signature(site)
    argument = (
        map_arguments(site).get(signature.positional[0]) if signature and signature.positional else None
    )
    return argument and argument[1]
