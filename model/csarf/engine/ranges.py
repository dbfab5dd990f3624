"""The least and the most that has been learned of each number, and what lies far outside them."""

import math

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.lanes import WIDTH, any_of, is_present, load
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
    """Mark what is out of range, by the labelled rows before it. Returns whether anything is.

    The table and the rows must be padded to whole lanes.
    """
    has_marked = False
    for row in range(len(labels)):
        x, is_learned = values[row], labels[row] != UNLABELLED
        for start in range(0, len(x), WIDTH):
            if _are_familiar(table, x, start):
                continue
            for at in range(start, start + WIDTH):
                if _test_then_learn_value(table, largest, at, x[at], is_learned):
                    is_outside[row, at] = has_marked = True
    return has_marked


@inlined
def _are_familiar(table: Floats, x: Floats, start: int) -> bool:
    """As most values are: within their ranges, and not needed for a count."""
    value = load(x, start)
    is_counted = is_present(value) & (load(table[N_VALUES], start) < float(TRUSTED_AFTER))
    is_record = (value < load(table[LOW], start)) | (value > load(table[HIGH], start))
    return not any_of(is_counted | is_record)


@inlined
def _test_then_learn_value(
    table: Floats, largest: float, at: int, value: float, is_learned: bool
) -> bool:
    is_outside = False
    if value < table[LOW, at] or value > table[HIGH, at]:
        low, high = _bounds_of(table, largest, at)
        is_outside = value < low or value > high
        if is_learned:
            table[N_RISES, at] = min(table[N_RISES, at] + (value > table[HIGH, at]), GROWING_AFTER)
            table[LOW, at] = min(table[LOW, at], value)
            table[HIGH, at] = max(table[HIGH, at], value)
    if table[N_VALUES, at] < TRUSTED_AFTER and is_learned and not math.isnan(value):
        table[N_VALUES, at] += 1
    return is_outside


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
