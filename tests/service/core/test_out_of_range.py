import json

import msgspec
import numpy as np
import pytest

from csarf import CSARFClassifier, modelfile
from csarf.errors import InputError
from csarf.modelfile.document import MODEL_FILE, Document
from csarf_service.core.pipeline import Pipeline
from csarf_service.core.score import ModelSnapshot
from tests.service.core.driver import learning_pipeline
from tests.service.samples import config, payments, records

SETTINGS = config(model={"n_models": 2})
PROBES = [
    ({"amount": 80, "age": 40}, []),
    ({"amount": 1500, "age": 110, "country": "never seen"}, []),
    ({"age": 40}, []),
    ({"amount": 1e6, "age": 40}, ["amount"]),
    ({"amount": 80, "age": -999}, ["age"]),
    ({"amount": 1e6, "age": 1e300}, ["amount", "age"]),
]


def marks(outputs):
    return [json.loads(msgspec.json.encode(score))["out_of_range"] for score in outputs.scores]


def learner(messages, settings=SETTINGS, batch_size=5000):
    pipeline, found, given = learning_pipeline(settings), [], records(messages)
    for start in range(0, len(given), batch_size):
        found += marks(pipeline.process(given[start : start + batch_size]))
    return pipeline, found


def probes():
    return records({"id": f"p{n}"} | message for n, (message, _) in enumerate(PROBES))


def served(model):
    snapshot = ModelSnapshot(model.snapshot(), 0)
    return marks(Pipeline(SETTINGS).serve_records(snapshot, probes()))


@pytest.mark.parametrize("name", ["csarf-calibrated", "csarf-global"])
def test_a_learner_a_scorer_and_a_single_request_name_the_same_features(name):
    pipeline, found = learner(payments(1200), config(model={"name": name, "n_models": 2}))
    expected, scorer, model = (
        [names for _, names in PROBES],
        Pipeline(SETTINGS),
        pipeline.snapshot(),
    )

    assert not any(found)
    assert served(modelfile.from_bytes(modelfile.to_bytes(pipeline.model))) == expected
    assert [marks(scorer.serve_records(model, [one]))[0] for one in probes()] == expected
    assert marks(pipeline.process(probes())) == expected


def test_a_young_model_marks_nothing():
    pipeline, _ = learner(payments(999))

    assert not any(served(pipeline.model))
    assert not any(marks(pipeline.process(probes())))


def test_a_value_is_marked_until_one_like_it_is_learned_in_batches_of_any_size():
    rows = list(payments(1100))
    for at in (990, 999, 1000, 1010, 1020, 1030):
        rows[at]["amount"] = 1e6
        if at != 1020:
            del rows[at]["label"]
    runs = [learner(rows, batch_size=size) for size in (1, 7, 1001, 5000)]

    for pipeline, found in runs:
        assert [at for at, names in enumerate(found) if names] == [1010, 1020]
        assert modelfile.to_bytes(pipeline.model) == modelfile.to_bytes(runs[0][0].model)


def test_heavy_tails_and_counters_are_hardly_ever_marked():
    rng, rows = np.random.default_rng(0), list(payments(12_000))
    for at, row in enumerate(rows):
        row |= {"amount": 10 * rng.pareto(1.1), "age": at}
        if at >= 1100:  # labels are late, so the counter runs far ahead of what is learned
            del row["label"]

    assert sum(map(bool, learner(rows)[1])) <= 6


def test_profiles_that_grow_are_never_marked():
    rows = [row | {"ts": 1.7e9 + at / 1000} for at, row in enumerate(payments(1300))]
    for row in rows[1200:]:
        row["ts"] += 1e7
    settings = config({"time": "ts", "entities": ["country"]}, model={"n_models": 2})

    assert not any(learner(rows, settings)[1])


def test_a_model_that_learned_row_by_row_has_the_same_ranges():
    estimator = CSARFClassifier(n_models=2)
    for row in payments(1203):
        estimator.learn_one({name: row[name] for name in SETTINGS.fields.features}, row["label"])

    by_batch = learner(payments(1203))[0].model
    assert np.array_equal(estimator._model.ranges.table(3), by_batch.ranges.table(3))


def with_ranges(ranges):
    saved = MODEL_FILE.open(modelfile.to_bytes(learner(payments(1200))[0].model), Document)
    return MODEL_FILE.seal(msgspec.structs.replace(saved, ranges=ranges))


def test_a_file_without_ranges_opens_and_marks_nothing():
    assert not any(served(modelfile.from_bytes(with_ranges(b""))))


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_a_file_with_impossible_ranges_is_refused(value):
    with pytest.raises(InputError, match="damaged"):
        modelfile.from_bytes(with_ranges(np.full((4, 3), value).tobytes()))
