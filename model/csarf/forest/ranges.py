"""The least and the most that a model has learned of each number, and what lies far outside."""

from typing import NamedTuple

import numpy as np

from csarf.engine import ranges
from csarf.engine.jit import unchecked
from csarf.engine.layout import Columns, Floats, Labels
from csarf.engine.ranges import HIGH, LOW, N_STATISTICS, TRUSTED_AFTER
from csarf.inputs.features import LARGEST_VALUE

_ANYTHING = np.array([[-LARGEST_VALUE], [LARGEST_VALUE], [TRUSTED_AFTER], [0]])  # for a category
_test_then_learn = unchecked(ranges.test_then_learn)


class Bounds(NamedTuple):
    """By feature. A value under `low` or over `high` is out of range."""

    low: Floats
    high: Floats


class Ranges:
    def __init__(self, columns: Columns, table: Floats | None = None) -> None:
        """The `table` may be of the first features only."""
        width = len(columns.is_number)
        self._table = np.zeros((N_STATISTICS, width))
        self._table[LOW], self._table[HIGH] = np.inf, -np.inf
        if table is not None:
            self._table[:, : table.shape[1]] = table
        self._table[:, ~columns.is_number] = _ANYTHING
        self._unread_marks = np.zeros((1, width), np.bool_)

    def table(self, n_features: int) -> Floats:
        """(N_STATISTICS, features). The counts stop once they have said all that they can."""
        return self._table[:, :n_features]

    def bounds(self) -> Bounds:
        low, high = np.empty((2, self._table.shape[1]))
        ranges.write_bounds(self._table, LARGEST_VALUE, low, high)
        return Bounds(low, high)

    def learn_one(self, values: Floats, labels: Labels) -> None:
        """Of a batch of one row."""
        _test_then_learn(self._table, LARGEST_VALUE, values, labels, self._unread_marks)

    def test_then_learn(self, values: Floats, labels: Labels) -> dict[int, list[int]]:
        """By row, the features that are out of range, going by the labelled rows before it."""
        is_outside, found = np.zeros(values.shape, np.bool_), dict[int, list[int]]()
        if _test_then_learn(self._table, LARGEST_VALUE, values, labels, is_outside):
            for row, column in np.argwhere(is_outside).tolist():
                found.setdefault(row, []).append(column)
        return found
