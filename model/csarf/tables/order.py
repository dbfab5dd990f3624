"""Putting a file's rows in order of time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.tables.batch import Batch, RowNumbers, join
from csarf.tables.limits import batch_rows

_NEWEST_FIRST_SHARE = 0.9  # of the steps between unequal times, those that go back


def is_oldest_first(batches: Iterable[NDArray[np.float64]]) -> bool:
    """Whether the times never go back. Rows without one don't count."""
    latest = -math.inf
    for times in batches:
        known = times[~np.isnan(times)]
        if (np.diff(known, prepend=latest) < 0).any():
            return False
        latest = known.max(initial=latest)
    return True


def time_order(times: NDArray[np.float64]) -> RowNumbers:
    """The row numbers, oldest first.

    Ties keep the file's order, and a row without a time stays behind the row before it. A file
    that runs newest first is read from the bottom, which turns its ties round as well.

    >>> time_order(np.array([7.0, np.nan, 5.0, 5.0, 6.0])).tolist()
    [2, 3, 4, 0, 1]
    >>> time_order(np.array([7.0, 5.0, 5.0])).tolist()
    [2, 1, 0]
    """
    rows = np.arange(len(times), dtype=np.int64)
    steps = np.diff(times[~np.isnan(times)])
    if np.count_nonzero(steps < 0) > _NEWEST_FIRST_SHARE * np.count_nonzero(steps):
        rows = rows[::-1]
    filled = pl.Series(times[rows], nan_to_null=True).forward_fill().fill_null(-math.inf)
    return rows[np.argsort(filled.to_numpy(), kind="stable")]


def reordered(batches: Iterable[Batch], order: RowNumbers) -> Iterator[Batch]:
    """A whole file's rows in the given order. They are all held in memory."""
    whole = join(list(batches))
    size = batch_rows(whole.features.width)
    for start in range(0, len(order), size):
        yield whole.take(order[start : start + size])
