"""Find the project's functions that may label the interval bounds passed to them."""

import re
from collections.abc import Iterable

from arviz_audit.analysis.reachability.search import ModuleMember, resolve_definitions
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.lexer import iter_string_literals
from arviz_audit.lexicon.vocabulary import KeywordPrefilter
from arviz_audit.project.module_index import Module

METHOD_INDENTATION = compile_lazily(r"(?ms)^class\b.*?\n([ \t]++)(?:async )?def ")


@cache_per_run()
def has_labels(code: str) -> bool:
    prefilter = KeywordPrefilter(code)
    return bool(prefilter) and prefilter.matches_text("\n".join(iter_string_literals(code)))


def has_reachable_labels(members: Iterable[ModuleMember], words: frozenset[str]) -> bool:
    """Return whether a member is a function with labels, or a class with labels in a method in `words`.

    Special methods always count. Only re-exports are followed: a label counts only in the function that a
    file calls directly.
    """
    methods = (
        method for member in resolve_definitions(members) for method in _find_labelling_methods(*member)
    )
    return any(method in words or method.startswith("__") for method in methods)


@cache_per_run()
def _find_labelling_methods(module: Module, name: str) -> list[str]:
    text = module.definitions[name].text
    if not has_labels(text):
        return []
    if not (first_method := METHOD_INDENTATION.search(text)):
        return ["__call__"]
    methods = re.split(rf"\n{first_method[1]}(?:async )?def (\w++)", text)
    return [method for method, code in zip(methods[1::2], methods[2::2], strict=True) if has_labels(code)]
