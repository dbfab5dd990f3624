"""Finding the nodes at which rows end in trees.

Paths are long, and each step of a walk waits for the one before. So walks are taken together: one
row's through all the trees, or those of a tile of rows through one tree.
"""

import math
from typing import Any

import numpy as np

from csarf.engine.jit import inlined, outlined
from csarf.engine.lanes import WIDTH, bits_of, count_bits, is_present, load, lowest_bit, prefetch
from csarf.engine.layout import NO_FEATURE, TRAIL_LENGTH, Floats, Indices, Record, Records
from csarf.engine.memory import on_stack

TILE_ROWS = 64  # so that a set of them is the bits of one number
ENDS = np.dtype([("nodes", "u4", TILE_ROWS)])

_NO_TILES = np.empty((0, 0, TILE_ROWS))
_ALL_ROWS, _LAST_ROW = np.uint64(2**TILE_ROWS - 1), np.uint64(2 ** (TILE_ROWS - 1))
_FEW_ROWS = 4  # which are quicker to compare one by one
# A ring of the sets still to be split. None is empty and they share no row, so there are few.
_LAST_PLACE = 2 * TILE_ROWS - 1
_QUEUE = np.dtype([("rows", "u8", _LAST_PLACE + 1), ("nodes", "u4", _LAST_PLACE + 1)])
_VOTERS = np.dtype([("voters", "u4", TRAIL_LENGTH)])  # no forest has more members


def as_tiles(values: Floats) -> Floats:
    """(tiles, width, TILE_ROWS), without the last rows if they fill no tile."""
    n_tiles = len(values) // TILE_ROWS
    if not n_tiles:
        return _NO_TILES
    tiles = values[: n_tiles * TILE_ROWS].reshape(n_tiles, TILE_ROWS, values.shape[1])
    return np.ascontiguousarray(tiles.transpose(0, 2, 1))


@inlined
def find_for_row(members: Records, nodes: Records, x: Floats, ends: Indices) -> None:
    """The node at which `x` ends in each member's voting tree."""
    walking, n_walking = on_stack(_VOTERS).voters, 0
    for voter in range(len(members)):
        ends[voter], walking[n_walking] = 0, voter
        n_walking += nodes[members[voter].voting_tree, 0].feature != NO_FEATURE
    while n_walking:
        n_left = np.uint64(0)  # indices are unsigned, or numba would test their sign
        for index in range(n_walking):
            voter = walking[index]
            tree = nodes[np.uint64(members[voter].voting_tree)]
            ends[voter] = at = _child(tree[np.uint64(ends[voter])], x)
            # Always written but only counted above a leaf, which spares a branch.
            walking[n_left] = voter
            n_left += np.uint64(tree[at].feature != NO_FEATURE)
        n_walking = int(np.int64(n_left))


@inlined
def find_for_tile(nodes: Records, values: Floats, tiles: Floats, first: int, ends: Record) -> None:
    """The nodes at which the rows from `first` to the end of its tile end, by place in the tile."""
    if first // TILE_ROWS < len(tiles):
        _split_tile(nodes, tiles[first // TILE_ROWS], ends)
        return
    for row in range(first, len(values)):
        at = np.uint32(0)
        while nodes[at].feature != NO_FEATURE:  # children follow their parent, so the walk ends
            at = _child(nodes[at], values[row])
        ends.nodes[row % TILE_ROWS] = at


@outlined
def _split_tile(nodes: Records, tile: Floats, ends: Record) -> None:
    queue, front, back = on_stack(_QUEUE), 0, 1
    queue.nodes[0], queue.rows[0] = 0, _ALL_ROWS
    while front < back:
        at, rows = queue.nodes[front & _LAST_PLACE], queue.rows[front & _LAST_PLACE]
        front += 1
        node = nodes[at]
        if node.feature == NO_FEATURE:
            while rows:
                ends.nodes[lowest_bit(rows)] = at
                rows &= rows - np.uint64(1)
            continue
        values = tile[np.uint32(node.feature)]
        if count_bits(rows) <= _FEW_ROWS:
            left = _few_going_left(node, values, rows)
        else:
            for start in range(0, TILE_ROWS, WIDTH):
                prefetch(values, tile.size + start)  # the next tile's rows will come here too
            left = rows & _all_going_left(node, values)
        for child, some in ((node.left + 0, left), (node.left + 1, rows ^ left)):
            queue.nodes[back & _LAST_PLACE], queue.rows[back & _LAST_PLACE] = child, some
            back += some != 0


@inlined
def _few_going_left(node: Record, values: Any, rows: np.uint64) -> np.uint64:
    left = np.uint64(0)
    for _ in range(_FEW_ROWS):  # a fixed count is never mispredicted
        row = lowest_bit(rows | _LAST_ROW)
        left |= (np.uint64(_goes_left(node, values[row])) << row) & rows
        rows &= rows - np.uint64(1)
    return left


@inlined
def _all_going_left(node: Record, values: Floats) -> np.uint64:
    left = np.uint64(0)
    if node.is_category:
        for start in range(0, TILE_ROWS, WIDTH):
            left |= bits_of(load(values, start) == node.threshold) << np.uint64(start)
    else:
        for start in range(0, TILE_ROWS, WIDTH):
            left |= bits_of(node.threshold >= load(values, start)) << np.uint64(start)
    if node.missing_left:
        for start in range(0, TILE_ROWS, WIDTH):
            left |= bits_of(~is_present(load(values, start))) << np.uint64(start)
    return left


@inlined
def _child(node: Record, x: Floats) -> np.uint32:
    return np.uint32(node.left + (not _goes_left(node, x[np.uint32(node.feature)])))


@inlined
def _goes_left(node: Record, value: float) -> bool:
    if math.isnan(value):
        return bool(node.missing_left)
    return bool(value == node.threshold if node.is_category else value <= node.threshold)
