"""A step of scoring, learning or grading, as the kernels write it."""

from typing import cast

import numpy as np

from csarf.engine.jit import inlined
from csarf.engine.layout import UNLABELLED, Record

MOST_STEPS = 8192  # at a time, since a jump of the clock can mature millions of rows
NOWHERE = cast(int, np.int64(-1))

STEP = np.dtype(
    [
        ("key", "u8"),
        ("row", "i8"),  # of the batch, if the features are there
        ("position", "i8"),  # in the join's table, if it is kept there
        ("label", "i1"),  # to grade it by, or UNLABELLED
        ("is_serving", "?"),  # the row's transaction has just come
        ("is_reversal", "?"),
        ("is_learned", "?"),
    ],
    align=True,
)


@inlined
def start_step(step: Record, key: int, row: int, position: int, is_serving: bool) -> None:
    step.key, step.row, step.position, step.is_serving = key, row, position, is_serving
    step.label, step.is_reversal, step.is_learned = UNLABELLED, False, False
