"""What chance, and sorting by amount, would have made of the same rows."""

import math
from dataclasses import dataclass

import numpy as np

from csarf.engine.layout import Floats
from csarf.evaluation.intervals import Estimate, Interval, Resampler


@dataclass(frozen=True)
class Baseline:
    """It raises as many alerts as the model did. Its figures are the fraud class's."""

    figures: dict[str, float | None]
    intervals: dict[str, Interval | None]
    lead: float  # the model's average precision less this baseline's
    lead_interval: Interval

    @property
    def is_clearly_beaten(self) -> bool:
        return self.lead_interval[0] > 0


def baseline(
    resampler: Resampler, scores: Floats, n_alerts: int, model: Estimate, beta: float | None
) -> Baseline:
    """Equal `scores` stand for chance. `model` is the model's average precision."""
    estimates = resampler.ranking(scores) | resampler.decisions(_highest(scores, n_alerts), beta)
    lead = model.minus(estimates["average_precision"])
    lead_interval = resampler.interval(lead)
    assert lead_interval
    return Baseline(
        # Rounded, or the MCC of chance would be a speck on either side of 0.
        figures={
            name: None if math.isnan(estimate.value) else round(estimate.value, 12) + 0.0
            for name, estimate in estimates.items()
        },
        intervals={name: resampler.interval(estimate) for name, estimate in estimates.items()},
        lead=lead.value,
        lead_interval=lead_interval,
    )


def _highest(scores: Floats, n_alerts: int) -> Floats:
    """Each row's chance of being among the highest, if ties are broken by lot.

    >>> _highest(np.array([9.0, 5.0, 5.0, 1.0]), 2).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """
    if not n_alerts:
        return np.zeros(len(scores))
    lowest = np.partition(scores, -n_alerts)[-n_alerts]
    chances: Floats = (scores > lowest).astype(np.float64)
    is_tied = scores == lowest
    chances[is_tied] = (n_alerts - chances.sum()) / np.count_nonzero(is_tied)
    return chances
