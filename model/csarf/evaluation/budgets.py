"""What a fixed threshold would have caught, for each share of traffic that reviewers can take."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np

from csarf.decisions.policy import APPROVE
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf.evaluation.intervals import Interval, Resampler
from csarf.evaluation.run import Run
from csarf.quality.metrics import Confusion, hides_precision, ratio

_PER_MILLE = (1, 2, 5, 10, 20, 50)


@dataclass(frozen=True)
class Budget:
    budget: float  # a share of traffic
    threshold: float  # scores above it are flagged
    alerts: int  # those without a label too, and those of rules
    alert_rate: float
    ungraded_alerts: int
    frauds_caught: int
    recall: float | None
    precision: float | None
    money_caught: float | None
    money_recall: float | None  # the share of the frauds' amounts
    intervals: dict[str, Interval | None]


def budgets(traffic: Run, resampler: Resampler) -> list[Budget]:
    """Rows that a rule decided keep their decisions, outside the budget as outside the cap."""
    n_rows, is_fraud = len(traffic.labels), traffic.labels == FRAUD
    is_graded = traffic.labels != UNLABELLED
    by_rule = np.zeros(n_rows, np.bool_) if traffic.rules is None else traffic.rules > 0
    ranked = traffic.scores[~by_rule]
    ranked.sort()
    rows = []
    for per_mille in _PER_MILLE:
        allowed = n_rows * per_mille // 1000
        # Rows that tie with the first one left out are left out too, as a threshold would do.
        left_out = float(ranked[-allowed - 1]) if allowed < len(ranked) else 0.0
        first = ranked.searchsorted(left_out, side="right")
        threshold = shortest_between(left_out, float(ranked[first]) if first < len(ranked) else 1)
        is_flagged = np.where(by_rule, traffic.decisions != APPROVE, traffic.scores > threshold)
        confusion = Confusion.of(is_fraud[is_graded], is_flagged[is_graded])
        n_alerts, caught = int(np.count_nonzero(is_flagged)), confusion.tp
        n_ungraded = n_alerts - caught - confusion.fp
        is_hidden = hides_precision(confusion, n_ungraded)
        estimates = resampler.decisions(is_flagged[is_graded])
        intervals = {
            name: resampler.interval(estimate)
            for name, estimate in estimates.items()
            if name in ("recall", "precision", "money_recall")
        }
        money = share = None
        if traffic.amounts is not None:
            money = float(traffic.amounts[is_fraud & is_flagged].sum())
            share = ratio(money, float(traffic.amounts[is_fraud].sum()))
        rows.append(
            Budget(
                budget=per_mille / 1000,
                threshold=threshold,
                alerts=n_alerts,
                alert_rate=n_alerts / n_rows,
                ungraded_alerts=n_ungraded,
                frauds_caught=caught,
                recall=ratio(caught, caught + confusion.fn),
                precision=None if is_hidden else ratio(caught, caught + confusion.fp),
                money_caught=money,
                money_recall=share,
                intervals=intervals | {"precision": None} if is_hidden else intervals,
            )
        )
    return rows


def shortest_between(low: float, high: float) -> float:
    """A number of few digits that is at least `low` and under `high`. A threshold can't be 0.

    >>> shortest_between(0.123456, 0.1239), shortest_between(0.0, 0.004), shortest_between(1.0, 1.0)
    (0.1235, 0.002, 1.0)
    """
    low = low or max(high / 2, math.ulp(0))
    for digits in range(3, 17):
        if (short := float(Context(digits, ROUND_CEILING).create_decimal(repr(low)))) < high:
            return short
    return low
