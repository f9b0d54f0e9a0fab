"""Git operations for a run: a repository for the project copy, and the files of an earlier revision."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from arviz_audit.rerun.options import RerunError

# git sets these for its hooks. They would direct every git command to the original repository.
GIT_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)
REGULAR_FILE_MODE_PREFIX = "100"
SHA256_HEX_LENGTH = 64
SHA256_CONFIG = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
ARVIZRC_NAME = "arvizrc"  # ArviZ 0.x fails at import if this file has a 1.x key


def get_environment_without_git() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in GIT_LOCATION_VARIABLES}


def run_git(directory: Path, *arguments: str) -> bytes:
    """Run git in `directory` without optional locks, so that it writes nothing. Raises `RerunError`."""
    command = ["git", "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", *arguments]
    try:
        process = subprocess.run(
            command,
            cwd=directory,
            env=get_environment_without_git(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise RerunError(f"git could not be started ({error.strerror})") from error
    if process.returncode:
        raise RerunError(process.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return process.stdout


def create_linked_repository(root: Path, copy_root: Path) -> None:
    """Create a repository in `copy_root` at the commit of `root`, sharing its objects read-only."""
    git_directory = copy_root / ".git"
    for directory in ("objects/info", "refs"):
        (git_directory / directory).mkdir(parents=True)
    (git_directory / "HEAD").write_text("ref: refs/heads/main\n")
    with suppress(RerunError, OSError):  # without a commit, the repository stays empty
        arguments = ("--git-path", "objects", "--git-path", "index", "HEAD")
        objects, index, commit = os.fsdecode(
            run_git(root, "--git-dir=.git", "rev-parse", *arguments)
        ).splitlines()
        (git_directory / "objects/info/alternates").write_bytes(os.fsencode(root / objects) + b"\n")
        if len(commit) == SHA256_HEX_LENGTH:
            (git_directory / "config").write_text(SHA256_CONFIG)
        (git_directory / "HEAD").write_text(commit + "\n")
        shutil.copy(root / index, git_directory)


def resolve_commit(root: Path, revision: str) -> str:
    try:
        return (
            run_git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
            .decode()
            .strip()
        )
    except RerunError as error:
        raise RerunError(f"--against: git finds no commit `{revision}` at {root} ({error}).") from error


def read_file_at_commit(root: Path, commit: str, name: str) -> bytes:
    """Return the file `name` at `commit` as a checkout would write it, with line endings and LFS content."""
    return run_git(root, "cat-file", "--filters", f"{commit}:{name}")


def restore_commit(root: Path, commit: str, copy_root: Path) -> None:
    """Restore the files in `copy_root` that changed since `commit`. Keep added files, except `arvizrc`."""
    fields = os.fsdecode(run_git(root, "diff", "--raw", "-z", "--no-renames", commit, "--")).split("\0")
    for record, name in zip(fields[::2], fields[1::2], strict=False):
        mode = record.removeprefix(":").partition(" ")[0]
        if mode.startswith(REGULAR_FILE_MODE_PREFIX):
            target = copy_root / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.write_bytes(read_file_at_commit(root, commit, name))
            target.chmod(int(mode[-3:], 8))
    committed_names = set(
        os.fsdecode(run_git(root, "ls-tree", "-r", "-z", "--name-only", commit)).split("\0")
    )
    arvizrc_names = run_git(root, "ls-files", "-z", "-co", "--exclude-standard", "--", f"*{ARVIZRC_NAME}")
    for name in set(os.fsdecode(arvizrc_names).split("\0")) - committed_names:
        (copy_root / name).unlink(missing_ok=True)
