import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, matthews_corrcoef, roc_auc_score

from csarf.quality.grades import GRADE, Grades
from tests.service.samples import config


def book_of(n_recent, saved=None):
    return Grades(config(quality={"recent": n_recent}), saved)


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
    book = book_of(1000)
    book.add(graded([0.1] * 500, [False] * 500))
    assert book.quality("m")["all"].precision.fraud is None

    book.add(graded([0.9] * 4, [True, True, True, False]))
    assert book.quality("m")["all"].precision.fraud == 0.75


def test_both_windows_match_scikit_learn():
    book, grades = book_of(3000), noisy(20_000)
    book.add(grades)

    for window, rows, tolerance in [("recent", grades[-3000:], 1e-12), ("all", grades, 5e-4)]:
        quality, truth = book.quality("m")[window], rows["is_fraud"]
        assert quality.graded == len(rows)
        assert quality.mcc == pytest.approx(matthews_corrcoef(truth, rows["decision"]))
        exact = average_precision_score(truth, rows["score"]), roc_auc_score(truth, rows["score"])
        assert (quality.average_precision, quality.roc_auc) == pytest.approx(exact, abs=tolerance)


@given(st.lists(st.integers(0, 300), max_size=5), st.integers(1, 400))
def test_batches_and_restarts_change_nothing(cuts, n_recent):
    grades, whole, pieced = noisy(300), book_of(n_recent), book_of(n_recent)
    whole.add(grades)
    for piece in np.split(grades, sorted(cuts)):
        pieced = book_of(n_recent, pieced.save())
        pieced.add(piece)

    assert pieced.quality("m") == whole.quality("m")


@pytest.mark.parametrize(("n_recent", "held"), [(50, 50), (500, 100)])
def test_the_window_can_be_resized_across_a_restart(n_recent, held):
    book, fresh, grades = book_of(100), book_of(n_recent), noisy(330)
    book.add(grades)
    fresh.add(grades[-held:])

    resized = book_of(n_recent, book.save()).quality("m")
    assert resized["recent"] == fresh.quality("m")["recent"]
    assert resized["all"].graded == 330
