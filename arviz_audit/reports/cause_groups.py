"""Group findings by the call that causes them, for the human-readable reports."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from arviz_audit.core.model import Finding, Location, RelatedLocation
from arviz_audit.reports.messages import get_priority_key


class CauseGroup(Struct):
    """One item of a report: a call with all the findings that it causes, or a single finding."""

    call: RelatedLocation | None  # None if no finding refers to a call
    groups: list[list[Finding]]  # most severe first; a group's findings differ only in location and evidence

    @property
    def findings(self) -> list[Finding]:
        return [finding for group in self.groups for finding in group]

    @property
    def top_finding(self) -> Finding:
        return self.groups[0][0]

    def is_call_location(self, location: Location) -> bool:
        return self.call is not None and location == self.call.place


def group_by_cause(findings: Iterable[Finding]) -> list[CauseGroup]:
    """Group `findings` by related call, in order of first occurrence. A finding at a call joins its group."""
    findings = list(findings)
    call_starts = {_get_start_key(finding.related[0].place) for finding in findings if finding.related}
    members: dict[object, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        start = _get_start_key(finding.related[0].place if finding.related else finding.place)
        members[start if start in call_starts else index].append(finding)
    return list(map(_build_cause_group, members.values()))


def _get_start_key(location: Location) -> tuple[object, ...]:
    return location.path, location.cell, location.line, location.column


def _build_cause_group(findings: list[Finding]) -> CauseGroup:
    if len(findings) == 1:
        return CauseGroup(next(iter(findings[0].related), None), [findings])
    groups: dict[object, list[Finding]] = defaultdict(list)
    findings.sort(key=get_priority_key)
    for finding in findings:
        message_key = finding.code, finding.severity, finding.confidence, finding.message, finding.advice
        groups[message_key, finding.fixable, finding.suggestion].append(finding)
    calls = [finding.related[0] for finding in findings if finding.related]
    # Prefer a generic label: one that quotes a variable's bounds does not apply to the other findings.
    generic_calls = (finding.related[0] for finding in findings if finding.related and not finding.quoted)
    return CauseGroup(next(generic_calls, calls[0]), list(groups.values()))
