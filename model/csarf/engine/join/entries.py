"""The ledger's rows as memory holds them: enough to match a label and to know what is due."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.join.index import Slots
from csarf.engine.join.steps import NOWHERE
from csarf.engine.layout import UNLABELLED, Flags, Indices, Records

# These are numpy's integers, since numba compiles a function again for each Python literal.
# States. EARLY is a label without its transaction. The last two are settled.
GONE, WAITING, EARLY, MATURED, LABELLED = cast(Iterable[Any], np.arange(5))
# Why a row keeps its features.
NO_FEATURES, TO_LEARN, TO_REVIEW = cast(Iterable[Any], np.arange(3))

ENTRY = np.dtype(
    [
        ("key", "<u8"),
        ("arrival", "<f8"),  # the clock's time then; it never falls from one row to the next
        ("label_time", "<f8"),  # -inf until a label comes
        ("state", "u1"),
        ("features", "u1"),
        ("label", "i1"),
        ("decision", "u1"),
        ("is_provisional", "?"),  # it had no time, or one far ahead, so a jump takes it along
        ("label_delay", "<f4"),  # from `arrival` to that of its label, to take that back exactly
        ("time_offset", "<i4"),  # seconds from `arrival` to the transaction's own time
        ("origin", "u1"),  # the label's source, and which labels have come before: precedence.py
    ]
)
BLOCK = 8  # entries, which are searched and saved together
_ROWS_AT_ONCE = 1 << 19
_NOISE = np.uint64(0x9E3779B97F4A7C15)


def kinds(*states: int, features: tuple[int, ...] = (NO_FEATURES, TO_LEARN, TO_REVIEW)) -> Any:
    """A set of rows, as one bit for each pair of a state and a reason to keep features."""
    return sum(1 << (3 * state + kept) for state in states for kept in features)


class Entries(NamedTuple):
    rows: Records  # ENTRY, in order of arrival, and GONE where there is no row yet
    slots: Slots
    # A binary tree: node 1 is the root, the leaves are blocks, and each has the kinds below it.
    tree: NDArray[np.uint16]
    is_changed: Flags  # by block, since the last commit
    counts: Indices  # by state and features


@outlined
def move(entries: Entries, position: int, state: int, features: int) -> None:
    """Every change of a row ends here, even one that leaves these two as they are."""
    row, tree = entries.rows[position], entries.tree
    entries.counts[row.state, row.features] -= 1
    row.state, row.features = state, features
    entries.counts[state, features] += 1
    entries.is_changed[position // BLOCK] = True
    node, bits = len(tree) // 2 + position // BLOCK, _kinds_in(entries.rows, position // BLOCK)
    while node and tree[node] != bits:
        tree[node] = bits
        node, bits = node // 2, bits | tree[node ^ 1]


@outlined
def oldest(entries: Entries, wanted: int) -> int:
    """The first position with one of these kinds, or NOWHERE."""
    node, tree = 1, entries.tree
    if not tree[node] & wanted:
        return NOWHERE
    while node < len(tree) // 2:
        node = 2 * node + (tree[2 * node] & wanted == 0)
    position = (node - len(tree) // 2) * BLOCK
    while not _kind(entries.rows, position) & wanted:
        position += 1
    return position


@kernel
def summarize(entries: Entries) -> None:
    """Fill a blank tree and blank counts."""
    rows, tree = entries.rows, entries.tree
    for position in range(len(rows)):
        entries.counts[rows[position].state, rows[position].features] += 1
        tree[len(tree) // 2 + position // BLOCK] |= _kind(rows, position)
    for node in range(len(tree) // 2 - 1, 0, -1):
        tree[node] = tree[2 * node] | tree[2 * node + 1]


@kernel
def erase(entries: Entries, positions: Indices) -> None:
    """Only their arrivals stay. Their keys become noise, since equal ones would slow the index."""
    for position in positions:
        row = entries.rows[position]
        row.key = np.uint64(position + 1) * _NOISE
        row.label, row.label_time, row.decision, row.origin = UNLABELLED, 0.0, 0, 0
        row.label_delay, row.time_offset = 0.0, 0
        move(entries, position, GONE, NO_FEATURES)


@kernel
def squeeze(rows: Records, is_kept: Flags) -> int:
    """Move the kept rows to the front. Returns their number."""
    n_kept = 0
    for position in range(len(is_kept)):
        rows[n_kept] = rows[position]
        n_kept += is_kept[position]
    for position in range(n_kept, len(is_kept)):
        rows[position].state, rows[position].features = GONE, NO_FEATURES
    return n_kept


def resized(rows: Records, size: int) -> Records:
    """Empties `rows` from the end as it copies them, so that memory never holds both."""
    if size == len(rows):
        return rows
    copy = np.zeros(size, ENTRY)
    for start in reversed(range(0, min(size, len(rows)), _ROWS_AT_ONCE)):
        stop = min(size, len(rows))
        copy[start:stop].view(np.uint8)[:] = rows[start:stop].view(np.uint8)
        rows.resize(start, refcheck=False)
    return copy


@inlined
def _kind(rows: Records, position: int) -> int:
    return 1 << int(3 * rows[position].state + rows[position].features)


@inlined
def _kinds_in(rows: Records, block: int) -> int:
    bits = 0
    for position in range(block * BLOCK, (block + 1) * BLOCK):
        bits |= _kind(rows, position)
    return bits
