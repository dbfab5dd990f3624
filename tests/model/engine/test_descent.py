"""Rows find the same nodes alone as in a tile."""

import numpy as np
import polars as pl
import pytest

from csarf import CSARFClassifier, modelfile
from csarf.engine.descent import TILE_ROWS


def payments(n_rows, seed):
    rng = np.random.default_rng(seed)
    amount, age = rng.normal(size=n_rows), rng.integers(5, size=n_rows).astype(float)
    country = rng.choice(["DE", "FR", "BR", "US", ""], n_rows)
    is_fraud = (np.sin(3 * amount) > 0.5) ^ (country == "BR") ^ (age == 2)
    amount[rng.random(n_rows) < 0.1] = np.nan
    return pl.DataFrame({"amount": amount, "age": age, "country": country}), is_fraud


@pytest.mark.parametrize("seed", range(3))
def test_batches_that_fill_no_tile_give_the_same_model(seed):
    X, y = payments(60 * TILE_ROWS + 7, seed)
    whole, in_parts = (CSARFClassifier(n_models=3, strategy="global") for _ in range(2))

    scores = whole.test_then_train(X, y).score
    parts = [slice(at, at + TILE_ROWS - 1) for at in range(0, len(y), TILE_ROWS - 1)]
    expected = [in_parts.test_then_train(X[part], y[part]).score for part in parts]

    nodes = whole._model.forest.trees.nodes
    assert set(zip(nodes["is_category"].flat, nodes["missing_left"].flat, strict=True)) >= {
        (False, True),
        (True, False),
    }
    np.testing.assert_array_equal(scores, np.concatenate(expected))
    assert modelfile.to_bytes(whole._model) == modelfile.to_bytes(in_parts._model)
