import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from csarf import CSARFClassifier
from csarf.forest import trees
from tests.model.estimators import EVERY_STRATEGY, estimator
from tests.model.streams import balanced_accuracy, reversing, shifted


def recovery(strategy):
    """Its balanced accuracy soon after the classes swap places. New splits take longer."""
    X, y = shifted(21_000)
    X[20_000:, :2] = 3 - X[20_000:, :2]
    predicted = estimator(strategy).test_then_train(X, y).predicted
    assert balanced_accuracy(y[19_000:20_000], predicted[19_000:20_000]) > 0.9
    return balanced_accuracy(y[-750:], predicted[-750:])


@pytest.mark.parametrize("strategy", [name for name in EVERY_STRATEGY if name != "boosted"])
def test_the_forest_recovers_from_a_reversal(strategy):
    assert recovery(strategy) > 0.9


def test_a_stale_booster_does_not_hold_its_forest_back():
    """By their ranking, since their thresholds differ, and three frauds move the accuracy 0.02."""
    X, y = shifted(21_000)
    X[20_000:, :2] = 3 - X[20_000:, :2]
    boosted, calibrated = (
        average_precision_score(y[-750:], estimator(name).test_then_train(X, y).score[-750:])
        for name in ("boosted", "calibrated")
    )
    assert boosted > calibrated - 0.005 > 0.8


@pytest.mark.parametrize("strategy", ["global", "local"])
def test_without_detectors_it_does_not(strategy, monkeypatch):
    monkeypatch.setattr(trees, "WARNING_DELTA", 0.0)
    monkeypatch.setattr(trees, "DRIFT_DELTA", 0.0)

    assert recovery(strategy) <= 0.9


def test_a_steady_stream_replaces_no_tree():
    model = CSARFClassifier()
    model.learn_many(*reversing(10_000, 0))

    assert model._model.forest.members["n_drifts"].sum() == 0


def test_a_background_tree_takes_over_with_what_it_has_learned():
    X, y = reversing(5000, 0)
    y[3000:] ^= np.random.default_rng(1).random(2000) < 0.1  # mild, so the warning comes early
    model = CSARFClassifier(n_models=1)
    model.learn_many(X[:3000], y[:3000])
    trees, member = model._model.forest, model._model.forest.members[0]

    def weight_of(index):
        return trees.trees.leaves["weight"][index, : trees.trees.n_leaves[index, 0]].sum()

    for row in range(3000, 5000):
        background = member["voting_tree"] ^ 1
        learned = weight_of(background)
        model.learn_many(X[row : row + 1], y[row : row + 1])
        if member["n_drifts"]:
            break

    assert (member["n_drifts"], member["voting_tree"]) == (1, background)
    assert learned >= 31
    assert weight_of(background) == pytest.approx(learned + 1)
    assert (member["has_background"], weight_of(background ^ 1)) == (False, 0)
    assert not member["confusion"].any()
    assert not trees.detectors["n_rows"].any()
