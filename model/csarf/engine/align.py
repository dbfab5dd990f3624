"""Putting a caller's columns where the other kernels expect them."""

import math

import numpy as np

from csarf.engine.jit import kernel
from csarf.engine.layout import NO_FEATURE, Floats, Indices


@kernel
def align(values: Floats, sources: Indices, largest: float, aligned: Floats) -> None:
    """Fill each column of `aligned` from its source in `values`, clipped. It is one pass."""
    for row in range(len(values)):
        for column in range(len(sources)):
            source = sources[column]
            value = math.nan if source == NO_FEATURE else values[row, np.uint64(source)]
            value = largest if value > largest else value
            aligned[row, column] = -largest if value < -largest else value
