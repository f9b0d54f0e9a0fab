"""Read marimo notebooks. The body of each cell function is a block, and cells run in dependency order."""

import ast
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from arviz_audit.documents.ast_utils import list_children, walk_ast
from arviz_audit.documents.chunk_options import DISABLED
from arviz_audit.documents.document import Block, BlockRole
from arviz_audit.documents.python_parser import ParsedCode, ParseError, parse_block

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
SCOPE_NODES = (
    FunctionNode | ast.ClassDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
)


def read_marimo_blocks(text: str) -> list[Block] | None:
    """Return the blocks of `text`, or None if it does not parse or has no cells."""
    try:
        code = parse_block(Block(BlockRole.CODE, None, 0, text))
    except ParseError:
        return None
    blocks: list[Block] = []
    cells: dict[int, FunctionNode] = {}
    for statement in code.body:
        match statement:
            case (
                ast.FunctionDef(decorator_list=[decorator, *_])
                | ast.AsyncFunctionDef(decorator_list=[decorator, *_])
            ):
                if code.get_text(decorator).startswith("app.cell"):
                    cells[len(blocks)] = statement
                    blocks.append(_build_cell_block(code, statement))
                else:
                    blocks.append(_build_statement_block(code, statement, statement, run_order=-1))
            case ast.ClassDef():
                blocks.append(_build_statement_block(code, statement, statement, run_order=-1))
            case ast.With():  # the setup cell
                blocks.append(
                    _build_statement_block(code, statement.body[0], statement.body[-1], run_order=-2)
                )
            case ast.Expr(
                ast.Call(ast.Attribute(attr="_unparsable_cell"), [ast.Constant(str()) as source, *_])
            ):
                blocks.append(_build_string_block(code, source, BlockRole.CODE))
                blocks[-1].is_display_only = True
    for index in filter(lambda index: _is_disabled(cells[index]), cells):
        blocks[index].tags = (DISABLED,)
    _schedule_blocks(blocks, _find_dependencies(cells))
    return blocks if cells else None


def schedule_markdown_cells(blocks: list[Block]) -> None:
    """Set the run order of `blocks` from the names that they use, as Markdown cells have no signature."""
    names = [_find_cell_names(block) for block in blocks]
    index_by_name = {name: index for index, (bound_names, _) in enumerate(names) for name in bound_names}
    _schedule_blocks(
        blocks,
        {
            index: [
                index_by_name[name] for name in sorted(free_names) if name in index_by_name and name[0] != "_"
            ]
            for index, (_, free_names) in enumerate(names)
        },
    )


def _find_cell_names(block: Block) -> tuple[set[str], set[str]]:
    try:
        return _find_scope_names(parse_block(block).body)
    except ParseError, RecursionError:
        return set(), set()


def _find_scope_names(nodes: Sequence[ast.AST]) -> tuple[set[str], set[str]]:
    """Return the names that the scope made of `nodes` binds, and the free names that it reads."""
    bound_names, loaded_names, pending = set[str](), set[str](), list(nodes)
    for node in pending:  # the list grows during iteration
        if isinstance(node, ast.Name):
            (loaded_names if isinstance(node.ctx, ast.Load) else bound_names).add(node.id)
        elif isinstance(node, ast.alias):
            bound_names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            bound_names.add(node.arg)
        elif isinstance(node, SCOPE_NODES):
            bound_names.add(getattr(node, "name", "_"))
            loaded_names |= _find_scope_names(list_children(node))[1]
        else:
            pending += list_children(node)
    return bound_names, loaded_names - bound_names


def _schedule_blocks(blocks: list[Block], dependencies: dict[int, list[int]]) -> None:
    """Set the run order of `blocks`. As in marimo, a cell is disabled if a dependency is disabled."""
    for order, index in enumerate(_compute_run_order(dependencies)):
        blocks[index].run_order = order
        if any(DISABLED in blocks[dependency].tags for dependency in dependencies[index]):
            blocks[index].tags = (DISABLED,)


def _is_disabled(cell: FunctionNode) -> bool:
    options = getattr(cell.decorator_list[0], "keywords", ())
    return any(option.arg == "disabled" and getattr(option.value, "value", False) for option in options)


def _build_cell_block(code: ParsedCode, cell: FunctionNode) -> Block:
    body = cell.body[:-1] if isinstance(cell.body[-1], ast.Return) else cell.body
    match body:
        case []:
            return Block(BlockRole.CODE, None, code.get_span(cell).start, "")
        case [ast.Expr(ast.Call(ast.Attribute(attr="md"), [ast.Constant(str()) as markdown]))]:
            return _build_string_block(code, markdown, BlockRole.MARKDOWN)
    return _build_statement_block(code, body[0], body[-1])


def _build_statement_block(code: ParsedCode, first: ast.stmt, last: ast.stmt, run_order: int = 0) -> Block:
    """Return a block of the full lines from `first` to `last`, including the preceding comments."""
    text, starts = code.block.text, code.line_starts
    line = first.lineno - 1
    while line and text[starts[line - 1] : starts[line]].lstrip()[:1] in ("#", ""):
        line -= 1
    end = starts[last.end_lineno] if last.end_lineno and last.end_lineno < len(starts) else len(text)
    return Block(BlockRole.CODE, None, starts[line], text[starts[line] : end], run_order=run_order)


def _build_string_block(code: ParsedCode, node: ast.Constant, role: BlockRole) -> Block:
    literal = code.get_text(node)
    content = literal.lstrip("rRuU").lstrip(literal[-1])
    return Block(role, None, code.get_span(node).end - len(content), content.rstrip(literal[-1]))


def _find_dependencies(cells: dict[int, FunctionNode]) -> dict[int, list[int]]:
    """Map the index of each cell to the indices of the cells that return its parameters."""
    index_by_name = {
        node.id: index
        for index, cell in cells.items()
        if isinstance(cell.body[-1], ast.Return)
        for node in walk_ast(cell.body[-1])
        if isinstance(node, ast.Name)
    }
    return {
        index: [
            index_by_name[parameter.arg] for parameter in cell.args.args if parameter.arg in index_by_name
        ]
        for index, cell in cells.items()
    }


def _compute_run_order(dependencies: dict[int, list[int]]) -> list[int]:
    """Sort the cells topologically. As in marimo, the ready cell with the lowest index runs first."""
    sorter, order, ready = TopologicalSorter(dependencies), list[int](), list[int]()
    try:
        sorter.prepare()
    except CycleError:
        return list(dependencies)
    while sorter.is_active():
        for index in sorter.get_ready():
            heappush(ready, index)
        order.append(heappop(ready))
        sorter.done(order[-1])
    return order
