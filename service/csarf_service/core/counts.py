"""What a process has done since it started, for the metrics."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from csarf.decisions.policy import DECISIONS, Decisions
from csarf.engine.layout import Floats, Indices
from csarf.inputs.features import Rows
from csarf_service.config.values import DAY
from csarf_service.core.messages import Fault, Transaction

SCORE_BUCKETS = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)
DELAY_BUCKETS = (
    1.0,
    10.0,
    60.0,
    600.0,
    3600.0,
    *(n * DAY for n in (0.25, 1, 3, 7, 14, 30, 60, 120)),
)

LabelOutcome = Literal["matched", "early", "duplicate", "replaced", "stale", "late", "reversal"]
Expiry = Literal["legit", "unverified", "ignored", "unmatched_label"]
Eviction = Literal["settled", "early_label", "waiting"]


class Histogram:
    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0.0

    def extend(self, values: list[float]) -> None:
        counts, bounds = self.counts, self.bounds
        for value in values:
            counts[bisect.bisect_left(bounds, value)] += 1
        self.total += sum(values)


class Traffic:
    """The transactions that were scored."""

    def __init__(self, n_features: int) -> None:
        self.decisions = [0] * len(DECISIONS)
        self.scores = Histogram(SCORE_BUCKETS)
        self.absent = np.zeros(n_features, dtype=np.int64)  # in the schema's order
        self.unknown_fields = 0

    def add(
        self, transactions: Sequence[Transaction], rows: Rows, scores: Floats, decisions: Decisions
    ) -> None:
        if np.count_nonzero(is_absent := np.isnan(rows.values)):  # far quicker than the sum
            self.absent += is_absent.sum(axis=0)
        self.unknown_fields += sum([transaction.n_unknown_fields for transaction in transactions])
        listed = decisions.tolist()
        self.decisions = [count + listed.count(code) for code, count in enumerate(self.decisions)]
        self.scores.extend(scores.tolist())


@dataclass
class Counts:
    """The pipeline's work."""

    traffic: Traffic
    consumed: int = 0
    learned: int = 0
    regraded: int = 0
    repeats: int = 0
    future_times: int = 0
    warnings: int = 0
    drifts: int = 0
    graded: Indices = field(default_factory=lambda: np.zeros(4, dtype=np.int64))  # tn, fp, fn, tp
    dead_letters: Counter[Fault] = field(default_factory=Counter)
    labels: Counter[LabelOutcome] = field(default_factory=Counter)
    expired: Counter[Expiry] = field(default_factory=Counter)
    evicted: Counter[Eviction] = field(default_factory=Counter)
    label_delays: Histogram = field(default_factory=lambda: Histogram(DELAY_BUCKETS))
