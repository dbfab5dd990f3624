"""One member of the forest: it predicts, learns, and replaces its tree when that goes stale."""

import math

import numpy as np

from csarf.engine import adwin
from csarf.engine.descent import ENDS, TILE_ROWS, find_for_row, find_for_tile
from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.layout import (
    ADWIN_CLOCK,
    DRIFT,
    FRAUD,
    IN_SURGE,
    LEGIT,
    QUEUED,
    UNLABELLED,
    UNWATCHED,
    WARNING,
    Batch,
    Columns,
    Floats,
    Record,
    Records,
    Rules,
    Trees,
    Votes,
)
from csarf.engine.memory import on_stack
from csarf.engine.rng import poisson, uniform
from csarf.engine.tree import answer, clear_tree, learn, look_up, tree_at


@kernel
def test_then_train(
    members: Records,
    detectors: Records,
    trees: Trees,
    columns: Columns,
    rules: Rules,
    batch: Batch,
    tiles: Floats,
    votes: Votes,
    n_scored: int,
    is_new: bool,
    first: int,
    stop: int,
) -> tuple[int, bool, bool]:
    """Take members `first` to `stop` through the batch, each from its `next_row` unless `is_new`.

    A member stops early when one of its trees needs larger tables. After a drift it stops until
    its rows are among the `n_scored`, since the calibration needs their paths in the old tree.
    Returns the rows that all have done, whether any has drifted, and whether any needs room.
    """
    n_done, has_drifted, is_full = len(batch.labels), False, False
    for voter in range(first, stop):
        member = members[voter]
        if is_new:
            member.next_row = 0
        if member.has_drifted and member.next_row == n_scored:
            _replace_tree(member, detectors[voter], trees)
        while member.next_row < len(batch.labels) and _can_go_on(member, trees, rules):
            _take_tile(member, voter, detectors[voter], trees, columns, rules, batch, tiles, votes)
        n_done, has_drifted = min(n_done, member.next_row), has_drifted or member.has_drifted != 0
        is_full |= member.next_row < len(batch.labels) and not member.has_drifted
    return n_done, has_drifted, is_full


@kernel
def predict(
    members: Records, trees: Trees, columns: Columns, rules: Rules, values: Floats, votes: Votes
) -> None:
    """Fill `votes` for rows that nobody learns."""
    for row in range(len(values)):
        find_for_row(members, trees.nodes, values[row], votes.node[:, row])
    for voter in range(len(members)):
        tree = tree_at(trees, members[voter].voting_tree)
        weight = _voting_weight(members[voter], rules)
        for row in range(len(values)):
            _, leaf, bayes = look_up(tree, votes.node[voter, row], columns, values[row])
            votes.fraud[voter, row], votes.weight[voter, row] = answer(tree, leaf, bayes), weight


@kernel
def offer_feature(members: Records, trees: Trees, feature: int, share: float) -> None:
    """Let each leaf that has already drawn its features take up a new one, by chance."""
    for member in members:
        for side in range(1 + member.has_background):
            tree = tree_at(trees, member.voting_tree ^ side)
            for leaf in range(tree.n_leaves[0]):
                observed = tree.leaves[leaf].observed
                if observed[LEGIT] + observed[FRAUD] > 0:
                    tree.chosen[leaf, feature] = uniform(member) < share


