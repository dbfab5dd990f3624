"""A hash table from an id's key to its position in a table of records.

Positions are only added. Rows that have left are dropped when the index is built again.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel
from csarf.engine.join.steps import NOWHERE
from csarf.engine.layout import Records

Keys: TypeAlias = NDArray[np.uint64]
Slots: TypeAlias = NDArray[np.uint32]  # a position plus one, and 0 where it is free


def build_index(rows: Records, n_rows: int) -> Slots:
    """It has room for all of `rows`, and holds the first `n_rows`."""
    slots = np.zeros(len(rows) * 3 // 2 + 1, np.uint32)
    _insert_all(rows, slots, n_rows)
    return slots


@inlined
def insert(rows: Records, slots: Slots, position: int) -> None:
    slot = np.int64(rows[position].key % np.uint64(len(slots)))
    while slots[slot]:
        slot = slot + 1 if slot + 1 < len(slots) else np.int64(0)
    slots[slot] = position + 1


@kernel
def find(rows: Records, slots: Slots, key: np.uint64) -> int:
    """The latest position with this key, or NOWHERE."""
    slot, latest = np.int64(key % np.uint64(len(slots))), NOWHERE
    while slots[slot]:
        position = int(np.int64(slots[slot]) - 1)
        if rows[position].key == key:
            latest = max(latest, position)
        slot = slot + 1 if slot + 1 < len(slots) else np.int64(0)
    return latest


@kernel
def _insert_all(rows: Records, slots: Slots, n_rows: int) -> None:
    for position in range(n_rows):
        insert(rows, slots, position)
