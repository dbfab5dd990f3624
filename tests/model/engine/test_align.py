import numpy as np
import pytest

from csarf.inputs.features import LARGEST_VALUE, Feature, Features

NAMES = [Feature(name, False) for name in "abcdefghijkl"]


@pytest.mark.parametrize("seed", range(20))
def test_known_columns_are_placed_and_clipped_whatever_their_order_and_layout(seed):
    rng = np.random.default_rng(seed)
    known, given = ([NAMES[at] for at in rng.permutation(12)[: rng.integers(13)]] for _ in "12")
    cells = rng.choice([0.0, 1.5, -2.0, np.nan, 1e300, -1e300], (2 * rng.integers(5), len(given)))
    values = np.asarray(cells, order=rng.choice(["C", "F"]))[:: rng.integers(1, 3)]
    features = Features(known)
    expected = np.full((len(values), features.width), np.nan)
    for at, feature in enumerate(known):
        if feature in given:
            expected[:, at] = values[:, given.index(feature)].clip(-LARGEST_VALUE, LARGEST_VALUE)

    np.testing.assert_array_equal(features.align(given, values), expected)


def test_too_few_columns_are_refused_and_never_read_past():
    with pytest.raises(ValueError, match="reshape"):
        Features(NAMES).align(NAMES, np.zeros((2, 3)))
