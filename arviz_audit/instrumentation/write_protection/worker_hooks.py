"""Install the write guard in worker processes that are not forked, and so do not inherit it.

These are joblib's workers, and those of `multiprocessing` on macOS, on Windows, and from Python 3.14 on
Linux.
"""

from __future__ import annotations

import os
from typing import Any

from ..import_hooks import add_import_hook

SPAWN_MODULES = ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn")
PACKAGE_NAME = __name__.removesuffix(".write_protection.worker_hooks")
INIT_PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
BOOTSTRAP_CODE = f"""
import sys
from importlib import import_module, util
spec = util.spec_from_file_location({PACKAGE_NAME!r}, {INIT_PATH!r})
sys.modules[spec.name] = util.module_from_spec(spec)
module = import_module({PACKAGE_NAME!r} + ".write_protection.filesystem_hooks")
module.WriteGuard(*arguments).install_hooks()
"""


class _GuardInstaller:
    """Installs the write guard when a worker unpickles it, which happens before any user code runs."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (BOOTSTRAP_CODE, {"arguments": self._arguments})


def protect_workers(*arguments: Any) -> None:
    """Make each spawned worker install `WriteGuard(*arguments)`."""

    def patch_spawn_module(module: Any) -> None:
        original = module.get_preparation_data

        def get_preparation_data(*args: Any, **kwargs: Any) -> dict[str, Any]:
            return {**original(*args, **kwargs), PACKAGE_NAME: _GuardInstaller(arguments)}

        module.get_preparation_data = get_preparation_data

    add_import_hook(SPAWN_MODULES, patch_spawn_module)
