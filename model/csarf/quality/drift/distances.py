"""How far a window lies outside what the reference allows."""

from typing import NamedTuple

import numpy as np

from csarf.engine.layout import Flags
from csarf.quality.drift.histograms import (
    BINS_PER_DOUBLING,
    MISSING,
    N_BINS,
    NEGATIVE,
    UNSEEN,
    ZERO,
    Shares,
    Window,
    bin_of,
)

# The tests, in the order of the columns of `severities`. A tie goes to the earlier one.
OF_MISSING, OF_UNSEEN, OF_BINS, OF_ZERO, OF_NEGATIVE = range(5)

_LIMIT, _NOISE = 0.15, 2.2  # an alarm is this share of rows, and _NOISE / sqrt(rows) more
_SUDDEN_FACTOR = 10  # on magnitudes, and on a share's odds
_SUDDEN_BINS = round(BINS_PER_DOUBLING * np.log2(_SUDDEN_FACTOR))
_SIGN_FACTOR = 100  # a centred feature changes sign with little cause
_SUDDEN_UNSEEN = 0.15  # the night may bring categories of its own
_VANISHED, _VANISHED_DEVIATIONS = 0.9, 7.0
_FEW_BINS, _LARGEST_CODE_BIN = 6, int(bin_of(60.0))
_ONE_CATEGORY = 0.98


class Reference(NamedTuple):
    """The least and the most that each share has been, and what it was just now."""

    low: Shares
    high: Shares
    recent: Shares


def severities(
    window: Window, reference: Reference, is_category: Flags, is_quantity: Flags, is_strict: Flags
) -> Shares:
    """(columns, tests), where 1 is an alarm. Unless `is_strict`, it takes a sudden change."""
    shares, (low, high, _) = window.shares, reference
    above, below = shares[:, MISSING:] - high[:, MISSING:], low[:, MISSING:] - shares[:, MISSING:]
    below[:, UNSEEN - MISSING] = 0  # fewer new categories are no cause for alarm
    excess = np.empty((len(shares), 5), np.float32)
    excess[:, [OF_MISSING, OF_ZERO, OF_NEGATIVE, OF_UNSEEN]] = np.maximum(above, below)
    # The Kolmogorov-Smirnov distance from the range, with a bin to spare for slow growth.
    excess[:, OF_BINS] = _shifted(shares, low, high, 1)
    if len(at := np.flatnonzero(is_category)):
        mix = shares[at, :N_BINS]
        gained, lost = np.maximum([mix - high[at, :N_BINS], low[at, :N_BINS] - mix], 0).sum(axis=2)
        excess[at, OF_BINS] = np.maximum(gained, lost)

    # Most windows lie inside the reference, and the second look costs more than the first.
    at = np.flatnonzero(~is_strict & (excess > 0).any(axis=1))
    if len(at):
        part = Reference(*(array[at] for array in reference))
        sudden = _sudden(shares[at], part, is_category[at], is_quantity[at])
        excess[at] = np.minimum(excess[at], sudden)

    sizes = window.sizes[:, [MISSING, UNSEEN, 0, ZERO, NEGATIVE]]
    result: Shares = np.fmax(excess / (_LIMIT + _NOISE / np.sqrt(sizes)), 0)
    if (shares[:, MISSING] > high[:, MISSING]).any():
        vanished = _vanished(1 - shares[:, MISSING], 1 - high[:, MISSING], sizes[:, OF_MISSING])
        result[:, OF_MISSING] = np.fmax(result[:, OF_MISSING], vanished)
    return result


def _shifted(shares: Shares, low: Shares, high: Shares, n_bins: int) -> Shares:
    """The share of values that have risen, or fallen, by more than these bins."""
    lower, upper = slice(N_BINS - n_bins), slice(n_bins, N_BINS)
    risen, fallen = low[:, lower] - shares[:, upper], shares[:, lower] - high[:, upper]
    moved: Shares = np.maximum(risen, fallen, out=risen).max(axis=1)
    return moved


def _sudden(shares: Shares, reference: Reference, is_category: Flags, is_quantity: Flags) -> Shares:
    """The excess over what a night or a weekend that hasn't been seen yet might bring."""
    recent, excess = reference.recent, np.zeros((len(shares), 5), np.float32)
    before, now = recent[:, MISSING:NEGATIVE], shares[:, MISSING:NEGATIVE]
    excess[:, [OF_MISSING, OF_ZERO]] = now - _with_odds(before, _SUDDEN_FACTOR)
    before, now = recent[:, NEGATIVE], shares[:, NEGATIVE]
    least, most = _with_odds(before, 1 / _SIGN_FACTOR), _with_odds(before, _SIGN_FACTOR)
    excess[:, OF_NEGATIVE] = np.maximum(least - now, now - most)
    excess[:, OF_BINS] = _shifted(shares, recent, recent, _SUDDEN_BINS)

    # A flag, an hour or a weekday holds still for many windows, and then all its rows change.
    has_few = (np.diff(recent[:, :N_BINS], axis=1) > 0).sum(axis=1) < _FEW_BINS
    is_code = has_few & ~is_quantity & ~(recent[:, _LARGEST_CODE_BIN] < 1)
    excess[is_code, OF_ZERO] = 0
    excess[is_code & (shares[:, _LARGEST_CODE_BIN] == 1) | is_category, OF_BINS] = 0
    is_varied = reference.high[:, :N_BINS].max(axis=1) < _ONE_CATEGORY
    unseen = shares[:, UNSEEN] - reference.high[:, UNSEEN] - _SUDDEN_UNSEEN
    excess[:, OF_UNSEEN] = np.where(is_varied, unseen, 0)
    return excess


def _with_odds(share: Shares, factor: float) -> Shares:
    scaled: Shares = factor * share / (1 + (factor - 1) * share)
    return scaled


def _vanished(present: Shares, least: Shares, n_rows: Shares) -> Shares:
    """For a field that only some rows ever had: nearly all of those lost it, and not by chance."""
    lost = (least - present) / np.maximum(least, 1e-6)
    deviations = 2 * np.sqrt(n_rows) * (np.sqrt(least) - np.sqrt(present))
    severity: Shares = np.minimum(lost / _VANISHED, deviations / _VANISHED_DEVIATIONS)
    return severity
