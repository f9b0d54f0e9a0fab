"""Suggest the closest ArviZ 1 code for a call that `migrate` does not port."""

import ast

from arviz_audit.analysis.dataflow.use_sites import UseSite
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.model import MajorVersion
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes

MAX_CALL_LENGTH = 400


def suggest_replacement(site: UseSite, node: ast.AST) -> str:
    """Return a call of the 1.x replacement with the arguments it accepts, or "" if there is none."""
    call = node if isinstance(node, ast.Call) else None
    callee = site.get_value(call.func) if call else None
    if not (call and isinstance(callee, Ref) and callee.arviz):
        return ""
    name = callee.arviz.canonical_name
    replacement = load_api_changes().nearest_calls.get(name) or (
        f"{name}()" if api_snapshots.get_signature(name, MajorVersion.V1) else ""
    )
    if not replacement or len(site.code.get_text(call)) > MAX_CALL_LENGTH:
        return ""
    function, _, fixed_arguments = replacement.removesuffix(")").partition("(")
    old_signature, new_signature = (
        api_snapshots.get_signature(name, MajorVersion.V0),
        api_snapshots.get_signature(function, MajorVersion.V1),
    )
    old_arguments = dict(
        zip(old_signature.positional if old_signature else ("data",), call.args, strict=False)
    )
    old_arguments |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    if not (new_signature and old_arguments):
        return ""
    data = old_arguments.pop("idata" if "idata" in old_arguments else next(iter(old_arguments)))
    renames = {"hdi_prob": "ci_prob", "figsize": "figure_kwargs"} | load_api_changes().renamed_keywords.get(
        name, {}
    )
    arguments = [ast.unparse(data)]
    for keyword, value in old_arguments.items():
        keyword = renames.get(keyword, keyword)
        if keyword == "figure_kwargs":
            arguments.append(f"{keyword}={{'figsize': {ast.unparse(value)}}}")
        elif keyword in new_signature.keywords and keyword not in ("kind", "backend"):
            arguments.append(f"{keyword}={ast.unparse(value)}")
    passed_keywords = {argument.partition("=")[0] for argument in arguments}
    arguments += [
        part for part in fixed_arguments.split(", ") if part and part.partition("=")[0] not in passed_keywords
    ]
    module = "bmb" if function.startswith("interpret.") else "az"
    return f"{module}.{function}({', '.join(arguments)})"
