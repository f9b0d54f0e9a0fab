import os
import re
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from arviz_audit.commands import fix_file
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.model import Edit, FixMode, Severity, Span
from arviz_audit.documents.formats import read_document
from arviz_audit.editing.atomic_write import WriteError, save_document
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic
from arviz_audit.engine.runner import LintResult
from tests.commandline import IMPORT, Project, build_notebook_json, run_subprocess

MODE = FixMode.KEEP_PROSE


def apply_fake_fixes(content, *replacement_maps, name="a.py"):
    """Fix `content` with one fake fix per `{old: new}` map, offered while all of its `old` texts occur."""

    def run_fake_rules(document, settings):
        diagnostics = []
        for replacements in replacement_maps:
            edits = [
                Edit(Span(cell, *match.span()), new)
                for old, new in replacements.items()
                for cell, text in document.texts.items()
                if (match := re.search(re.escape(old), text))
            ]
            if len(edits) == len(replacements):
                diagnostics.append((None, Diagnostic(None, Severity.ERROR, "", fixes={MODE: edits.copy})))
        return LintResult(LintContext(document, settings), diagnostics)

    raw = content if isinstance(content, bytes) else content.encode()
    with patch.object(fix_file, "lint_document", run_fake_rules):
        return fix_file.fix_document(run_fake_rules(read_document(Path(name), raw), FileSettings()), MODE)


def test_fix_document_counts_identical_edits_once():
    result = apply_fake_fixes("a + b", {"a": "x"}, {"a": "x"}, {"b": "y"})
    assert (result.document.raw, result.fix_count, result.lint_result.diagnostics) == (b"x + y", 2, [])


def test_fix_document_applies_inner_overlapping_fix_first():
    result = apply_fake_fixes("f(a)", {"f(a)": "lost"}, {"a": "b"}, {"f(b)": "g(b)"})
    assert result.document.raw == b"g(b)"


@pytest.mark.parametrize("unsafe_fix", [{"a": "x", "b": "("}, {"a": "x", "# why": ""}, {"a": "x", "b": "β"}])
def test_fix_document_discards_all_edits_of_unsafe_fix(unsafe_fix):
    header = b"# coding: l1\n"
    result = apply_fake_fixes(header + b"a + b + e  # why", unsafe_fix, {"e  ": "z  "})
    assert (result.document.raw, result.fix_count) == (header + b"a + b + z  # why", 1)


def test_fix_document_skips_fix_that_raises_cannot_edit():
    def raise_cannot_edit():
        raise EditError("no")

    diagnostics = [(None, Diagnostic(None, Severity.ERROR, "", fixes={MODE: raise_cannot_edit}))]
    context = LintContext(read_document(Path("a.py"), b"a"), FileSettings())
    assert fix_file.fix_document(LintResult(context, diagnostics), MODE).fix_count == 0


def test_fix_document_raises_when_fixes_do_not_converge():
    with pytest.raises(RuntimeError, match="do not settle"):
        apply_fake_fixes("a", {"a": "b"}, {"b": "a"})


def test_fix_document_skips_non_executable_code_block():
    assert apply_fake_fixes("```python\nq\n```\n", {"q": "z"}, name="a.md").fix_count == 0


def test_fix_document_notes_cells_to_run_again():
    result = apply_fake_fixes(build_notebook_json("a", "b", "c"), {"a": "x", "c": "z"}, name="a.ipynb")
    assert result.notes == ["Run cells 1, 3 again, and any that use the result."]


@pytest.fixture
def script_path(tmp_path):
    (tmp_path / "a.py").write_bytes(b"old")
    return tmp_path / "a.py"


def write_new_content(path):
    save_document(read_document(path, b"old"), read_document(path, b"new"))


def test_atomic_write_follows_symlink_and_preserves_mode(script_path):
    script_path.chmod(0o750)
    link = script_path.with_name("link.py")
    link.symlink_to(script_path)
    write_new_content(link)
    assert (link.is_symlink(), script_path.read_bytes(), script_path.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o750,
    )


def test_atomic_write_rejects_concurrently_modified_file(script_path):
    script_path.write_bytes(b"newer")
    with pytest.raises(WriteError, match="changed"):
        write_new_content(script_path)
    assert script_path.read_bytes() == b"newer"


def test_sigkill_during_write_leaves_original_intact(tmp_path):
    project = Project(tmp_path, {"a.py": (text := IMPORT + "az.hdi(x)\n")})
    program = "import os; os.replace = lambda *_: os.kill(os.getpid(), 9)\n"
    program += "from arviz_audit.cli.main import main; main()"
    result = run_subprocess(
        sys.executable, "-c", program, "check", "--fix", "--arviz", "1.3", cwd=tmp_path, check=False
    )
    assert (result.returncode, project.read_file("a.py"), project.get_finding_paths()) == (-9, text, ["a.py"])


def test_full_disk_leaves_original_intact_and_no_temporary_file(script_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(WriteError, match="No space"):
        write_new_content(script_path)
    assert [path.read_bytes() for path in script_path.parent.iterdir()] == [b"old"]
