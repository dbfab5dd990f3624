import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf.decisions.alert_cap import AlertCap
from csarf.decisions.policy import DECISIONS, Policy, Prices, stakes

RATE, WINDOW, N_ROWS = 0.01, 10_000, 60_000


def decide(prices, probability, amount, is_fraud=False):
    amounts = stakes(np.array([float(amount)]))
    return DECISIONS[
        Policy(prices).decide(np.array([probability]), np.array([is_fraud]), amounts)[0]
    ]


@pytest.mark.parametrize(
    ("prices", "probability", "amount", "decision"),
    [
        (Prices(5, 40), 0.01, 400, "approve"),  # 4, against 5 and 39.6
        (Prices(5, 40), 0.01, 600, "review"),  # 5, against 6 and 39.6
        (Prices(5, 40), 0.9, 600, "block"),  # 4, against 540 and 5
        (Prices(5, 40), 0.9, 4, "approve"),  # 3.6, against 5 and 4
        (Prices(5), 1.0, 600, "review"),
        (Prices(5), 0.5, 10, "approve"),  # a tie troubles nobody
        (Prices(5, loss_share=0.5), 0.01, 600, "approve"),  # 3, against 5
    ],
)
def test_savings_takes_the_least_expected_cost(prices, probability, amount, decision):
    assert decide(prices, probability, amount) == decision


@pytest.mark.parametrize("amount", [math.nan, 0, -600])
def test_without_a_positive_amount_the_threshold_decides(amount):
    assert decide(Prices(5, 40), 0.99, amount, is_fraud=True) == "review"
    assert decide(Prices(5, 40), 0.99, amount, is_fraud=False) == "approve"


@given(st.floats(0, 1), st.floats(0.01, 1e6), st.floats(0, 99), st.none() | st.floats(0, 99))
def test_no_alert_scores_under_the_bar_for_explaining(probability, amount, review, false_block):
    prices = Prices(review, false_block, 0.7)
    bar = Policy(prices).may_flag_above(np.array([amount]))[0]

    assert probability > bar or decide(prices, probability, amount) == "approve"


def candidates(shape):
    """Scores, of which five times too many are over the threshold."""
    rng, progress = np.random.default_rng(1), np.linspace(0, 1, N_ROWS)
    noise, in_burst = rng.random(N_ROWS), np.arange(N_ROWS) % 5000 < 250
    scores = {
        "steady": noise,
        "tied": np.ones(N_ROWS),
        "few levels": noise.round(1),
        "rising": (progress + 0.1 * noise) / 1.1,
        "falling": (1 - progress + 0.1 * noise) / 1.1,
        "bursty": noise,
        "after a spike": np.where(progress < 0.02, 0.9 + noise / 10, noise / 2),
    }[shape]
    is_crowded = in_burst if shape == "bursty" else progress < 0.02 * (shape == "after a spike")
    return scores, is_crowded | (rng.random(N_ROWS) < (0 if shape == "bursty" else 5 * RATE))


def capped(scores, is_fraud, batch=N_ROWS):
    cap, decisions = AlertCap(RATE), is_fraud.astype(np.uint8)
    for start in range(0, len(scores), batch):
        cap = AlertCap(RATE, cap.n_seen, cap.recent)  # as after a restart
        cap.apply(decisions[start : start + batch], scores[start : start + batch], remember=True)
    return decisions > 0


@pytest.mark.parametrize(
    "shape", ["steady", "tied", "few levels", "rising", "falling", "bursty", "after a spike"]
)
def test_the_flagged_share_stays_under_the_cap_and_uses_most_of_it(shape):
    scores, is_fraud = candidates(shape)
    flagged = capped(scores, is_fraud)
    totals = np.append(0, flagged.cumsum())

    assert not (flagged & ~is_fraud).any()
    assert (totals[WINDOW:] - totals[:-WINDOW]).max() <= RATE * WINDOW
    assert (totals <= RATE * np.arange(N_ROWS + 1) + 1).all()
    assert flagged.mean() >= 0.8 * RATE
    assert (flagged == capped(scores, is_fraud, batch=777)).all()


@pytest.mark.parametrize("shape", ["steady", "few levels", "bursty"])
def test_the_most_valuable_go_first(shape):
    scores, is_fraud = candidates(shape)
    flagged = capped(scores, is_fraud)
    best = np.sort(scores[is_fraud])[-flagged.sum() :]

    assert scores[flagged].sum() >= 0.93 * best.sum()  # taken as they come, 0.55


def test_under_savings_the_cap_goes_by_money_and_not_by_score():
    amounts = np.random.default_rng(1).uniform(100, 10_000, 20_000)
    scores = 0.9 - amounts / 1e5
    flagged = Policy(Prices(5), AlertCap(RATE)).decide(scores, scores > 0.5, amounts) > 0

    assert np.median(amounts[flagged]) > 9800


def test_a_score_without_a_trace_spends_no_budget():
    policy, one = Policy(cap=AlertCap(RATE)), np.ones(1)
    asked = [
        policy.decide(one, one > 0, one, remember)[0] for remember in (False, False, True, True)
    ]

    assert asked == [1, 1, 1, 0]