@inlined
def _take_tile(
    member: Record,
    voter: int,
    detectors: Records,
    trees: Trees,
    columns: Columns,
    rules: Rules,
    batch: Batch,
    tiles: Floats,
    votes: Votes,
) -> None:
    """Test and then train on the rest of a tile's rows, or until a tree changes its shape."""
    voting, background = tree_at(trees, member.voting_tree), tree_at(trees, member.voting_tree ^ 1)
    in_voting, in_background = on_stack(ENDS), on_stack(ENDS)
    first = member.next_row
    stop = min((first // TILE_ROWS + 1) * TILE_ROWS, len(batch.labels))
    find_for_tile(voting.nodes, batch.values, tiles, first, in_voting)
    if member.has_background:
        find_for_tile(background.nodes, batch.values, tiles, first, in_background)

    for row in range(np.uint64(first), np.uint64(stop)):
        member.next_row += 1
        at = row % np.uint64(TILE_ROWS)
        x, label, weight = batch.values[row], batch.labels[row], batch.weights[row]
        found = look_up(voting, in_voting.nodes[at], columns, x)
        fraud = answer(voting, found[1], found[2])
        votes.fraud[voter, row], votes.weight[voter, row] = fraud, _voting_weight(member, rules)
        votes.node[voter, row] = found[0]
        handling = batch.handling[row]
        if label == UNLABELLED or handling & QUEUED:
            continue
        label &= 1  # the same number, but its sign need not be tested at each use
        member.confusion[label, int(fraud > 0.5)] += weight

        repeats = max(poisson(member, rules.poisson), int(batch.is_minority[row]))
        if repeats == 0:
            continue
        resampled = repeats * weight * batch.resampling[row]
        has_changed = learn(voting, member, columns, rules, found, (x, label, resampled))
        if member.has_background:
            found = look_up(background, in_background.nodes[at], columns, x)
            has_changed |= learn(background, member, columns, rules, found, (x, label, weight))

        if not (handling & UNWATCHED or (handling & IN_SURGE and voter >= rules.n_replaceable)):
            member.recent_errors |= int((fraud > 0.5) != label) << member.n_recent
            member.n_recent += 1
            if member.n_recent == ADWIN_CLOCK:
                has_changed |= _watch(member, detectors, trees, rules)
        if has_changed:
            return


@inlined
def _can_go_on(member: Record, trees: Trees, rules: Rules) -> bool:
    index, capacity = member.voting_tree, trees.leaves.shape[1]
    largest = max(trees.n_leaves[index, 0], trees.n_leaves[index ^ 1, 0])
    return not member.has_drifted and (largest < capacity or capacity >= rules.max_leaves)


@inlined
def _voting_weight(member: Record, rules: Rules) -> float:
    """The MCC of the tree's own predictions, or 0 when that is negative or undefined."""
    counts = member.confusion
    tn, fp = counts[LEGIT, LEGIT], counts[LEGIT, FRAUD]
    fn, tp = counts[FRAUD, LEGIT], counts[FRAUD, FRAUD]
    if rules.weighs_by_accuracy:
        return float((tp + tn) / (tp + tn + fp + fn)) if tp + tn > 0 else 0.0
    agreement, margins = tp * tn - fp * fn, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    return float(agreement / math.sqrt(margins)) if agreement > 0 and margins > 0 else 0.0


@outlined
def _watch(member: Record, detectors: Records, trees: Trees, rules: Rules) -> bool:
    """Returns whether there was a warning or a drift."""
    errors = member.recent_errors
    member.recent_errors = member.n_recent = 0
    has_warned = adwin.error_rose(detectors[WARNING], errors, rules.warning_delta)
    if has_warned:
        member.n_warnings += 1
        member.has_background = True
        clear_tree(tree_at(trees, member.voting_tree ^ 1))
        adwin.reset(detectors[WARNING])
    member.has_drifted = adwin.error_rose(detectors[DRIFT], errors, rules.drift_delta)
    return has_warned or member.has_drifted != 0


@outlined
def _replace_tree(member: Record, detectors: Records, trees: Trees) -> None:
    member.n_drifts += 1
    clear_tree(tree_at(trees, member.voting_tree))
    member.voting_tree ^= 1  # the other tree is empty unless it learned in the background
    member.has_background = member.has_drifted = False
    for actual in (LEGIT, FRAUD):
        member.confusion[actual, LEGIT] = member.confusion[actual, FRAUD] = 0.0
    adwin.reset(detectors[WARNING])
    adwin.reset(detectors[DRIFT])
