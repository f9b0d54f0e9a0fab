"""Render a `Result` as text. Each output format has a module with a `render_report` function."""

from importlib import import_module
from typing import TYPE_CHECKING

from arviz_audit.core.errors import SetupError
from arviz_audit.core.model import LocationFields

if TYPE_CHECKING:
    from arviz_audit.reports.result import Result

TERMINAL_FORMATS = ("text", "concise")  # these support color
MACHINE_FORMATS = ("json", "github", "gitlab", "sarif")  # these need `file_line`
QUOTING_FORMATS = ("markdown", "html")
FORMATS = (*TERMINAL_FORMATS, *MACHINE_FORMATS, *QUOTING_FORMATS)


def get_required_details(format: str) -> LocationFields:
    return LocationFields(file_line=format in MACHINE_FORMATS, quotation=format in QUOTING_FORMATS)


def render_report(result: Result, format: str, *, color: bool = False) -> str:
    if format not in FORMATS:
        raise SetupError(f"There is no format `{format}`. The formats are {', '.join(FORMATS)}.")
    is_migration_summary = format == "text" and result.migrated is not None
    module = import_module(
        f"{__name__}.{'migration_summary' if is_migration_summary else f'formats.{format}'}"
    )
    report: str = (
        module.render_report(result, color=color)
        if format in TERMINAL_FORMATS
        else module.render_report(result)
    )
    return report
