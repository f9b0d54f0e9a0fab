"""Hard-coded sample results, so that the report format tests do not depend on the rules' messages."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.core.migration_results import MigratedFile, MigrationNote, RequirementChange
from arviz_audit.core.model import (
    Confidence,
    Family,
    FixMode,
    IntervalSpec,
    Location,
    Quotation,
    RelatedLocation,
    Severity,
    Span,
)
from arviz_audit.core.rerun_results import (
    Bounds,
    ChangedOutput,
    Density,
    ObservedInterval,
    Run,
    UnreplayedStatement,
)
from arviz_audit.core.verification_results import Difference, FigurePair, Verified
from arviz_audit.documents.formats import read_document
from arviz_audit.reports.result import Result, TrackedFinding
from tests.commandline import build_notebook_json

NOTEBOOK = build_notebook_json("import arviz as az\naz.summary(idata)", "md:# Rates\n\nThe 94% HDI is wide.")
INJECTION_TEXT = (
    "\x1b[2J\x9b\u202e\r\n::error::100%, <script>document.title='x'</script> `<img src=x>` [a](b)"
)
INJECTION_TEXT += " {0} @team #12 *bold* | www.example.invalid\n```\n# Title\n\n</details>"


def locate_substring(path, content, cell, substring):
    document = read_document(Path(path), content.encode())
    start = document.texts[cell].index(substring)
    return document.locate_span(Span(cell, start, start + len(substring)), path)


CALL_LOCATION = locate_substring("rates.ipynb", NOTEBOOK, 1, "az.summary(idata)")
ERROR = TrackedFinding(
    locate_substring("rates.ipynb", NOTEBOOK, 2, "94% HDI"),
    "AZ201",
    "wrong-interval-claim",
    Family.PROSE,
    Severity.ERROR,
    "The text says 94% HDI, but the table is an 89% ETI.",
    advice="Correct the text or the call.",
    evidence="The saved output says so.",
    related=(RelatedLocation(CALL_LOCATION, "this gives an 89% ETI"),),
    claimed=IntervalSpec("hdi", 0.94),
    actual=IntervalSpec("eti", 0.89),
    fixable=(FixMode.KEEP_NUMBERS,),
)
WARNING = TrackedFinding(
    locate_substring("fit.py", "x = az.hdi(draws)\n", None, "az.hdi(draws)"),
    "AZ101",
    "default-interval",
    Family.DEFAULT,
    Severity.WARNING,
    "`hdi` leaves its level to the default.",
    advice="Write it out.",
    fixable=(FixMode.PIN,),
)
UNREADABLE_FINDING = TrackedFinding(
    Location("cut.ipynb"), "AZ501", "unreadable-file", Family.INPUT, Severity.ERROR, "It is cut off."
)
INJECTION_LOCATION = Location(
    INJECTION_TEXT,
    end_column=5,
    excerpt=INJECTION_TEXT,
    quotation=Quotation(INJECTION_TEXT, INJECTION_TEXT, INJECTION_TEXT),
)
INJECTION_FINDING = replace(
    ERROR,
    place=INJECTION_LOCATION,
    message=INJECTION_TEXT,
    advice=INJECTION_TEXT,
    evidence=INJECTION_TEXT,
    suggestion=INJECTION_TEXT,
    related=(RelatedLocation(INJECTION_LOCATION, INJECTION_TEXT),),
)

RATE_INTERVAL = ObservedInterval(
    1, 2, "summary", "rate", 0.1, 20_000,
    Bounds("hdi", 0.94, 0.00349, 0.21879),
    Bounds("eti", 0.89, 0.02008, 0.22152),
    density=Density(0.0, 0.4, (0.0, 1.0, 0.8, 0.4, 0.2, 0.1, 0.0)),
)  # fmt: skip
RUN = Run(
    "rates.ipynb",
    "ok",
    "python",
    "1.3.0",
    (RATE_INTERVAL,),
    (ChangedOutput(3, 1, "keep the wax", "new wax"),),
)
INJECTION_RUN = Run(
    INJECTION_TEXT,
    "ok",
    INJECTION_TEXT,
    INJECTION_TEXT,
    (replace(RATE_INTERVAL, variable=INJECTION_TEXT),) * 12,
    (ChangedOutput(3, 1, INJECTION_TEXT, "new"),),
    (UnreplayedStatement(4, 1, INJECTION_TEXT),),
)
INJECTION_DIFFERENCE = Difference(1, 1, INJECTION_TEXT, "", INJECTION_TEXT)
INJECTION_RESULT = Result(
    findings=[INJECTION_FINDING, replace(INJECTION_FINDING, place=replace(INJECTION_LOCATION, line=2))],
    runs=[INJECTION_RUN],
    migrated=[
        MigratedFile(
            INJECTION_TEXT,
            "partial",
            INJECTION_TEXT,
            1,
            (INJECTION_TEXT,),
            (MigrationNote(INJECTION_TEXT, INJECTION_LOCATION),),
        ),
        MigratedFile(f"{INJECTION_TEXT}2", "skipped", INJECTION_TEXT),
    ],
    requirements=[RequirementChange(INJECTION_TEXT, 1, INJECTION_TEXT, f"{INJECTION_TEXT}2", INJECTION_TEXT)],
    verified=[
        Verified(
            INJECTION_TEXT, "error", (INJECTION_DIFFERENCE,), (INJECTION_DIFFERENCE,), cause=INJECTION_TEXT
        )
    ],
    failures=[INJECTION_TEXT],
    paths=(INJECTION_TEXT,),
    files=1,
    skipped=Counter([INJECTION_TEXT]),
    assumed=Counter([INJECTION_TEXT]),
    notes=[INJECTION_TEXT],
)


def build_result(*findings, **fields):
    return Result(findings=list(findings), files=2, **fields)


def move_to_line(finding, line, path=None):
    line_fields = {"line": line, "end_line": line, "file_line": line}
    return replace(finding, place=replace(finding.place, path=path or finding.place.path, **line_fields))


def build_large_result(file_count, warnings_per_file):
    """Return warnings in `course/week N/`, plus one error in every tenth file and three in the last."""
    findings = []
    for index in range(file_count):
        path = f"course/week {index % 4}/fit_{index}.py"
        findings += (move_to_line(WARNING, line, path) for line in range(1, warnings_per_file + 1))
        error_count = 3 if index == file_count - 1 else index % 10 == 0
        findings += (
            move_to_line(replace(ERROR, related=()), 100 + line, path) for line in range(error_count)
        )
    return Result(findings=findings, files=file_count)


PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
MANUAL_PORT_FINDING = replace(
    WARNING,
    code="AZ401",
    family=Family.API,
    fixable=(),
    confidence=Confidence.MEDIUM,
    suggestion="if x:\n    y()",
)
MIGRATION = build_result(
    MANUAL_PORT_FINDING,
    migrated=[
        MigratedFile("fit.py", "partial", changes=2),
        MigratedFile(
            "rates.ipynb",
            "ready",
            "",
            3,
            ("old_summary",),
            (MigrationNote("The curve is smoother.", CALL_LOCATION),),
        ),
        MigratedFile("new.py", "skipped", "it is written for ArviZ 1"),
        MigratedFile("tidy.py", "unchanged"),
    ],
    requirements=[
        RequirementChange("requirements.txt", 4, "arviz<1", "arviz>=1.3", "It needs Python 3.12."),
        RequirementChange("", None, "", "h5netcdf"),
    ],
)
VERIFICATION = build_result(
    verified=[
        Verified("a.py", "same", harmless=(Difference(None, 3, "2 s", "3 s", "a timing"),)),
        Verified(
            "b.ipynb",
            "differs",
            (Difference(6, 2, "upper 0.218", "upper 0.221"),),
            figures=(FigurePair(7, 1, PNG, PNG), FigurePair(8, None, PNG, "")),
        ),
        Verified("c.py", "timeout", cause="The old side took more than 600 s."),
    ]
)
