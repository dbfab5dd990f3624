"""A window as a histogram for each column, and the shares that are compared.

Numbers are binned by magnitude, three bins to a doubling, from 0.001 to 4 billion. Fixed bins need
no rows to be kept, and a change of unit is a shift by the same number of bins for every value.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from csarf.engine.layout import Flags, Floats

Shares: TypeAlias = NDArray[np.float32]

BINS_PER_DOUBLING, N_BINS, _SMALLEST_EXPONENT = 3, 126, -10
# A histogram has the bins of positive numbers or of categories, those of negative ones, and these.
_ZEROS, _ABSENT, NEW_CATEGORIES, N_COUNTS = range(2 * N_BINS, 2 * N_BINS + 4)
# A row of shares has the magnitudes' cumulative shares or the categories' own, and then these.
MISSING, ZERO, NEGATIVE, UNSEEN, N_SHARES = range(N_BINS, N_BINS + 5)
_FEWEST_VALUES = 50  # a share of fewer is NaN


def bin_of(magnitude: Floats | float) -> Floats:
    bins: Floats = np.floor(BINS_PER_DOUBLING * (np.log2(magnitude) - _SMALLEST_EXPONENT))
    return bins


def _slots_by_leading_bits() -> NDArray[np.uint8]:
    """A float's first 16 bits fix it to a 16th, and a table is far quicker than a logarithm."""
    values = (np.arange(2**16, dtype=np.uint64) << np.uint64(48)).view(np.float64)
    with np.errstate(all="ignore"):
        bins = np.minimum(bin_of(np.abs(values)), N_BINS - 1)
        slots = np.where(bins < 0, _ZEROS, bins + N_BINS * (values < 0))
    return np.where(np.isnan(values), _ABSENT, slots).astype(np.uint8)


_SLOTS = _slots_by_leading_bits()


def count(values: Floats, is_category: Flags) -> NDArray[np.intp]:
    """The histograms of some rows. A category is its hash, and NaN is missing."""
    n_columns = values.shape[1]
    slots = _SLOTS.take(np.ascontiguousarray(values, "<f8").view("<u2")[:, 3::4])
    for column in np.flatnonzero(is_category).tolist():
        is_present = slots[:, column] != _ABSENT
        slots[is_present, column] = values[is_present, column].astype(np.int64) % N_BINS
    places = slots + N_COUNTS * np.arange(n_columns)
    return np.bincount(places.ravel(), minlength=n_columns * N_COUNTS).reshape(n_columns, -1)


class Window(NamedTuple):
    """Two arrays of (columns, N_SHARES)."""

    shares: Shares
    sizes: Shares  # the number of values that each is a share of

    @classmethod
    def of(cls, counts: NDArray[np.int16], is_category: Flags) -> "Window":
        parts, sizes = np.empty((2, len(counts), N_SHARES), np.float32)
        negative = counts[:, N_BINS:_ZEROS]
        magnitudes = counts[:, :N_BINS] + negative
        parts[:, :N_BINS] = magnitudes.cumsum(axis=1, dtype=np.int16)
        sizes[:] = parts[:, N_BINS - 1 : N_BINS]
        parts[is_category, :N_BINS] = magnitudes[is_category]
        parts[:, MISSING], parts[:, ZERO] = counts[:, _ABSENT], counts[:, _ZEROS]
        parts[:, NEGATIVE], parts[:, UNSEEN] = negative.sum(axis=1), counts[:, NEW_CATEGORIES]
        sizes[:, ZERO] += parts[:, ZERO]
        sizes[:, MISSING] = sizes[:, ZERO] + parts[:, MISSING]
        sizes[sizes < _FEWEST_VALUES] = np.nan
        return cls(parts / sizes, sizes)
