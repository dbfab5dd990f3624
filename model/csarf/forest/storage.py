"""Allocating, sizing and copying the engine's tables."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from csarf.engine.layout import (
    LEAF,
    N_STATS,
    NO_FEATURE,
    NODE,
    TALLIES_PER_FEATURE,
    TALLY,
    Batch,
    Columns,
    Floats,
    Labels,
    Trees,
)

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def new_batch(values: Floats, labels: Labels, weights: Floats, served: Floats) -> Batch:
    """With exactly the types that the kernels take on trust."""
    return Batch(
        values=np.ascontiguousarray(values, np.float64),
        labels=np.ascontiguousarray(labels, np.int8),
        weights=np.ascontiguousarray(weights, np.float64),
        resampling=np.ones(len(labels)),
        is_minority=np.zeros(len(labels), dtype=np.bool_),
        handling=np.zeros(len(labels), dtype=np.uint8),
        cost_ratios=np.empty(len(labels)),
        is_correction=np.zeros(len(labels), dtype=np.bool_),
        served=np.ascontiguousarray(served, np.float64),
    )


def empty_trees(n_trees: int, capacity: int, columns: Columns) -> Trees:
    """Tables for trees of up to `capacity` leaves, each tree a bare root."""
    width, n_categorical = len(columns.is_number), len(columns.categorical)
    trees = Trees(
        n_leaves=np.ones((n_trees, 1), dtype=np.int64),
        nodes=aligned_zeros((n_trees, 2 * capacity), NODE),
        leaves=aligned_zeros((n_trees, capacity), LEAF),
        chosen=aligned_zeros((n_trees, capacity, width), np.bool_),
        stats=aligned_zeros((n_trees, capacity, 2, N_STATS, width), np.float64),
        tallies=aligned_zeros((n_trees, capacity, n_categorical, TALLIES_PER_FEATURE), TALLY),
    )
    trees.nodes["feature"][:, 0] = NO_FEATURE
    return trees


def bytes_per_leaf(columns: Columns) -> int:
    return sum(table.nbytes for table in empty_trees(1, 1, columns))


def used_part(trees: Trees, index: int) -> Trees:
    """A view of one tree without its spare room."""
    n_leaves = trees.n_leaves[index]
    per_leaf: list[Any] = [table[index, : n_leaves[0]] for table in trees[2:]]
    return Trees(n_leaves, trees.nodes[index, : 2 * n_leaves[0] - 1], *per_leaf)


def gather(sources: list[Trees], capacity: int, columns: Columns) -> Trees:
    """Copy single trees into new tables, which may have room for more features."""
    trees = empty_trees(len(sources), capacity, columns)
    for index, source in enumerate(sources):
        for table, part in zip(trees, source, strict=True):
            table[index][tuple(map(slice, part.shape))] = part
    return trees
