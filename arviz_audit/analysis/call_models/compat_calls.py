"""The interval of a compat function that `migrate` copied into a project."""

from msgspec.structs import replace

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, Evidence, MajorVersion


def convert_to_compat_interval(original: Interval) -> Interval | None:
    """Return `original` with its 0.x spec on both versions, and without `call`, so that no fix edits it."""
    if MajorVersion.V0 not in original.major_versions and not original.is_opaque:
        return None
    return replace(
        original,
        new=original.old,
        kind_evidence=Evidence.ARGUMENT,
        call=None,
        major_versions=BOTH_MAJOR_VERSIONS,
        fails_on_upgrade=False,
    )
