"""What a leaf remembers of its rows, and how it answers."""

import math

import numpy as np

from csarf.engine.jit import inlined
from csarf.engine.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_of,
    exponent,
    is_present,
    load,
    load_mask,
    mantissa,
    product_of,
    spread,
    store,
    sum_of,
    where,
)
from csarf.engine.layout import (
    FRAUD,
    HIGH,
    LEGIT,
    LOW,
    MEAN,
    SQUARES,
    WEIGHT,
    Columns,
    Floats,
    Record,
    Trees,
)
from csarf.engine.tallies import category_log_odds, count_category

ABSTAIN = math.nan
_LEAST_SQUARES = 1e-200  # anything smaller would overflow when inverted


@inlined
def leaf_of(end: Record) -> int:
    """By way of an unsigned number, or numba would test the sign at each use."""
    return int(np.int64(np.uint32(end.leaf)))


@inlined
def clear_leaf(tree: Trees, leaf: int, legit_weight: float, fraud_weight: float) -> None:
    record = tree.leaves[leaf]
    record.weight[LEGIT], record.weight[FRAUD] = legit_weight, fraud_weight
    record.observed[LEGIT] = record.observed[FRAUD] = 0.0
    record.since_attempt = record.bayes_lead = 0.0
    for start in range(0, tree.stats.shape[-1], WIDTH):
        for label in (LEGIT, FRAUD):
            for stat in range(tree.stats.shape[-2]):
                store(tree.stats[leaf, label, stat], start, 0.0)
    for feature in range(tree.chosen.shape[-1]):
        tree.chosen[leaf, feature] = False
    for table in range(tree.tallies.shape[-2]):
        for slot in range(tree.tallies.shape[-1]):
            tally = tree.tallies[leaf, table, slot]
            tally.code = tally.rows = 0
            tally.weight[LEGIT] = tally.weight[FRAUD] = 0.0


@inlined
def observe(tree: Trees, leaf: int, columns: Columns, x: Floats, label: int, weight: float) -> bool:
    """Add a row to the statistics of the leaf's features, by Welford's method.

    Returns whether it is the first of its class to show one of them.
    """
    stats, chosen, has_firsts = tree.stats[leaf, label], tree.chosen[leaf], False
    for start in range(0, len(x), WIDTH):
        value = where(load_mask(chosen, start), load(x, start), math.nan)
        low, high = load(stats[LOW], start), load(stats[HIGH], start)
        before = load(stats[WEIGHT], start)
        store(stats[WEIGHT], start, before + where(is_present(value), weight, 0.0))
        # After another store, or LLVM makes masked stores of these, which are slow on AMD.
        store(stats[LOW], start, where(value < low, value, low))
        store(stats[HIGH], start, where(value > high, value, high))

        mean, step = load(stats[MEAN], start), weight / (before + weight)
        distance = where(is_present(value), value - mean, 0.0)
        store(stats[MEAN], start, mean + distance * step)
        squares = distance * distance * (before * step)
        store(stats[SQUARES], start, load(stats[SQUARES], start) + squares)

        is_first = is_present(value) & (before == 0.0)
        if any_of(is_first):
            store(stats[LOW], start, where(is_first, value, load(stats[LOW], start)))
            store(stats[HIGH], start, where(is_first, value, load(stats[HIGH], start)))
            has_firsts = True

    for table in range(len(columns.categorical)):
        feature = columns.categorical[table]
        if chosen[feature] and not math.isnan(x[feature]):
            totals = feature_weights(tree, leaf, feature)
            count_category(tree.tallies[leaf, table], x[feature], label, weight, totals)
    return has_firsts


@inlined
def feature_weights(tree: Trees, leaf: int, feature: int) -> tuple[float, float]:
    """The weight of each class on which the leaf has seen a feature."""
    return tree.stats[leaf, LEGIT, WEIGHT, feature], tree.stats[leaf, FRAUD, WEIGHT, feature]


@inlined
def has_variance(stats: Floats, start: int) -> Mask:
    return (load(stats[WEIGHT], start) > 1.0) & (load(stats[SQUARES], start) > _LEAST_SQUARES)


@inlined
def precision(stats: Floats, start: int) -> Lanes:
    """One over the sample variance. Meaningless outside `has_variance`."""
    return (load(stats[WEIGHT], start) - 1.0) / load(stats[SQUARES], start)


