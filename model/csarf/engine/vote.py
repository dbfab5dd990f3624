"""The class window, its costs, and the forest's vote (Equations 6 to 8 of the paper)."""

import math

import numpy as np
from numba.extending import register_jitable

from csarf.engine.jit import inlined, kernel
from csarf.engine.layout import (
    FRAUD,
    LEGIT,
    UNLABELLED,
    Batch,
    Flags,
    Floats,
    Labels,
    Record,
    Votes,
)


@kernel
def slide_window(window: Labels, counts: Record, batch: Batch) -> None:
    """Take the batch's labels into the ring `window`.

    Gives each row the cost ratio from before its label, and marks rows of the rarer class.
    `counts[0]` counts each class in the window, and `counts[1]` in the whole stream.
    """
    recent, ever = counts[0], counts[1]
    for row in range(len(batch.labels)):
        batch.cost_ratios[row] = cost_ratio(recent[LEGIT], recent[FRAUD])
        label = batch.labels[row]
        if label == UNLABELLED:
            continue
        seen = ever[LEGIT] + ever[FRAUD]
        if seen >= len(window):
            recent[window[seen % len(window)]] -= 1
        window[seen % len(window)] = label
        recent[label] += 1
        ever[label] += 1
        batch.is_minority[row] = recent[label] < recent[1 - label]


@register_jitable  # type: ignore[untyped-decorator]
def cost_ratio(n_legit: int, n_fraud: int) -> float:
    """What a missed fraud costs, in false alarms."""
    return (n_legit or 1) / (n_fraud or 1)


@kernel
def combine(
    votes: Votes,
    costs: Floats,
    is_local: bool,
    start: int,
    stop: int,
    scores: Floats,
    is_fraud: Flags,
) -> None:
    """Average these rows' votes, with the cost ratio applied before (local) or after (global)."""
    for row in range(np.uint64(start), np.uint64(stop)):
        weighted = total_weight = 0.0
        for voter in range(len(votes.fraud)):
            fraud, weight = votes.fraud[voter, row], votes.weight[voter, row]
            if not math.isnan(fraud):
                weighted += (_with_costs(fraud, costs[row]) if is_local else fraud) * weight
                total_weight += weight
        if total_weight > 0:
            vote = weighted / total_weight
        else:
            plain = voters = 0.0
            for fraud in votes.fraud[:, row]:
                if not math.isnan(fraud):
                    plain += _with_costs(fraud, costs[row]) if is_local else fraud
                    voters += 1
            vote = plain / max(voters, 1)
        scores[row] = vote if is_local else _with_costs(vote, costs[row])
        is_fraud[row] = scores[row] > 0.5


@inlined
def _with_costs(fraud: float, ratio: float) -> float:
    return fraud * ratio / (fraud * ratio + (1 - fraud))
