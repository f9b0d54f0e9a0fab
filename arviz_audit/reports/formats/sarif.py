"""The `sarif` format: SARIF 2.1.0, within the limits of GitHub code scanning."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import quote

from arviz_audit import __version__
from arviz_audit.core.model import Finding, Location
from arviz_audit.engine.registry import Rule, load_rules
from arviz_audit.reports.fingerprint import iter_fingerprints
from arviz_audit.reports.formats.json import encode_json
from arviz_audit.reports.messages import format_annotation_message, sort_by_priority
from arviz_audit.reports.result import Result
from arviz_audit.workspace.targets import to_relative_path

MAX_RESULTS = 25_000
MAX_DESCRIPTION_LENGTH = 1024


def render_report(result: Result) -> str:
    findings = sort_by_priority(result.findings)[:MAX_RESULTS]
    notices = [("error", failure) for failure in result.failures]
    if len(findings) < len(result.findings):
        notices.append(
            ("warning", f"Only the worst {len(findings):,} of {len(result.findings):,} findings are here.")
        )
    to_uri = cache(_to_uri)
    run = {
        "tool": {
            "driver": {
                "name": "arviz-audit",
                "version": __version__,
                "rules": [*map(_serialize_rule, load_rules().values())],
            }
        },
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not result.failures,
                "toolExecutionNotifications": [
                    {"level": level, "message": _serialize_message(text)} for level, text in notices
                ],
            }
        ],
        "results": [
            _serialize_finding(finding, to_uri, fingerprint)
            for finding, fingerprint in zip(findings, iter_fingerprints(findings), strict=True)
        ],
    }
    return encode_json(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _serialize_rule(rule: Rule) -> dict[str, Any]:
    description = " ".join(" ".join(rule.documentation.partition("```")[0].split("\n\n")[:2]).split())
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary[:MAX_DESCRIPTION_LENGTH]},
        "fullDescription": {"text": description[:MAX_DESCRIPTION_LENGTH]},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
        "properties": {"tags": [rule.family]},
    }


def _serialize_finding(finding: Finding, to_uri: Callable[[str], str], fingerprint: str) -> dict[str, Any]:
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _serialize_message(format_annotation_message(finding)),
        "locations": [_serialize_location(finding.place, to_uri)],
        "relatedLocations": [
            _serialize_location(related.place, to_uri)
            | {"id": number, "message": _serialize_message(related.label or "related")}
            for number, related in enumerate(finding.related, 1)
        ],
        # Not `primaryLocationLineHash`, which GitHub's upload action computes itself.
        "partialFingerprints": {"arvizAudit/v1": fingerprint},
        "properties": {"confidence": finding.confidence},
    }


def _serialize_message(text: str) -> dict[str, str]:
    """Return a SARIF message, escaping placeholders (`{0}`) and links (`[text](target)`) in `text`."""
    text = text.replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text}


def _serialize_location(location: Location, to_uri: Callable[[str], str]) -> dict[str, Any]:
    region = {"startLine": location.file_line, "endLine": location.file_line}
    if location.cell is None and location.excerpt:
        region |= {
            "endLine": location.end_line,
            "startColumn": location.column,
            "endColumn": location.end_column,
        }
    return {"physicalLocation": {"artifactLocation": {"uri": to_uri(location.path)}, "region": region}}


def _to_uri(path: str) -> str:
    """Return the URI of `path` with symlinks resolved, because GitHub shows nothing for a symlinked path."""
    resolved = to_relative_path(os.path.realpath(path), os.getcwd())
    return quote(path if resolved.startswith("../") else resolved)
