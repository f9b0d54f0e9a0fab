"""The options of a rerun. Importing this module loads no kernel dependencies."""

from msgspec import Struct


class RerunError(Exception):
    """The requested run cannot start. The message gives the cause and the remedy."""


class RerunOptions(Struct, frozen=True):
    python: str | None = None  # default: the active environment, the project's, then `sys.executable`
    timeout: float = 3600.0  # seconds, for each document
    jobs: int = 1
    dask: str | None = None  # the address of a scheduler whose workers share this file system
    in_place: bool = False  # run in the project itself, not in a temporary copy
    draws: tuple[str, ...] = ()  # paths of saved posteriors that replace sampler calls
