"""Regular expressions that are compiled on first use, since a short run needs few of them."""

import re
from typing import Any, AnyStr, cast

PATTERN_ATTRIBUTES = [name for name in dir(re.Pattern) if not name.startswith("_")]


class _CompiledPattern:
    """Holds the bound methods of a compiled pattern. It has no `__getattr__`, which would slow each call."""


class _LazyPattern:
    def __init__(self, source: Any, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        pattern = re.compile(*self._arguments)
        vars(self).update({member: getattr(pattern, member) for member in PATTERN_ATTRIBUTES})
        self.__class__ = cast(Any, _CompiledPattern)
        return getattr(pattern, name)


def compile_lazily[AnyStr: (bytes, str)](source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))
