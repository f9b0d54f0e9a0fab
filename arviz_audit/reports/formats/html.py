"""The `html` format: a self-contained audit page that needs no network access."""

import re
from base64 import b64encode
from collections import Counter
from datetime import date
from functools import cache, partial
from hashlib import sha256
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from arviz_audit import __version__
from arviz_audit.core.model import Location
from arviz_audit.engine.registry import load_rules
from arviz_audit.reports import file_groups, line_diff, messages, overview
from arviz_audit.reports.fingerprint import iter_fingerprints
from arviz_audit.reports.html_report.directory_totals import compute_directory_totals, find_project_name
from arviz_audit.reports.html_report.panels import build_panels
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import sanitize_lines
from arviz_audit.rerun import ranking

TEMPLATE_DIRECTORY = Path(__file__).parent.parent / "html_report"
MAX_EXPANDED_FILES = 5  # with more files than this, all start collapsed
ID_LENGTH = 12


def render_report(result: Result) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Anchors are fingerprints, so a link to a finding stays valid in a later report after lines move.
    ids = dict(zip(map(id, result.findings), iter_fingerprints(result.findings), strict=True))
    environment.filters.update(
        inline_code=cache(_render_inline_code),
        quotation=_render_quotation,
        format_position=messages.format_position,
        relative_position=messages.format_relative_position,
        format_count=messages.format_count,
        finding_id=lambda finding: f"finding-{ids[id(finding)][:ID_LENGTH]}",
        file_id=lambda file: f"file-{sha256(file.path.encode(errors='replace')).hexdigest()[:ID_LENGTH]}",
    )
    environment.globals.update(
        messages=messages,
        overview=overview,
        ranking=ranking,
        line_diff=line_diff,
        build_panels=build_panels,
        format_file_command=cache(partial(_format_file_command, result)),
    )
    script = (TEMPLATE_DIRECTORY / "page.js").read_text(encoding="utf-8")
    reports = file_groups.group_by_file(result)
    counts = Counter(finding.code for finding in result.findings)
    today = date.today()
    page = environment.get_template("page.html").render(
        result=result,
        project=find_project_name(result.paths or [file.path for file in reports]),
        date=f"{today.day} {today:%B %Y}",
        files=reports,
        directories=compute_directory_totals(reports),
        unmodified_files=file_groups.group_unmodified_files(result),
        rules=[(rule, counts[code]) for code, rule in load_rules().items() if counts[code]],
        max_expanded_files=MAX_EXPANDED_FILES,
        version=__version__,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return sanitize_lines(page.replace("\r\n", "\n"))


def render_iframe(result: Result) -> str:
    """Return the page in an iframe for Jupyter, which isolates its styles from the notebook's."""
    style, page = "width:100%;height:36em;border:0;resize:vertical", escape(render_report(result))
    return f'<iframe title="arviz-audit" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def _render_inline_code(text: str) -> Markup:
    """Escape `text` as HTML, and convert backtick spans to `<code>` elements."""
    return Markup(re.sub(r"`([^`]++)`", r"<code>\1</code>", escape(text)))


def _render_quotation(location: Location) -> Markup:
    if not (quotation := location.quotation):
        return Markup()
    return Markup(
        f"<pre>{escape(quotation.before)}<mark>{escape(quotation.marked)}</mark>{escape(quotation.after)}</pre>"
    )


def _format_file_command(result: Result, path: str, command: str) -> str:
    return overview.format_command(result, command, [path])
