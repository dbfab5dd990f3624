"""Checks on what a model file holds."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from csarf.errors import InputError
from csarf.modelfile.document import MAX_WEIGHT


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise InputError(fault)


def read_array(data: bytes, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Bytes as an array of this shape, whose floats are all finite."""
    array = np.frombuffer(data, dtype=dtype).reshape(shape)
    for values in [array[name] for name in array.dtype.names or ()] or [array]:
        require(np.isfinite(values).all(), "it holds a number that isn't finite")
    return array


def require_weights(*arrays: NDArray[Any], limit: float = MAX_WEIGHT) -> None:
    require(all(array.min(initial=0) >= 0 for array in arrays), "it holds a negative weight")
    require_within(limit, *arrays)


def require_within(limit: float, *arrays: NDArray[Any]) -> None:
    largest = max(np.abs(array).max(initial=0) for array in arrays)
    require(largest <= limit, "it holds a number that learning can't reach")
