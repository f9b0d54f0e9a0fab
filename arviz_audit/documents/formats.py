"""Select the reader for a file by its suffix, and enforce the size limits."""

import stat
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from importlib import import_module
from pathlib import Path

from arviz_audit.documents.document import Document, FileSkipped, ReadError

MEGABYTE = 2**20
MAX_FILE_BYTES = 512 * MEGABYTE
MAX_TEXT_BYTES = 16 * MEGABYTE  # code and prose, without a notebook's outputs

# Given as `module:function` strings, so that a run imports only the readers that it needs.
READERS = {
    ".py": "script:read_script",
    ".ipynb": "ipynb:read_notebook",
    ".qmd": "markdown:read_markdown",
    ".md": "markdown:read_markdown",
    ".myst": "markdown:read_markdown",
    ".rst": "latex_rst:read_rst",
    ".tex": "latex_rst:read_tex",
}
EXPLICIT_PATH_READERS = {**READERS, ".rmd": READERS[".qmd"]}  # directory traversal skips R Markdown


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("it is not a regular file")
        _check_size_limit(MAX_FILE_BYTES, status.st_size, "it")
        return path.read_bytes()
    except OSError as error:
        raise ReadError(f"it cannot be opened ({error.strerror})") from error


def is_documentation_file(path: Path, raw: bytes) -> bool:
    """Return whether the file is reStructuredText, LaTeX, or Markdown that is not a notebook."""
    if path.suffix.lower() != ".md":
        return path.suffix.lower() in (".rst", ".tex")
    from arviz_audit.documents.markdown import is_notebook

    return not is_notebook(path, raw.decode("utf-8-sig", "replace"))


def read_document(path: Path, raw: bytes) -> Document:
    """Parse `raw` by the suffix of `path`, by default as Python. Raises `ReadError` or `FileSkipped`."""
    if path.name.startswith("._"):
        raise FileSkipped("macOS metadata file")
    if raw.startswith(b"version https://git-lfs."):
        raise ReadError("it is a Git LFS pointer; run `git lfs pull`")
    if raw.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise ReadError("its encoding is UTF-16, not UTF-8")
    suffix = path.suffix.lower()
    if suffix != ".ipynb":
        _check_size_limit(MAX_TEXT_BYTES, len(raw), "it")
    module_name, reader_name = EXPLICIT_PATH_READERS.get(suffix, READERS[".py"]).split(":")
    try:
        document: Document = getattr(import_module(f"{__package__}.{module_name}"), reader_name)(path, raw)
    except UnicodeDecodeError as error:
        raise ReadError(f"its encoding is not {error.encoding.upper()} ({error.reason})") from error
    _check_size_limit(MAX_TEXT_BYTES, sum(map(len, document.texts.values())), "its code and text")
    document.is_documentation = is_documentation_file(path, raw)
    return document


def _check_size_limit(limit: int, size: int, subject: str) -> None:
    if size > limit:
        raise ReadError(
            f"{subject} is {size / MEGABYTE:.1f} MB, past the size limit of {limit // MEGABYTE} MB"
        )
