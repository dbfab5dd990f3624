"""An online logistic regression on top of the forest, which turns its vote into a probability.

The log-odds are the sum of the prior, a bias, a slope times the vote, one shift for each node on
the row's path through each tree, one weight times each standardised numeric feature, and one
weight for each category's value. A boosted model then mixes its booster's log-odds with these.
"""

import math

from csarf.engine.adagrad import step, steps
from csarf.engine.boosted_trees import explain_trees, sum_trees
from csarf.engine.categories import step_categories, sum_categories
from csarf.engine.jit import inlined, kernel
from csarf.engine.lanes import WIDTH, Lanes, load, spread, store, sum_of
from csarf.engine.layout import (
    FRAUD,
    GRADIENTS,
    LEGIT,
    NO_FADING,
    QUEUED,
    REPEATED,
    SLOPE,
    TRAIL,
    UNLABELLED,
    Batch,
    Calibration,
    Columns,
    Flags,
    Floats,
    Reasons,
    Records,
    Trees,
    Votes,
)
from csarf.engine.memory import on_stack
from csarf.engine.mix import Boosting, learn_share, served_share
from csarf.engine.paths import step_shifts, sum_shifts
from csarf.engine.reasons import explain
from csarf.engine.scaling import standardised, track_scales
from csarf.engine.threshold import note_score

FEATURE_RATE, HEAD_RATE = 0.04, 0.1
FIRST_SLOPE = 0.25  # with rare fraud, learning to trust the vote from nothing takes too long
VOTE_CLIP = 0.001
# Before the first label, which may be weeks away. A higher guess would have every payment reviewed.
BLANK_SCORE = 0.001
_BLANK_LOG_ODDS = math.log(BLANK_SCORE / (1 - BLANK_SCORE))


@kernel
def calibrate(
    calibration: Calibration,
    boosting: Boosting,
    members: Records,
    trees: Trees,
    columns: Columns,
    batch: Batch,
    votes: Votes,
    start: int,
    stop: int,
    scores: Floats,
    is_fraud: Flags,
    reasons: Reasons,
) -> None:
    """Replace these rows' votes in `scores` by probabilities, learning each labelled row in turn.

    The members' voting trees must still be those that voted. Unlabelled rows change nothing.
    """
    head, features, categories = calibration.head[0], calibration.features, calibration.categories
    trail, mix, has_booster = on_stack(TRAIL), boosting.mix[0], len(boosting.trees.roots) > 0
    for row in range(start, stop):
        x, label, ends = batch.values[row], batch.labels[row], votes.node[:, row]
        prior = math.log((head.weight[FRAUD] + 0.5) / (head.weight[LEGIT] + 0.5))
        vote = min(max(scores[row], VOTE_CLIP), 1 - VOTE_CLIP)
        lift = math.log(vote / (1 - vote)) - prior
        log_odds = prior + head.bias.value + head.slope.value * lift
        log_odds += _linear_term(features, columns, x) + sum_categories(categories, columns, x)
        log_odds += sum_shifts(trail, members, trees, ends)
        probability = mixed = 1 / (1 + math.exp(-log_odds))
        boosted, share = prior, 0.0
        if has_booster or not boosting.has_forest:
            boosted = sum_trees(boosting.trees, x) if has_booster else prior
            share = served_share(mix) if boosting.has_forest else 1.0
            mixed = 1 / (1 + math.exp(-share * boosted - (1 - share) * log_odds))
        is_blank = head.weight[LEGIT] + head.weight[FRAUD] == 0
        scores[row] = BLANK_SCORE if is_blank else mixed
        is_fraud[row] = scores[row] > head.threshold
        if len(reasons.above) and (is_fraud[row] or scores[row] > reasons.above[row]):
            shares = reasons.contributions[row]
            rest = explain(calibration, members, trees, columns, x, ends, lift, shares)
            base = prior + head.bias.value + rest
            if share:
                for feature in range(len(shares)):
                    shares[feature] *= 1 - share
                roots = explain_trees(boosting.trees, x, share, shares) if has_booster else prior
                base = (1 - share) * base + roots
            reasons.base[row] = _BLANK_LOG_ODDS if is_blank else base
        if label == UNLABELLED:
            continue

        weight, handling = batch.weights[row], batch.handling[row]
        if not handling & QUEUED:
            error = (probability - label) * weight
            step(head.bias, error, HEAD_RATE)
            step(head.slope, error * lift, HEAD_RATE)
            step_shifts(trail, trees, error)
            step_categories(categories, columns, x, error)
            for at in range(0, len(x), WIDTH):
                _step_features(features, at, error * standardised(features, columns, x, at))
                track_scales(features, columns, x, at)
            head.weight[label] += weight
        if handling & REPEATED:
            continue
        served = batch.served[row]
        if has_booster and not batch.is_correction[row]:  # whose row the booster may have seen
            learn_share(mix, log_odds, boosted, label, weight, not math.isnan(served))
        if served < 0:
            served = scores[row + int(served)]
        if math.isnan(served) or served == BLANK_SCORE:  # which says nothing of the threshold
            served = mixed
        note_score(head, calibration.objective, served, label, weight, not handling & NO_FADING)


@inlined
def _linear_term(features: Floats, columns: Columns, x: Floats) -> float:
    total = spread(0.0)
    for at in range(0, len(x), WIDTH):
        total = total + load(features[SLOPE], at) * standardised(features, columns, x, at)
    return float(sum_of(total))


@inlined
def _step_features(features: Floats, at: int, gradient: Lanes) -> None:
    changes, gradients = steps(load(features[GRADIENTS], at), gradient, FEATURE_RATE)
    store(features[SLOPE], at, load(features[SLOPE], at) - changes)
    store(features[GRADIENTS], at, gradients)
