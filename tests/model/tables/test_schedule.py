import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf.tables import Batch
from csarf.tables.schedule import Schedule

GAP, DELAY, LABEL = st.integers(0, 2), st.none() | st.integers(0, 9), st.integers(-1, 1)


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(GAP, DELAY, LABEL), min_size=1, max_size=25), st.integers(1, 8))
def test_the_order_is_by_time_then_transactions_then_row_for_any_batch_size(rows, size):
    gaps, delays, labels = np.array(rows, dtype=np.float64).T
    times, labels, ids = (
        gaps.cumsum(),
        labels.astype(np.int8),
        pl.Series(map(str, range(len(rows)))),
    )
    label_times = times + delays
    transactions = [(time, False, row) for row, time in enumerate(times)]
    late = [(t, True, row) for row, t in enumerate(label_times) if labels[row] >= 0 and t >= 0]

    def listed(due):
        return [(time, True, int(id_)) for id_, _, time, _ in due.iter_rows()]

    schedule, mixed = Schedule(), []
    for start in range(0, len(rows), size):
        at = slice(start, start + size)
        batch = Batch(start, pl.DataFrame(), labels[at], None, times[at], label_times[at])
        due, order = schedule.mix(batch, ids[at])
        mixed += map((transactions[at] + listed(due)).__getitem__, order)
    for due in schedule.rest():
        mixed += listed(due)

    assert mixed == sorted(transactions + late)
