"""A challenger in a backtest, and in a bootstrap."""

import json

import msgspec
import polars as pl
import pytest

from csarf_service.config import load_config
from csarf_service.state.folder import StateFolder
from tests.e2e.harness import to_toml
from tests.service.samples import SCHEMA, timed_payments

BLIND, BETTER = {"ignore": ["amount"], "max_alert_rate": 0.01}, {"n_models": 3}
SHARED = {
    "schema": SCHEMA | {"time": "ts"},
    "labels": {"missing": "ignore"},
    "[rules]": {"name": "young", "when": "age < 20", "decision": "review"},
}


@pytest.fixture
def backtest(tmp_path, csarf):
    timed_payments(2500).drop("known").write_csv(tmp_path / "rows.csv")

    def backtest(*flags, **models):
        (tmp_path / "csarf.toml").write_text(to_toml(SHARED | models))
        return csarf(
            "evaluate", "rows.csv", "--config", "csarf.toml", "--label-delay", "2h", *flags
        )

    return backtest


def test_it_changes_no_other_figure_and_scores_as_it_would_alone(backtest):
    def answers(**models):
        (figures,) = json.loads(backtest("--json", "--predictions", "out.csv", **models).out)
        return figures, pl.read_csv("out.csv")

    figures, both = answers(model=BLIND, challenger=BETTER)
    (of_champion, champion), (of_challenger, challenger) = (
        answers(model=BLIND),
        answers(model=BETTER),
    )

    compared = figures["challenger"]
    assert figures | {"challenger": None} == of_champion
    assert both.drop("challenger_score").equals(champion)
    assert both["challenger_score"].to_list() == challenger["score"].to_list()
    assert (compared["id"], compared["verdict"]) == ("challenger", "ahead")
    assert compared["lead"] == of_challenger["average_precision"] - figures["average_precision"]


def test_the_table_and_the_report_say_which_is_ahead(backtest, tmp_path):
    out = backtest("--report", "report.html", model=BETTER, challenger=BLIND).out

    for text in (" ".join(out.split()), (tmp_path / "report.html").read_text()):
        assert "Champion and challenger" in text
        assert "The challenger is behind, beyond noise" in text
        assert "Its decisions differ: it raises" in text


def test_a_bootstrap_leaves_both_models_with_the_backtests_figures(backtest, csarf, tmp_path):
    (tmp_path / "csarf.toml").write_text(to_toml(SHARED | {"model": BLIND, "challenger": BETTER}))
    csarf("bootstrap", "rows.csv", "--label-delay", "2h")
    (figures,) = json.loads(backtest("--json", "--warmup", 0, model=BLIND, challenger=BETTER).out)

    report = StateFolder(load_config(tmp_path / "csarf.toml")).pipeline.comparison()
    compared = msgspec.json.decode(msgspec.json.encode(report.windows["all"]))
    assert (report.model_version, report.rows_to_catch_up) == (2500, 0)
    for name in ("champion", "challenger", "lead", "verdict"):
        assert compared[name] == figures["challenger"][name]
