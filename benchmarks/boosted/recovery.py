"""How soon each model catches a fraud that changes at a stroke."""

import itertools
import statistics

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.boosted.quality import MODELS
from benchmarks.report import print_table
from csarf.engine.layout import Floats, Labels
from csarf.forest.catalog import parameters_of
from csarf.forest.model import Model
from csarf.inputs.features import Feature, Rows

N_BEFORE, N_FEATURES, FRAUD_SHARE = 200_000, 10, 0.01
EDGES = -20_000, 0, 2000, 5000, 10_000, 20_000, 50_000, 100_000  # in rows since the change


def stream(seed: int) -> tuple[Floats, Labels]:
    """Fraud is high on two features, and then on two others."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(N_BEFORE + EDGES[-1], N_FEATURES))
    is_fraud = rng.random(len(values)) < FRAUD_SHARE
    values[:N_BEFORE, 0:2] += 2.5 * is_fraud[:N_BEFORE, None]
    values[N_BEFORE:, 2:4] += 2.5 * is_fraud[N_BEFORE:, None]
    return values, is_fraud.astype(np.int8)


def compare(seeds: list[int]) -> None:
    spans = list(itertools.pairwise(EDGES))
    features, rows = [Feature(at, False) for at in range(N_FEATURES)], []
    for name in MODELS:
        each = []
        for seed in seeds:
            values, labels = stream(seed)
            model = Model(parameters_of(name, seed=seed))
            scores = model.test_then_train(Rows(features, values), labels).score
            parts = (slice(N_BEFORE + start, N_BEFORE + stop) for start, stop in spans)
            each.append([average_precision_score(labels[part], scores[part]) for part in parts])
        rows.append([name, *(f"{statistics.median(c):.2f}" for c in zip(*each, strict=True))])
    headings = ["", "Before", *(f"To {stop:,}" for _, stop in spans[1:])]
    print_table("Average precision, by rows since the fraud changed", headings, rows)
