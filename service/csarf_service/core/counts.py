"""What a process has done since it started, for the metrics."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from csarf.decisions.policy import DECISIONS
from csarf.engine.join.limits import Eviction
from csarf.engine.join.matching import Expiry, LabelOutcome
from csarf.engine.layout import Floats, Indices
from csarf_service.config import Schema
from csarf_service.config.values import DAY
from csarf_service.core.batch import Batch
from csarf_service.core.messages import Fault, SkipReason

SCORE_BUCKETS = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)
DELAY_BUCKETS = (1, 10, 60, 600, 3600, *(n * DAY for n in (0.25, 1, 3, 7, 14, 30, 60, 120)))


class Histogram:
    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = np.array(bounds)
        self.counts = np.zeros(len(bounds) + 1, dtype=np.int64)
        self.total = 0.0

    def extend(self, values: Floats) -> None:
        self.counts += np.bincount(self.bounds.searchsorted(values), minlength=len(self.counts))
        self.total += float(np.add.reduce(values))


class Traffic:
    """The transactions that were scored."""

    def __init__(self, schema: Schema) -> None:
        self.decisions = np.zeros(len(DECISIONS), dtype=np.int64)
        self.scores = Histogram(SCORE_BUCKETS)
        self.absent = np.zeros(len(schema.features), dtype=np.int64)  # in the schema's order
        self.absent_entities = np.zeros(len(schema.entity_fields), dtype=np.int64)
        self.absent_times = 0
        self.unknown_fields = 0
        self.rule_hits: Counter[str] = Counter()

    def add(self, batch: Batch) -> None:
        is_absent = np.isnan(batch.values[:, : len(self.absent)])
        if np.count_nonzero(is_absent):  # far quicker than the sum
            self.absent += is_absent.sum(axis=0)
        if np.count_nonzero(batch.digests) < batch.digests.size:
            self.absent_entities += (~batch.entities.astype(np.bool_)).sum(axis=0)
        self.absent_times += int(np.count_nonzero(np.isnan(batch.times)))
        self.unknown_fields += int(np.add.reduce(batch.n_unknown_fields))
        self.decisions += np.bincount(batch.served["decision"], minlength=len(DECISIONS))
        self.scores.extend(batch.served["score"])
        if np.count_nonzero(batch.served["rule"]):
            self.rule_hits.update(filter(None, batch.rules.tolist()))


@dataclass
class Counts:
    """The pipeline's work."""

    traffic: Traffic
    consumed: int = 0
    learned: int = 0
    regraded: int = 0
    repeats: int = 0
    future_times: int = 0
    time_outliers: int = 0
    clock_jumps: int = 0
    warnings: int = 0
    drifts: int = 0
    graded: Indices = field(default_factory=lambda: np.zeros(4, dtype=np.int64))  # tn, fp, fn, tp
    # By decision, wherever they were scored, and without the repeats.
    served: Indices = field(default_factory=lambda: np.zeros(len(DECISIONS), dtype=np.int64))
    dead_letters: Counter[Fault] = field(default_factory=Counter)
    skipped: Counter[SkipReason] = field(default_factory=Counter)
    labels: Counter[LabelOutcome] = field(default_factory=Counter)
    expired: Counter[Expiry] = field(default_factory=Counter)
    evicted: Counter[Eviction] = field(default_factory=Counter)
    label_delays: Histogram = field(default_factory=lambda: Histogram(DELAY_BUCKETS))
