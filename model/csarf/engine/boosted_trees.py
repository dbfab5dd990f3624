"""Scoring with the trees that LightGBM fitted, and sharing their log-odds among the features."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.layout import Floats, Record, Records
from csarf.engine.memory import on_stack

DEPTH = 6  # no tree is deeper
CATEGORY_CODES = 1 << 24  # a category's hash is cut to what a float32 holds exactly

# A leaf is its own `left` and sends everything there, so that each walk takes DEPTH steps.
BOOSTED_NODE = np.dtype(
    [
        ("threshold", "<f8"),  # left is `<=`
        ("value", "<f8"),  # log-odds: a leaf's own, or the mean over the rows that passed here
        ("left", "<u4"),  # the right child is the next node
        ("first_category", "<u4"),
        ("feature", "<u2"),
        ("n_categories", "u1"),  # that go left, or 0 at a split on a number
        ("missing_right", "u1"),
    ],
    align=True,
)
_TREES_AT_ONCE = 64
_WALKS = np.dtype([("nodes", "u4", _TREES_AT_ONCE)])


class BoostedTrees(NamedTuple):
    nodes: Records  # BOOSTED_NODE
    roots: NDArray[np.uint32]
    categories: NDArray[np.uint32]


NO_TREES = BoostedTrees(np.zeros(0, BOOSTED_NODE), np.zeros(0, np.uint32), np.zeros(0, np.uint32))


@kernel
def sum_trees(trees: BoostedTrees, x: Floats) -> float:
    """Trees step in turns, so that the CPU overlaps their loads. That is nearly 3 times as fast."""
    total, walks = 0.0, on_stack(_WALKS)
    for first in range(0, len(trees.roots), _TREES_AT_ONCE):
        roots = trees.roots[first : first + _TREES_AT_ONCE]
        n_trees = np.uint64(len(roots))  # an unsigned index needs no check for being negative
        for tree in range(n_trees):
            walks.nodes[tree] = roots[tree]
        for _ in range(DEPTH):
            for tree in range(n_trees):
                walks.nodes[tree] = _child(trees, trees.nodes[walks.nodes[tree]], x)
        for tree in range(n_trees):
            total += trees.nodes[walks.nodes[tree]].value
    return total


@outlined
def explain_trees(trees: BoostedTrees, x: Floats, weight: float, shares: Floats) -> float:
    """Credit each step to the feature that it split on. Returns the roots' part. All is weighed."""
    base = 0.0
    for root in trees.roots:
        node = trees.nodes[root]
        base += node.value
        for _ in range(DEPTH):
            child = trees.nodes[_child(trees, node, x)]
            shares[node.feature] += weight * (child.value - node.value)
            node = child
    return weight * base


@inlined
def _child(trees: BoostedTrees, node: Record, x: Floats) -> np.uint64:
    value = x[node.feature]
    goes_right = value > node.threshold
    if math.isnan(value):
        goes_right = node.missing_right != 0
    elif node.n_categories:
        code, n_found = int(value) % CATEGORY_CODES, 0
        for at in range(node.first_category, node.first_category + node.n_categories):
            n_found += trees.categories[at] == code
        goes_right = n_found == 0
    return np.uint64(node.left) + np.uint64(goes_right)
