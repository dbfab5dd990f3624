"""Our kernel against LightGBM's own scores."""

import threading

import numpy as np
import pytest

from csarf.boosting.conversion import to_arrays
from csarf.boosting.fitting import MOST_CATEGORIES, fit, numbered
from csarf.boosting.sample import TrainingSet
from csarf.engine.boosted_trees import CATEGORY_CODES, sum_trees

NEVER_MISSING, SOMETIMES_MISSING, TELLING_GAPS, FEW, MANY, CONSTANT = range(6)


def rows(rng, n_rows, n_categories):
    """As the engine has them: a category is a 32-bit hash."""
    X = rng.normal(size=(n_rows, 6)).astype(np.float32).astype(np.float64)
    X[rng.random(n_rows) < 0.2, NEVER_MISSING] = 0
    few, many = rng.integers(0, 7, n_rows), rng.zipf(1.2, n_rows) % n_categories
    log_odds = 2 * X[:, NEVER_MISSING] - X[:, SOMETIMES_MISSING] + 2 * (few % 3 == 0) + many % 4 - 4
    y = rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))
    X[:, FEW], X[:, MANY] = few * 2_654_435_761 % 2**32, many * 2_654_435_761 % 2**32
    X[:, CONSTANT] = 1
    for column in (SOMETIMES_MISSING, FEW, MANY):
        X[rng.random(n_rows) < 0.15, column] = np.nan
    X[rng.random(n_rows) < 0.1 + 0.4 * y, TELLING_GAPS] = np.nan
    return X, y.astype(np.int8)


def as_kept(X):
    X = X.copy()
    X[:, [FEW, MANY]] %= CATEGORY_CODES
    return X.astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_gives_lightgbms_log_odds_with_missing_values_and_categories(seed):
    rng = np.random.default_rng(seed)
    X, y = rows(rng, 6000, 2 * MOST_CATEGORIES)
    training = TrainingSet(as_kept(X), y, np.ones(len(y)), -1.5, rng.random(len(y)), [FEW, MANY])
    fitted = fit(training, seed, threading.Event())
    trees = to_arrays(fitted)

    new, _ = rows(rng, 2000, 10 * MOST_CATEGORIES)  # with categories that it has never seen
    new[::7, NEVER_MISSING], new[::11, TELLING_GAPS], new[::50] = np.nan, 2.0**100, np.nan
    theirs = fitted.booster.predict(numbered(as_kept(new), fitted.vocabularies), raw_score=True)
    assert [sum_trees(trees, x) for x in new] == pytest.approx(theirs - 1.5, abs=1e-9)
    splits = trees.nodes[trees.nodes["left"] != np.arange(len(trees.nodes))]
    assert set(splits["feature"]) == set(range(CONSTANT))
    assert set(splits["feature"][splits["n_categories"] > 0]) == {FEW, MANY}


def test_rows_with_nothing_to_split_on_give_the_prior():
    y = (np.arange(200) % 10 == 0).astype(np.int8)
    values = np.column_stack([np.ones(200), np.full(200, np.nan)]).astype(np.float32)
    training = TrainingSet(values, y, np.ones(200), np.log(1 / 9), np.zeros(200), [1])
    trees = to_arrays(fit(training, 1, threading.Event()))
    assert sum_trees(trees, np.array([5.0, 3.0])) == pytest.approx(np.log(1 / 9))
