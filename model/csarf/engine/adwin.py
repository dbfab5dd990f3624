"""ADWIN (Bifet and Gavaldà 2007) over a tree's errors.

Errors are 0 or 1, so a bucket needs only their count: the variance follows from the mean. The
window is tested every ADWIN_CLOCK rows, and takes those rows in all at once.
"""

import math

import numpy as np

from csarf.engine.jit import inlined, outlined
from csarf.engine.layout import ADWIN_CLOCK, ADWIN_LEVELS, BUCKETS_PER_LEVEL, Indices, Record

MIN_SIDE = 5  # rows on each side of a cut


@outlined
def error_rose(window: Record, errors: int, delta: float) -> bool:
    """Add ADWIN_CLOCK rows, one bit each. Forget the past while it differs from the present."""
    _extend(window, errors)
    rate_before = window.n_errors / window.n_rows
    while _has_cut(window, delta):
        _drop_oldest(window)
    return bool(window.n_errors / window.n_rows > rate_before)


@inlined
def reset(window: Record) -> None:
    window.level_sizes[:] = 0
    window.n_buckets = window.n_rows = window.n_errors = 0


@inlined
def _extend(window: Record, errors: int) -> None:
    buckets, sizes = window.errors, window.level_sizes
    end, n_errors = window.n_buckets, 0
    for row in range(ADWIN_CLOCK):
        buckets[np.uint64(end + row)] = (errors >> row) & 1
        n_errors += (errors >> row) & 1
    window.n_errors += n_errors
    # Errors are rare, and merging the empty buckets that follow the last one would change nothing.
    errors_end = end + (ADWIN_CLOCK if errors else 0)
    while errors_end and not buckets[np.uint64(errors_end - 1)]:
        errors_end -= 1
    window.n_rows += ADWIN_CLOCK
    sizes[0] += ADWIN_CLOCK
    end += ADWIN_CLOCK

    start = end - sizes[0]
    for level in range(ADWIN_LEVELS - 1):
        if sizes[level] <= BUCKETS_PER_LEVEL:
            break
        pairs = (sizes[level] - BUCKETS_PER_LEVEL + 1) // 2
        if start < errors_end:
            _merge_pairs(buckets[start:end], pairs)
        end -= pairs
        start -= sizes[level + 1]
        sizes[level] -= 2 * pairs
        sizes[level + 1] += pairs
    window.n_buckets = end


@inlined
def _merge_pairs(buckets: Indices, n_pairs: int) -> None:
    for pair in range(n_pairs):
        buckets[pair] = buckets[np.uint64(2 * pair)] + buckets[np.uint64(2 * pair + 1)]
    for index in range(np.uint64(n_pairs), np.uint64(len(buckets) - n_pairs)):
        buckets[index] = buckets[index + np.uint64(n_pairs)]


@inlined
def _has_cut(window: Record, delta: float) -> bool:
    if window.n_errors == 0:
        return False
    rows, errors = float(window.n_rows), float(window.n_errors)
    confidence = math.log(2 * math.log(rows) / delta)
    spread = 2 * confidence * (errors / rows) * (1 - errors / rows)
    old_rows = old_errors = 0.0
    bucket = 0
    for level in range(ADWIN_LEVELS - 1, -1, -1):
        for _ in range(window.level_sizes[level]):
            old_rows += 1 << level
            old_errors += window.errors[np.uint64(bucket)]
            bucket += 1
            new_rows = rows - old_rows
            excess = old_errors * rows - errors * old_rows
            # A weaker form of the test below, with no division, rules out nearly every cut.
            if excess * excess <= spread * rows * old_rows * new_rows:
                if old_errors == errors:
                    return False  # the rest are empty, and each falls shorter than the last
                continue
            if min(old_rows, new_rows) >= MIN_SIDE:
                scarcity = 1 / (old_rows - MIN_SIDE + 1) + 1 / (new_rows - MIN_SIDE + 1)
                bound = math.sqrt(spread * scarcity) + 2 / 3 * confidence * scarcity
                if abs(excess) / (old_rows * new_rows) > bound:
                    return True
    return False


@inlined
def _drop_oldest(window: Record) -> None:
    level = ADWIN_LEVELS - 1
    while window.level_sizes[level] == 0:
        level -= 1
    window.level_sizes[level] -= 1
    window.n_rows -= 1 << level
    window.n_errors -= window.errors[0]
    window.n_buckets -= 1
    for index in range(window.n_buckets):
        window.errors[index] = window.errors[index + 1]
