"""Pins in install commands and explicit lock files, and claims in code that conflicts with its pin."""

import pytest

from arviz_audit.core.model import MajorVersion
from tests.support import IMPORTS, build_context, build_notebook, build_script, run_prose_rules

EXPLICIT_LOCK = """# platform: linux-64
@EXPLICIT
https://example.org/channel/noarch/arviz-plots-1.4.0-pyhd8ed1ab_0.conda#0a1b
https://example.org/channel/noarch/arviz-0.23.4-pyhd8ed1ab_0.conda#0a1b
"""


@pytest.mark.parametrize(
    "line",
    [
        "!pip -q install arviz==1.4.0",
        "%pip --quiet --log pip.log install -U 'arviz>=1.4' numpy",
        "!{sys.executable} -m pip --no-cache-dir install arviz==1.4.0 | tail -n 1",
        "!pip3.12 install numpy \\\n    arviz==1.4.0",
        "!pip uninstall -y arviz && pip -q install arviz==1.4.0; echo done",
        "!uv -q pip install --system arviz==1.4.0",
        "!uv add arviz==1.4.0",
        "!micromamba -y install -c conda-forge arviz=1.4",
        "get_ipython().system('pip -q install arviz==1.4.0')",
        "get_ipython().run_line_magic('pip', 'install arviz==1.4.0')",
    ],
)
def test_install_line_pins_arviz(line, tmp_path):
    assert build_context(tmp_path, build_notebook(line)).versions.pins.major_version is MajorVersion.V1


@pytest.mark.parametrize(
    "line",
    [
        "# !pip -q install arviz==1.4.0",
        "# !cd env && pip install arviz==1.4.0",
        "!pip -q uninstall arviz==1.4.0",
        "!pip install numpy  # not arviz==1.4.0",
        "print('Run: cd env && pip install arviz==1.4.0')",
    ],
)
def test_other_line_pins_nothing(line, tmp_path):
    assert build_context(tmp_path, build_notebook(line)).versions.pins.major_version is None


@pytest.mark.parametrize("name", ["conda-linux-64.lock", "spec-file.txt", "explicit.txt", "requirements.txt"])
def test_explicit_lock_file_overrides_environment_file(name, tmp_path):
    files = {name: EXPLICIT_LOCK, "environment.yml": "dependencies:\n  - arviz\n"}
    pins = build_context(tmp_path, IMPORTS, files=files).versions.pins
    assert (pins.major_version, pins.source) == (MajorVersion.V0, name)


def test_url_list_without_explicit_marker_pins_nothing(tmp_path):
    files = {"spec-file.txt": EXPLICIT_LOCK.replace("@EXPLICIT", "")}
    assert build_context(tmp_path, IMPORTS, files=files).versions.pins.major_version is None


def test_wrong_label_is_reported_despite_inference_data_annotation(tmp_path):
    text = build_script("fit: az.InferenceData = load()\nprint('94% HDI:', az.summary(fit))\n")
    assert run_prose_rules(tmp_path, text, files={"requirements.txt": "arviz==1.4.0"}) == [("AZ201", 3)]


@pytest.mark.parametrize(
    ("first_call", "arviz", "expected_code"),
    [
        ("plot_posterior", None, "AZ202"),
        ("plot_posterior", "1.4", "AZ201"),
        ("plot_trace_dist", None, "AZ201"),
    ],
)
def test_label_in_0x_only_code_is_at_risk_not_wrong_under_1x_lock(first_call, arviz, expected_code, tmp_path):
    text = build_script(f"az.{first_call}(fit)\n\nprint('94% HDI:', az.summary(fit))\n")
    files = {"uv.lock": 'name = "arviz"\nversion = "1.4.0"\n'}
    assert run_prose_rules(tmp_path, text, files=files, arviz=arviz) == [(expected_code, 4)]
