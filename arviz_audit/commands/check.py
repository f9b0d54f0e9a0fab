"""The `check` command's steps: read the baselines, check every file, and filter the findings."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from arviz_audit.commands.aggregation import FileResults, merge_results, zip_results
from arviz_audit.commands.check_file import FileResult, check_file
from arviz_audit.commands.process_pool import map_files
from arviz_audit.reports.messages import format_count
from arviz_audit.reports.result import Result
from arviz_audit.workspace.targets import StrPath, Target, to_relative_path

if TYPE_CHECKING:
    from arviz_audit.commands.baseline.matching import Baseline


def to_display_paths(paths: Sequence[StrPath]) -> tuple[str, ...]:
    return tuple(to_relative_path(os.path.abspath(path), os.getcwd()) for path in paths)


class CheckRun:
    """One check of `targets`. `paths` are the user's arguments, under which baseline files may be missing."""

    def __init__(self, targets: list[Target], paths: Sequence[StrPath], *, new_baseline: str | None = None):
        self.targets = targets
        self._paths = paths or ["."]
        self._writes_baseline = new_baseline is not None
        self._baselines: dict[str, Baseline] = {}
        if new_baseline or any(target.baseline for target in targets):
            from arviz_audit.commands.baseline import matching

            baseline_paths = (
                {os.path.abspath(new_baseline)} if new_baseline else {target.baseline for target in targets}
            )
            self._baselines = {
                path: matching.Baseline(path, may_be_missing=self._writes_baseline)
                for path in baseline_paths
                if path
            }

    def process_targets(
        self,
        process_file: Callable[[Target], FileResult] = check_file,
        *,
        processes: int | None = None,
        on_done: Callable[[int], None] = lambda count: None,
    ) -> FileResults:
        return zip_results(
            self.targets, map_files(process_file, self.targets, processes=processes, on_done=on_done)
        )

    def build_result(self, file_results: FileResults, *, prune: bool = False) -> Result:
        """Merge `file_results` without the findings that a baseline accepts. A new baseline accepts all."""
        accepted_count = 0
        for path, baseline in self._baselines.items():
            baseline_results = [
                (target, file_result) for target, file_result in file_results if target.baseline == path
            ]
            baseline.apply_renames(baseline_results, self._paths)
            for target, file_result in baseline_results:
                if self._writes_baseline:
                    baseline.accept_findings(target, file_result)
                accepted_count += baseline.hide_accepted(target, file_result)
            baseline.mark_deleted_files(baseline_results, self._paths)
        result = merge_results(file_results)
        result.baselined = accepted_count
        result.paths = to_display_paths(self._paths)
        for _, baseline in sorted(self._baselines.items()):
            result.notes += self._update_baseline(baseline, prune)
            result.notes += baseline.iter_notices()
            result.stale += baseline.stale_count
        return result

    def _update_baseline(self, baseline: Baseline, prune: bool) -> list[str]:
        """Write or prune `baseline` if requested, and return the notes for the report."""
        if not (self._writes_baseline or (prune and (baseline.stale_count or baseline.renames))):
            return []
        renamed_text = format_count(len(baseline.renames), "renamed file")
        suffix = f", and recorded {renamed_text}" if baseline.renames else ""
        pruned_text = format_count(baseline.prune_stale(), "entry", "entries")
        baseline.write_file()
        if self._writes_baseline:
            return [f"Wrote the baseline {baseline.display_path}."]
        return [f"Pruned {pruned_text} from {baseline.display_path}{suffix}."]
