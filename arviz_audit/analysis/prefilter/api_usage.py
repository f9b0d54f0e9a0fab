"""Text searches for uses of ArviZ, of its results, and of PyMC, Bambi and PyTensor."""

import re
from functools import cache, cached_property

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.words import extract_words
from arviz_audit.libraries import compat_index
from arviz_audit.libraries.inference_groups import DISTINCTIVE_GROUPS

# Each pattern starts with a literal, which the regular expression engine finds quickly.
ARVIZ_ALIAS = compile_lazily(r"az(?:\.(?<!\waz\.)|stats|\b(?<=[ ,(=]az)(?=[,)\s]))")
PYMC_BAMBI_IMPORT = compile_lazily(r"import (?:[\w., ]{0,80}, ?)?(pymc3?|bambi)(\.[\w.]++)?(?: as (\w++))?")
PYTENSOR_IMPORT = compile_lazily(r"(pytensor)\b(\.[\w.]++)?(?: as (\w++))?")
PYMC_BAMBI_FROM_IMPORT = compile_lazily(
    r"from ((?:pymc3?|bambi)(?:\.[\w.]++)?) import (\([^)]{0,2000}|[^\n]{0,400})"
)
PYTENSOR_FROM_IMPORT = compile_lazily(r"from (pytensor(?:\.[\w.]++)?) import (\([^)]{0,2000}|[^\n]{0,400})")
VARIABLE_NAME = compile_lazily(r"""\.[A-Z]\w++\(\s*+["']([^"'\n]++)""")
DIMENSIONS = compile_lazily(r"(?:dims ?=|coords\w*+ ?[=(]|add_coord\()\s*+(?:\{[^}]{0,2000}|.{0,400})")
IMPORTED_NAME = compile_lazily(r"(\w++|\*)(?: as (\w++))?")
GROUP_ACCESS = compile_lazily(
    rf"\.(?:{'|'.join(sorted(DISTINCTIVE_GROUPS))}|add_groups|_groups|to_datatree)\b"
)
COMPAT_FUNCTION = compile_lazily(
    rf"{compat_index.COMPAT_PREFIX}(?:{'|'.join(compat_index.ENTRY_POINT_NAMES)})\b"
)
IDATA_ACCESS = compile_lazily(
    r"ata(?i:(?<=idata)|(?<=nfdata)|(?<=nf_data)|(?<=ncedata)|(?<=nce_data))\w*+[.\[]"
)
BOUND_LOOKUP = compile_lazily(r"""hdi(?:_[\d.]{1,6}%["']| ?= ?["'](?:low|high)er)""")
BAMBI_METHODS = (".predict(", ".fit(", ".prior_predictive(", ".plot_priors(")
SAMPLER_KEYWORDS = ("sample", "inference_data", "nutpie", "compute_log", "pm.fit")
REGEX_USAGE = compile_lazily(r"\bre\.|regex|match|pattern", re.IGNORECASE)


def may_call_idata_groups(code: str) -> bool:
    """Return whether `code` calls `.groups()` and has no regex whose match could be the receiver."""
    return ".groups()" in code and REGEX_USAGE.search(code) is None


def may_have_invalid_variable_name(code: str) -> bool:
    """Return whether a model variable or dimension in `code` may have a slash, or both share a name."""
    variable_names = VARIABLE_NAME.findall(code)
    dimensions = " ".join(DIMENSIONS.findall(code)) if variable_names else ""
    return "/" in dimensions + "".join(variable_names) or not extract_words(dimensions).isdisjoint(
        variable_names
    )


@cache
def _compile_usage_pattern(name: str) -> re.Pattern[str]:
    """Return a regex that matches each use of `name` and captures the attribute path that follows."""
    return re.compile(rf"{re.escape(name)}(?<![\w.]{re.escape(name)})\b((?:\.\w++)*+)")


def _find_imported_names(
    code: str, import_pattern: re.Pattern[str], from_pattern: re.Pattern[str]
) -> dict[str, str]:
    """Map each name that the matching import statements in `code` bind to its dotted path."""
    paths = {
        alias or package: package + submodule * bool(alias)
        for package, submodule, alias in import_pattern.findall(code)
    }
    for module, names in from_pattern.findall(code):
        paths |= {alias or name: f"{module}.{name}" for name, alias in IMPORTED_NAME.findall(names)}
    return paths


def _uses_changed_name(code: str, imported_names: dict[str, str], import_pattern: re.Pattern[str]) -> bool:
    from arviz_audit.libraries.api_snapshots import may_change_on_upgrade

    paths = {
        path + attribute_path
        for name, path in imported_names.items()
        for attribute_path in _compile_usage_pattern(name).findall(code)
    }
    paths |= {package + submodule for package, submodule, _ in import_pattern.findall(code)}
    return any(map(may_change_on_upgrade, paths))


class ApiUsage:
    """The textual indicators of ArviZ, PyMC, Bambi and PyTensor usage in one document's code."""

    def __init__(self, code: str) -> None:
        self._code = code

    @property
    def has_usage(self) -> bool:
        return (
            "pymc3" in self._code
            or self.may_occur_in(self._code)
            or ARVIZ_ALIAS.search(self._code) is not None
            or "*" in self._pymc_bambi_names
            or (bool(self._pymc_bambi_names) and may_have_invalid_variable_name(self._code))
        )

    def may_occur_in(self, fragment: str) -> bool:
        """Return whether `fragment`, such as a function's source, may use the libraries by its text alone."""
        return (
            any(word in fragment for word in ("arviz", "azstats", ".az.", '"pps"', "'pps'"))
            or (compat_index.COMPAT_PREFIX in fragment and COMPAT_FUNCTION.search(fragment) is not None)
            or GROUP_ACCESS.search(fragment) is not None
            or IDATA_ACCESS.search(fragment.lower() if "ATA" in fragment else fragment) is not None
            or BOUND_LOOKUP.search(fragment) is not None
            or (".groups()" in fragment and may_call_idata_groups(self._code))
            or ("groups=" in fragment and ".sel(" in fragment)
            or (bool(self._pymc_bambi_names) and self._uses_pymc_or_bambi(fragment))
            or (
                bool(self._pytensor_names)
                and _uses_changed_name(fragment, self._pytensor_names, PYTENSOR_IMPORT)
            )
        )

    @property
    def has_pymc_or_bambi(self) -> bool:
        return bool(self._pymc_bambi_names)

    def _uses_pymc_or_bambi(self, fragment: str) -> bool:
        if any(word in fragment for word in (*SAMPLER_KEYWORDS, *BAMBI_METHODS)):
            return True
        return _uses_changed_name(fragment, self._pymc_bambi_names, PYMC_BAMBI_IMPORT)

    @cached_property
    def _pymc_bambi_names(self) -> dict[str, str]:
        """The dotted path of each name that is bound to PyMC, Bambi or one of their members."""
        if "pymc" not in self._code and "bambi" not in self._code:
            return {}
        return _find_imported_names(self._code, PYMC_BAMBI_IMPORT, PYMC_BAMBI_FROM_IMPORT)

    @cached_property
    def _pytensor_names(self) -> dict[str, str]:
        if "pytensor" not in self._code:
            return {}
        return _find_imported_names(self._code, PYTENSOR_IMPORT, PYTENSOR_FROM_IMPORT)
