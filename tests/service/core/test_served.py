import msgspec
import pytest

from csarf.inputs.features import Rows
from csarf_service.core.decode.records import decode_records
from csarf_service.core.encode import encode_scores
from csarf_service.core.pipeline import LearningPipeline, Pipeline
from tests.service.samples import config, payments, records


def trained(**sections):
    core = LearningPipeline(settings := config(**sections))
    core.process(records(payments(1000)))
    return settings, core


def served_by_a_scorer(messages):
    settings, core = trained()
    outputs = Pipeline(settings).serve_records(core.snapshot(), records(messages))
    return outputs.scores, records(outputs.served, topic="served")


def test_the_learner_grades_what_a_scorer_served_and_learns_the_same_features():
    messages = list(payments(300, seed=1))
    scores, served = served_by_a_scorer(messages)
    settings = config(model={"name": "csarf-global"})
    learner, direct = LearningPipeline(settings), LearningPipeline(settings)
    direct.process(records(messages))

    assert learner.process(served).scores == []
    caught = sum(
        s.decision == "review" and m["label"] for s, m in zip(scores, messages, strict=True)
    )
    assert learner.quality()["all"].confusion.tp == caught > 0
    assert learner.save().model == direct.save().model


def test_a_served_record_is_read_by_name_and_refused_when_no_name_fits():
    _, served = served_by_a_scorer(payments(1))
    some = LearningPipeline(config({"numeric": ["new", "amount"], "categorical": []}))
    none = LearningPipeline(
        config({"numeric": ["country"], "categorical": ["age"], "amount": None})
    )
    some.process(served)

    assert list(some.model.features.index) == ["amount"]
    assert [letter.fault for letter in none.process(served).dead_letters] == ["no_features"]


@pytest.mark.parametrize("objective", ["f1", "savings"])
@pytest.mark.parametrize("shows_values", [True, False])
def test_every_alert_has_its_reasons_from_kafka_and_rest_alike(objective, shows_values):
    settings, core = trained(
        model={"objective": objective},
        costs={"review": 2, "false_block": 30},
        reasons={"values": shows_values},
    )
    messages = [message | {"label": None} for message in payments(400, seed=1, first=1000)]
    batch = decode_records(core.decoder, settings.kafka, records(messages)).batch
    rest = encode_scores(Pipeline(settings).serve(core.snapshot(), batch))
    kafka = core.process(records(messages)).scores
    rows = Rows(settings.fields.kinds, batch.values)
    everything = core.model.view().score(rows, explain_above=-rows.values[:, 1]).explanations

    assert [(s.decision, s.reasons) for s in rest] == [(s.decision, s.reasons) for s in kafka]
    assert sum(bool(score.reasons) for score in kafka) > 20
    for row, (score, message) in enumerate(zip(kafka, messages, strict=True)):
        due = [
            {"feature": name, "contribution": share}
            | ({"value": message[name]} if shows_values else {})
            for name, share in everything[row].contributions.items()
            if share > 0 and score.decision != "approve"
        ]
        assert list(msgspec.to_builtins(score.reasons)) == due
