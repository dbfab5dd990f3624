"""How much of a boosted model's log-odds come from the booster, and how much from the forest.

A Kalman filter follows the share that would have predicted recent labels best. It moves by the
information in a label, so a thousand obvious rows count for less than one missed fraud.
"""

import math
from typing import NamedTuple

import numpy as np

from csarf.engine.boosted_trees import BoostedTrees
from csarf.engine.jit import inlined
from csarf.engine.layout import Record, Records

FIRST_SHARE, FIRST_VARIANCE = 0.6, 0.005
DRIFT = 2e-4  # the variance that a unit of information adds, which keeps the share moving
LATE_LEAN, LATE_MEMORY = 4.0, 1000.0

MIX = np.dtype(
    [
        ("share", "<f8"),  # the booster's
        ("variance", "<f8"),
        ("lateness", "<f8"),  # the share of recent labels that came after their rows were served
    ]
)


class Boosting(NamedTuple):
    trees: BoostedTrees  # none until the first fit, or in a model that is only calibrated
    mix: Records  # (1,) of MIX
    has_forest: bool


def new_mix() -> Records:
    return np.array([(FIRST_SHARE, FIRST_VARIANCE, 0.0)], MIX)


@inlined
def served_share(mix: Record) -> float:
    """The forest is judged on rows whose neighbours it has just learned, such as the rest of a
    card's run. Late labels deny it that in service, so they lean the share to the booster.
    """
    lean = 1 + LATE_LEAN * mix.lateness * mix.share
    return float(lean * mix.share / (lean * mix.share + 1 - mix.share))


@inlined
def learn_share(
    mix: Record, forest: float, booster: float, label: int, weight: float, is_late: bool
) -> None:
    """From the two log-odds of a row that neither part has learned."""
    lead = booster - forest
    probability = 1 / (1 + math.exp(-forest - mix.share * lead))
    error = label - probability
    # The squared error counts a confident miss, to which the curvature alone is blind.
    information = weight * (probability * (1 - probability) + error * error) / 2
    variance = mix.variance + DRIFT * information
    mix.variance = min(variance / (1 + information * lead * lead * variance), 1.0)
    mix.share = min(max(mix.share + mix.variance * weight * error * lead, 0.0), 1.0)
    mix.lateness += (is_late - mix.lateness) / LATE_MEMORY
