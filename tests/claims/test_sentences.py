"""The sentences in `fixtures/sentences.jsonl`, each under a saved table of 89% ETIs."""

import json

import pytest

from tests.commandline import ROOT
from tests.support import build_executed_cell, build_markdown_cell, build_notebook, run_lint

TABLE = """\
       mean     sd  eti89_lb  eti89_ub  ess_bulk  ess_tail  r_hat  mcse_mean  mcse_sd
mu    2.006  1.411     0.380     4.612       640       710   1.00      0.056    0.050
tau   0.510  0.300     0.050     1.020       620       690   1.00      0.012    0.009"""
SENTENCES = list(map(json.loads, (ROOT / "fixtures" / "sentences.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("sentence", SENTENCES, ids=lambda sentence: sentence["text"][:60])
def test_sentence_is_reported_only_if_labelled_wrong(sentence, tmp_path):
    text = build_notebook(
        build_executed_cell("az.summary(fit, round_to=3)", TABLE), build_markdown_cell(sentence["text"])
    )
    assert bool(run_lint(tmp_path, text, select="AZ201 AZ202 AZ3")) == sentence["wrong"]
