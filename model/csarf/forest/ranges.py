"""The least and the most that a model has learned of each number, and what lies far outside."""

from typing import NamedTuple

import numpy as np

from csarf.engine.layout import UNLABELLED, Columns, Floats, Indices, Labels
from csarf.inputs.features import LARGEST_VALUE

TRUSTED_AFTER = 1000  # values of a feature
_REACH = 4.0  # in lengths of the range; even a Pareto tail of index 1 passes it once in 5n rows
_WHOLE_REACH = 100.0  # at least, for a count or a flag that has stayed small
# Random values set a new record about ln(n) times. Many more are a counter or an age.
_GROWING_AFTER, _GROWING_REACH = 50, 1000.0
_WAITING_VALUES = 1024  # few enough to fit in the memory cap's fixed overhead

LOW, HIGH, N_VALUES, N_RISES, N_STATISTICS = range(5)
_ANYTHING = np.array([[-LARGEST_VALUE], [LARGEST_VALUE], [TRUSTED_AFTER], [0]])  # for a category


class Bounds(NamedTuple):
    """By feature. A value under `low` or over `high` is out of range."""

    low: Floats
    high: Floats


class Ranges:
    def __init__(self, columns: Columns, table: Floats | None = None) -> None:
        """The `table` may be of the first features only."""
        self._is_number, width = columns.is_number, len(columns.is_number)
        self._table = np.zeros((N_STATISTICS, width))
        self._table[LOW], self._table[HIGH] = np.inf, -np.inf
        if table is not None:
            self._table[:, : table.shape[1]] = table
        self._table[:, ~self._is_number] = _ANYTHING
        self._young = np.flatnonzero(self._table[N_VALUES] < TRUSTED_AFTER)
        self._waiting, self._n_waiting = np.empty((_WAITING_VALUES // (width + 1) + 1, width)), 0

    def table(self, n_features: int) -> Floats:
        """(N_STATISTICS, features). The counts stop once they have said all that they can."""
        self._learn_waiting()
        return self._table[:, :n_features]

    def bounds(self) -> Bounds:
        self._learn_waiting()
        return _bounds(self._table)

    def learn_one(self, values: Floats) -> None:
        """Single rows are gathered, since a call of numpy costs more than a row."""
        self._waiting[self._n_waiting] = values
        self._n_waiting += 1
        if self._n_waiting == len(self._waiting):
            self._learn_waiting()

    def test_then_learn(self, values: Floats, labels: Labels) -> dict[int, list[int]]:
        """By row, the features that are out of range, going by the labelled rows before it."""
        self._learn_waiting()
        found: dict[int, list[int]] = {}
        if beyond := self._beyond(values):
            (rows, columns), is_learned = beyond, labels != UNLABELLED
            part, table = values[rows[:, None], columns], self._table[:, columns]
            history = _history(table, np.where(is_learned[rows, None], part, np.nan))
            if (is_young := table[N_VALUES] < TRUSTED_AFTER).any():
                has_value = is_learned[:, None] & ~np.isnan(values[:, columns[is_young]])
                history[N_VALUES, :-1][:, is_young] += (has_value.cumsum(axis=0) - has_value)[rows]
            low, high = _bounds(history[:, :-1])
            for row, column in np.argwhere((part < low) | (part > high)).tolist():
                found.setdefault(int(rows[row]), []).append(int(columns[column]))
            self._table[:, columns] = history[:, -1]
        if len(self._young):
            self._count(values[:, self._young][labels != UNLABELLED])
        return found

    def _learn_waiting(self) -> None:
        if not self._n_waiting:
            return
        values, self._n_waiting = self._waiting[: self._n_waiting], 0
        if beyond := self._beyond(values):
            rows, columns = beyond
            part = values[rows[:, None], columns]
            self._table[:, columns] = _history(self._table[:, columns], part)[:, -1]
        if len(self._young):
            self._count(values[:, self._young])

    def _beyond(self, values: Floats) -> tuple[Indices, Indices] | None:
        """The rows and the columns that hold a value outside the range, which are few."""
        is_beyond = (values < self._table[LOW]) | (values > self._table[HIGH])
        if not np.count_nonzero(is_beyond):
            return None
        rows, columns = np.divmod(np.flatnonzero(is_beyond), values.shape[1])
        return np.flatnonzero(np.bincount(rows)), np.flatnonzero(np.bincount(columns))

    def _count(self, values: Floats) -> None:
        n_values = self._table[N_VALUES, self._young] + (values == values).sum(axis=0)
        self._table[N_VALUES, self._young] = np.minimum(n_values, TRUSTED_AFTER)
        self._young = self._young[n_values < TRUSTED_AFTER]


def _history(table: Floats, values: Floats) -> Floats:
    """The table before each row, and after the last, but for the count of values."""
    history = table[:, None].repeat(len(values) + 1, axis=1)
    history[LOW, 1:] = history[HIGH, 1:] = values
    np.fmin.accumulate(history[LOW], out=history[LOW])
    np.fmax.accumulate(history[HIGH], out=history[HIGH])
    history[N_RISES, 1:] += (values > history[HIGH, :-1]).cumsum(axis=0)
    np.minimum(history[N_RISES], _GROWING_AFTER, out=history[N_RISES])
    return history


def _bounds(table: Floats) -> Bounds:
    is_trusted = table[N_VALUES] >= TRUSTED_AFTER
    low, high = np.where(is_trusted, table[[LOW, HIGH]], 0.0)
    reach = _REACH * np.where(high > low, high - low, np.abs(high))
    is_whole = (low == np.floor(low)) & (high == np.floor(high))
    reach = np.where(is_whole, np.maximum(reach, _WHOLE_REACH), reach)
    low, high = (
        low - reach,
        high + reach * np.where(table[N_RISES] >= _GROWING_AFTER, _GROWING_REACH, 1.0),
    )
    # The model takes all values past LARGEST_VALUE for that one.
    return Bounds(
        np.where(is_trusted & (low > -LARGEST_VALUE), low, -np.inf),
        np.where(is_trusted & (high < LARGEST_VALUE), high, np.inf),
    )
