"""The paired test of two models' average precision."""

import numpy as np
import pytest

from benchmarks.comparison import Scenario, simulate
from csarf.quality.paired import PairedCounts


def share_of_claims(scenario, gain, trials):
    rng, scenario = np.random.default_rng(0), scenario._replace(n_rows=5000)
    return np.mean([simulate(scenario, gain, rng).beyond_noise for _ in range(trials)])


@pytest.mark.parametrize("is_by_card", [True, False], ids=["on cards", "in time"])
def test_equal_models_are_seldom_told_apart_though_frauds_come_in_runs(is_by_card):
    assert share_of_claims(Scenario(40, 5, is_by_card), 0, 150) <= 0.08


def test_it_is_the_cards_that_keep_it_honest():
    assert share_of_claims(Scenario(40, 5, knows_cards=False), 0, 60) > 0.15


def test_a_better_model_is_found():
    assert share_of_claims(Scenario(200, 1), 0.4, 30) > 0.9


@pytest.mark.parametrize("scenario", [Scenario(20, 1), Scenario(5, 40)], ids=["frauds", "cards"])
def test_too_few_give_no_verdict_however_large_the_lead(scenario):
    comparison = simulate(scenario, 3, np.random.default_rng(0))

    assert comparison.lead > 0.2
    assert (comparison.verdict, comparison.lead_interval) == ("too_few_frauds", None)


def test_counts_end_the_same_in_any_order_and_after_a_save():
    rng, numbers = np.random.default_rng(0), np.arange(1000)
    groups, is_fraud = rng.integers(64, size=(1000, 1), dtype=np.uint8), rng.random(1000) < 0.2
    scores = rng.random((2, 1000))
    whole, counts = PairedCounts(1).add(numbers, groups, is_fraud, scores), PairedCounts(1)

    for rows in np.array_split(np.argsort(numbers + rng.normal(0, 50, 1000)), 20):
        counts.add(numbers[rows], groups[rows], is_fraud[rows], scores[:, rows])
        counts = PairedCounts(1, counts.block_rows, counts.save())

    assert np.array_equal(counts.counts, whole.counts)
    assert whole.counts[0].sum(axis=(1, 2, 3)).tolist() == [64] * 31 + [16] + [0] * 32
