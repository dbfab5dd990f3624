import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf.boosting.sample import Sample
from csarf.engine.layout import FRAUD, LEGIT
from csarf.forest.storage import new_batch
from csarf.inputs.features import Feature, Features

FEATURES = Features([Feature("row", False), Feature("shop", True)])
ROW_BYTES = 32 + 4 * 2


def offer(sample, numbers, labels, scores=0.01, is_correction=False):
    values = FEATURES.align(FEATURES.all, np.column_stack([numbers, np.full(len(numbers), 2**31)]))
    batch = new_batch(values, labels, np.ones(len(labels)), np.full(len(labels), np.nan))
    batch.is_correction[:] = is_correction
    sample.take(batch, np.array(numbers, np.uint64), np.broadcast_to(scores, len(labels)).copy())


def fed(labels, scores, capacity, seed=1):
    sample, start = Sample(FEATURES.columns, capacity * ROW_BYTES, seed), 0
    while start < len(labels):
        rows = np.arange(start, min(start + sample.capacity - len(sample), len(labels)))
        offer(sample, rows, labels[rows], scores[rows])
        assert sample.n_bytes <= capacity * ROW_BYTES
        sample.thin()
        start += len(rows)
    return sample


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0.002, 0.9), st.integers(48, 900))
def test_it_keeps_the_latest_frauds_and_no_legitimate_row_from_before_them(seed, share, capacity):
    rng = np.random.default_rng(seed)
    labels = (rng.random(5000) < share).astype(np.int8)
    sample = fed(labels, rng.random(5000) * share, capacity, seed)
    numbers, is_fraud = sample.values[:, 0].astype(int), sample.examples["label"] == FRAUD
    frauds, most = np.flatnonzero(labels), 2 * capacity // 3 // 4
    assert numbers[is_fraud].tolist() == frauds[-most:].tolist()
    assert (labels[numbers] == is_fraud).all()
    assert len(sample) <= 2 * capacity // 3
    if len(frauds) > most:
        assert numbers.min() > frauds[-most - 1]


def test_rows_that_scored_high_are_kept_and_the_chances_still_add_up_to_the_stream():
    rng = np.random.default_rng(0)
    labels, is_hard = (rng.random(200_000) < 0.001).astype(np.int8), rng.random(200_000) < 0.003
    sample = fed(labels, np.where(is_hard, 0.3, 0.0001), capacity=9000)
    is_legit = sample.examples["label"] == LEGIT
    numbers, chances = sample.values[is_legit, 0].astype(int), sample.examples["chance"][is_legit]
    assert is_hard[numbers].sum() == (is_hard & (labels == LEGIT)).sum()
    assert len(numbers) < 5000
    quarters = np.bincount(numbers // 50_000, 1 / chances)
    assert quarters == pytest.approx([50_000] * 4, rel=0.12)
    assert sample.training_set(len(sample), 2).prior == pytest.approx(np.log(0.001), abs=0.15)


def test_a_correction_takes_the_place_of_its_row_and_of_no_other():
    sample = Sample(FEATURES.columns, 100 * ROW_BYTES, 1)
    offer(sample, [1, 2, 3], [LEGIT, LEGIT, FRAUD])
    offer(sample, [2, 3, 9, 3], [FRAUD, LEGIT, FRAUD, FRAUD], is_correction=True)
    sample.thin()
    kept = zip(sample.values[:, 0], sample.examples["label"], strict=True)
    assert sorted(kept) == [(1, LEGIT), (2, FRAUD), (3, FRAUD), (9, FRAUD)]
