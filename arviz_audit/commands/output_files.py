"""Write a report or a baseline file, without overwriting a script or notebook."""

import os
from pathlib import Path

from arviz_audit.core.errors import SetupError
from arviz_audit.documents.formats import READERS, is_documentation_file
from arviz_audit.editing.atomic_write import write_atomically


def validate_output_path(path: str) -> None:
    """Raise `SetupError`, before the run, if `path` has no directory or is a script or notebook."""
    file = Path(os.path.realpath(path))
    if not file.parent.is_dir():
        raise SetupError(f"Cannot write {path}: its folder does not exist.")
    if (
        file.suffix.lower() in READERS
        and file.is_file()
        and not (file.suffix.lower() == ".md" and is_documentation_file(file, file.read_bytes()))
    ):
        raise SetupError(f"{path} is a script or a notebook, and would be overwritten. Name another file.")


def save_text(path: str, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as a pipe
            Path(path).write_bytes(content)
        else:
            write_atomically(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise SetupError(f"Cannot write {path} ({error.strerror}).") from error
