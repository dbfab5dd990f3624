import numpy as np
import pandas as pd
import pytest
from river import checks, compose, evaluate, metrics, preprocessing

from csarf import CSARFClassifier
from csarf.forest.catalog import DEFAULT_NAME, parameters_of
from tests.model.estimators import EVERY_STRATEGY, estimator
from tests.model.streams import balanced_accuracy, named, one_by_one, shifted


@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
def test_rivers_checks_pass_with_none_skipped(strategy):
    model = estimator(strategy, seed=None if strategy == "local" else 1)

    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_the_default_score_is_a_probability():
    X, y = shifted(10_000, useful=1, fraud_share=0.02)
    model = CSARFClassifier()
    model.learn_many(X[:8000], y[:8000])

    scores = [model.predict_proba_one(dict(enumerate(row)))[True] for row in X[8000:]]

    assert np.mean(scores) == pytest.approx(y[8000:].mean(), abs=0.005)
    assert model.strategy == parameters_of(DEFAULT_NAME).strategy == "calibrated"


def test_costs_without_a_strategy_that_takes_them_are_refused():
    with pytest.raises(ValueError, match=r"ignored by 'calibrated'\. It needs the global or local"):
        CSARFClassifier(costs=[[0, 5], [1, 0]])


def test_it_ends_a_river_pipeline():
    X, y = shifted(600)
    pipeline = compose.Discard("V3") | preprocessing.StandardScaler() | CSARFClassifier()

    scores = one_by_one(pipeline, named(X).to_dicts(), y)

    assert balanced_accuracy(y[300:], scores[300:] > 0.5) > 0.9


def test_it_ends_a_pipeline_of_mini_batches():
    X, y = shifted(1500)
    X = pd.DataFrame(X, columns=list("abcd"))
    pipeline = preprocessing.StandardScaler() | CSARFClassifier()

    pipeline.learn_many(X[:1000], pd.Series(y[:1000]))

    assert balanced_accuracy(y[1000:], pipeline.predict_many(X[1000:]).to_numpy()) > 0.9
    assert pipeline.predict_proba_many(X[1000:]).index.equals(X.index[1000:])


def test_progressive_validation_agrees_with_test_then_train():
    X, y = shifted(500, useful=1)
    stream = zip(named(X).to_dicts(), y.tolist(), strict=True)

    metric = evaluate.progressive_val_score(stream, CSARFClassifier(), metrics.BalancedAccuracy())

    predicted = CSARFClassifier().test_then_train(X, y).predicted
    assert metric.get() == pytest.approx(balanced_accuracy(y, predicted))


def test_a_clone_has_the_arguments_but_has_learned_nothing():
    model = CSARFClassifier(
        n_models=3, strategy="global", costs=[[0, 5], [1, 0]], positive="fraud", negative="ok"
    )
    model.learn_one({}, "fraud")

    clone = model.clone()

    assert (clone.n_models, clone.costs) == (3, [[0, 5], [1, 0]])
    assert (model.predict_one({}), clone.predict_one({})) == ("fraud", "ok")


def test_global_flags_more_frauds_and_local_fewer_legitimate_rows():
    X, y = shifted(10_000, useful=1, fraud_share=0.02)
    wide, narrow = (
        CSARFClassifier(strategy=strategy).test_then_train(X, y).predicted
        for strategy in ("global", "local")
    )

    assert wide[y].sum() > narrow[y].sum()
    assert wide[~y].sum() > narrow[~y].sum()


def test_fixed_costs_multiply_the_odds_by_the_ratio_of_regrets():
    X, y = shifted(1000, useful=1)
    even, costly = (
        CSARFClassifier(strategy="global", costs=costs)
        for costs in ([[0, 1], [1, 0]], np.array([[1, 45], [3, 5]]))
    )
    plain = even.test_then_train(X, y).score

    assert costly.test_then_train(X, y).score == pytest.approx(20 * plain / (1 + 19 * plain))
    plain = even.predict_proba_many(X)[:, 1]
    assert costly.predict_proba_many(X)[:, 1] == pytest.approx(20 * plain / (1 + 19 * plain))


@pytest.mark.parametrize("strategy", ["global", "local"])
def test_fixed_costs_equal_to_the_windows_give_its_scores(strategy):
    X, _ = shifted(400)
    y = np.arange(400) % 5 == 0
    models = [
        CSARFClassifier(strategy=strategy, window_size=100, costs=costs)
        for costs in (None, [[0, 4], [1, 0]])
    ]
    by_window, fixed = (model.test_then_train(X, y).score for model in models)

    assert fixed[100:].tolist() == by_window[100:].tolist()
    assert fixed[:100].tolist() != by_window[:100].tolist()
