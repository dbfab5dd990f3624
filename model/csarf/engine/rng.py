"""Random draws. Each member has its own generator, so threads can't disturb the sequence."""

import math

import numpy as np

from csarf.engine.jit import inlined
from csarf.engine.layout import Flags, Poisson, Record

_GUIDE_BITS = 10


@inlined
def _next_bits(member: Record) -> np.uint64:
    """From SplitMix64."""
    member.random += np.uint64(0x9E3779B97F4A7C15)
    bits = member.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@inlined
def _as_fraction(bits: np.uint64) -> float:
    return float(bits >> np.uint64(11)) * 2.0**-53


@inlined
def uniform(member: Record) -> float:
    """A float in [0, 1)."""
    return _as_fraction(_next_bits(member))


def poisson_tables(mean: float) -> Poisson:
    """Up to where the tail is under 1e-12."""
    counts = np.arange(1, 32 * math.ceil((mean + 8 * math.sqrt(mean) + 6) / 32))
    cdf = np.cumsum(math.exp(-mean) * np.cumprod(np.append(1.0, mean / counts)))
    slices = np.arange(2**_GUIDE_BITS) / 2**_GUIDE_BITS
    return Poisson(np.append(cdf, 1.0), cdf.searchsorted(slices, "right").astype(np.uint16))


@inlined
def poisson(member: Record, tables: Poisson) -> int:
    bits = _next_bits(member)
    count = tables.guide[bits >> np.uint64(64 - _GUIDE_BITS)]
    while tables.cdf[count] <= _as_fraction(bits):  # seldom
        count = np.uint16(count + 1)
    return int(count)


@inlined
def choose_features(member: Record, chosen: Flags, n_features: int, share: float) -> None:
    """Mark `share` of the features, and at least one, with every subset equally likely."""
    wanted = max(1, int(share * n_features + 0.5))
    for feature in range(n_features):
        chosen[feature] = uniform(member) * (n_features - feature) < wanted
        wanted -= chosen[feature]
