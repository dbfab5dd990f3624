"""One order for transactions and their late labels, shared by the feeds and by backtests."""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from csarf.engine.layout import UNLABELLED, Indices
from csarf.tables.batch import Batch

_LABELS_AT_ONCE = 8192


class Schedule:
    """Holds each label until it is due. As in the service, transactions go first on a tie."""

    def __init__(self) -> None:
        # A heap of each batch's labels in order of time, by their first time and batch number.
        self._held: list[tuple[float, int, pl.DataFrame]] = []
        self._no_labels = pl.DataFrame()
        self._numbers = itertools.count()

    def mix(self, batch: Batch, ids: pl.Series) -> tuple[pl.DataFrame, Indices]:
        """The labels that fall due before the batch's last row, and the order of the two together.

        The order numbers the transactions first. The batch needs label times, and times that
        never go back.
        """
        assert batch.times is not None
        assert batch.label_times is not None
        labels = pl.DataFrame({"id": ids, "label": batch.labels, "time": batch.label_times})
        labels = labels.with_columns(delay=batch.label_times - batch.times)
        self._no_labels = labels.clear()
        will_come = (batch.labels != UNLABELLED) & ~np.isnan(batch.label_times)
        self._hold(next(self._numbers), labels.filter(will_come).sort("time", maintain_order=True))

        due = self._take_before(batch.times.max(initial=-math.inf))
        return due, np.append(batch.times, due["time"]).argsort(kind="stable")

    def rest(self) -> Iterator[pl.DataFrame]:
        """The labels that are still due after the last transaction."""
        return self._take_before(math.inf).iter_slices(_LABELS_AT_ONCE) if self._held else iter(())

    def _hold(self, number: int, labels: pl.DataFrame) -> None:
        if len(labels):
            heapq.heappush(self._held, (labels["time"][0], number, labels))

    def _take_before(self, time: float) -> pl.DataFrame:
        parts = {-1: self._no_labels}
        while self._held and self._held[0][0] < time:
            _, number, labels = heapq.heappop(self._held)
            n_due = int(labels["time"].to_numpy().searchsorted(time))
            parts[number] = labels[:n_due]
            self._hold(number, labels[n_due:])
        return pl.concat(parts[n] for n in sorted(parts)).sort("time", maintain_order=True)
