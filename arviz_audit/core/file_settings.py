"""The settings for one file, resolved from the config and the command-line flags."""

from msgspec import Struct

from arviz_audit.core.model import IntervalSpec, MajorVersion


class FileSettings(Struct, frozen=True):
    arviz: str | None = None  # the version that the file runs on, such as "0.23" or "1"
    codes: frozenset[str] | None = None  # the codes of the enabled rules; None means the default rules
    house_style: IntervalSpec | None = None
    is_pinned_to_v0: bool = False  # by the config rather than a flag; `migrate` skips such a file
    # The major versions that the file may be written for, if it has no version indicator.
    possible_major_versions: frozenset[MajorVersion] | None = None
    needs_all_intervals: bool = False  # an enabled rule also checks intervals that no text describes
    uses_prefilters: bool = True  # a test disables them, to verify that they do not change the findings
    is_editing: bool = False  # the file may be rewritten, which justifies a slow search for rcParams writes
    is_included: bool = True  # named explicitly or by the config: all rules apply, even to documentation
