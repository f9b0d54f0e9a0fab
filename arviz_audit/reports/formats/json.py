"""The `json` format. Within a schema version, keys may be added but never removed or changed."""

import re
from typing import Any

import msgspec
from msgspec.structs import asdict

from arviz_audit import __version__
from arviz_audit.core.model import Finding, Location
from arviz_audit.reports.fingerprint import iter_fingerprints
from arviz_audit.reports.result import Result

SCHEMA_VERSION = 1


def render_report(result: Result) -> str:
    report: dict[str, Any] = {
        "schema": SCHEMA_VERSION,
        "version": __version__,
        "files": result.files,
        "findings": list(
            map(_serialize_finding, result.findings, iter_fingerprints(result.findings), strict=True)
        ),
        "summary": {
            "errors": len(result.errors),
            "warnings": len(result.warnings),
            "unread": result.unread,
            "skipped": dict(result.skipped),
            "skipped_cells": result.skipped_cells,
            "suppressed": result.suppressed,
            "baselined": result.baselined,
            "hidden_warnings": result.hidden_warnings,
            "rules_off": result.rules_off,
            "stale": result.stale,
            "fixed": result.fixed,
            "assumed": dict(result.assumed),
        },
        "notes": result.notes,
    }
    if result.runs is not None:
        report["runs"] = runs = msgspec.to_builtins(result.runs)
        for interval in (interval for run in runs for interval in run["intervals"]):
            del interval["density"]  # only the audit page draws it
        report["not_run"] = result.not_run
    if result.migrated is not None:
        report["migrated"] = [
            asdict(file)
            | {"notes": [_serialize_location(note.place) | {"text": note.text} for note in file.notes]}
            for file in result.migrated
        ]
        report["requirements"] = result.requirements
    if result.verified is not None:
        report["verified"] = verified = msgspec.to_builtins(result.verified)
        for file in verified:
            del file["figures"]  # only the audit page shows them
    return encode_json(report)


def encode_json(value: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
    # JSON allows unescaped C1 control characters, which some terminals interpret.
    return text if text.isascii() else re.sub("[\x80-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _serialize_location(location: Location) -> dict[str, Any]:
    return {
        "path": location.path,
        "cell": location.cell,
        "line": location.line,
        "end_line": location.end_line,
        "column": location.column,
        "end_column": location.end_column,
        "file_line": location.file_line,
    }


def _serialize_finding(finding: Finding, fingerprint: str) -> dict[str, Any]:
    return _serialize_location(finding.place) | {
        "code": finding.code,
        "name": finding.name,
        "family": finding.family,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "message": finding.message,
        "advice": finding.advice,
        "suggestion": finding.suggestion,
        "evidence": finding.evidence,
        "claimed": finding.claimed,
        "actual": finding.actual,
        "quoted": finding.quoted,
        "related": [
            _serialize_location(related.place) | {"label": related.label} for related in finding.related
        ],
        "fixable": finding.fixable,
        "fingerprint": fingerprint,
    }
