import numpy as np

from csarf_service.core.decode.registered.float32 import shortest
from tests.fuzzing import SCALE


def test_it_is_the_decimal_that_numpy_prints():
    rng, count = np.random.default_rng(0), 10_000 * SCALE
    powers = np.float32(2) ** np.arange(-30, 40, dtype=np.float32)
    floats = [powers, np.nextafter(powers, 0), -powers, [0], rng.integers(10**7, size=count) / 100]
    floats.append(rng.normal(size=count) * 10.0 ** rng.integers(-6, 10, count))

    for number in np.concatenate(floats).astype(np.float32):
        assert shortest(float(number)) == float(str(number))
