"""A challenger in the pipeline: what it learns, what it leaves alone, and how it is compared."""

import dataclasses
import random

import msgspec
import pytest

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.core.messages import Record
from csarf_service.core.pipeline import Pipeline
from tests.service.core.driver import NOW, label, learning_pipeline, payment
from tests.service.core.test_batch_size import LEDGERS, ending, stream
from tests.service.samples import config, payments, records

OLD, NEW = {"n_models": 2}, {"n_models": 3, "ignore": ["age"]}
RULES = [
    {"name": "nearly-certain", "when": "score > 0.6", "decision": "block"},
    {"name": "young", "when": "age < 25", "decision": "review"},
    {"name": "trusted", "when": "age > 80", "decision": "approve"},
]


@pytest.fixture
def warm_at_once(monkeypatch):
    monkeypatch.setattr("csarf_service.core.decide.TRUSTED_AFTER_LEGIT", 3)
    monkeypatch.setattr("csarf_service.core.decide.TRUSTED_AFTER_FRAUDS", 1)


def under(ledger, **sections):
    labels = LEDGERS[ledger] and LEDGERS[ledger] | {"maturity": "8d", "keep": "12d"}
    limits = {"state": {"dedupe_ids": 20}, "quality": {"recent": 10}}
    return config({"time": "ts"}, labels=labels, **limits, **sections)


def overall(pipeline):
    return pipeline.comparison().windows["all"]


@pytest.mark.parametrize("ledger", ["no labels", "ignore", "legit", "legit, full"])
def test_it_ends_the_same_in_batches_of_any_size_and_changes_nothing_else(ledger, warm_at_once):
    rng, model = random.Random(ledger), OLD | {"max_alert_rate": 0.1}
    settings = under(ledger, model=model, challenger=NEW, rules=RULES)
    sent = list(stream(rng, ledger != "no labels"))
    expected = ending(settings, sent, lambda: 1)

    assert expected["comparison"].windows["all"].champion.graded > 10
    for sizes in (lambda: rng.choice([1, 2, 7, 60]), lambda: len(sent)):
        for name, result in ending(settings, sent, sizes).items():
            assert result == expected[name], name
    alone = ending(under(ledger, model=model, rules=RULES), sent, lambda: 50)
    assert alone.pop("saved")["model"] == expected["saved"]["model"]
    for name in alone.keys() - {"comparison"}:
        assert alone[name] == expected[name], name


@pytest.mark.parametrize("ledger", ["no labels", "ignore", "legit, sampled"])
def test_it_learns_exactly_what_it_would_as_the_champion(ledger):
    sent = list(stream(random.Random(1), ledger != "no labels"))
    in_shadow = ending(under(ledger, model=OLD, challenger=NEW), sent, lambda: 40)
    as_champion = ending(under(ledger, model=NEW), sent, lambda: 40)

    assert in_shadow["counts"]["regraded"] > 0
    assert in_shadow["saved"]["challenger"]["model"] == as_champion["saved"]["model"]


def test_its_figures_are_of_the_scores_that_it_gave_before_each_label():
    def run(**models):
        pipeline = learning_pipeline(config({"time": "ts"}, labels={"missing": "ignore"}, **models))
        rows = list(payments(1500))
        truth = {row["id"]: row.pop("label") for row in rows}
        scores = []
        for start in range(0, len(rows), 300):
            part, day = rows[start : start + 300], start / 1000
            scores += pipeline.process([payment(row["id"], day, **row) for row in part]).scores
            pipeline.process([label(row["id"], day + 0.1, truth[row["id"]]) for row in part])
        pipeline.process([label("t1499", 2, not truth["t1499"])])
        truth["t1499"] ^= 1
        return pipeline, [
            (truth[s.id], s.decision != "approve") for s in scores if not s.warming_up
        ]

    pipeline, _ = run(model=OLD, challenger={"name": "csarf-global"})
    for side, model in ("champion", OLD), ("challenger", {"name": "csarf-global"}):
        _, cells = run(model=model)
        counts = [cells.count(cell) for cell in [(1, 1), (0, 1), (0, 0), (1, 0)]]
        assert list(dataclasses.astuple(getattr(overall(pipeline), side).confusion)) == counts
    assert overall(pipeline).champion.graded == 1200
    assert overall(pipeline).champion.confusion != overall(pipeline).challenger.confusion


