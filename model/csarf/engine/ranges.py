"""The least and the most that has been learned of each number, and what lies far outside them."""

import math

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import kernel, outlined
from csarf.engine.layout import UNLABELLED, Floats, Labels

TRUSTED_AFTER = 1000  # values of a feature
REACH = 4.0  # in lengths of the range; even a Pareto tail of index 1 passes it once in 5n rows
WHOLE_REACH = 100.0  # at least, for a count or a flag that has stayed small
# Random values set a new record about ln(n) times. Many more are a counter or an age.
GROWING_AFTER, GROWING_REACH = 50, 1000.0

LOW, HIGH, N_VALUES, N_RISES, N_STATISTICS = range(5)


@kernel
def test_then_learn(
    table: Floats, largest: float, values: Floats, labels: Labels, is_outside: NDArray[np.bool_]
) -> bool:
    """Mark what is out of range, by the labelled rows before it. Returns whether anything is."""
    has_marked = False
    for row in range(len(labels)):
        is_learned = labels[row] != UNLABELLED
        for at in range(values.shape[1]):
            value = values[row, at]
            if value < table[LOW, at] or value > table[HIGH, at]:
                low, high = _bounds_of(table, largest, at)
                if value < low or value > high:
                    is_outside[row, at] = has_marked = True
                if is_learned:
                    n_rises = table[N_RISES, at] + (value > table[HIGH, at])
                    table[N_RISES, at] = min(n_rises, GROWING_AFTER)
                    table[LOW, at] = min(table[LOW, at], value)
                    table[HIGH, at] = max(table[HIGH, at], value)
            if table[N_VALUES, at] < TRUSTED_AFTER and is_learned and not math.isnan(value):
                table[N_VALUES, at] += 1
    return has_marked


@kernel
def write_bounds(table: Floats, largest: float, lows: Floats, highs: Floats) -> None:
    for at in range(len(lows)):
        lows[at], highs[at] = _bounds_of(table, largest, at)


@outlined
def _bounds_of(table: Floats, largest: float, at: int) -> tuple[float, float]:
    if table[N_VALUES, at] < TRUSTED_AFTER:
        return -math.inf, math.inf
    low, high = table[LOW, at], table[HIGH, at]
    reach = REACH * (high - low if high > low else abs(high))
    if low == np.floor(low) and high == np.floor(high):
        reach = max(reach, WHOLE_REACH)
    low -= reach
    high += reach * (GROWING_REACH if table[N_RISES, at] >= GROWING_AFTER else 1.0)
    # The model takes all values past the largest for that one.
    return low if low > -largest else -math.inf, high if high < largest else math.inf
