"""Load `data/changes.toml` and `data/styles.toml`, which list what ArviZ 1 renamed or removed."""

from functools import cache
from pkgutil import get_data

import msgspec
from msgspec import Struct

DATA_PACKAGE = "arviz_audit.libraries.data"


class DistributionChange(Struct, forbid_unknown_fields=True):
    message: str
    advice: str
    consumers: frozenset[str] = frozenset()
    model_functions: frozenset[str] = frozenset()


class ApiChanges(Struct, forbid_unknown_fields=True):
    unchanged: frozenset[str]
    renamed: dict[str, str]
    modules: dict[str, str]
    removed: dict[str, str]
    nearest_calls: dict[str, str]
    renamed_keywords: dict[str, dict[str, str]]
    removed_keywords: dict[str, dict[str, str]]
    cosmetic_keywords: dict[str, frozenset[str]]
    renamed_rc_keys: dict[str, str]
    moved_library_names: dict[str, str]
    library_keywords: dict[str, dict[str, str]]
    pytensor_removed: dict[str, str]
    changed_distributions: dict[str, DistributionChange]
    nutpie_statistics: dict[str, str]
    bambi_values: dict[str, dict[str, str]]

    def get_name_advice(self, name: str) -> str:
        if name in self.renamed:
            return f"Use `{self.renamed[name]}`."
        return self.removed.get(
            name, "It has no direct successor: replace it, or hold this file at 0.x in the config."
        )

    def get_keyword_advice(self, function: str, keyword: str) -> str:
        if new_keyword := self.renamed_keywords.get(function, {}).get(keyword):
            return f"Write `{new_keyword}=` in place of `{keyword}`."
        plot_advice = self.removed_keywords["plots"] if function.startswith("plot_") else {}
        return (plot_advice | self.removed_keywords.get(function, {})).get(keyword, "")

    def is_cosmetic(self, function: str, keyword: str) -> bool:
        """Return whether `keyword` changes only the appearance of the plot that `function` draws."""
        keys = ("plots", function) if function.startswith("plot_") else ()
        return any(keyword in self.cosmetic_keywords.get(key, ()) for key in keys)


class RemovedStyles(Struct, forbid_unknown_fields=True):
    themes: dict[str, dict[str, object]]
    palettes: dict[str, list[str]]

    def __contains__(self, name: object) -> bool:
        return name in self.themes or name in self.palettes


@cache
def load_api_changes() -> ApiChanges:
    return msgspec.toml.decode(get_data(DATA_PACKAGE, "changes.toml") or b"", type=ApiChanges)


@cache
def load_removed_styles() -> RemovedStyles:
    return msgspec.toml.decode(get_data(DATA_PACKAGE, "styles.toml") or b"", type=RemovedStyles)
