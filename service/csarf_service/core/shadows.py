"""What is kept with a transaction's row while a challenger runs."""

import numpy as np

from csarf.engine.layout import Records
from csarf.quality.paired import MOST_ENTITIES

NO_MODEL = 0  # serials start at 1
SHADOW = np.dtype(
    [
        ("model", "<u4"),  # the serial of the challenger that scored it, or NO_MODEL
        ("score", "<f8"),
        ("decision", "u1"),  # that it proposed
        ("generation", "<i4"),  # of the champion that served it
        ("champions_decision", "u1"),  # as proposed, before the rules and the cap
        ("number", "<i8"),  # its place among the rows that are compared, from 1, or else 0
        ("groups", "u1", (MOST_ENTITIES,)),  # a few bits of its card's digest, and the like
    ]
)


def blank_shadows(size: int, generation: int = 0) -> Records:
    shadows = np.zeros(size, SHADOW)
    shadows["generation"] = generation
    return shadows
