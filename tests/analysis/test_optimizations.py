"""Each optimized function gives the same result as its slower reference implementation."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.lexicon.vocabulary import FOLDED_CHARACTERS, fold_text
from tests.commandline import ROOT
from tests.support import run_prose_rules

SKIPPED_NODE_TYPES = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)


def test_ast_traversal_matches_standard_library_walk():
    for path in (ROOT / "arviz_audit" / "analysis").rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        assert walk_ast(tree) == [
            node for node in ast.walk(tree) if not isinstance(node, SKIPPED_NODE_TYPES)
        ], path


@settings(derandomize=True, max_examples=200)
@given(st.text(st.sampled_from([*FOLDED_CHARACTERS, *"aZ9 éÉüДдΣ密😀\ud83d"])))
def test_case_folding_lowercases_and_preserves_length(text):
    assert fold_text(text) == text.translate(str.maketrans(FOLDED_CHARACTERS)).lower()
    assert len(fold_text(text)) == len(text)


def test_lazy_pattern_is_compiled_on_first_use():
    invalid_pattern, pattern = compile_lazily("("), compile_lazily("h(d)i", re.IGNORECASE)
    assert pattern.search("an HDI")[1] == "D"
    assert (pattern.sub("", "an HDI"), pattern.pattern) == ("an ", "h(d)i")
    with pytest.raises(re.error):
        invalid_pattern.search("")


@pytest.mark.parametrize(
    "code",
    [
        "# the highest\n# density interval of x\nprint(np.percentile(x, [3, 97]))",
        'print("highest\\ndensity interval", np.percentile(x, [3, 97]))',
        'print("High-Posterior-Density interval", np.percentile(x, [3, 97]))',
    ],
)
def test_prefilter_matches_phrase_with_any_word_separator(code, tmp_path):
    assert run_prose_rules(tmp_path, f"import numpy as np\n{code}") == [("AZ201", 2)]
