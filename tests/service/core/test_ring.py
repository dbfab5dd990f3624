import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from csarf.quality.ring import Ring

RECORD = np.dtype([("key", "<i8"), ("value", "<i8")])


@given(
    st.integers(0, 6), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4), st.integers(0, 6)))
)
def test_a_ring_is_the_end_of_a_list_through_replacements_and_new_sizes(size, steps):
    ring, everything, n_held = Ring(size, RECORD), [], 0
    for n_new, replaced, new_size in steps:
        new = [(n % 5, n) for n in range(len(everything), len(everything) + n_new)]
        ring.extend(np.array(new, RECORD))
        everything += new
        ring.replace(np.array([(replaced, -1)], RECORD)[0])
        for at in [at for at, (key, _) in enumerate(everything) if key == replaced][-1:]:
            everything[at] = replaced, -1
        ring = Ring(new_size, RECORD, ring.count, ring.in_order().tobytes())
        n_held, size = min(n_held + n_new, size, new_size), new_size

        assert ring.in_order().tolist() == everything[len(everything) - n_held :]
