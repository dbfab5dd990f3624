import copy
import datetime
import enum
import itertools
import pickle

import numpy as np
import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from tests.model.estimators import estimator, short_window
from tests.model.streams import frame, messy

ROWS, Y = messy(3000)
TABLE = frame(ROWS)

MOMENTS = {
    "nothing learned": lambda model: True,
    "window part full": lambda model: model.class_counts[1].sum() > 0,
    "window wrapped": lambda model: model.class_counts[1].sum() > 700,
    "at the cap": lambda model: model.forest.trees.n_leaves.max() == model.forest.rules.max_leaves,
    "background tree": lambda model: (
        model.forest.trees.leaves["weight"][1::2].any()
        and model.forest.members["has_background"].any()
    ),
    "after a drift": lambda model: model.forest.members["n_drifts"].sum() >= 5,
}


def through_a_file(model, folder):
    model.save(folder / "model.csarf")
    return type(model).load(str(folder / "model.csarf"))


@pytest.mark.parametrize(
    ("strategy", "moment"),
    [
        *itertools.product(["global", "calibrated", "boosted"], MOMENTS),
        *itertools.product(["arf", "arf-re"], ["window part full", "after a drift"]),
    ],
)
def test_a_copy_resumes_exactly(strategy, moment, tmp_path):
    model, row = estimator(strategy, max_memory_mb=0.4, **short_window(strategy, 300)), 0
    while not MOMENTS[moment](model._model):
        assert row < len(Y) - 500
        model.learn_many(TABLE[row : row + 23], Y[row : row + 23])
        row += 23
    copies = [
        through_a_file(model, tmp_path),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.clone(include_attributes=True),
    ]

    expected = model.test_then_train(TABLE[row:], Y[row:])

    for other in copies:
        assert np.array_equal(other.test_then_train(TABLE[row:], Y[row:]), expected)
        other.save(tmp_path / "theirs")
        model.save(tmp_path / "ours")
        assert (tmp_path / "theirs").read_bytes() == (tmp_path / "ours").read_bytes()


def test_arguments_labels_and_an_unseeded_generator_survive(tmp_path):
    costs = ((0, 9), (1, 0))
    model = CSARFClassifier(3, 0.5, 2, 70, "local", None, 2, costs=costs, positive="fraud")
    y = np.where(Y, "fraud", "ok")
    model.learn_many(TABLE[:500], y[:500])

    loaded = through_a_file(model, tmp_path)

    assert loaded._get_params() == model._get_params()
    assert list(loaded.predict_proba_one({})) == ["ok", "fraud"]
    ours, theirs = (m.test_then_train(TABLE[500:], y[500:]).score for m in (model, loaded))
    assert theirs.tolist() == ours.tolist()


@pytest.mark.parametrize("setting", [{"objective": "macro_recall"}, {"threshold": 0.9}])
def test_an_objective_or_a_pinned_threshold_survives(setting, tmp_path):
    model = CSARFClassifier(3, strategy="calibrated", **setting)
    model.learn_many(TABLE[:500], Y[:500])

    loaded = through_a_file(model, tmp_path)

    assert loaded._get_params() == model._get_params()
    assert np.array_equal(*(m.test_then_train(TABLE[500:], Y[500:]) for m in (model, loaded)))


class Word(enum.StrEnum):
    AMOUNT = "amount"
    FRAUD = "fraud"


@pytest.mark.parametrize(
    "name", ["größe", 7, np.int64(7), 0.5, None, b"raw", ("a", (1, "b")), Word.AMOUNT]
)
def test_feature_names_survive(name, tmp_path):
    model = CSARFClassifier(positive=Word.FRAUD)
    for value in range(20):
        model.learn_one({name: value}, "fraud" if value > 14 else "ok")

    loaded = through_a_file(model, tmp_path)

    assert [loaded.predict_one({name: value}) for value in (3, 18)] == ["ok", "fraud"]


@pytest.mark.parametrize("name", [datetime.date(2026, 1, 5), 2**70, "\ud800"], ids=ascii)
def test_a_name_that_cannot_be_saved_is_refused_and_the_old_file_kept(name, tmp_path):
    model = CSARFClassifier()
    model.save(tmp_path / "model")
    before = (tmp_path / "model").read_bytes()
    model.learn_one({name: 1.0}, False)

    with pytest.raises(InputError, match="can't be saved"):
        model.save(tmp_path / "model")

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
