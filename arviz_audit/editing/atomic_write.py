"""Replace a file atomically with its edited version."""

import os
from contextlib import suppress
from pathlib import Path

from arviz_audit.documents.document import Document


class WriteError(Exception):
    """The file was not modified. The message gives the reason."""


def save_document(original: Document, edited: Document) -> None:
    path = Path(os.path.realpath(original.path))
    try:
        # A rename needs only the directory's write permission, so it would bypass the file's.
        if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise WriteError("it is read-only")
        if path.read_bytes() != original.raw:
            raise WriteError("it changed after it was read")
        write_atomically(path, edited.raw)
    except OSError as error:
        raise WriteError(f"it cannot be written ({error.strerror})") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` atomically, keeping its mode and owner. Raises `OSError`."""
    temp_path = path.with_name(f".arviz-audit-{os.urandom(6).hex()}.tmp")
    try:
        with temp_path.open("xb") as stream:
            if path.exists():
                status = path.stat()
                with suppress(OSError, AttributeError):  # chown needs privileges, and Windows lacks it
                    os.chown(temp_path, status.st_uid, status.st_gid)
                temp_path.chmod(status.st_mode)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)