@pytest.mark.parametrize("served_by", ["the learner", "a scorer"])
def test_rules_and_the_cap_flatter_neither_of_two_equal_models(served_by):
    model = OLD | {"max_alert_rate": 0.02}
    settings = config(model=model, challenger=OLD, rules=RULES, labels={"missing": "ignore"})
    learner, scorer = learning_pipeline(settings), Pipeline(settings)
    learner.process(records(payments(300)))
    rows = list(payments(1000, seed=1, first=300))
    labels = [{"id": row["id"], "label": row.pop("label")} for row in rows]

    if served_by == "the learner":
        scores = learner.process(records(rows)).scores
    else:
        scores, _, served = scorer.serve_records(learner.snapshot(), records(rows))
        learner.process([Record("served", 0, 0, NOW + 2000, None, value) for value in served])
    learner.process(records(labels, 3000, "labels"))

    assert {score.rule for score in scores} == {None, "nearly-certain", "young", "trusted"}
    assert any(score.capped for score in scores)
    both = overall(learner)
    assert both.champion == both.challenger
    assert (both.lead, both.verdict, both.beyond_noise) == (0, "within_noise", False)
    assert both.champion.graded > 1000
    assert both.champion.f1.fraud > learner.quality()["all"].f1.fraud + 0.2


@pytest.mark.parametrize(("blind", "verdict"), [("model", "ahead"), ("challenger", "behind")])
def test_a_model_without_the_one_useful_feature_is_told_from_noise(blind, verdict):
    models = {"model": OLD, "challenger": OLD} | {blind: OLD | {"ignore": ["AM*"]}}
    pipeline = learning_pipeline(config(quality={"recent": 700}, **models))
    pipeline.process(records(payments(2000)))

    recent, everything = (pipeline.comparison().windows[name] for name in ("recent", "all"))
    assert (recent.verdict, everything.verdict, everything.beyond_noise) == (verdict, verdict, True)
    assert recent.champion.graded == recent.challenger.graded == 700
    widths = [high - low for low, high in (recent.lead_interval, everything.lead_interval)]
    assert widths[0] > widths[1]


def test_no_verdict_is_given_when_the_champions_alerts_get_no_labels():
    labels = {"missing": "legit", "unverified": ["review"], "maturity": "1h"}
    settings = config({"time": "ts"}, model=OLD, challenger={"ignore": ["amount"]}, labels=labels)
    pipeline = learning_pipeline(settings)
    pipeline.process([payment(row["id"], 0, **row) for row in payments(1500)])
    assert overall(pipeline).verdict == "behind"

    stopped = [row | {"label": None} for row in payments(600, seed=1, first=1500)]
    pipeline.process([payment(row["id"], 0, **row) for row in stopped])
    pipeline.process([payment("later", 0.5)])

    assert overall(pipeline).champion.ungraded_alerts > 30
    assert (overall(pipeline).verdict, overall(pipeline).beyond_noise) == (
        "too_many_ungraded",
        False,
    )


def test_a_pause_stops_both_models_learning_and_not_the_comparison():
    pipeline = learning_pipeline(config(model=OLD, challenger=NEW))
    pipeline.process(records(payments(300)))
    models, graded = (
        list(map(modelfile.to_bytes, pipeline.models)),
        overall(pipeline).champion.graded,
    )

    pipeline.is_paused = True
    pipeline.process(records(payments(100, first=300)))

    assert list(map(modelfile.to_bytes, pipeline.models)) == models
    assert overall(pipeline).champion.graded == graded + 100


def test_an_ignored_feature_moves_no_score_here_or_on_a_scorer_and_rules_still_read_it():
    settings = config(model=NEW, rules=RULES[1:2])
    pipeline = learning_pipeline(settings)
    pipeline.process(records(payments(500)))
    sent = records({"id": age, "amount": 400, "age": age} for age in (20, 50, 1e9))
    scorer = Pipeline(config(rules=RULES[1:2]))  # whose own config ignores nothing

    for outputs in (scorer.serve_records(pipeline.snapshot(), sent), pipeline.process(sent)):
        assert len({score.score for score in outputs.scores}) == 1
        assert [score.rule for score in outputs.scores] == ["young", None, None]
        assert b'"age"' not in msgspec.json.encode(outputs.scores)


def test_a_reload_that_one_model_refuses_changes_neither():
    pipeline = learning_pipeline(config(model={"name": "csarf-global"}, challenger=OLD))

    with pytest.raises(InputError, match="threshold would be ignored"):
        pipeline.reconfigure(config(model={"threshold": 0.2}, challenger=OLD | {"threshold": 0.3}))

    assert pipeline.challenger.model.parameters.threshold is None
