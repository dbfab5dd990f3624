"""Taking examples into the booster's sample: every fraud, and legitimate rows by priority.

A legitimate row that scored high says the most about where fraud begins, so it is likelier to be
kept. Each row remembers that chance, from which a fit undoes the bias.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.engine.boosted_trees import CATEGORY_CODES
from csarf.engine.jit import inlined, kernel
from csarf.engine.layout import FRAUD, LEGIT, UNLABELLED, Batch, Columns, Floats, Records
from csarf.engine.rng import uniform

LEAST_PRIORITY = 0.5  # an ordinary score adds as much again
LARGEST_KEPT = 1e38  # in a float32

SAMPLER = np.dtype(
    [
        ("random", "<u8"),
        ("counts", "<i8", 2),  # examples so far, by class
        ("n_rows", "<i8"),
        ("rate", "<f8"),  # times its priority, a new legitimate row's chance
    ]
)
EXAMPLE = np.dtype(
    [
        ("key", "<u8"),  # a digest of its transaction's id, or 0
        ("weight", "<f8"),
        ("priority", "<f4"),
        ("chance", "<f4"),  # with which it would have come this far, if legitimate
        ("draw", "<f4"),  # a legitimate one stays while this is under its chance
        ("label", "i1"),
        ("is_withdrawn", "?"),  # by a correction, so that it leaves before the next fit
    ],
    align=True,
)


class SampleTables(NamedTuple):
    state: Records  # (1,) of SAMPLER
    examples: Records  # EXAMPLE, the oldest first, with room for more
    values: NDArray[np.float32]  # (rows, features)


@kernel
def take_examples(
    sample: SampleTables, columns: Columns, batch: Batch, keys: NDArray[np.uint64], scores: Floats
) -> int:
    """The tables need room for each labelled row. Returns the count of examples so far."""
    state = sample.state[0]
    for row in range(len(batch.labels)):
        label = batch.labels[row]
        if label == UNLABELLED:
            continue
        state.counts[label] += 1
        usual = (state.counts[FRAUD] + 1) / (state.counts[LEGIT] + state.counts[FRAUD] + 2)
        if batch.is_correction[row]:
            _withdraw(sample, keys[row])
        new = sample.examples[state.n_rows]
        new.key, new.weight = keys[row], batch.weights[row]
        new.label, new.is_withdrawn = label, False
        new.priority = LEAST_PRIORITY * (1 + scores[row] / usual)
        new.chance = min(state.rate * new.priority, 1.0)
        new.draw = min(uniform(state), 1 - 2.0**-24)
        if label == FRAUD or new.draw < new.chance:
            _write(columns, batch.values[row], sample.values[state.n_rows])
            state.n_rows += 1
    return int(state.counts[LEGIT] + state.counts[FRAUD])


@inlined
def _write(columns: Columns, x: Floats, out: NDArray[np.float32]) -> None:
    for feature in range(columns.n_features):
        value = x[feature]
        if math.isnan(value):
            out[feature] = math.nan
        elif columns.is_number[feature]:
            out[feature] = min(max(value, -LARGEST_KEPT), LARGEST_KEPT)
        else:
            out[feature] = int(value) % CATEGORY_CODES


@inlined
def _withdraw(sample: SampleTables, key: np.uint64) -> None:
    for row in range(sample.state[0].n_rows):
        if sample.examples[row].key == key:
            sample.examples[row].is_withdrawn = True
