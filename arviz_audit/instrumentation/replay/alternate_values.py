"""Track the variables whose values would differ under the alternate defaults."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple

from .value_copies import UNKNOWN_INPUT_REASON, Unknown, are_equal

Variables = dict[str, Any]
ABSENT = object()


class ValuePair(NamedTuple):
    control: Any  # a copy of the real value at the time that this pair was recorded
    alternate: Any
    site_ids: frozenset[int]  # of the interval calls that the value depends on


class AlternateValues:
    def __init__(self, user_globals: Variables) -> None:
        self._globals = user_globals
        self._pairs: dict[str, ValuePair] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._pairs

    def is_unknown(self, name: str) -> bool:
        return name in self and type(self._pairs[name].alternate) is Unknown

    def get_site_ids(self, names: Iterable[str]) -> set[int]:
        return {site_id for name in names if name in self for site_id in self._pairs[name].site_ids}

    def find_rebound_names(self, snapshot: Variables) -> set[str]:
        return {name for name in self._pairs if snapshot.get(name) is not self._globals.get(name)}

    def build_variables(self, snapshot: Variables, reads: Iterable[str]) -> tuple[Variables, Variables]:
        """Return the variables for the control replay and those for the alternate replay."""
        control, alternate = dict(snapshot), dict(snapshot)
        for name in filter(self.__contains__, reads):
            pair = self._pairs[name]
            if type(pair.alternate) is not Unknown and not are_equal(
                pair.control, snapshot.get(name, ABSENT)
            ):
                self.mark_unknown([name], pair.site_ids)  # untracked code has mutated it
        for name, pair in self._pairs.items():
            alternate[name] = pair.alternate
            if type(pair.alternate) is Unknown:  # in both replays, to avoid a spurious difference
                control[name] = pair.control
        return control, {name: value for name, value in alternate.items() if value is not ABSENT}

    def remove_names(self, names: Iterable[str]) -> None:
        for name in names:
            self._pairs.pop(name, None)

    def mark_unknown(self, names: Iterable[str], site_ids: frozenset[int]) -> None:
        """Record that the variables `names` may differ, and that their alternate values are unknown."""
        for name in names:
            if not isinstance(self._globals.get(name), ModuleType):
                control, alternate = (Unknown(object(), UNKNOWN_INPUT_REASON) for _ in range(2))
                self._pairs[name] = ValuePair(control, alternate, site_ids)

    def track_aliases(
        self, names: Iterable[str], control: Variables, alternate: Variables, site_ids: frozenset[int]
    ) -> None:
        """Track `names` although they do not differ, so that they stay aliases of the tracked values."""
        for name in names:
            if (
                name not in self
                and name in control
                and name in alternate
                and are_equal(control[name], self._globals.get(name))
            ):
                self._pairs[name] = ValuePair(control[name], alternate[name], site_ids)

    def update_values(
        self, control: Variables, alternate: Variables, bindings: set[str], site_ids: frozenset[int]
    ) -> None:
        """Update the tracked values from `control` and `alternate`, the final variables of each replay."""
        for name in {*control, *alternate, *bindings}:
            pair = ValuePair(control.get(name, ABSENT), alternate.get(name, ABSENT), site_ids)
            real_value, previous = self._globals.get(name, ABSENT), self._pairs.get(name)
            if previous and name not in bindings and are_equal(previous.alternate, pair.alternate):
                pair = pair._replace(site_ids=previous.site_ids)
            if name.startswith("__") or are_equal(pair.control, pair.alternate):
                self.remove_names([name])
            elif type(pair.alternate) is Unknown or not are_equal(pair.control, real_value):
                self.mark_unknown([name], pair.site_ids)
            else:
                self._pairs[name] = pair
