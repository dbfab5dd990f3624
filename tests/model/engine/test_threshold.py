import numpy as np
import pytest
from scipy.special import logit

from csarf import CSARFClassifier
from csarf.engine.calibration import BLANK_SCORE, FIRST_SLOPE
from csarf.forest.parameters import OBJECTIVES
from tests.model.streams import reversing, shifted
from tests.model.twins.threshold import Threshold

STREAMS = {
    "rare": shifted(4000, useful=1, fraud_share=0.005),
    "drifting": reversing(1000, 1000),
    "separable": shifted(1000, useful=4),
}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("stream", STREAMS)
def test_thresholds_and_decisions_are_the_twins(stream, objective):
    X, y = STREAMS[stream]
    w = np.random.default_rng(0).choice([0.5, 1, 4], len(y))
    model, twin = (
        CSARFClassifier(3, strategy="calibrated", objective=objective),
        Threshold(objective),
    )

    for at in np.array_split(np.arange(len(y)), 20):
        result, expected = model.test_then_train(X[at], y[at], w[at]), []
        for score, label, weight in zip(result.score, y[at].astype(int), w[at], strict=True):
            expected.append(score > twin.value)
            # An untrained model's score is a stand-in for the regression's, which is the one noted.
            twin.add(logit(score) * (FIRST_SLOPE if score == BLANK_SCORE else 1), label, weight)

        assert result.predicted.tolist() == expected
        assert model._model.voting.threshold == pytest.approx(twin.value)
    assert model._model.voting.calibration.head["histogram"][0] == pytest.approx(twin.histogram)
    assert twin.n_frauds > 10


@pytest.mark.parametrize("objective", [None, "f1", "macro_f1"])
def test_for_f1_the_threshold_is_a_half_until_the_tenth_fraud(objective):
    X, y = shifted(3000, useful=1, fraud_share=0.01)
    tenth = np.flatnonzero(y)[9]
    model = CSARFClassifier(strategy="calibrated", objective=objective)

    early = model.test_then_train(X[:tenth], y[:tenth])

    assert early.predicted.tolist() == (early.score > 0.5).tolist()
    assert model._model.voting.threshold == 0.5
    model.learn_one(dict(enumerate(X[tenth])), True)
    assert model._model.voting.threshold < 0.4


def test_for_recall_the_first_threshold_is_the_share_of_fraud():
    model = CSARFClassifier(strategy="calibrated", objective="macro_recall")

    model.learn_many(np.zeros((98, 1)), [False] * 97 + [True])

    assert model._model.voting.threshold == pytest.approx(2 / 100)
