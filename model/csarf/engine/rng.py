"""Random draws. Each member has its own generator, so threads can't disturb the sequence."""

import math

import numpy as np

from csarf.engine.jit import inlined
from csarf.engine.layout import Flags, Floats, Record


@inlined
def uniform(member: Record) -> float:
    """A float in [0, 1), from SplitMix64."""
    member.random += np.uint64(0x9E3779B97F4A7C15)
    bits = member.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def poisson_cdf(mean: float) -> Floats:
    """The table that `poisson` draws from, up to where the tail is under 1e-12."""
    counts = np.arange(1, 32 * math.ceil((mean + 8 * math.sqrt(mean) + 6) / 32))
    return np.cumsum(math.exp(-mean) * np.cumprod(np.append(1.0, mean / counts)))


@inlined
def poisson(member: Record, cdf: Floats) -> int:
    draw = uniform(member)
    count = 0
    for index in range(len(cdf)):  # no early exit: a mispredicted branch costs more than the rest
        count += cdf[index] <= draw
    return count


@inlined
def choose_features(member: Record, chosen: Flags, n_features: int, share: float) -> None:
    """Mark `share` of the features, and at least one, with every subset equally likely."""
    wanted = max(1, int(share * n_features + 0.5))
    for feature in range(n_features):
        chosen[feature] = uniform(member) * (n_features - feature) < wanted
        wanted -= chosen[feature]
