import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, matthews_corrcoef, roc_auc_score

from csarf.quality.grades import GRADE, Grades


def graded(scores, is_fraud):
    grades = np.zeros(len(scores), dtype=GRADE)
    grades["score"], grades["is_fraud"] = scores, is_fraud
    grades["decision"] = np.array(scores) > 0.5
    return grades


def noisy(n):
    """Scores crowd against 0 and 1, as naive Bayes makes them."""
    rng = np.random.default_rng(0)
    is_fraud = rng.random(n) < 0.05
    return graded(1 / (1 + np.exp(-rng.normal(np.where(is_fraud, 25, -10), 15))), is_fraud)


def test_precision_is_undefined_until_there_is_an_alert():
    record = Grades(1000)
    record.add(graded([0.1] * 500, [False] * 500))
    assert record.quality("m")["all"].precision.fraud is None

    record.add(graded([0.9] * 4, [True, True, True, False]))
    assert record.quality("m")["all"].precision.fraud == 0.75


def test_both_windows_match_scikit_learn():
    record, grades = Grades(3000), noisy(20_000)
    record.add(grades)

    for window, rows, tolerance in [("recent", grades[-3000:], 1e-12), ("all", grades, 5e-4)]:
        quality, truth = record.quality("m")[window], rows["is_fraud"]
        assert quality.graded == len(rows)
        assert quality.mcc == pytest.approx(matthews_corrcoef(truth, rows["decision"]))
        exact = average_precision_score(truth, rows["score"]), roc_auc_score(truth, rows["score"])
        assert (quality.average_precision, quality.roc_auc) == pytest.approx(exact, abs=tolerance)


@given(st.lists(st.integers(0, 300), max_size=5), st.integers(1, 400))
def test_batches_and_restarts_change_nothing(cuts, n_recent):
    grades, whole, pieced = noisy(300), Grades(n_recent), Grades(n_recent)
    whole.add(grades)
    for piece in np.split(grades, sorted(cuts)):
        pieced = Grades(n_recent, pieced.save())
        pieced.add(piece)

    assert pieced.quality("m") == whole.quality("m")


@pytest.mark.parametrize(("n_recent", "held"), [(50, 50), (500, 100)])
def test_the_window_can_be_resized_across_a_restart(n_recent, held):
    record, fresh, grades = Grades(100), Grades(n_recent), noisy(330)
    record.add(grades)
    fresh.add(grades[-held:])

    resized = Grades(n_recent, record.save()).quality("m")
    assert resized["recent"] == fresh.quality("m")["recent"]
    assert resized["all"].graded == 330