@inlined
def fraud_share(record: Record) -> float:
    """The leaf's class share. An empty leaf gives 0/0, and so abstains."""
    return float(record.weight[FRAUD] / (record.weight[LEGIT] + record.weight[FRAUD]))


@inlined
def naive_bayes(tree: Trees, end: Record, columns: Columns, x: Floats) -> float:
    """The probability of fraud, or ABSTAIN when the row is impossible under both classes."""
    leaf = leaf_of(end)
    stats, prior = tree.stats[leaf], tree.leaves[leaf].weight
    if end.fits_any_legit and prior[LEGIT] > 0 and _is_plainly_no_fraud(stats, x):
        return 0.0
    can_be_legit = prior[LEGIT] > 0 and (
        end.fits_any_legit or _is_possible(stats[LEGIT], stats[FRAUD], columns, x)
    )
    can_be_fraud = prior[FRAUD] > 0 and _is_possible(stats[FRAUD], stats[LEGIT], columns, x)
    if not (can_be_legit and can_be_fraud):
        return 1.0 if can_be_fraud else 0.0 if can_be_legit else ABSTAIN

    legit_scale, legit_exponent = _density(stats[LEGIT], columns, x)
    fraud_scale, fraud_exponent = _density(stats[FRAUD], columns, x)
    log_odds = fraud_exponent - legit_exponent
    for table in range(len(columns.categorical)):
        feature = columns.categorical[table]
        totals = feature_weights(tree, leaf, feature)
        log_odds += category_log_odds(tree.tallies[leaf, table], x[feature], totals)
    odds = prior[FRAUD] / prior[LEGIT] * (fraud_scale / legit_scale)
    return float(1 / (1 + math.exp(-log_odds) / odds))


@inlined
def fits_any_legit(stats: Floats, columns: Columns) -> bool:
    """If so, that holds until the leaf sees a feature for the first time in a class."""
    for start in range(0, stats.shape[-1], WIDTH):
        legit, fraud = load(stats[LEGIT, WEIGHT], start), load(stats[FRAUD, WEIGHT], start)
        is_constant = load_mask(columns.is_number, start) & ~has_variance(stats[LEGIT], start)
        if any_of((legit + fraud > 0.0) & (is_constant | (legit == 0.0))):
            return False
    return True


@inlined
def _is_plainly_no_fraud(stats: Floats, x: Floats) -> bool:
    """Most rows end where no fraud has been. One test of their first features spares the rest."""
    if not len(x):
        return False
    is_only_legit = (load(stats[LEGIT, WEIGHT], 0) > 0.0) & (load(stats[FRAUD, WEIGHT], 0) == 0.0)
    return bool(any_of(is_only_legit & is_present(load(x, 0))))


@inlined
def _is_possible(stats: Floats, other: Floats, columns: Columns, x: Floats) -> bool:
    """False if only the other class has shown a feature, or this one only at another value."""
    for start in range(0, len(x), WIDTH):
        value = load(x, start)
        is_unseen = load(stats[WEIGHT], start) == 0.0
        is_constant = load_mask(columns.is_number, start) & ~is_unseen & ~has_variance(stats, start)
        ruled_out = (is_unseen & (load(other[WEIGHT], start) > 0.0)) | (
            is_constant & ~(value == load(stats[MEAN], start))
        )
        if any_of(ruled_out & is_present(value)):
            return False
    return True


@inlined
def _density(stats: Floats, columns: Columns, x: Floats) -> tuple[float, float]:
    """The product of the features' normal densities, as (a, b) for a * exp(b).

    Multiplying mantissas and adding exponents needs no logarithm, and can't overflow.
    """
    distances, exponents, mantissas = spread(0.0), spread(0.0), spread(1.0)
    for start in range(0, len(x), WIDTH):
        distance = load(x, start) - load(stats[MEAN], start)
        used = load_mask(columns.is_number, start) & has_variance(stats, start)
        used = used & is_present(distance)
        sharpness = precision(stats, start)
        distances = distances + where(used, distance * distance * sharpness, 0.0)
        mantissas = mantissas * where(used, sharpness * (0.5 / math.pi), 1.0)
        exponents = exponents + exponent(mantissas)
        mantissas = mantissa(mantissas)
    return math.sqrt(product_of(mantissas)), 0.5 * sum_of(exponents * math.log(2) - distances)
