import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from tests.model.estimators import estimator
from tests.model.streams import named, shifted

X, Y = shifted(300, n_features=12)
WORDS = np.where(Y, "fraud", "ok")


def trained(table, y=Y, **settings):
    model = CSARFClassifier(**settings)
    model.learn_many(table, y)
    return model


@pytest.fixture(scope="module")
def expected():
    return trained(X).predict_proba_many(X)


def test_an_array_gives_arrays(expected):
    predicted = trained(X).predict_many(X)

    assert expected.shape == (300, 2)
    assert expected.sum(axis=1) == pytest.approx(np.ones(300))
    assert predicted.dtype == bool
    assert predicted.tolist() == (expected[:, 1] > expected[:, 0]).tolist()
    assert (predicted == Y).mean() > 0.95


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2]])
def test_an_arrays_layout_makes_no_difference_and_it_is_never_written(layout, expected):
    array = layout(X)
    array.flags.writeable = False

    assert trained(array).predict_proba_many(array).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "columns",
    [range(12), [f"V{n}" for n in range(12)], pd.MultiIndex.from_product([["a"], range(12)])],
)
@pytest.mark.parametrize("classes", [(False, True), (0, 1), ("ok", "fraud")])
def test_pandas_gives_pandas_with_the_same_index(columns, classes, expected):
    index = pd.Index(np.arange(300)[::-1] // 2, name="card")
    table = pd.DataFrame(X, columns=columns, index=index)
    model = trained(table, pd.Series(np.take(classes, Y), index=index), positive=classes[1])

    probabilities, predicted = model.predict_proba_many(table), model.predict_many(table)

    pd.testing.assert_frame_equal(probabilities, pd.DataFrame(expected, index, list(classes)))
    assert predicted.index.equals(index)
    assert predicted.tolist() == np.take(classes, expected[:, 1] > 0.5).tolist()


def test_polars_gives_polars(expected):
    model = trained(named(X), pl.Series(WORDS), positive="fraud")

    probabilities, predicted = model.predict_proba_many(named(X)), model.predict_many(named(X))

    assert probabilities.equals(pl.DataFrame(expected, schema=["ok", "fraud"]))
    assert predicted.to_list() == np.where(expected[:, 1] > 0.5, "fraud", "ok").tolist()


def test_integer_column_names_are_an_arrays_columns(expected):
    model = trained(pd.DataFrame(X).iloc[:, ::-1])

    assert model.predict_proba_many(X).tolist() == expected.tolist()
    assert model.predict_proba_one(dict(enumerate(X[0])))[True] == expected[0, 1]


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, named])
def test_no_rows_give_no_rows_of_the_usual_type(kind):
    model, empty = trained(kind(X)), kind(X)[:0]

    assert len(model.test_then_train(empty, []).score) == 0
    assert model.predict_proba_many(empty).shape == (0, 2)
    assert model.predict_many(empty).shape == (0,)
    assert model.predict_many(empty).dtype == model.predict_many(kind(X)).dtype


@pytest.mark.parametrize(
    ("kind", "legit", "fraud"),
    [(pd.DataFrame, False, "fraud"), (pl.DataFrame, "False", "fraud"), (pl.DataFrame, 0, -1)],
)
def test_a_frame_is_answered_before_the_negative_is_known(kind, legit, fraud):
    model = trained(kind({"a": [1.0]}), [fraud], strategy="global", positive=fraud)

    assert list(model.predict_many(kind({"a": [2.0, 1.0]}))) == [legit, fraud]


@pytest.mark.parametrize("strategy", ["global", "local", "arf", "arf-re"])
@pytest.mark.parametrize("n_legit", [0, 1000])
def test_before_any_fraud_both_classes_are_present_and_the_decision_is_legit(strategy, n_legit):
    legit, y = shifted(n_legit, fraud_share=0)
    model = estimator(strategy)
    model.learn_many(legit, y)

    for x in ({}, {0: 0.5}, {0: 1e9, "country": "DE"}):
        assert model.predict_proba_one(x) == {False: 1.0, True: 0.0}
        assert model.predict_one(x) is False


@pytest.mark.parametrize("objective", ["f1", "macro_f1", "macro_recall"])
@pytest.mark.parametrize(("n_legit", "highest"), [(0, 0.5), (1000, 0.001)])
def test_before_any_fraud_a_probability_is_never_zero_and_the_decision_is_legit(
    objective, n_legit, highest
):
    model = trained(*shifted(n_legit, fraud_share=0), strategy="calibrated", objective=objective)

    for x in ({}, {0: 0.5}, {0: 1e9, "country": "DE"}):
        probabilities = model.predict_proba_one(x)
        assert 0 < probabilities[True] < highest
        assert probabilities[False] == 1 - probabilities[True]
        assert model.predict_one(x) is False


@pytest.mark.parametrize("frame", [named(X), pd.DataFrame(X).add_prefix("V")])
def test_a_named_frame_is_refused_after_an_array(frame):
    with pytest.raises(InputError, match="array's unnamed columns"):
        trained(X).predict_proba_many(frame)


@pytest.mark.parametrize(
    ("strategy", "change"),
    [("calibrated", {"threshold": 0.001}), ("global", {"costs": [[0, 1e9], [1, 0]]})],
)
def test_an_argument_that_is_set_later_takes_effect(strategy, change):
    model, built_so = trained(X, strategy=strategy), trained(X, strategy=strategy, **change)
    before, expected = model.predict_many(X).tolist(), built_so.predict_many(X).tolist()

    model.mutate(change)

    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.predict_many(X).tolist() == expected != before
        assert each.clone()._get_params() == built_so._get_params()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_models", 3, "fixed when a model is built"),
        ("positive", "fraud", "fixed when a model is built"),
        ("costs", [[0, 5], [1, 0]], "would be ignored"),
        ("max_memory_mb", 0, "must be over 0"),
    ],
)
def test_an_argument_that_cannot_be_set_changes_nothing(name, value, message):
    model = trained(X)
    before = pickle.dumps(model)

    with pytest.raises(InputError, match=message):
        setattr(model, name, value)

    assert pickle.dumps(model) == before
