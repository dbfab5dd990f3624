"""What the monitor has found."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["distribution", "missing", "unseen"]


@dataclass(frozen=True)
class FeatureDrift:
    """One feature's largest change. A severity of 1 or more is an alarm."""

    name: str
    kind: Kind
    severity: float
    is_drifting: bool
    summary: str
    is_derived: bool  # made from the message's fields, as a profile's feature or the score is


@dataclass(frozen=True)
class DriftReport:
    """The latest window against the reference. The features that moved most come first."""

    is_ready: bool
    is_drifting: bool
    window_rows: int
    features: list[FeatureDrift]
    score: FeatureDrift
