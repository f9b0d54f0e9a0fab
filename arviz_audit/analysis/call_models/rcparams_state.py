"""The kind and level that rcParams and `arvizrc` hold at a point in the code."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from arviz_audit.analysis.model.values import UNKNOWN, Const, DictValue, Value, join_values
from arviz_audit.analysis.rcparams.arvizrc import read_arvizrc
from arviz_audit.libraries.rcparams_keys import KIND_KEY, LEVEL_KEYS, OBSERVED_DISPLAY_KEY


class RcParams(Struct, frozen=True):
    """The tracked rcParams values. A field is None while it has ArviZ's default."""

    kind: Value | None = None
    level: Value | None = None
    old_level: Value | None = None  # on 0.x, writes through the preview packages do not affect `arviz`
    import_time_level: Value | None = None  # Bambi 0.18 and later read the level once, at import
    observed_display: Value | None = None

    def replace_key(self, key: object, value: Value, is_preview: bool = False) -> RcParams:
        if key in LEVEL_KEYS:
            return replace(self, level=value, old_level=self.old_level if is_preview else value)
        if key == OBSERVED_DISPLAY_KEY:
            return replace(self, observed_display=value)
        return replace(self, kind=value) if key == KIND_KEY else self

    def apply_settings(self, settings: Value, is_preview: bool = False) -> RcParams:
        result = self
        if not isinstance(settings, DictValue) or settings.other_value:
            result = replace(self, kind=UNKNOWN, level=UNKNOWN, old_level=UNKNOWN)
        for key, value in settings.entries.items() if isinstance(settings, DictValue) else ():
            result = result.replace_key(key, value, is_preview)
        return result

    def join_with(self, other: RcParams) -> RcParams:
        """Return the state where two control flow paths, with this state and `other`, merge."""
        if other is self:
            return self
        pairs = zip(astuple(self), astuple(other), strict=True)
        return RcParams(
            *(
                join_values(left, right) if left and right else (left or right) and UNKNOWN
                for left, right in pairs
            )
        )


def read_initial_rcparams(document_path: Path) -> RcParams:
    result = RcParams()
    for key, text in read_arvizrc(document_path.absolute().parent).items():
        try:
            result = result.replace_key(key, Const(float(text)))
        except ValueError:
            result = result.replace_key(key, Const(text))
    return replace(result, import_time_level=result.level)
