"""A bounded table of profiles, found by the digest of their entity.

Its index is a linear hash: each new row splits one bucket, so growing never pauses scoring.
"""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.layout import Floats, Records

MISSING = cast(int, np.int64(-1))
BLOCK = 32  # rows that share a leaf of `Table.idle_since`

PROFILE = np.dtype(
    [
        ("digest", "<u8"),
        ("first", "<f8"),
        ("last", "<f8"),
        # Sums over transactions, faded to `last`. Those of amounts are NaN until one has come.
        ("counts", "<f8", 4),
        ("amounts", "<f8", 4),
        ("log_amounts", "<f8"),
        ("log_squares", "<f8"),
        # Sums over labels, faded to `labelled_at`.
        ("labelled_at", "<f8"),
        ("labels", "<f8", 3),
        ("frauds", "<f8", 3),
        # By the transactions' own times, and NaN until there is one.
        ("last_fraud", "<f8"),
        ("last_legit", "<f8"),
        ("run_seconds", "<f4"),  # from the first fraud of the latest run to `last_fraud`
        ("previous_amount", "<f4"),
    ]
)
HEADER = np.dtype([("n_rows", "i8"), ("limit", "i8"), ("n_evicted", "i8"), ("version", "i8")])


class Table(NamedTuple):
    header: Records  # one HEADER
    rows: Records  # PROFILE
    versions: NDArray[np.uint32]  # the header's, when each row last changed
    # Chains of positions plus one, which end in 0. There are as many buckets as rows.
    buckets: NDArray[np.uint32]
    links: NDArray[np.uint32]
    # A binary tree over blocks, with node 1 at its root. No row below a node has an earlier `last`.
    idle_since: Floats


@inlined
def find(table: Table, digest: np.uint64) -> int:
    position = int(np.int64(table.buckets[_bucket(digest, table.header[0].n_rows)]) - 1)
    while position != MISSING and table.rows[position].digest != digest:
        position = int(np.int64(table.links[position]) - 1)
    return position


@inlined
def is_forgotten(table: Table, position: int) -> bool:
    """Its row stays, blank and the first to be evicted, so that every replica hears of it."""
    return bool(table.rows[position].last == -math.inf)


@outlined
def claim(table: Table, digest: np.uint64) -> int:
    """A row for a new digest: a fresh one, or else that of the longest idle. Fill it in at once."""
    header = table.header[0]
    if header.n_rows < header.limit:
        position: int = header.n_rows
        _add_bucket(table)
    else:
        position = _longest_idle(table)
        _unlink(table, position)
        header.n_evicted += 1
    table.rows[position].digest = digest
    _link(table, position)
    return position


@inlined
def mark_changed(table: Table, position: int) -> None:
    header, tree = table.header[0], table.idle_since
    table.versions[position] = header.version
    if header.n_rows == header.limit:
        node = len(tree) // 2 + position // BLOCK
        while node and tree[node] > table.rows[position].last:
            tree[node], node = table.rows[position].last, node // 2


@kernel
def overwrite(table: Table, rows: Records) -> None:
    for at in range(len(rows)):
        position = find(table, rows[at].digest)
        if position == MISSING:
            position = claim(table, rows[at].digest)
        table.rows[position] = rows[at]
        mark_changed(table, position)


@kernel
def index_rows(table: Table, n_rows: int) -> None:
    """For rows that were put straight into an empty table."""
    table.header[0].n_rows = n_rows
    for position in range(n_rows):
        _link(table, position)


@inlined
def _bucket(digest: np.uint64, n_buckets: int) -> int:
    mask = _mask(n_buckets)
    bucket = int(np.int64(digest & np.uint64(mask)))
    return bucket if bucket < n_buckets else bucket & (mask >> 1)


@inlined
def _mask(number: int) -> int:
    """All the bits up to its highest."""
    for shift in (1, 2, 4, 8, 16):
        number |= number >> shift
    return number


@inlined
def _add_bucket(table: Table) -> None:
    new = table.header[0].n_rows
    table.header[0].n_rows += 1
    parent = new & (_mask(new) >> 1)
    position, table.buckets[parent] = int(np.int64(table.buckets[parent]) - 1), 0
    while position != MISSING:
        following = int(np.int64(table.links[position]) - 1)
        _link(table, position)
        position = following


@inlined
def _link(table: Table, position: int) -> None:
    bucket = _bucket(table.rows[position].digest, table.header[0].n_rows)
    table.links[position], table.buckets[bucket] = table.buckets[bucket], position + 1


@inlined
def _unlink(table: Table, position: int) -> None:
    bucket = _bucket(table.rows[position].digest, table.header[0].n_rows)
    before = int(np.int64(table.buckets[bucket]) - 1)
    if before == position:
        table.buckets[bucket] = table.links[position]
        return
    while table.links[before] != position + 1:
        before = int(np.int64(table.links[before]) - 1)
    table.links[before] = table.links[position]


@inlined
def _longest_idle(table: Table) -> int:
    """The tree is put right only here, so that a transaction costs it nothing."""
    tree, n_leaves = table.idle_since, len(table.idle_since) // 2
    while True:
        node = 1
        while node < n_leaves:
            node = 2 * node + (tree[2 * node + 1] < tree[2 * node])
        start, idlest, since = (node - n_leaves) * BLOCK, MISSING, math.inf
        for position in range(start, min(start + BLOCK, table.header[0].n_rows)):
            if table.rows[position].last < since:
                idlest, since = position, table.rows[position].last
        if since == tree[node]:
            return idlest
        while node:
            tree[node] = since
            node, since = node // 2, min(since, tree[node ^ 1])
