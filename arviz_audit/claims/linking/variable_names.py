"""Index intervals by variable name, so that text that names a variable can be linked to them."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.claims.quoted_bounds import to_variable_key
from arviz_audit.documents.document import Document

_STOP_WORDS = """
    np az pm pd numpy arviz percentile quantile nanpercentile nanquantile hdi eti hpd hpdi axis dim prob
    summary values flatten ravel stack mean sample samples draw draws chain trace idata data fit posterior
    post predictive results result ci the and for with print plt ax label alpha color true false none
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


class VariableIndex:
    def __init__(self, document: Document, intervals: list[Interval]) -> None:
        self._document = document
        self._intervals = intervals

    @cached_property
    def keys_by_interval(self) -> dict[Interval, set[str]]:
        """The keys from `var_names` and saved rows. An interval without keys may cover any variable."""
        return {interval: get_variable_keys(interval) for interval in self._intervals}

    @cached_property
    def intervals_by_key(self) -> dict[str, list[Interval]]:
        index = defaultdict(list)
        for interval, names in self.keys_by_interval.items():
            for name in names:
                index[name].append(interval)
        return index

    def find_by_keys(self, keys: Collection[str]) -> set[Interval]:
        return {interval for key in keys for interval in self.intervals_by_key.get(key, ())[:200]}

    @cached_property
    def _words_by_interval(self) -> dict[Interval, set[str]]:
        """The variable keys or, for a call that names no variables, the words in its arguments."""
        words = {}
        for interval in self._intervals:
            may_cover_all = interval.call and not interval.call.name.canonical_name.endswith(("hdi", "eti"))
            call_text = (
                "" if may_cover_all or interval.origin_label else self._document.get_text(interval.span)[:300]
            )
            words[interval] = (
                self.keys_by_interval[interval]
                or set(re.findall(r"[a-z]{2,}", call_text.lower())) - STOP_WORDS
            )
        return words

    def find_by_row_names(self, names: Collection[str]) -> set[Interval]:
        """Return the intervals that match the table row `names` and, if any do, those with no words."""
        words = {word for name in names for word in (name, *name.split("_"))}
        matches = {interval for interval, keys in self._words_by_interval.items() if keys & words}
        return matches and matches | {
            interval for interval, keys in self._words_by_interval.items() if not keys
        }


def get_variable_keys(interval: Interval) -> set[str]:
    names = {*(interval.variables or ()), *(row.variable for row in interval.rows)}
    return {to_variable_key(part) for name in names for part in (name, name.partition("[")[0])}
