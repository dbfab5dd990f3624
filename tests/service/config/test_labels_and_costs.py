import pytest

from csarf.decisions.policy import Prices
from csarf.errors import InputError
from tests.service.samples import config

IGNORE, SAVINGS, COSTS = {"missing": "ignore"}, {"objective": "savings"}, {"review": 5}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"labels": {}}, "labels.missing is required"),
        ({"labels": {"missing": "fraud"}}, "labels.missing"),
        ({"labels": {"missing": "legit"}}, "needs unverified"),
        ({"labels": {"missing": "legit", "unverified": ["approve"]}}, "labels.unverified"),
        ({"labels": IGNORE | {"maturity": 30}}, "a number and a unit"),
        ({"labels": IGNORE | {"maturity": "3M"}}, "a number and a unit"),
        ({"labels": IGNORE | {"maturity": "0d"}}, "labels.maturity"),
        ({"labels": IGNORE | {"keep": "29d"}}, "at least as long as maturity"),
        ({"labels": IGNORE | {"max_pending": 0}}, "labels.max_pending"),
        ({"labels": IGNORE | {"maturty": "1d"}}, "did you mean maturity"),
        ({"model": SAVINGS}, r"needs schema.amount and \[costs\]"),
        ({"model": SAVINGS | {"name": "csarf-global"}, "costs": COSTS}, "needs the probabilities"),
        ({"costs": COSTS, "schema": {"amount": None}}, "needs schema.amount"),
        ({"costs": {}}, "costs.review is required"),
        ({"costs": {"review": -1}}, "costs.review"),
        ({"costs": {"review": float("nan")}}, "costs.review"),
        ({"costs": {"review": True}}, "costs.review"),
        ({"costs": COSTS | {"false_block": False}}, "costs.false_block"),
        ({"costs": COSTS | {"loss_share": 0}}, "costs.loss_share"),
        ({"model": {"max_alert_rate": 0}}, "model.max_alert_rate"),
        ({"model": {"max_alert_rate": 5}}, "model.max_alert_rate"),
        ({"model": {"max_alert_rate": True}}, "model.max_alert_rate"),
        ({"state": {"dedupe_ids": -1}}, "state.dedupe_ids"),
        ({"state": {"dedupe_ids": True}}, "state.dedupe_ids"),
        ({"reasons": {"values": "maybe"}}, "reasons.values"),
    ],
)
def test_a_bad_setting_is_refused_by_name(sections, message):
    with pytest.raises(InputError, match=message):
        config(**sections)


def test_variables_can_turn_late_labels_on(monkeypatch):
    for key, value in {
        "MISSING": "legit",
        "UNVERIFIED": "review,block",
        "MATURITY": "1.5h",
    }.items():
        monkeypatch.setenv(f"CSARF_LABELS__{key}", value)
    labels = config().labels

    assert (labels.unverified, labels.maturity, labels.keep) == (
        ("review", "block"),
        5400,
        120 * 86_400,
    )


def test_costs_decide_only_under_the_savings_objective():
    assert config(costs=COSTS).savings is None
    assert config(costs=COSTS, model=SAVINGS).savings == Prices(5, None, 1)
