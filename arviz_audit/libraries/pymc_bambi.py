"""API changes in the releases of PyMC, PyTensor and Bambi that an upgrade to ArviZ 1 requires."""

from functools import cache
from itertools import accumulate
from pkgutil import get_data

import msgspec
from msgspec import Struct

from arviz_audit.core.model import MajorVersion
from arviz_audit.libraries.api_changes import DATA_PACKAGE, load_api_changes

RELEASE_TITLES = {"pymc": "PyMC 6", "bambi": "Bambi 0.18", "pytensor": "PyTensor 3"}
SNAPSHOT_RELEASES = {"pymc": "6.5", "bambi": "0.21", "pytensor": "3.4"}  # of the ArviZ 1 snapshot
# These functions have compatible signatures or take `**kwargs`, but some calls behave differently.
CHANGED_CALLS = frozenset({"sample", "sample_posterior_predictive", "sample_smc"})
BAMBI_MODEL_PATHS = ("bambi.Model", "bambi.models.Model")
PYTENSOR_CONFIG = "pytensor.config"
# Deprecated modules that an import statement still finds, but attribute access does not.
UNLOADED_MODULES = ("pytensor.tensor.nlinalg", "pytensor.tensor.slinalg")
SMC_STATISTICS = ("accept_rate", "beta", "log_marginal_likelihood")
SAMPLER_FUNCTIONS = ("sample", "sample_smc", "fit", "sample_numpyro_nuts", "sample_blackjax_nuts")
DISCRETE_DISTRIBUTIONS = frozenset(
    {
        "Bernoulli",
        "BetaBinomial",
        "Binomial",
        "Categorical",
        "DiracDelta",
        "DirichletMultinomial",
        "Geometric",
    }
    | {"DiscreteUniform", "DiscreteWeibull", "HyperGeometric", "Multinomial", "NegativeBinomial", "Poisson"}
    | {"OrderedLogistic", "OrderedMultinomial", "OrderedProbit", "HurdleNegativeBinomial", "HurdlePoisson"}
    | {"ZeroInflatedBinomial", "ZeroInflatedNegativeBinomial", "ZeroInflatedPoisson"}
)
# Whether these distributions are discrete depends on the distribution that they wrap.
WRAPPER_DISTRIBUTIONS = frozenset(
    {"Censored", "CustomDist", "DensityDist", "Mixture", "Simulator", "Truncated"}
)
DATA_CONTAINERS = frozenset({"Data", "MutableData", "ConstantData"})


class LibrarySnapshot(Struct):
    """The names and signatures of PyMC and Bambi, as `tools/snapshot_api.py` records them."""

    names: dict[str, str | None]  # by module; None if the module could not be imported
    signatures: dict[str, str]
    relocated: dict[str, str]  # the new module of each deprecated top-level name


class MovedName(Struct, frozen=True):
    """A name that the new release has moved or removed."""

    path: str  # the shortest affected prefix of the dotted path
    replacement: str = ""
    is_deprecated_alias: bool = False  # the old path still works, with a warning
    existed_before: bool = True  # in the last release that supports ArviZ 0.x
    advice: str = "It has no successor in that place."  # applies if `replacement` is empty


@cache
def load_library_snapshot(major_version: MajorVersion) -> LibrarySnapshot:
    return msgspec.json.decode(
        get_data(DATA_PACKAGE, f"companions-{major_version.value}.json") or b"", type=LibrarySnapshot
    )


@cache
def _get_module_names(module: str, major_version: MajorVersion) -> frozenset[str] | None:
    names = load_library_snapshot(major_version).names.get(module)
    return None if names is None else frozenset(names.split())


def _find_missing_prefix(path: str, major_version: MajorVersion) -> str:
    """Return the prefix of `path` up to the first name that its module lacks; empty if there is none."""
    module, *attributes = path.split(".")
    for name in attributes:
        names, prefix = _get_module_names(module, major_version), f"{module}.{name}"
        if names is None or name.startswith("__"):
            break
        if name not in names and prefix not in load_library_snapshot(major_version).names:
            return prefix
        module = prefix
    return ""


def _find_pytensor_move(path: str) -> MovedName | None:
    """Return the row for the shortest prefix of `path` that has one. PyTensor has no snapshot."""
    for prefix in accumulate(path.split("."), "{}.{}".format):
        if replacement := load_api_changes().moved_library_names.get(prefix):
            return MovedName(prefix, replacement, is_deprecated_alias=prefix in UNLOADED_MODULES)
        if advice := load_api_changes().pytensor_removed.get(prefix):
            return MovedName(prefix, advice=advice)
    return None


@cache
def find_moved_name(path: str) -> MovedName | None:
    """Return how the PyMC, PyTensor or Bambi name `path` was moved or removed; None if it is unchanged."""
    if path.partition(".")[0] not in RELEASE_TITLES or "." not in path:
        return None
    if path.startswith("pytensor."):
        return _find_pytensor_move(path)
    missing = _find_missing_prefix(path, MajorVersion.V1)
    for old, new in load_api_changes().moved_library_names.items():
        if f"{path}.".startswith(f"{old}."):
            return MovedName(old, new, is_deprecated_alias=not missing)
    if not missing:
        return None
    module, _, name = missing.rpartition(".")
    if module == "pymc":
        forwarding_modules = (
            new_module
            for new_module in ("pymc.plots", "pymc.stats")
            if name in (_get_module_names(new_module, MajorVersion.V1) or ())
        )
        if new_module := load_library_snapshot(MajorVersion.V1).relocated.get(name) or next(
            forwarding_modules, ""
        ):
            return MovedName(missing, f"{new_module}.{name}", is_deprecated_alias=True)
    existed_before = not _find_missing_prefix(missing, MajorVersion.V0)
    new_modules = [
        new_module
        for new_module in load_library_snapshot(MajorVersion.V1).names
        if new_module.endswith(f".{name}") and module == "pymc"
    ]
    return MovedName(
        missing,
        new_modules[0] if existed_before and len(new_modules) == 1 else "",
        existed_before=existed_before,
    )


def get_parameters(path: str, major_version: MajorVersion) -> str | None:
    return load_library_snapshot(major_version).signatures.get(path)


@cache
def has_changed_calls(path: str) -> bool:
    """Return whether some call of `path` may fail or behave differently in the new release."""
    library, *names = path.split(".")
    if library not in RELEASE_TITLES or library == "pytensor":
        return path in (PYTENSOR_CONFIG, f"{PYTENSOR_CONFIG}.change_flags")
    if path in BAMBI_MODEL_PATHS or not load_api_changes().changed_distributions.keys().isdisjoint(names):
        return True
    if path.rpartition(".")[2] in CHANGED_CALLS or path in load_api_changes().library_keywords:
        return True
    old, new = (get_parameters(path, major_version) for major_version in MajorVersion)
    return bool(old and new and not new.startswith(old.removesuffix("**").removesuffix("* ").strip()))
