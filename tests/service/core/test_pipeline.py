import pytest

from csarf import CSARFClassifier
from csarf_service.core.pipeline import Pipeline
from tests.service.samples import config, payments, records


def pipeline(**sections):
    return Pipeline(config(**{"model": {"name": "csarf-global"}} | sections))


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


@pytest.mark.parametrize("batch_size", [1, 7, 400])
def test_batch_size_changes_nothing(batch_size):
    stream, whole, pieced = records(payments(500)), pipeline(), pipeline()
    expected = whole.process(stream).scores

    batches = (stream[start : start + batch_size] for start in range(0, 500, batch_size))
    assert [score for batch in batches for score in pieced.process(batch).scores] == expected
    assert pieced.quality() == whole.quality()
