"""AST traversal that is faster than the generators of `ast`. It skips operator and context nodes."""

import ast

STATEMENT_TYPES = frozenset({*ast.stmt.__subclasses__(), ast.match_case})
_NODE_TYPES = STATEMENT_TYPES.union(
    node_type for node_type in vars(ast).values() if getattr(node_type, "_fields", None)
)
NON_STATEMENT_TYPES = _NODE_TYPES - STATEMENT_TYPES
_LEAF_TYPES = frozenset({ast.Name, ast.Constant})


def list_children(node: ast.AST, node_types: frozenset[type] = _NODE_TYPES) -> list[ast.AST]:
    children = []
    for value in vars(node).values():
        if type(value) in node_types:
            children.append(value)
        elif type(value) is list:
            for item in value:
                if type(item) in node_types:
                    children.append(item)
    return children


def walk_ast(*roots: ast.AST, node_types: frozenset[type] = _NODE_TYPES) -> list[ast.AST]:
    """Return `roots` and their descendants that are reachable through nodes of `node_types`."""
    nodes = list(roots)
    for node in nodes:  # the list grows during iteration
        if type(node) not in _LEAF_TYPES:
            nodes += list_children(node, node_types)
    return nodes


def walk_statement(statement: ast.stmt) -> list[ast.AST]:
    """Return `statement` and its descendants, excluding nested statements."""
    return walk_ast(statement, node_types=NON_STATEMENT_TYPES)


def build_parent_map(*roots: ast.AST, node_types: frozenset[type] = _NODE_TYPES) -> dict[ast.AST, ast.AST]:
    parents, nodes = {}, list(roots)
    for node in nodes:  # the list grows during iteration
        if type(node) not in _LEAF_TYPES:
            for child in list_children(node, node_types):
                parents[child] = node
                nodes.append(child)
    return parents


def find_root_node(node: ast.AST, *node_types: type[ast.Attribute | ast.Subscript | ast.Call]) -> ast.AST:
    """Return the leftmost node of a chain such as `a.b(c)[d]`, descending only through `node_types`."""
    while isinstance(node, node_types):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node
