"""Checking the labels and weights that come with rows."""

from typing import Any

import numpy as np

from csarf.engine.layout import Floats, Labels
from csarf.errors import InputError
from csarf.inputs.labels import Classes, Label

MAX_WEIGHT = 1e15
_SCALARS = Label | np.generic


def read_label(y: Any, classes: Classes) -> tuple[int, Classes]:
    """Return 1 for fraud and 0 for legit, and the classes as known after this label."""
    if type(y) in (bool, int, str) and y in classes:
        return int(y == classes.positive), classes
    return classes.read(y)


def read_labels(y: Any, n_rows: int, classes: Classes) -> tuple[Labels, Classes]:
    is_numeric = isinstance(y, np.ndarray) and y.dtype.kind in "biu"
    values = np.asarray(y, dtype=None if is_numeric else object)
    if values.shape != (n_rows,):
        raise InputError(f"Expected one label for each of {n_rows} rows, got shape {values.shape}.")
    labels = np.empty(n_rows, dtype=np.int8)
    if is_numeric and n_rows and ((values == values.min()) | (values == values.max())).all():
        for row in sorted((int(values.argmin()), int(values.argmax()))):
            is_fraud, classes = classes.read(values[row])
            labels[values == values[row]] = is_fraud
        return labels, classes
    meanings: dict[Any, bool] = {}
    for row, value in enumerate(values.tolist()):
        if not isinstance(value, _SCALARS) or value not in meanings:
            is_fraud, classes = classes.read(value)
            meanings[value] = is_fraud
        labels[row] = meanings[value]
    return labels, classes


def read_weight(w: Any) -> float:
    return w if type(w) is float and 0 <= w <= MAX_WEIGHT else float(read_weights(w, 1)[0])


def read_weights(w: Any, n_rows: int) -> Floats:
    try:
        weights = np.full(n_rows, w, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"w must be one number, or one for each of the {n_rows} rows.") from None
    is_valid = (weights >= 0) & (weights <= MAX_WEIGHT)
    if not is_valid.all():
        raise InputError(f"A weight must be from 0 to {MAX_WEIGHT:g}, got {weights[~is_valid][0]}.")
    return weights
