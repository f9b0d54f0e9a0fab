"""Detect conflicting pins: one package that requires ArviZ 0.x and another that requires 1.x."""

from arviz_audit.libraries.releases import COMPATIBLE_VERSIONS
from arviz_audit.project.dependencies.constraints import Pins

# Only these packages can require 0.x. A downstream library may declare no upper bound, in which case it
# installs with either major version.
CORE_PACKAGES = ("arviz", "pymc", "pymc-base", "bambi")


def find_pin_conflict(pins: Pins) -> tuple[str, str] | None:
    """Return a package that is pinned to a release for 0.x and one that is pinned to a release for 1.x."""
    v0_packages = (
        name
        for name in CORE_PACKAGES
        if (v0_range := COMPATIBLE_VERSIONS[name][0]) and pins.is_within(name, *v0_range)
    )
    v1_packages = (
        name
        for name, (_, first_v1) in COMPATIBLE_VERSIONS.items()
        if first_v1 and pins.is_within(name, first_v1)
    )
    pair = next(v0_packages, ""), next(v1_packages, "")
    return pair if all(pair) else None
