import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arviz_audit.documents.document import Block, BlockRole, replace_ranges
from arviz_audit.documents.python_parser import parse_block
from arviz_audit.editing.call_editor import edit_call
from arviz_audit.editing.text_edits import EditError, format_literal


def parse_calls(text, name="f"):
    code = parse_block(Block(BlockRole.CODE, None, 0, text))
    nodes = [node for statement in code.body for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return code, [node for node in nodes if ast.unparse(node.func).endswith(name)]


def apply_call_edits(text, **changes):
    code, nodes = parse_calls(text)
    edits = [edit for node in nodes for edit in edit_call(code, node, **changes)]
    return replace_ranges(text, [(edit.span.start, edit.span.end, edit.text) for edit in edits])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("f()", "f(k=1)"),
        ("f(a)", "f(a, k=1)"),
        ("f(a,)", "f(a, k=1,)"),
        ("f( a )", "f( a, k=1 )"),
        ("f(a, b = 2)", "f(a, b = 2, k = 1)"),
        ("f(a, k=(7))", "f(a, k=1)"),
        ("f(a, **rest)", "f(a, k=1, **rest)"),
        ("f(**rest)", "f(k=1, **rest)"),
        ("f(f(a))", "f(f(a, k=1), k=1)"),
        ("é = f('é', (a))", "é = f('é', (a), k=1)"),
        ("f(\n    a, b\n)", "f(\n    a, b, k=1\n)"),
        ("f(\n    a,\n)", "f(\n    a,\n    k=1,\n)"),
        ("f(\r\n\ta,\r\n\tb,  # why\r\n)", "f(\r\n\ta,\r\n\tb,  # why\r\n\tk=1,\r\n)"),
        ("f(a,\n  b)", "f(a,\n  b,\n  k=1)"),
        ("f(a,\n  b  # why\n)", "f(a,\n  b,  # why\n  k=1\n)"),
        ("if x:\n    f(\n        a,\n    )", "if x:\n    f(\n        a,\n        k=1,\n    )"),
        ("f(f'{a = !r}')", "f(f'{a = !r}', k=1)"),
        ("%time f(a)", "%time f(a, k=1)"),
        pytest.param(f"f({'+'.join('a' * 600)})", f"f({'+'.join('a' * 600)}, k=1)", id="deep"),
    ],
)
def test_edit_call_adds_or_replaces_keyword(source, expected):
    assert apply_call_edits(source, values={"k": "1"}) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("f(k=1)", "f()"),
        ("f(a, k=1)", "f(a)"),
        ("f(k=1, b=2)", "f(b=2)"),
        ("f(a, k=1, b=2)", "f(a, b=2)"),
        ("f(a,\n  k=1)", "f(a)"),
        ("f(a, k=1,\n  b=2)", "f(a,\n  b=2)"),
        ("f(\n    a,\n    k=1,\n)", "f(\n    a,\n)"),
        ("f(\n    a,\n    k=1,  # why\n    b=2,\n)", "f(\n    a,\n    # why\n    b=2,\n)"),
    ],
)
def test_edit_call_removes_keyword(source, expected):
    assert apply_call_edits(source, removals=["k"]) == expected


def test_edit_call_renames_function_and_arguments():
    changes = {"new_name": "g", "renames": {1: "names", "old": "new"}}
    assert apply_call_edits("az . f(a, ['b'], old =2)", **changes) == "az . g(a, names =['b'], new =2)"
    assert apply_call_edits("f(a, old=2)", renames={"old": "new"}, values={"new": "3"}) == "f(a, new=3)"


def test_edit_call_inserts_positional_argument_before_keywords():
    assert apply_call_edits("f(a, b=2)", values={1: "0.94"}) == "f(a, 0.94, b=2)"


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("f(a, b)", {"renames": {0: "k"}}),
        ("f(a=1, k=2)", {"renames": {"a": "k"}}),
        ("f(a for a in b)", {"values": {"k": "1"}}),
    ],
)
def test_edit_call_rejects_edit_that_causes_syntax_error(text, changes):
    with pytest.raises(EditError):
        apply_call_edits(text, **changes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f(a)", '"hdi"'),
        ("f(a, 'b')", "'hdi'"),
        ("x = 'y'\nf(a)", "'hdi'"),
        ('f"{f(a)}"', "'hdi'"),
        ("f'{f(a)}'", '"hdi"'),
    ],
)
def test_new_string_literal_uses_quote_style_of_context(text, expected):
    code, [node] = parse_calls(text)
    assert format_literal(code, node, "hdi") == expected


def test_edit_call_edits_call_in_multiline_fstring():
    text = 'x = f"""one\n  two {a} {f(b,\n c)}\n"""'
    assert apply_call_edits(text, values={"k": "1"}) == text.replace(" c)", " c,\n k=1)")


@pytest.mark.parametrize("text", ['t"{f(b)}"', 'f"{f(b)=}"', 'f"{a} {(f(b).c) = :.2f}"'])
def test_edit_call_rejects_tstring_and_self_documenting_field(text):
    with pytest.raises(EditError, match="-string"):
        apply_call_edits(text, values={"k": "1"})


def test_edit_call_edits_call_next_to_self_documenting_field():
    assert apply_call_edits('f"{a=} {f(b) == 1}"', values={"k": "1"}) == 'f"{a=} {f(b, k=1) == 1}"'


WHITESPACE_STRATEGY = st.sampled_from(["", " ", "\n  ", "  # note\n    ", "\r\n\t", "\n\n # note\n "])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(WHITESPACE_STRATEGY, WHITESPACE_STRATEGY), min_size=1, max_size=4),
    WHITESPACE_STRATEGY,
    st.booleans(),
    st.data(),
)
def test_edit_call_preserves_comments_and_other_arguments(spaces, trailing_space, has_comma, data):
    names = [f"k{index}" for index in range(len(spaces))]
    argument_text = ",".join(
        f"{prefix}{name}=({name}){suffix}" for name, (prefix, suffix) in zip(names, spaces, strict=True)
    )
    text = f"f({argument_text}{',' * has_comma}{trailing_space})"
    removed_names = data.draw(st.sets(st.sampled_from(names)))
    try:
        result = apply_call_edits(text, removals=removed_names, values={"new": "new"})
    except EditError:
        assert any("#" in before_comma for _, before_comma in spaces)
        return
    remaining_names = [name for name in [*names, "new"] if name not in removed_names]
    assert ast.unparse(ast.parse(result)) == f"f({', '.join(f'{name}={name}' for name in remaining_names)})"
    assert result.count("# note") == text.count("# note")
