"""The intervals, against exact ones and against worlds whose true figures are known."""

import numpy as np
import pytest
from scipy import stats

from csarf.evaluation.assessment import fraud_figures
from csarf.evaluation.baselines import baseline
from csarf.evaluation.intervals import Resampler
from csarf.quality.metrics import Confusion, Ranking, measure

THRESHOLD = 2.8


def world(rng, n_rows, n_runs, length=1, gap=1, separation=3.0):
    """Each run is on one card, with frauds `gap` rows apart that score much alike."""
    is_fraud, scores = np.zeros(n_rows, bool), rng.normal(size=n_rows)
    cards = rng.integers(40, size=n_rows).astype(np.uint8)
    for _ in range(max(rng.poisson(n_runs), 1)):
        rows = (rng.integers(n_rows) + gap * np.arange(length)) % n_rows
        is_fraud[rows], cards[rows] = True, rng.integers(40)
        scores[rows] = separation + 0.9 * rng.normal() + 0.436 * rng.normal(size=length)
    return is_fraud, scores, cards


def intervals(is_fraud, scores, entities=(), seed=1):
    resampler = Resampler(is_fraud, None, entities, seed)
    estimates = resampler.ranking(scores) | resampler.decisions(scores > THRESHOLD)
    return {name: resampler.interval(estimate) for name, estimate in estimates.items()}


@pytest.mark.parametrize(
    ("n_runs", "length", "gap", "separation"),
    [(20, 1, 1, 3), (20, 1, 1, 5), (6, 8, 2, 3), (12, 8, 500, 3)],
    ids=["twenty frauds", "nearly perfect", "runs in time", "runs on a card"],
)
def test_intervals_hold_the_true_figures(n_runs, length, gap, separation):
    rng, shape = np.random.default_rng(0), (length, gap, separation)
    is_fraud, scores, _ = world(rng, 5000 * 200, n_runs * 200, *shape)
    confusion = Confusion.of(is_fraud, scores > THRESHOLD)
    truth = fraud_figures(measure("", confusion, Ranking.of(is_fraud, scores)))

    held = []
    for seed in range(40):
        is_fraud, scores, cards = world(rng, 5000, n_runs, *shape)
        found = intervals(is_fraud, scores, [cards] * (gap > 100), seed)
        held.append([found[name][0] <= truth[name] <= found[name][1] for name in truth])

    assert np.mean(held) >= 0.94
    assert np.mean(held, axis=0).min() >= 0.875


@pytest.mark.parametrize("n_caught", [0, 7, 20])
def test_for_separate_frauds_recall_has_about_the_exact_interval(n_caught):
    is_fraud, scores = np.arange(2000) % 100 == 0, np.zeros(2000)
    scores[np.flatnonzero(is_fraud)[:n_caught]] = 9

    exact = stats.binomtest(n_caught, 20).proportion_ci()
    assert intervals(is_fraud, scores)["recall"] == pytest.approx(tuple(exact), abs=0.035)


def test_a_perfect_score_on_two_runs_proves_less_than_on_twenty_separate_frauds():
    apart, together = np.arange(20_000) % 1000 == 0, np.arange(20_000) % 10_000 < 10

    sure, unsure = (intervals(is_fraud, 9.0 * is_fraud) for is_fraud in (apart, together))

    for name in "average_precision", "recall", "precision", "f1", "mcc":
        assert unsure[name][0] < 0.3 < 0.75 < sure[name][0] < 0.9
        assert unsure[name][1] == sure[name][1] == pytest.approx(1)


def test_the_seed_decides_the_draws():
    is_fraud, scores, _ = world(np.random.default_rng(0), 5000, 400)

    first, again, other = (intervals(is_fraud, scores, seed=seed) for seed in (1, 1, 2))

    assert first == again != other
    assert first["average_precision"][1] - first["average_precision"][0] < 0.12


@pytest.mark.parametrize(("separation", "fewest", "most"), [(0, 0, 2), (3, 48, 50)])
def test_only_a_model_with_skill_is_clearly_ahead_of_chance(separation, fewest, most):
    rng, n_ahead = np.random.default_rng(0), 0
    for seed in range(50):
        is_fraud, scores, _ = world(rng, 5000, 20, separation=separation)
        resampler = Resampler(is_fraud, seed=seed)
        model = resampler.ranking(scores)["average_precision"]
        n_ahead += baseline(resampler, np.zeros(5000), 10, model, None).is_clearly_beaten

    assert fewest <= n_ahead <= most
