"""The ledger's alerts, newest first, at a cost that doesn't grow with the ledger."""

from collections.abc import Callable

import numpy as np

from csarf.engine.join.entries import GONE
from csarf.engine.layout import UNLABELLED, Flags, Indices, Records

_LEAST_AT_ONCE = 256


def _is_alert(entries: Records) -> Flags:
    return np.asarray((entries["decision"] != 0) & (entries["state"] != GONE))


def _is_unlabelled_alert(entries: Records) -> Flags:
    return np.asarray(_is_alert(entries) & (entries["label"] == UNLABELLED))


class _Positions:
    """Those of the entries that pass a test, in order. One that has failed it never passes again.

    So it is dropped when a search first meets it, and the joins needn't know of this list.
    """

    def __init__(self, entries: Records, passes: Callable[[Records], Flags]) -> None:
        self._entries, self._passes = entries, passes
        self._positions = np.flatnonzero(entries["decision"])
        self._size = len(self._positions)
        self._make_room(0)

    def extend(self, positions: Indices) -> None:
        if self._size + len(positions) > len(self._positions):
            self._make_room(len(positions))
        self._positions[self._size : self._size + len(positions)] = positions
        self._size += len(positions)

    def latest(self, before: int, count: int) -> Indices:
        start = stop = int(self._positions[: self._size].searchsorted(before))
        found = self._positions[:0]
        while start and len(found) < count:
            start, end = max(start - max(stop - start, count, _LEAST_AT_ONCE), 0), start
            found = np.append(self._passing(self._positions[start:end]), found)
        if len(found) < stop - start:
            kept = np.append(found, self._positions[stop : self._size])
            self._size = start + len(kept)
            self._positions[start : self._size] = kept
        return found[::-1][:count]

    def _make_room(self, n_new: int) -> None:
        kept = self._passing(self._positions[: self._size])
        room = np.empty(n_new + len(kept) // 4 + _LEAST_AT_ONCE, np.int64)
        self._positions, self._size = np.append(kept, room), len(kept)

    def _passing(self, positions: Indices) -> Indices:
        return positions[self._passes(self._entries.take(positions))]


class AlertIndex:
    """Build it again when the entries move."""

    def __init__(self, entries: Records) -> None:
        self.all = _Positions(entries, _is_alert)
        self.unlabelled = _Positions(entries, _is_unlabelled_alert)

    def add(self, positions: Indices) -> None:
        if len(positions):
            self.all.extend(positions)
            self.unlabelled.extend(positions)
