"""Which of a file's rows get a label, and how late."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csarf.tables.batch import Batch
from csarf.tables.classes import FRAUD, LEGIT, UNLABELLED
from csarf.tables.table import Table


@dataclass
class LabelCoverage:
    """Where labels have times, one without a time never arrives."""

    n_rows: int = 0
    n_frauds: int = 0  # whose labels arrive
    n_legit: int = 0  # likewise
    n_legit_without_time: int = 0
    longest_delay: float = 0.0  # in seconds

    @classmethod
    def of(cls, batches: Iterable[Batch]) -> "LabelCoverage":
        coverage = cls()
        for batch in batches:
            labels = batch.labels
            if batch.label_times is not None and batch.times is not None:
                never = np.isnan(batch.label_times)
                coverage.n_legit_without_time += int(np.count_nonzero(never & (labels == LEGIT)))
                labels = np.where(never, UNLABELLED, labels)
                delays = (batch.label_times - batch.times)[labels != UNLABELLED]
                coverage.longest_delay = delays.max(initial=coverage.longest_delay)
            coverage.add(labels)
        return coverage

    def add(self, labels: NDArray[np.int8]) -> None:
        self.n_rows += len(labels)
        self.n_frauds += int(np.count_nonzero(labels == FRAUD))
        self.n_legit += int(np.count_nonzero(labels == LEGIT))

    @property
    def is_skewed_to_fraud(self) -> bool:
        """Whether the frauds get their labels, and most legitimate rows don't."""
        n_unlabelled = self.n_rows - self.n_frauds - self.n_legit
        # Of an empty label the class is unknown, so only the share of fraud can show it.
        looks_like_chargebacks = self.n_legit < min(self.n_frauds / 3, n_unlabelled / 10)
        return self.n_frauds > 0 and (
            looks_like_chargebacks or self.n_legit < self.n_legit_without_time
        )

    def __str__(self) -> str:
        if not self.n_legit:
            return "only frauds get a label"
        return (
            f"most legitimate rows get no label ({self.n_frauds:,} frauds and "
            f"{self.n_legit:,} legitimate rows do, of {self.n_rows:,} rows)"
        )


def labels_only_frauds(table: Table) -> bool:
    """Or nearly so. Reading stops as soon as most rows so far are labelled legitimate."""
    coverage = LabelCoverage()
    for batch in table.batches_in_file_order(features=()):
        coverage.add(batch.labels)
        if 2 * coverage.n_legit > coverage.n_rows:
            return False
    return coverage.is_skewed_to_fraud
