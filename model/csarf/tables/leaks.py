"""Finding a column that gives the label away."""

import math

import numpy as np
import polars as pl

_FEWEST_ROWS = 20  # of each class; with fewer, a column could separate them by chance
# Among many rare values, it is no surprise that the frauds have their own.
_MOST_LEGIT_VALUES, _ROWS_PER_LEGIT_VALUE = 1000, 10


class _ClassValues:
    """What a column holds in the rows of one class."""

    def __init__(self) -> None:
        self.n_rows = self.n_filled = 0
        self.lowest, self.highest = math.inf, -math.inf
        self.values: set[float | str] = set()

    def add(self, column: pl.Series, keep_values: bool) -> None:
        filled = column.drop_nulls()
        self.n_rows += len(column)
        self.n_filled += len(filled)
        if filled.dtype != pl.String:
            numbers = filled.to_numpy()
            self.lowest = np.min(numbers, initial=self.lowest)
            self.highest = np.max(numbers, initial=self.highest)
        if keep_values:
            self.values.update(filled.unique().to_list())

    @property
    def is_mostly_filled(self) -> bool:
        return self.n_filled >= max(_FEWEST_ROWS, self.n_rows / 2)


class LeakCheck:
    """Follows one column down a file, until its frauds and legit rows are seen to overlap."""

    def __init__(self, is_numeric: bool) -> None:
        self._fraud, self._legit = _ClassValues(), _ClassValues()
        self._ranges_are_apart, self._values_are_apart = is_numeric, True

    @property
    def is_cleared(self) -> bool:
        """Whether no later rows could make the column a leak."""
        is_filled_in_both = self._fraud.n_filled > 0 and self._legit.n_filled > 0
        return is_filled_in_both and not (self._ranges_are_apart or self._values_are_apart)

    def add(self, frauds: pl.Series, legits: pl.Series) -> None:
        fraud, legit = self._fraud, self._legit
        fraud.add(frauds, self._values_are_apart)
        legit.add(legits, self._values_are_apart)
        if fraud.lowest <= legit.highest and legit.lowest <= fraud.highest:
            self._ranges_are_apart = False
        if len(legit.values) > _MOST_LEGIT_VALUES or not legit.values.isdisjoint(fraud.values):
            self._values_are_apart = False

    def reason(self) -> str | None:
        """How the column separates the classes, or None if it doesn't."""
        fraud, legit = self._fraud, self._legit
        if min(fraud.n_rows, legit.n_rows) < _FEWEST_ROWS:
            return None
        if not legit.n_filled and fraud.is_mostly_filled:
            return "only frauds have a value"
        if not fraud.n_filled and legit.n_filled == legit.n_rows:
            return "it is empty for every fraud, and for nothing else"
        if not (fraud.is_mostly_filled and legit.is_mostly_filled):
            return None
        if self._ranges_are_apart:
            side = "higher" if fraud.lowest > legit.highest else "lower"
            return f"every fraud has a {side} value than every legit row"
        if self._values_are_apart and len(legit.values) * _ROWS_PER_LEGIT_VALUE <= legit.n_filled:
            return "no fraud shares a value with a legit row"
        return None
