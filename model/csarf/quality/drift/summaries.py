"""A change in one plain sentence. It gives shares and factors, and never a value."""

import math

import numpy as np

from csarf.quality.drift.distances import OF_MISSING, OF_NEGATIVE, OF_UNSEEN, OF_ZERO
from csarf.quality.drift.histograms import (
    BINS_PER_DOUBLING,
    MISSING,
    N_BINS,
    NEGATIVE,
    UNSEEN,
    ZERO,
    Shares,
)

NOT_READY = "There are too few values to compare yet."
UNCHANGED = "It is in or near its usual range."

_OF_A_SHARE = {
    OF_MISSING: (MISSING, "It is missing from {} of transactions, against {} before."),
    OF_UNSEEN: (UNSEEN, "{} of its values are categories not seen lately, against {} before."),
    OF_ZERO: (ZERO, "{} of its values are zero, against {} before."),
    OF_NEGATIVE: (NEGATIVE, "{} of its values are negative, against {} before."),
}


def summarize(test: int, is_category: bool, before: Shares, now: Shares) -> str:
    if test in _OF_A_SHARE:
        at, sentence = _OF_A_SHARE[test]
        return sentence.format(f"{now[at]:.0%}", f"{before[at]:.0%}")
    change = now[:N_BINS] - before[:N_BINS]
    if is_category:
        return f"About {np.abs(change).sum() / 2:.0%} of its values have moved to other categories."
    # The area between two cumulative curves is the shift of the mean bin.
    factor = 2 ** (-float(change.sum()) / BINS_PER_DOUBLING)
    if factor >= 1.15:
        return f"Typical values are about {_rounded(factor)} times what they were."
    if factor <= 1 / 1.15:
        return f"Typical values were about {_rounded(1 / factor)} times what they are now."
    return f"The typical value is as it was, but {np.abs(change).max():.0%} of values have moved."


def _rounded(factor: float) -> str:
    """A window knows a factor to about a tenth, so 88 and 115 are both 100."""
    if factor < 3:
        return f"{factor:.2g}"
    power = 10 ** round(math.log10(factor))
    return f"{power if 0.75 < factor / power < 1.33 else float(f'{factor:.1g}'):,.0f}"
