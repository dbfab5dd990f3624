import numpy as np
import pytest

from csarf import CSARFClassifier
from csarf.engine.rng import poisson_tables
from tests.model.twins.rng import Chance


def test_the_generator_is_splitmix64():
    assert Chance(0).uniform() == (0xE220A8397B1DCDAF >> 11) / 2**53


@pytest.mark.parametrize("mean", [0.01, 1, 6, 100])
def test_the_poisson_table_has_the_right_mean_and_variance(mean):
    shares = np.diff(poisson_tables(mean).cdf, prepend=0)
    counts = np.arange(len(shares))

    assert shares.sum() == pytest.approx(1, abs=1e-12)
    assert shares @ counts == pytest.approx(mean)
    assert shares @ (counts - mean) ** 2 == pytest.approx(mean)


@pytest.mark.parametrize(("share", "size"), [(0.01, 1), (0.25, 3), (0.8, 8), (1, 10)])
def test_each_leaf_draws_its_share_of_the_features_evenly(share, size):
    model = CSARFClassifier(n_models=500, max_features=share, lambda_value=30)
    model.learn_many(np.zeros((1, 10)), [False])
    chosen = model._model.forest.trees.chosen[::2, 0, :10]

    assert set(chosen.sum(axis=1)) == {size}
    assert chosen.mean(axis=0) == pytest.approx([size / 10] * 10, abs=0.07)
