from collections.abc import Iterator

from arviz_audit.core.model import Family, MajorVersion, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.migration.import_editor import get_import_path, list_top_imports
from arviz_audit.project.dependencies.conflicts import find_pin_conflict


@define_rule("AZ417", "conflicting-pins", Family.API, in_migrate=False)
def check_conflicting_pins(context: LintContext) -> Iterator[Diagnostic]:
    """The project's pins ask for releases that cannot be installed or imported together.

    ArviZ 1 goes with PyMC 6 and Bambi 0.18, and ArviZ 0.x with the releases before them. So a file that
    imports one of them is reported under pins such as `pymc==5.28.0` and `arviz==1.2.0`. PyMC3 cannot be
    imported beside ArviZ 1 at all.

    ```python
    import pymc3  # reported, where the pins say ArviZ 1
    ```

    See the release notes of [PyMC](https://github.com/pymc-devs/pymc/releases).
    """
    pins = context.versions.pins
    conflict = find_pin_conflict(pins)
    if conflict is None and pins.major_version is MajorVersion.V1 and "pymc3" in context.prefilter.code:
        conflict = "pymc3", "arviz"
    for code, statement in list_top_imports(context) if conflict else ():
        roots = {get_import_path(statement, alias).partition(".")[0] for alias in statement.names}
        if conflict and roots & (
            {"pymc3"} if conflict[0] == "pymc3" else {*conflict} & {*api_snapshots.ROOTS}
        ):
            v0_name, v1_name = conflict
            yield Diagnostic(
                code.get_span(statement),
                Severity.ERROR,
                f"Here {v0_name} is a release for ArviZ 0.x, and {v1_name} one for ArviZ 1, "
                f"so the import fails.",
                advice="Move both to ArviZ 1, or keep both at their earlier releases.",
                evidence=f"pinned in {pins.source}",
            )
            return
