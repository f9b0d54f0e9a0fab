"""Print the names and signatures of the installed ArviZ, PyMC and Bambi as JSON.

usage: snapshot_api.py arviz|companions

Run it in an environment of each major version to refresh `arviz-N.json` and `companions-N.json` in
`arviz_audit/libraries/data`. `companions` selects PyMC and Bambi, whose releases follow ArviZ's.
"""

import importlib
import inspect
import json
import pkgutil
import sys
import warnings
from pathlib import Path

# Dotted paths of the classes whose method signatures are recorded.
CLASSES = ("pymc.Model", "bambi.Model")


def format_parameters(value):
    """Return the parameter names, with `*` before keyword-only ones, or None if `value` is not a function."""
    if not inspect.isfunction(value):
        return None
    names = []
    for parameter in inspect.signature(value).parameters.values():
        is_positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        if not is_positional and "*" not in names:
            names.append("*")
        if parameter.kind is not parameter.VAR_POSITIONAL:
            names.append("**" if parameter.kind is parameter.VAR_KEYWORD else parameter.name)
    return " ".join(names)


def list_members(value):
    return sorted(name for name in dir(value) if not name.startswith("__"))


def snapshot_arviz():
    import arviz
    import xarray

    public_members = {name: value for name, value in sorted(vars(arviz).items()) if not name.startswith("_")}
    is_v1 = not arviz.__version__.startswith("0.")
    data = xarray.DataTree() if is_v1 else arviz.InferenceData()
    return {
        "release": ".".join(arviz.__version__.split(".")[:2]),
        "names": {name: format_parameters(value) for name, value in public_members.items()},
        "rcParams": sorted(arviz.rcParams),
        "inference_data": " ".join(list_members(data)),
        "group": " ".join(list_members(data if is_v1 else xarray.Dataset())),
    }


def snapshot_module(path):
    """Map each name in the module `path` to its signature if PyMC or Bambi defines it, else to None."""
    try:
        module = importlib.import_module(path)
    except ImportError:  # an optional dependency, such as JAX, is missing; record only the module's path
        return None
    names = {}
    for name in dir(module):  # `dir` includes the names that `pymc.stats` loads lazily
        value = vars(module).get(name)
        is_defined_in_library = str(getattr(value, "__module__", "")).startswith(("pymc", "bambi"))
        if not name.startswith("__"):
            is_exported = not name.startswith("_") and (
                path.count(".") < 2 or get_defining_module(value) == path
            )
            names[name] = format_signature(value) if is_defined_in_library and is_exported else None
    return names


def get_defining_module(value):
    return getattr(value, "__module__", None)


def format_signature(value):
    if not inspect.isclass(value):
        return format_parameters(value)
    is_distribution = hasattr(value, "dist")  # a distribution's `__new__` forwards all arguments
    return None if is_distribution else strip_self_parameter(format_parameters(value.__init__))


def strip_self_parameter(signature):
    return signature and signature.partition(" ")[2]


def snapshot_class(path):
    module, _, name = path.rpartition(".")
    cls = getattr(importlib.import_module(module), name)
    return {
        name: strip_self_parameter(format_parameters(inspect.getattr_static(cls, name)))
        for name in list_members(cls)
    }


def snapshot_pymc_and_bambi():
    import bambi
    import pymc

    paths = ["pymc", "bambi"]
    for package in (pymc, bambi):
        paths += [
            module_info.name
            for module_info in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        ]
    # Snapshot the top-level packages first, because importing a submodule adds its name to its package.
    scopes = {path: snapshot_module(path) for path in paths} | {
        path: snapshot_class(path) for path in CLASSES
    }
    has_relocations = Path(pymc.__file__).with_name("_deprecations.py").exists()
    return {
        "names": {path: names and " ".join(names) for path, names in sorted(scopes.items())},
        "signatures": {
            f"{path}.{name}": signature
            for path, names in sorted(scopes.items())
            for name, signature in (names or {}).items()
            if signature
        },
        "relocated": importlib.import_module("pymc._deprecations")._RELOCATED if has_relocations else {},
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    snapshot = {"arviz": snapshot_arviz, "companions": snapshot_pymc_and_bambi}[sys.argv[1]]()
    print(json.dumps(snapshot, indent=1))
