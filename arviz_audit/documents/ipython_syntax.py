"""Convert IPython syntax to plain Python of the same length."""

import re

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import Block, mask_text
from arviz_audit.documents.lexer import find_logical_line_end

CELL_MAGIC = compile_lazily(r"\s*+%%(\w+).*")
RUN_MAGIC = compile_lazily(r"""(?m)^[ \t]*+%run(?: ++-\w++)*+ ++["']?+((?<=["'])[^\n"']++|[^\s"']++)["']?""")
PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "memit", "px", "debug"}
ASSIGNMENT_PREFIX = r"[\w.,()\[\]\"' ]{1,200}+=[ \t]*+"
WRAPPER_MAGICS = "time|timeit|prun|lprun|mprun|memit|debug"
# Matches the options that take a value first, then all other options.
MAGIC_OPTIONS = r"(?: ++-(?:[nrp] ?\d++|[slTDfmub] ++[^\s-]\S*+(?= ++\S))| ++--?[a-zA-Z][\w=-]*+)*+"
WRAPPER_PREFIX = compile_lazily(
    rf"[ \t]*+({ASSIGNMENT_PREFIX})?(%(?:{WRAPPER_MAGICS}){MAGIC_OPTIONS} ++)(?=\S)"
)
SETUP_LINE = compile_lazily(
    rf"\s*+(%%(?:timeit|prun|memit){MAGIC_OPTIONS} ++)(?=[^\s#])"
)  # Python setup code follows, and is executed
# Databricks gives a cell's language as a line magic.
OTHER_LANGUAGE = compile_lazily(r"\s*+%(md|md-sandbox|sql|sh|fs|r|scala)(?=\s|$)")
NON_PYTHON_LINE = compile_lazily(
    rf"[ \t]*+({ASSIGNMENT_PREFIX}(?=[!%]))?("
    r"(?:[!%?;]|(?:pip3?|conda|mamba|cd|ls|pwd|run|load_ext|matplotlib)[ \t]++[\w./~-])(?:\\\r?\n|[^\r\n])*+"
    r"|[\w.*]++\?\??[ \t]*+(?![^\r\n]))"
)
OTHER_LANGUAGE_TAG = "other-language"  # marks a block whose metadata names another language
# How nbconvert writes a magic: a call whose last argument is the code, as a string literal.
EXPORTED_MAGIC = compile_lazily(
    r"""(?m)^(?P<indent>[ \t]*+)get_ipython\(\)\.run_(?P<kind>cell|line)_magic\(u?'(?P<name>\w++)', """
    r"""(?:u?'[^'\n]*+', )?u?(?P<quote>['"])(?P<code>(?:(?!(?P=quote))[^\\\n]|\\.)*+)(?P=quote)\)"""
)


def find_cell_magic(text: str) -> str | None:
    return match[1] if (match := CELL_MAGIC.match(text) or OTHER_LANGUAGE.match(text)) else None


def is_python_block(block: Block) -> bool:
    """Return whether `block` executes as Python, unlike a cell such as `%%bash`."""
    magic = find_cell_magic(block.text)
    return (magic is None or magic in PYTHON_CELL_MAGICS) and OTHER_LANGUAGE_TAG not in block.tags


def expand_exported_magics(text: str) -> str:
    """Replace each exported magic that runs Python with its code, preserving the offset of each line."""
    return EXPORTED_MAGIC.sub(_expand_magic, text) if "_magic(" in text else text


def _expand_magic(call: re.Match[str]) -> str:
    if call["name"] not in PYTHON_CELL_MAGICS:
        return call[0]
    prefix_length = call.start("code") - call.end("indent")
    prefix = f"%{call['name']}".ljust(prefix_length) if call["kind"] == "line" else "\n".rjust(prefix_length)
    lines = re.findall(r"(?:[^\\]++|\\[^n])*+(?:\\n)?", call["code"])
    return (call["indent"] + prefix + "".join(map(_unescape_line, lines))).ljust(len(call[0]))


def _unescape_line(escaped: str) -> str:
    """Decode one line of a string literal, padded at its end to the length of `escaped`."""
    line = re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t", "r": ""}.get(escape[1], escape[1]), escaped)
    content = line.removesuffix("\n").removesuffix("\\")
    return content + line[len(content) :].rjust(len(escaped) - len(content))


def mask_cell_magic(text: str) -> str:
    if setup := SETUP_LINE.match(text):
        return text[: setup.start(1)] + "0;".ljust(len(setup[1])) + text[setup.end() :]
    match = CELL_MAGIC.match(text)
    return mask_text(match[0]) + text[match.end() :] if match else text


def convert_to_python(text: str) -> str:
    if text.lstrip().startswith(">>>"):
        prompt_or_output = r"(?m)^(?:[ \t]*+(?:>>>|\.\.\.)|.+)"
        text = re.sub(prompt_or_output, lambda match: mask_text(match[0]), text)
    parts, offset = [], 0
    while offset < len(text):
        if match := WRAPPER_PREFIX.match(text, offset):
            placeholder = "" if match[1] else "0;"  # a statement, which preserves the line's indentation
        elif match := NON_PYTHON_LINE.match(text, offset):
            placeholder = "_"
        if match:
            parts += [text[offset : match.start(2)], placeholder + mask_text(match[2])[len(placeholder) :]]
            offset = match.end(2)
        end = find_logical_line_end(text, offset)
        parts.append(text[offset:end])
        offset = end
    return "".join(parts)
