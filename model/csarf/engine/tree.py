"""A Hoeffding tree: learning in it, growing it and cutting it back."""

import math

from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.layout import (
    FRAUD,
    LEGIT,
    NO_FEATURE,
    Columns,
    Floats,
    Record,
    Rules,
    Trees,
)
from csarf.engine.leaf import (
    clear_leaf,
    feature_weights,
    fits_any_legit,
    fraud_share,
    leaf_of,
    naive_bayes,
    observe,
)
from csarf.engine.rng import choose_features, uniform
from csarf.engine.split import TIE_THRESHOLD, choose_split, hoeffding_bound

GRACE_WEIGHT = 50.0  # between a leaf's attempts to split


@inlined
def tree_at(trees: Trees, index: int) -> Trees:
    return Trees(
        trees.n_leaves[index],
        trees.nodes[index],
        trees.leaves[index],
        trees.chosen[index],
        trees.stats[index],
        trees.tallies[index],
    )


@inlined
def answer(tree: Trees, leaf: int, bayes: float) -> float:
    """Naive Bayes or the class shares, whichever has been right more at this leaf."""
    return bayes if tree.leaves[leaf].bayes_lead >= 0 else fraud_share(tree.leaves[leaf])


@inlined
def look_up(tree: Trees, node: int, columns: Columns, x: Floats) -> tuple[int, int, float]:
    """The node at which `x` ends, its leaf, and what naive Bayes says there."""
    end = tree.nodes[node]
    return node, leaf_of(end), naive_bayes(tree, end, columns, x)


@inlined
def learn(
    tree: Trees,
    member: Record,
    columns: Columns,
    rules: Rules,
    found: tuple[int, int, float],
    example: tuple[Floats, int, float],
) -> bool:
    """Learn an example (row, label, weight) where `look_up` found it. Returns True on a split."""
    (node, leaf, bayes), (x, label, weight) = found, example
    record = tree.leaves[leaf]
    if record.observed[LEGIT] + record.observed[FRAUD] == 0:
        choose_features(member, tree.chosen[leaf], columns.n_features, rules.feature_share)

    shares_right = (record.weight[FRAUD] > record.weight[LEGIT]) == label
    record.bayes_lead += weight * (int((bayes > 0.5) == label) - int(shares_right))
    record.weight[label] += weight
    record.observed[label] += weight
    end = tree.nodes[node]
    if observe(tree, leaf, columns, x, label, weight):
        end.fits_any_legit = False

    record.since_attempt += weight
    if record.since_attempt >= GRACE_WEIGHT:
        record.since_attempt = 0.0
        if not end.fits_any_legit:
            end.fits_any_legit = fits_any_legit(tree.stats[leaf], columns)
        has_both = record.observed[LEGIT] > 0 and record.observed[FRAUD] > 0
        if has_both and tree.n_leaves[0] < rules.max_leaves:
            return _try_to_split(tree, node, member, columns)
    return False


@outlined
def _try_to_split(tree: Trees, node: int, member: Record, columns: Columns) -> bool:
    leaf = tree.nodes[node].leaf
    bound = hoeffding_bound(tree.leaves[leaf].weight[LEGIT] + tree.leaves[leaf].weight[FRAUD])
    split = choose_split(tree, leaf, columns, bound)
    if split.feature == NO_FEATURE:
        if bound < TIE_THRESHOLD and columns.n_features:
            # Any gain would have done, so the leaf's features are constant or gone. Try another.
            tree.chosen[leaf, int(uniform(member) * columns.n_features)] = True
        return False

    legit, fraud = feature_weights(tree, leaf, split.feature)
    right_legit, right_fraud = max(legit - split.left_legit, 0), max(fraud - split.left_fraud, 0)
    missing_left = split.left_legit + split.left_fraud >= right_legit + right_fraud
    clear_leaf(tree, leaf, split.left_legit, split.left_fraud)
    clear_leaf(tree, tree.n_leaves[0], right_legit, right_fraud)
    branch = tree.nodes[node]
    branch.feature, branch.threshold = split.feature, split.threshold
    branch.is_category, branch.missing_left = not columns.is_number[split.feature], missing_left
    branch.left = 2 * tree.n_leaves[0] - 1
    _end_at(tree.nodes[branch.left], node, leaf)
    _end_at(tree.nodes[branch.left + 1], node, tree.n_leaves[0])
    tree.n_leaves[0] += 1
    prior = fraud / (legit + fraud)
    tree.nodes[branch.left].evidence = _evidence(split.left_legit, split.left_fraud, prior)
    tree.nodes[branch.left + 1].evidence = _evidence(right_legit, right_fraud, prior)
    return True


@inlined
def _evidence(legit: float, fraud: float, prior: float) -> float:
    """A side's log-odds less its parent's, smoothed by one example's worth of the parent."""
    prior = min(max(prior, 1e-12), 1 - 1e-12)
    return math.log((fraud / prior + 1) / (legit / (1 - prior) + 1))


@inlined
def _end_at(node: Record, parent: int, leaf: int) -> None:
    node.feature, node.parent, node.leaf = NO_FEATURE, parent, leaf
    node.shift.value = node.shift.gradients = node.evidence = 0.0
    node.fits_any_legit = False


@outlined
def clear_tree(tree: Trees) -> None:
    tree.n_leaves[0] = 1
    _end_at(tree.nodes[0], 0, 0)
    clear_leaf(tree, 0, 0.0, 0.0)


@kernel
def prune(trees: Trees, max_leaves: int) -> None:
    """Undo each tree's latest splits until it has at most `max_leaves`."""
    for index in range(len(trees.n_leaves)):
        tree = tree_at(trees, index)
        while tree.n_leaves[0] > max_leaves:
            tree.n_leaves[0] -= 1
            parent = tree.nodes[tree.nodes[2 * tree.n_leaves[0]].parent]
            parent.feature, parent.fits_any_legit = NO_FEATURE, False
            left, right = tree.leaves[parent.leaf].weight, tree.leaves[tree.n_leaves[0]].weight
            clear_leaf(tree, parent.leaf, left[LEGIT] + right[LEGIT], left[FRAUD] + right[FRAUD])
