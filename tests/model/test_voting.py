"""What the calibrated strategy promises its users."""

import numpy as np
import pytest
from river import evaluate, metrics
from scipy.special import expit, logit
from sklearn.metrics import f1_score, recall_score

from csarf import CSARFClassifier
from csarf.forest.parameters import OBJECTIVES
from tests.model.streams import named, shifted


def calibrated(**settings):
    return CSARFClassifier(strategy="calibrated", **{"n_models": 3} | settings)


def true_probability(X, fraud_share):
    """For `shifted`, with one useful feature."""
    return expit(logit(fraud_share) + 3 * X[:, 0] - 4.5)


def test_a_score_is_the_share_of_frauds_among_rows_like_it():
    X, y = shifted(60_000, useful=1, fraud_share=0.05)

    scores, y = calibrated(n_models=10).test_then_train(X, y).score[5000:], y[5000:]

    bands = np.digitize(scores, [0.01, 0.05, 0.2, 0.5, 0.8])
    for band in range(6):
        promised, found = scores[bands == band], y[bands == band]
        assert len(found) > 400
        chance = 3 * np.sqrt(promised.mean() * (1 - promised.mean()) / len(found))
        assert found.mean() == pytest.approx(promised.mean(), abs=chance + 0.05 * promised.mean())
    assert np.abs(scores - true_probability(X[5000:], 0.05)).mean() < 0.01


@pytest.mark.parametrize(
    ("before", "after", "n_rows", "within"), [(0.02, 0.2, 5000, 0.025), (0.2, 0.02, 30_000, 0.01)]
)
def test_probabilities_follow_a_tenfold_change_in_the_fraud_rate_late_in_life(
    before, after, n_rows, within
):
    # The stream is long enough that steps with no floor under them would be too small by now.
    model = calibrated(n_models=1)
    old = model.test_then_train(*shifted(500_000, 1, useful=0, fraud_share=before))

    new = model.test_then_train(*shifted(n_rows + 1000, 1, useful=0, fraud_share=after, seed=1))

    assert old.score[-20_000:].mean() == pytest.approx(before, rel=0.1)
    assert new.score[n_rows:].mean() == pytest.approx(after, abs=within)


@pytest.mark.parametrize("is_fraud", [False, True])
@pytest.mark.parametrize("row", [0, 3000])
def test_one_wild_value_does_no_lasting_harm(row, is_fraud):
    X, y = shifted(10_000, useful=1)
    truth, y[row] = true_probability(X, 0.1), is_fraud

    def late_error():
        return np.abs(calibrated().test_then_train(X, y).score - truth)[-3000:].mean()

    clean = late_error()
    X[row, 0] = 1e300

    assert late_error() < clean + 0.005


def test_each_objective_is_best_at_its_own_figure_and_all_give_the_same_scores():
    X, y = shifted(30_000, useful=1, fraud_share=0.25)
    X[:, 0] -= 2.6 * y  # only when the classes overlap do the best thresholds lie apart
    results = {name: calibrated(objective=name).test_then_train(X, y) for name in OBJECTIVES}
    figures = {
        "f1": lambda name: f1_score(y, results[name].predicted),
        "macro_f1": lambda name: f1_score(y, results[name].predicted, average="macro"),
        "macro_recall": lambda name: recall_score(y, results[name].predicted, average="macro"),
    }

    for objective, figure in figures.items():
        assert figure(objective) > 0.005 + max(map(figure, {*OBJECTIVES} - {objective}))
    assert len({result.score.tobytes() for result in results.values()}) == 1
    assert calibrated().test_then_train(X, y).predicted.tolist() == results["f1"].predicted.tolist()


@pytest.mark.parametrize("threshold", [0.03, 0.9, 1])
def test_a_pinned_threshold_makes_every_decision(threshold):
    X, y = shifted(2000, useful=1)
    model = calibrated(threshold=threshold)

    result = model.test_then_train(X, y)

    assert result.predicted.tolist() == (result.score > threshold).tolist()
    expected = model.predict_proba_many(X)[:, 1] > threshold
    assert model.predict_many(X).tolist() == expected.tolist()


def test_river_grades_the_decision_unless_a_metric_beside_it_needs_probabilities():
    X, y = shifted(400, useful=1)
    result = calibrated(threshold=0.05).test_then_train(X, y)

    def run(metric):
        stream = zip(named(X).to_dicts(), y.tolist(), strict=True)
        return evaluate.progressive_val_score(stream, calibrated(threshold=0.05), metric).get()

    alone, (in_company, _) = run(metrics.Recall()), run(metrics.Recall() + metrics.LogLoss())

    assert alone == pytest.approx(result.predicted[y].mean())
    assert in_company == pytest.approx((result.score[y] > 0.5).mean())
    assert alone > in_company
