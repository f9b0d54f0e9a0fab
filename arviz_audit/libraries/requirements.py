"""The packages and minimum versions that ported code requires."""

from collections.abc import Collection

from arviz_audit.libraries.releases import COMPATIBLE_VERSIONS, RECOMMENDED_RELEASE

# For each package, its first release that runs the ported code, and the reason for that minimum.
MIN_VERSIONS = {
    **{
        package: (first_v1.removesuffix(".0.0.dev0"), "its earlier releases need ArviZ 0.x")
        for package, (_, first_v1) in COMPATIBLE_VERSIONS.items()
        if first_v1
    },
    "arviz": (RECOMMENDED_RELEASE, "it needs Python 3.12"),
    "arviz-stats": (RECOMMENDED_RELEASE, "ArviZ takes the arviz-stats of its own minor version"),
    "bambi": ("0.21", "its earlier releases need ArviZ 0.x, or take other arguments"),
    "python": ("3.12", "ArviZ 1 needs it"),
}
V0_ONLY_PACKAGES = tuple(
    name for name, (_, first_v1) in COMPATIBLE_VERSIONS.items() if not first_v1 and name != "python"
)
ALWAYS_REQUIRED = {
    "matplotlib": "ArviZ 1 does not bring it, and without it draws nothing",
    "h5netcdf": "`to_netcdf`, `from_netcdf` and `load_arviz_data` need it",
    "h5py": "h5netcdf needs it",
}


def get_required_packages(libraries: Collection[str]) -> dict[str, str]:
    """Return the packages that a ported file which imports `libraries` requires, each with its reason."""
    pinned = ["arviz", *(name for name in ("pymc", "bambi") if name in libraries)]
    pinned += ["pymc"] if "pymc3" in libraries else []
    optional = {"zarr": "`to_zarr` and `from_zarr` need it"} if "zarr" in libraries else {}
    return {name: MIN_VERSIONS[name][1] for name in pinned} | ALWAYS_REQUIRED | optional
