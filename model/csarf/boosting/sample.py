"""A bounded sample of what a model has learned, for its booster to be fitted on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.engine import sampling
from csarf.engine.jit import unchecked
from csarf.engine.join.index import Keys
from csarf.engine.layout import (
    FRAUD,
    LEGIT,
    UNLABELLED,
    Batch,
    Columns,
    Flags,
    Floats,
    Labels,
    Records,
)
from csarf.engine.sampling import EXAMPLE, LEAST_PRIORITY, SAMPLER, SampleTables

MOST_FRAUDS, MOST_LEGIT = 20_000, 40_000
# A few frauds are told from the rest as well by a small sample, which is much quicker to fit.
LEGIT_PER_FRAUD, LEAST_LEGIT = 20, 4000
MOST_ROWS = 3 * (MOST_FRAUDS + MOST_LEGIT) // 2  # a third is for what comes between two fits
LEAST_ROWS = 48
_LEAST_WEIGHT = 1e-30  # which a float32 can tell from 0
_EVERY_ROW = 1 / LEAST_PRIORITY  # the rate that keeps them all

_take_examples = unchecked(sampling.take_examples)


class TrainingSet(NamedTuple):
    values: NDArray[np.float32]
    labels: Labels
    weights: Floats
    prior: float  # the log-odds of fraud in the stream, to which the trees add
    biases: Floats  # how far the sampling has raised each row's log-odds
    categorical: list[int]


class Sample:
    def __init__(self, columns: Columns, room_bytes: float, random: int) -> None:
        state = np.zeros(1, SAMPLER)
        state["random"], state["rate"] = random, _EVERY_ROW
        self.tables = SampleTables(state, np.zeros(0, EXAMPLE), np.zeros((0, 0), np.float32))
        self.resize(columns, room_bytes)

    def __len__(self) -> int:
        return int(self.tables.state["n_rows"][0])

    @property
    def n_examples(self) -> int:
        """Ever offered."""
        return sum(self.tables.state["counts"][0].tolist())

    @property
    def examples(self) -> Records:
        return self.tables.examples[: len(self)]

    @property
    def values(self) -> NDArray[np.float32]:
        return self.tables.values[: len(self)]

    @property
    def n_bytes(self) -> int:
        return int(self.tables.examples.nbytes + self.tables.values.nbytes)

    def resize(self, columns: Columns, room_bytes: float) -> None:
        """It may then be over its capacity, until it is thinned."""
        row_bytes = EXAMPLE.itemsize + 4 * columns.n_features
        self.capacity = min(max(int(room_bytes / row_bytes), LEAST_ROWS), MOST_ROWS)
        self.columns = columns
        self.fill(self.examples, self.values)

    def fill(self, examples: Records, values: NDArray[np.float32], n_more: int = 0) -> None:
        """With new tables, so that a fit may go on reading the old ones."""
        size, state = len(examples) + n_more, self.tables.state
        blank = np.full((size, self.columns.n_features), math.nan, np.float32)
        self.tables = SampleTables(state, np.zeros(size, EXAMPLE), blank)
        self.tables.examples[: len(examples)] = examples
        self.tables.values[: len(examples), : values.shape[1]] = values
        state["n_rows"] = len(examples)

    def take(self, batch: Batch, keys: Keys, scores: Floats) -> int:
        """Its labelled rows must fit the capacity. Returns the count of examples so far."""
        n_rows, n_new = len(self), len(batch.labels)
        if n_rows + n_new > self.capacity:  # the kernel checks no bounds
            assert n_rows + np.count_nonzero(batch.labels != UNLABELLED) <= self.capacity
        if len(self.tables.examples) < min(n_rows + n_new, self.capacity):
            self.fill(self.examples, self.values, min(n_rows + n_new, self.capacity - n_rows))
        return _take_examples(self.tables, self.columns, batch, keys, scores)

    def thin(self) -> None:
        """To two thirds of the capacity: the latest frauds, and legitimate rows of their time."""
        examples, state = self.examples, self.tables.state
        is_kept, most = ~examples["is_withdrawn"], 2 * self.capacity // 3
        frauds = np.flatnonzero(is_kept & (examples["label"] == FRAUD))
        n_frauds = min(len(frauds), most // 4)
        if n_frauds < len(frauds):  # or the booster would learn that fraud is what came late
            is_kept[: frauds[-n_frauds - 1] + 1] = False

        legit = np.flatnonzero(is_kept & (examples["label"] == LEGIT))
        wanted = min(max(LEGIT_PER_FRAUD * n_frauds, LEAST_LEGIT), MOST_LEGIT, most - n_frauds)
        if len(legit) > wanted:
            rates = (
                examples["draw"][legit] / examples["priority"][legit]
            )  # at which each would leave
            order = rates.argsort(kind="stable")
            is_kept[legit[order[wanted:]]] = False
            rate = state["rate"] = max(rates[order[wanted]], 1e-12)
            examples["chance"] = np.minimum(examples["chance"], rate * examples["priority"])
        else:
            state["rate"] = min(state["rate"][0] * wanted / max(len(legit), 1), _EVERY_ROW)
        self.keep(is_kept)

    def keep(self, is_kept: Flags) -> None:
        self.fill(self.examples[is_kept], self.values[is_kept])

    def training_set(self, n_rows: int, n_features: int) -> TrainingSet:
        """Of the first rows, which don't change until the sample is thinned again.

        Where legitimate rows are kept with a chance of 1 in 50, the odds of fraud are 50 times too
        high. So each row starts from its own bias, and the trees learn the true odds. This is local
        case-control sampling (Fithian and Hastie, 2014); weights would waste the hardest rows.
        """
        examples = self.examples[:n_rows]
        labels, weights = examples["label"].copy(), examples["weight"] / examples["weight"].max()
        weights = np.maximum(weights / weights.mean(), _LEAST_WEIGHT)
        chances, is_fraud = examples["chance"].astype(np.float64), labels == FRAUD
        prior = math.log(weights[is_fraud].sum() / (weights / chances)[~is_fraud].sum())
        categorical = [at for at in self.columns.categorical.tolist() if at < n_features]
        values = self.values[:n_rows, :n_features]
        return TrainingSet(values, labels, weights, prior, -np.log(chances), categorical)
