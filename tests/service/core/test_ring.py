import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from csarf.quality.ring import Ring

NUMBER = np.dtype("<i8")


@given(
    st.integers(0, 6), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30), st.integers(0, 6)))
)
def test_a_ring_is_the_end_of_a_list_through_replacements_and_new_sizes(size, steps):
    ring, everything, n_held = Ring(size, NUMBER), [], 0
    for n_new, replaced, new_size in steps:
        new = np.arange(len(everything), len(everything) + n_new, dtype=NUMBER)
        ring.extend(new)
        everything += new.tolist()
        ring.replace(replaced, -1)
        everything[replaced : replaced + 1] = [-1] * (replaced < len(everything))
        ring = Ring(new_size, NUMBER, ring.count, ring.in_order().tobytes())
        n_held, size = min(n_held + n_new, size, new_size), new_size

        expected = everything[len(everything) - n_held :]
        assert (
            ring.in_order().tolist() == [ring[n] for n in range(ring.first, ring.count)] == expected
        )
