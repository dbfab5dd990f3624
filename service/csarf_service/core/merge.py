"""One order for the records of many partitions: by time, with transactions before labels."""

from collections import defaultdict, deque
from collections.abc import Sequence, Set
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from csarf.engine.join.merge import LOOKAHEAD, merge
from csarf.engine.layout import Floats
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.core.messages import Partition, Record


class Held(NamedTuple):
    """How many of a partition's records wait to be merged, and which is the first."""

    n_records: int
    n_bytes: int  # as on Kafka
    offset: int
    stamp: int
    incarnation: int


class _Chunk(NamedTuple):
    batch: Batch
    times: Floats
    records: Sequence[Record]


class _Queue:
    def __init__(self) -> None:
        self.chunks: deque[_Chunk] = deque()
        self.n_records = self.n_bytes = 0

    def push(self, chunk: _Chunk) -> None:
        self.chunks.append(chunk)
        self._count(chunk.records, +1)

    def pop(self, n_records: int) -> list[Batch]:
        batches = []
        while n_records:
            batch, times, records = self.chunks.popleft()
            if batch.size > n_records:
                rest = slice(n_records, None)
                self.chunks.appendleft(_Chunk(batch.take(rest), times[rest], records[rest]))
                batch = batch.take(slice(n_records))
            batches.append(batch)
            self._count(records[:n_records], -1)
            n_records -= batch.size
        return batches

    def _count(self, records: Sequence[Record], sign: int) -> None:
        self.n_records += sign * len(records)
        self.n_bytes += sign * sum(map(len, map(attrgetter("value"), records)))


class Merger:
    def __init__(self, schema: Schema) -> None:
        self._empty = Batch.of(schema)
        self._queues: defaultdict[Partition, _Queue] = defaultdict(_Queue)

    def offer(self, batch: Batch, records: Sequence[Record]) -> None:
        """One partition's next records, and what they were decoded to."""
        if records:
            chunk = _Chunk(batch, batch.trusted_times(), records)
            self._queues[records[0].topic, records[0].partition].push(chunk)

    def take(self, unread: Set[Partition]) -> Batch:
        """All that can't have an earlier record in a partition that has more to be read."""
        queues = {key: queue for key, queue in self._queues.items() if queue.chunks}
        if len(queues) == 1 and unread <= queues.keys():
            (queue,) = queues.values()
            return Batch.concatenate(queue.pop(queue.n_records))
        if not queues or any(self._queues[key].n_records <= LOOKAHEAD for key in unread):
            return self._empty

        is_label = {key: queue.chunks[0].batch.is_label[0] for key, queue in queues.items()}
        keys = sorted(queues, key=lambda key: (is_label[key], key))  # the order on a tie
        chunks = [chunk for key in keys for chunk in queues[key].chunks]
        ends = np.cumsum([queues[key].n_records for key in keys])
        starts = np.append(0, ends[:-1])
        times = np.concatenate([chunk.times for chunk in chunks])
        arrivals = np.concatenate([chunk.batch.arrivals for chunk in chunks])
        flags = np.array([[is_label[key], key in unread] for key in keys])
        heads, order = starts.copy(), np.empty(len(times), np.int64)
        order = order[: merge(times, arrivals, heads, ends, flags, np.empty(len(keys)), order)]

        counts = (heads - starts).tolist()
        parts = [b for key, n in zip(keys, counts, strict=True) for b in queues[key].pop(n)]
        return Batch.concatenate(parts or [self._empty]).take(np.sort(order).searchsorted(order))

    def held(self) -> dict[Partition, Held]:
        place = attrgetter("offset", "stamp", "incarnation")
        return {
            key: Held(queue.n_records, queue.n_bytes, *place(queue.chunks[0].records[0]))
            for key, queue in self._queues.items()
            if queue.chunks
        }
