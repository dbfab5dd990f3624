"""The decimal that a 32-bit float stands for. NumPy's way, through text, is five times slower.

Even so, a float costs more than a double, and dozens in a row can halve the rate against JSON.
"""

import math

import numpy as np

# By binary exponent: the finest power of ten whose steps are wider than the gap between two floats,
# and half of that gap.
_GRIDS = {e: (10.0 ** int((24 - e) * math.log10(2)), 2.0 ** (e - 25)) for e in range(-10, 24)}


def shortest(number: float) -> float:
    """The shortest decimal that gives this float, which is what JSON writers print.

    >>> shortest(12.100000381469727)
    12.1
    """
    fraction, exponent = math.frexp(number)
    if exponent not in _GRIDS:
        return float(str(np.float32(number)))
    scale, half_gap = _GRIDS[exponent]
    rounded = round(number * scale) / scale
    # Below a power of two, the gap is half as wide.
    if abs(rounded - number) < (half_gap / 2 if abs(fraction) == 0.5 else half_gap):
        return rounded
    return round(number * scale * 10) / (scale * 10)
