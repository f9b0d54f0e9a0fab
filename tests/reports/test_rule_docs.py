from arviz_audit.engine.registry import load_rules
from arviz_audit.reports.rule_docs import REGENERATE_COMMAND, render_rule_reference
from tests.commandline import ROOT, Project


def test_generated_rule_reference_is_up_to_date():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == render_rule_reference(), (
        f"Run: {REGENERATE_COMMAND}"
    )


def test_rules_about_upstream_changes_link_to_source():
    codes_without_link = {
        code for code, rule in load_rules().items() if "](https://" not in rule.documentation
    }
    version_independent_codes = {"AZ203", "AZ204", "AZ301", "AZ302", "AZ307"}
    assert {
        code for code in codes_without_link if load_rules()[code].family != "input"
    } == version_independent_codes


def test_rules_command_lists_filters_and_explains_rules(tmp_path):
    project = Project(tmp_path)
    assert [line.split()[0] for line in project.run_cli("rules").stdout.splitlines()] == list(load_rules())
    assert {line.split()[2] for line in project.run_cli("rules", "input").stdout.splitlines()} == {"input"}
    explanation = project.run_cli("rules", "unused-suppression").stdout
    assert load_rules()["AZ504"].documentation in explanation
    assert explanation in render_rule_reference()


def test_rules_command_suggests_name_for_unknown_rule(tmp_path):
    result = Project(tmp_path).run_cli("rules", "unused-supression")
    assert result.exit_code == 2
    assert "Did you mean `unused-suppression`?" in result.stderr
