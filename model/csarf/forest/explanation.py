"""Why a calibrated model gave a score."""

from collections.abc import Hashable
from typing import NamedTuple


class Explanation(NamedTuple):
    """The base and the contributions add up to the score's log-odds."""

    base: float
    contributions: dict[Hashable, float]  # by feature, the largest first
