"""Format an edit as a unified diff."""

import difflib
import re

from arviz_audit.documents.document import Document


def format_unified_diff(
    original: Document, edited: Document, display_path: str, new_cell: int | None = None
) -> str:
    """Return the diff of a text file, valid for `git apply`, or of each changed cell of a notebook.

    `new_cell` is the number of an inserted cell. Cells are named by their numbers in the edited notebook.
    """
    lines = []
    for cell, new in edited.texts.items():
        is_shifted = cell is not None and new_cell is not None and cell > new_cell
        old = "" if cell and cell == new_cell else original.texts[cell and cell - is_shifted]
        if old == new:
            continue
        if cell is None:
            bom = "\ufeff" if original.encoding == "utf-8-sig" else ""
            old, new, name = bom + old, bom + new, display_path + "\t" * (" " in display_path)
        else:
            old, new, name = old and old + "\n", new + "\n", f"{display_path}:cell {cell}"
        for line in difflib.unified_diff(_split_lines(old), _split_lines(new), f"a/{name}", f"b/{name}"):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _split_lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*+\n|[^\n]++", text)
