"""Patch a library's functions as soon as it is imported, before other code can reference the originals."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any


class _HookLoader:
    def __init__(self, loader: Any, callbacks: list[Callable[[ModuleType], None]]) -> None:
        self._loader, self._callbacks = loader, callbacks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in self._callbacks:
            callback(module)


class _HookFinder:
    def __init__(self) -> None:
        self.callbacks: dict[str, list[Callable[[ModuleType], None]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path if name in self.callbacks else ():
            spec: Any = (
                finder is not self and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            )
            if spec and spec.loader:
                spec.loader = _HookLoader(spec.loader, self.callbacks[name])
                return spec  # type: ignore[no-any-return]
        return None


_FINDER = _HookFinder()


def add_import_hook(module_names: Collection[str], callback: Callable[[ModuleType], None]) -> None:
    """Call `callback` with each of `module_names` once it is imported. Hooks run in registration order."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    for name in module_names:
        _FINDER.callbacks.setdefault(name, []).append(callback)
        if name in sys.modules:  # already imported by IPython or a startup file
            callback(sys.modules[name])


def add_pre_call_hook(owner: type, method_name: str, hook: Callable[..., None]) -> None:
    """Patch a method of `owner` so that it first calls `hook` with the instance and the argument values."""
    method = getattr(owner, method_name)

    @functools.wraps(method)
    def call_with_hook(*args: Any, **kwargs: Any) -> Any:
        hook(*args, *kwargs.values())
        return method(*args, **kwargs)

    setattr(owner, method_name, call_with_hook)


def replace_references(replacements: dict[Any, Any]) -> None:
    """Apply `replacements` in `__main__` and in the libraries, which import each other's functions."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("arviz", "bambi", "pymc", "numpyro", "preliz", "__main__")):
            for key, value in list(vars(module).items()):
                if type(value) is FunctionType and value in replacements:
                    setattr(module, key, replacements[value])
