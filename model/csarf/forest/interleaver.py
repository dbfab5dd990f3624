"""The examples that a calibrated model keeps, so that the order of its labels does no harm."""

import math
from collections.abc import Iterator

import numpy as np

from csarf.engine.jit import unchecked
from csarf.engine.layout import FRAUD, IN_SURGE, LEGIT, REPEATED, Batch, Flags, Floats
from csarf.engine.ordering.interleaving import ALLOWANCE, interleave
from csarf.engine.ordering.state import MEMORY, STATE, Tables
from csarf.engine.ordering.surges import SURGE_FROM
from csarf.engine.threshold import FADE
from csarf.forest.storage import new_batch

MOST_KEPT = 8192  # in the sample, and in the queue
_FIRST_ROOM = 512  # in the sample, which chance dry spells then seldom outgrow
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # its multiples cover a sample evenly, however many
_interleave = unchecked(interleave)


class Interleaver:
    def __init__(self, width: int, room_bytes: float, n_learned: tuple[int, int] = (0, 0)) -> None:
        """`n_learned` is for a model that had learned before it had one of these."""
        state, counts = np.zeros(1, STATE), np.array(n_learned, np.float64)
        state["allowance"] = ALLOWANCE
        state["counts"] = counts * min(MEMORY / max(counts[LEGIT], 1), 1)
        state["learned"] = counts * min(1 / (1 - FADE) / max(counts[FRAUD], 1), 1)
        self.tables = Tables(state, np.empty((0, 1)), np.empty((0, 1)), 0)
        self.resize(width, room_bytes)

    @property
    def sample(self) -> Floats:
        return self.tables.sample[: self.tables.state["n_sampled"][0]]

    @property
    def queue(self) -> Floats:
        state = self.tables.state[0]
        places = np.arange(state["queue_start"], state["queue_stop"])
        return self.tables.queue.take(places % len(self.tables.queue), axis=0)

    @property
    def n_bytes(self) -> int:
        return self.tables.sample.nbytes + self.tables.queue.nbytes

    def resize(self, width: int, room_bytes: float) -> Batch | None:
        """The sample and the queue share the room. Returns the oldest frauds that no longer fit."""
        capacity = min(max(int(room_bytes / 2 / 8 / (1 + width)), 1), MOST_KEPT)
        if (capacity, 1 + width) == (self.tables.capacity, self.tables.queue.shape[1]):
            return None
        queue = self.queue
        excess, queue = np.split(queue, [max(len(queue) - capacity + 1, 0)])
        self.tables = self.tables._replace(capacity=capacity)
        self.fill(self.sample, queue, width)
        return self._as_batch(excess, FRAUD) if len(excess) else None

    def fill(self, sample: Floats, queue: Floats, width: int) -> None:
        """With room for as many again. The queue must be shorter than the capacity."""
        state, _, _, capacity = self.tables
        sample = sample[:capacity]
        sizes = max(2 * len(sample), _FIRST_ROOM), 2 * len(queue) + 1
        tables = [np.full((min(size, capacity), 1 + width), math.nan) for size in sizes]
        for table, rows in zip(tables, (sample, queue), strict=True):
            table[: len(rows), : rows.shape[1]] = rows
        state["n_sampled"], state["queue_start"], state["queue_stop"] = len(sample), 0, len(queue)
        self.tables = Tables(state, tables[0], tables[1], capacity)

    def forget(self, rows: Floats) -> bool:
        """Returns whether it had any of them."""
        sample, queue = self.sample.copy(), self.queue
        in_sample, in_queue = (_is_among(kept[:, 1:], rows) for kept in (sample, queue))
        if not (in_sample.any() or in_queue.any()):
            return False
        if in_sample.all():
            sample, self.tables.state["n_offered"] = sample[:0], 0
        else:  # others stand in, since the reservoir counts on its size
            sample[in_sample] = np.resize(sample[~in_sample], sample[in_sample].shape)
        self.fill(sample, queue[~in_queue], rows.shape[1])
        return True

    def spans(self, batch: Batch) -> Iterator[tuple[int, int, Batch | None]]:
        """Runs of the batch's rows, each with the kept examples to learn after it."""
        start = stop = 0
        while stop < len(batch.labels):
            stop, n_replays, releases = _interleave(self.tables, batch, stop)
            if n_replays or releases:
                yield start, stop, self._replayed(n_replays) if n_replays else self._released()
                start = stop
            elif stop < len(batch.labels):
                self.fill(self.sample, self.queue, batch.values.shape[1])
        if start < stop:
            yield start, stop, None

    def _replayed(self, count: int) -> Batch:
        numbers = self.tables.state["n_replayed"][0] - np.arange(count)
        places = (numbers * _GOLDEN_RATIO % 1 * len(self.sample)).astype(np.int64)
        return self._as_batch(self.sample[places], LEGIT)

    def _released(self) -> Batch:
        place = (self.tables.state["queue_start"][0] - 1) % len(self.tables.queue)
        return self._as_batch(self.tables.queue[place : place + 1], FRAUD)

    def _as_batch(self, kept: Floats, label: int) -> Batch:
        labels, served = np.full(len(kept), label, np.int8), np.full(len(kept), math.nan)
        batch = new_batch(kept[:, 1:], labels, kept[:, 0], served)
        batch.is_minority.fill(label == FRAUD)
        batch.cost_ratios.fill(1.0)
        batch.handling.fill(REPEATED | IN_SURGE * (self.tables.state["surplus"][0] > SURGE_FROM))
        return batch


def _is_among(rows: Floats, others: Floats) -> Flags:
    """Whole rows are compared, and all NaNs are alike."""
    ours, theirs = (np.where(np.isnan(each), np.inf, each) for each in (rows, others))
    whole = np.dtype((np.void, ours.itemsize * ours.shape[1]))
    ours, theirs = (np.ascontiguousarray(each).view(whole).reshape(-1) for each in (ours, theirs))
    return np.isin(ours, theirs)
