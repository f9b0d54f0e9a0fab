"""Caches of file system state that are valid for one run."""

from collections.abc import Callable
from functools import lru_cache
from typing import cast

_clear_callbacks: list[Callable[[], None]] = []


def cache_per_run[**Parameters, Result](
    max_size: int | None = None,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    def wrap_function(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        cached = lru_cache(max_size)(function)
        _clear_callbacks.append(cached.cache_clear)
        return cast(Callable[Parameters, Result], cached)

    return wrap_function


def clear_run_caches() -> None:
    """Clear all per-run caches. In a long-lived process, such as a kernel, files change between runs."""
    for clear in _clear_callbacks:
        clear()
