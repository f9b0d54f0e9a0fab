"""Index the user's code by the kernel's file names, and map running frames to document locations."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FrameType
from typing import NamedTuple, Optional, Union

FunctionNode = Union[ast.FunctionDef, ast.Lambda]
Location = tuple[Optional[int], int]  # the cell and line of a finding
COMPREHENSION_NAMES = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
PACKAGE_DIRECTORY = os.path.dirname(__file__)


class SourceLine(NamedTuple):
    file: str
    number: int


class LineRange(NamedTuple):
    file: str
    first: int
    last: int

    def overlaps_stack(self, stack: Iterable[SourceLine]) -> bool:
        return any(line.file == self.file and self.first <= line.number <= self.last for line in stack)


class SourceMap:
    """An index of the calls and functions in the document's cells and the project's modules."""

    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")
        self._cell_starts: dict[str, Location] = {}
        self._parsed_files: set[str] = set()
        self._functions: dict[tuple[str, int, str], FunctionNode | None] = {}
        self._method_call_lines: dict[tuple[str, int, str], int] = {}
        self._calls: dict[tuple[str, int], list[ast.Call]] = {}  # by the line of the callee's name

    def add_cell(self, file: str, start: Location, statements: list[ast.stmt]) -> None:
        self._cell_starts[file] = start
        self._index_statements(file, statements)

    def is_user_file(self, file: str) -> bool:
        return file in self._cell_starts or (file.startswith(self._root) and "site-packages" not in file)

    def is_user_module(self, name: str) -> bool:
        return name == "__main__" or self.is_user_file(getattr(sys.modules.get(name), "__file__", None) or "")

    def get_location(self, line: SourceLine) -> Location | None:
        if line.file not in self._cell_starts:
            return None
        cell, first = self._cell_starts[line.file]
        return cell, first + line.number - 1

    def get_locations(self, stack: Iterable[SourceLine]) -> list[Location]:
        return [location for location in map(self.get_location, stack) if location]

    def get_stack(self, callee: str = "", stop_prefix: str = "") -> tuple[SourceLine, ...]:
        """Return the first line of each active call in the user's code, outermost first.

        The stack ends at the call of any function whose name starts with `stop_prefix`.
        """
        lines, is_in_comprehension = list[SourceLine](), False
        for frame in iterate_frames():
            code = frame.f_code
            if stop_prefix and code.co_name.startswith(stop_prefix):
                lines, is_in_comprehension = [], False
            elif self.is_user_file(code.co_filename):
                self._parse_file(code.co_filename)
                # Python reports a method call at the line of its name, which may be below its first line.
                line_number = self._method_call_lines.get(
                    (code.co_filename, frame.f_lineno, callee), frame.f_lineno
                )
                if not is_in_comprehension:  # before Python 3.12, a comprehension has its own frame
                    lines.append(SourceLine(code.co_filename, line_number))
                is_in_comprehension = code.co_name in COMPREHENSION_NAMES
            if not code.co_filename.startswith(PACKAGE_DIRECTORY):
                callee = code.co_name
        return tuple(reversed(lines))

    def get_user_frames(self) -> list[FrameType]:
        """Return the active frames of the user's code, innermost first."""
        return [frame for frame in iterate_frames() if self.is_user_file(frame.f_code.co_filename)]

    def find_call_node(self, frame: FrameType, callee: str) -> ast.Call | None:
        """Return the node of the call that `frame` is executing, if it calls `callee` or an alias of it."""
        self._parse_file(file := frame.f_code.co_filename)
        calls = self._calls.get((file, frame.f_lineno), [])
        if hasattr(frame.f_code, "co_positions"):  # from Python 3.11
            _, line, _, column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
            calls = [call for call in calls if (call.end_lineno, call.end_col_offset) == (line, column)]

        def get_callee_name(call: ast.Call) -> object:
            function = frame.f_globals.get(name := getattr(call.func, "id", ""))
            return getattr(call.func, "attr", None) or getattr(function, "__name__", name)

        calls = [call for call in calls if get_callee_name(call) == callee]
        return calls[0] if len(calls) == 1 else None

    def find_definition(self, code: CodeType) -> FunctionNode | None:
        if self.is_user_file(code.co_filename):
            self._parse_file(code.co_filename)
        return self._functions.get((code.co_filename, code.co_firstlineno, code.co_name))

    def _parse_file(self, file: str) -> None:
        if file not in self._parsed_files:
            self._parsed_files.add(file)
            with suppress(OSError, SyntaxError, ValueError), open(file, "rb") as stream:
                self._index_statements(file, ast.parse(stream.read()).body)

    def _index_statements(self, file: str, statements: list[ast.stmt]) -> None:
        self._parsed_files.add(file)
        functions: dict[tuple[str, int, str], FunctionNode | None] = {}
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Call):
                for line_number in {node.lineno, node.func.end_lineno or 0}:
                    self._calls.setdefault((file, line_number), []).append(node)
                if isinstance(node.func, ast.Attribute):
                    self._method_call_lines[file, node.func.end_lineno or 0, node.func.attr] = node.lineno
            elif isinstance(node, (ast.FunctionDef, ast.Lambda)):
                line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
                key = (file, line, getattr(node, "name", "<lambda>"))
                functions[key] = None if key in functions else node  # two lambdas on one line are ambiguous
        self._functions.update(functions)


def iterate_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back
