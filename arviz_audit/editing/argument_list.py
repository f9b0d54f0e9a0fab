"""Add and remove a call's arguments, preserving the author's line breaks, comments and commas."""

from typing import Any

import libcst
from libcst import Arg, Comma, MaybeSentinel, ParenthesizedWhitespace, SimpleWhitespace

Whitespace = libcst.BaseParenthesizableWhitespace
NO_SPACE, ONE_SPACE = SimpleWhitespace(""), SimpleWhitespace(" ")


def _list_comments(space: Whitespace) -> list[libcst.Comment]:
    lines: list[libcst.TrailingWhitespace | libcst.EmptyLine] = []
    if isinstance(space, ParenthesizedWhitespace):
        lines = [space.first_line, *space.empty_lines]
    return [line.comment for line in lines if line.comment]


def _strip_comments(space: Whitespace) -> Whitespace:
    """Return the line break and indentation of `space` without comments, or a single space."""
    if not isinstance(space, ParenthesizedWhitespace):
        return ONE_SPACE
    return space.with_changes(
        first_line=libcst.TrailingWhitespace(newline=space.first_line.newline), empty_lines=()
    )


def _merge_whitespace(first: Whitespace, second: Whitespace, is_last: bool) -> Whitespace:
    """Return the whitespace that remains when the argument between `first` and `second` is removed."""
    if not isinstance(second, ParenthesizedWhitespace):
        return second if is_last and not _list_comments(first) else first
    if not isinstance(first, ParenthesizedWhitespace):
        return second
    comment_lines = [
        libcst.EmptyLine(whitespace=first.last_line, comment=comment, newline=second.first_line.newline)
        for comment in _list_comments(second)
    ]
    return first.with_changes(empty_lines=[*first.empty_lines, *comment_lines], last_line=second.last_line)


class ArgumentList:
    """An editable argument list. `_spaces[i]` precedes argument `i`, and the last one precedes `)`."""

    def __init__(self, call: libcst.Call) -> None:
        self._call = call
        self._arguments = list(call.args)
        self._has_trailing_comma = bool(call.args) and isinstance(call.args[-1].comma, Comma)
        self._spaces = [call.whitespace_before_args]
        for argument in call.args:
            after_comma = argument.comma.whitespace_after if isinstance(argument.comma, Comma) else NO_SPACE
            self._spaces.append(argument.whitespace_after_arg if after_comma.empty else after_comma)

    def get_equal_sign(self, argument: Arg | None = None) -> libcst.AssignEqual:
        examples = [argument, *self._arguments] if argument else self._arguments
        signs = (example.equal for example in examples if isinstance(example.equal, libcst.AssignEqual))
        return next(signs, libcst.AssignEqual(NO_SPACE, NO_SPACE))

    def update_argument(self, index: int, **changes: Any) -> None:
        self._arguments[index] = self._arguments[index].with_changes(**changes)

    def remove_argument(self, index: int) -> None:
        del self._arguments[index]
        first, second = self._spaces[index : index + 2]
        if index == 0 and self._arguments and not isinstance(first, ParenthesizedWhitespace):
            second = second if _list_comments(second) else first
        self._spaces[index : index + 2] = [
            _merge_whitespace(first, second, is_last=index == len(self._arguments))
        ]

    def add_argument(self, keyword: str | None, value: libcst.BaseExpression) -> None:
        """Add a keyword argument last but before any `**`, or a positional one before the keywords."""
        must_follow = [
            argument.star == "**" or bool(argument.keyword and not keyword) for argument in self._arguments
        ]
        index = must_follow.index(True) if True in must_follow else len(must_follow)
        self.insert_argument(
            index, Arg(value, libcst.Name(keyword), self.get_equal_sign()) if keyword else Arg(value)
        )

    def insert_argument(self, index: int, argument: Arg) -> None:
        separators = self._spaces[1:-1] or self._spaces[: self._has_trailing_comma]
        is_one_per_line = bool(separators) and all(
            isinstance(space, ParenthesizedWhitespace) for space in separators
        )
        separator = _strip_comments(separators[-1]) if is_one_per_line else ONE_SPACE
        following = self._spaces[index]
        if not self._arguments:
            self._spaces.insert(0, NO_SPACE)
        elif index == 0:
            self._spaces.insert(1, separator)
        elif isinstance(following, ParenthesizedWhitespace) and (
            is_one_per_line or _list_comments(following)
        ):
            # A comment stays on the line of the argument that it describes.
            indent = separator if isinstance(separator, ParenthesizedWhitespace) else following
            self._spaces[index : index + 1] = [
                following.with_changes(last_line=indent.last_line) if is_one_per_line else separator,
                _strip_comments(following) if is_one_per_line else following,
            ]
        else:
            self._spaces.insert(index, separator)
        self._arguments.insert(index, argument)

    def build_call(self) -> libcst.Call:
        arguments = []
        for index, (argument, space) in enumerate(zip(self._arguments, self._spaces[1:], strict=True), 1):
            if index < len(self._arguments) or self._has_trailing_comma:
                comma = argument.comma if isinstance(argument.comma, Comma) else Comma()
                changes = {"comma": comma.with_changes(whitespace_after=space)}
                arguments.append(argument.with_changes(whitespace_after_arg=NO_SPACE, **changes))
            else:
                arguments.append(
                    argument.with_changes(comma=MaybeSentinel.DEFAULT, whitespace_after_arg=space)
                )
        return self._call.with_changes(args=arguments, whitespace_before_args=self._spaces[0])
