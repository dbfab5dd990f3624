from csarf import CSARFClassifier
from csarf_service.core.pipeline import LearningPipeline
from tests.service.samples import config, payments, records


def pipeline(**sections):
    return LearningPipeline(config(**{"model": {"name": "csarf-global"}} | sections))


def test_each_transaction_is_scored_as_the_library_would_before_learning_it():
    messages, model, expected = list(payments(600)), CSARFClassifier(strategy="global"), []
    for message in messages:
        x = {name: message[name] for name in ("amount", "age", "country")}
        expected.append((message["id"], model.predict_proba_one(x)[1], bool(model.predict_one(x))))
        model.learn_one(x, message["label"])

    scores = pipeline().process(records(messages)).scores

    assert [(s.id, s.score, s.decision == "review") for s in scores] == expected
    assert [s.model_version for s in scores] == list(range(600))


def test_warming_up_ends_at_the_tenth_fraud():
    labels = [0] * 100 + [1] * 11
    scores = pipeline().process(records({"amount": 1, "label": y} for y in labels)).scores

    assert [s.warming_up for s in scores] == [True] * 110 + [False]


def test_an_unlabelled_transaction_is_scored_and_nothing_more():
    core = pipeline()
    (score,) = core.process(records([{"amount": 3}], first_offset=7)).scores

    assert score.id == "transactions-0-7"
    assert core.quality()["all"].graded == core.counts.learned == 0


def test_bad_messages_never_stop_the_stream():
    first, last = payments(2)
    core = pipeline()
    outputs = core.process(records([first, None, b"", b'{"amount": 1', [1], last]))

    assert [score.id for score in outputs.scores] == ["t0", "t1"]
    assert [letter.record.offset for letter in outputs.dead_letters] == [1, 2, 3, 4]
    assert core.counts.dead_letters == {"empty": 2, "malformed": 2}


def test_amounts_that_would_overflow_are_refused_and_the_money_stays_true():
    core = pipeline(model={"threshold": 1})
    amounts = [70, 1.7e308, 1.7e308, -1e15, 30]
    outputs = core.process(records({"amount": amount, "label": 1} for amount in amounts))

    assert [letter.fault for letter in outputs.dead_letters] == ["invalid_field"] * 3
    assert [quality.money.fraud_missed for quality in core.quality().values()] == [100, 100]
