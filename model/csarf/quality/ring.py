"""The latest records of a numbered series."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csarf.engine.layout import Record, Records


class Ring:
    def __init__(self, size: int, dtype: np.dtype[Any], count: int = 0, saved: bytes = b"") -> None:
        """`saved` is the bytes of `in_order`, perhaps from a ring of another size."""
        self._slots: Records = np.zeros(size, dtype=dtype)
        records = np.frombuffer(saved, dtype=dtype)
        self.first = self.count = count - len(records)  # the oldest number held, and the next one
        self.extend(records)

    def extend(self, records: Records) -> None:
        size = len(self._slots)
        self.count += len(records)
        self.first = max(self.first, self.count - size)
        if kept := min(len(records), size):
            at = (self.count - kept) % size
            before_end = min(kept, size - at)
            self._slots[at : at + before_end] = records[-kept:][:before_end]
            self._slots[: kept - before_end] = records[-kept:][before_end:]

    def replace(self, record: Record) -> None:
        """In place of the latest one with the same key, if that is still held."""
        if len(slots := np.flatnonzero(self._slots["key"] == record["key"])):
            ages = (self.count - 1 - slots) % len(self._slots)
            self._slots[slots[ages.argmin()]] = record

    def blank(self, keys: Records, names: Sequence[str]) -> Records:
        """Set these fields of those records to zero. Returns the records as they were."""
        slots = np.flatnonzero(np.isin(self._slots["key"], keys))
        before = self._slots[slots]
        for name in names:
            self._slots[name][slots] = 0
        return before

    def in_order(self) -> Records:
        start = self.first % max(len(self._slots), 1)
        head = self._slots[start : start + self.count - self.first]
        tail = self._slots[: self.count - self.first - len(head)]
        # As bytes, which numpy copies far faster than records.
        return np.concatenate([head.view(np.uint8), tail.view(np.uint8)]).view(self._slots.dtype)
