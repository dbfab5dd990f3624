"""When a booster is fitted, and when the fit is taken up.

Both happen at counts of examples and never at times, so runs repeat. A fit that a crash cut short
starts again from the same rows, which stay at the head of the sample until it is taken up.
"""

import os
from typing import Any

import numpy as np
from msgspec import Struct

from csarf.boosting.background import BackgroundFit
from csarf.boosting.fitting import require_lightgbm
from csarf.boosting.sample import Sample
from csarf.engine.boosted_trees import BoostedTrees
from csarf.engine.join.index import Keys
from csarf.engine.layout import Columns

FIRST_FIT, GROWTH, LONGEST_INTERVAL = 500, 0.25, 100_000
# A fit takes longer as the sample grows, so the examples that it is given grow too.
DELAY_SHARE, LONGEST_DELAY = 1 / 16, 10_000
LEAST_OF_EACH_CLASS = 10  # a booster that has seen fewer does harm
_NEARLY_FULL = 15 / 16


class PendingFit(Struct):
    n_rows: int
    n_features: int
    seed: int
    due_at: int


class Schedule(Struct):
    """In counts of examples."""

    fit_at: int = FIRST_FIT
    look_at: int = 0  # by then the sample may be full, or something else is due
    pending: PendingFit | None = None
    n_fits: int = 0  # taken up so far


class Booster:
    def __init__(self, columns: Columns, room_bytes: float, seed: int | None) -> None:
        # Its own stream of draws, apart from the trees'.
        (random,) = np.random.SeedSequence(seed, spawn_key=[1]).generate_state(1, "u8")
        self.sample, self.schedule = Sample(columns, room_bytes, int(random)), Schedule()
        self._fit: BackgroundFit | None = None
        self._has_lightgbm = False
        self._plan()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fit": None, "_has_lightgbm": False}

    @property
    def n_until_due(self) -> int:
        """The most examples that the sample may take before `settle` is called."""
        return self.schedule.look_at - self.sample.n_examples

    def prepare(self) -> None:
        """Before anything is learned. After a load or a fork, it starts the pending fit again."""
        if not self._has_lightgbm:
            self._has_lightgbm = bool(require_lightgbm())
        pending = self.schedule.pending
        if pending and not (self._fit and self._fit.pid == os.getpid()):
            rows = self.sample.training_set(pending.n_rows, pending.n_features)
            self._fit = BackgroundFit(rows, pending.seed)

    def settle(self) -> BoostedTrees | None:
        """Call it when something is due, and again if it was interrupted.

        Returns new trees, after waiting for them if need be. `prepare` starts the next fit.
        """
        schedule, count = self.schedule, self.sample.n_examples
        trees, is_full = None, len(self.sample) >= _NEARLY_FULL * self.sample.capacity
        if schedule.pending and (is_full or count >= schedule.pending.due_at):
            self.prepare()
            fit, self._fit = self._fit, None  # so that one that has failed is tried again
            assert fit
            trees = fit.result()
            schedule.pending, schedule.n_fits = None, schedule.n_fits + (trees is not None)
        if is_full or count >= schedule.fit_at:
            self._begin_fit()
        self._plan()
        return trees

    def resize(self, columns: Columns, room_bytes: float) -> None:
        self.sample.resize(columns, room_bytes)
        if len(self.sample) >= self.sample.capacity:
            self._begin_fit()
        self._plan()

    def forget(self, keys: Keys) -> bool:
        """Returns whether the sample had any. A pending fit starts again without them."""
        is_found = np.isin(self.sample.examples["key"], keys)
        if not is_found.any():
            return False
        self.sample.keep(~is_found)
        if (pending := self.schedule.pending) and (n := int(is_found[: pending.n_rows].sum())):
            pending.n_rows, self._fit = pending.n_rows - n, None
            if not self.can_fit(pending.n_rows):
                self.schedule.pending = None
        return True

    def can_fit(self, n_rows: int) -> bool:
        counts = np.bincount(self.sample.examples["label"][:n_rows], minlength=2)
        return bool(counts.min() >= LEAST_OF_EACH_CLASS and self.sample.columns.n_features)

    def _plan(self) -> None:
        schedule, sample = self.schedule, self.sample
        due_at = schedule.pending.due_at if schedule.pending else schedule.fit_at
        schedule.look_at = min(due_at, sample.n_examples + sample.capacity - len(sample))

    def _begin_fit(self) -> None:
        schedule, sample, count = self.schedule, self.sample, self.sample.n_examples
        sample.thin()
        schedule.fit_at = next_fit_after(count)
        schedule.pending, self._fit = None, None
        if self.can_fit(len(sample)):
            seed = int(sample.tables.state["random"][0]) >> 33
            due_at = count + min(int(DELAY_SHARE * count) + 1, LONGEST_DELAY)
            schedule.pending = PendingFit(len(sample), sample.columns.n_features, seed, due_at)


def next_fit_after(count: int) -> int:
    return max(count + min(int(GROWTH * count), LONGEST_INTERVAL), FIRST_FIT)
