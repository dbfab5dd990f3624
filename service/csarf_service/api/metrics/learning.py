"""The metrics that only a learner has."""

import dataclasses
import itertools
import time
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import Metric

from csarf.engine.join.limits import Eviction
from csarf.engine.join.matching import Expiry, LabelOutcome
from csarf.forest.summary import Booster
from csarf.quality.metrics import Quality
from csarf_service.api.metrics.families import bounds_gauge, counter, each, gauge, histogram
from csarf_service.core.counts import Counts
from csarf_service.core.ledger.ledger import LedgerStatus
from csarf_service.worker.report import LearnerStatus, ModelView

# (actual, predicted), in the order tn, fp, fn, tp.
_CELLS = tuple(itertools.product(("legit", "fraud"), repeat=2))
_NOTHING_WAITS = LedgerStatus(dict.fromkeys(get_args(Eviction), 0), None, False, 1.0)


def collect(view: ModelView, counts: Counts, status: LearnerStatus) -> Iterator[Metric]:
    yield from _quality(view.quality or {})
    yield from _money(view.quality or {})
    summary, graded = view.summary, dict(zip(_CELLS, counts.graded.tolist(), strict=True))
    leaves, age = sum(tree.leaves for tree in summary.trees), time.time() - status.checkpointed_at
    yield gauge("model_bytes", "Memory that the model holds.", summary.memory_bytes)
    yield gauge("model_leaves", "Leaves of the voting trees.", leaves)
    yield gauge("fraud_share", "Share of fraud in the class window.", summary.fraud_share)
    yield gauge("miss_cost", "Current cost of missing each class.", vars(summary.costs), "class")
    yield counter("graded", "Decisions graded.", graded, "actual", "predicted")
    yield counter("regraded", "Grades corrected by a later label.", counts.regraded)
    yield counter("learned", "Examples learned.", counts.learned)
    yield counter("repeats", "Transactions whose id had come before.", counts.repeats)
    yield counter("drift_warnings", "Background trees started.", counts.warnings)
    yield counter("drifts", "Trees replaced after a drift.", counts.drifts)
    yield gauge("learning_paused", "1 while an operator has paused learning.", status.is_paused)
    yield gauge("checkpoint_age_seconds", "Time since the saved state was current.", age)
    yield from _booster(summary.booster, status.fit_wait_seconds)
    yield from _labels(counts, status.ledger or _NOTHING_WAITS)


def _booster(booster: Booster | None, wait_seconds: float) -> Iterator[Metric]:
    booster = booster or Booster(fits=0, share=0.0, sample_rows=0, is_fitting=False)
    yield gauge("booster_share", "The booster's share of the log-odds.", booster.share)
    yield gauge("booster_fits", "Fits that the model has taken up.", booster.fits)
    yield counter("fit_wait_seconds", "Time that learning waited for an overdue fit.", wait_seconds)


def _quality(windows: Mapping[str, Quality]) -> Iterator[Metric]:
    for name, title in [("recall", "Recall"), ("precision", "Precision"), ("f1", "F1")]:
        figures = {
            (kind, window): value
            for window, quality in windows.items()
            for kind, value in dataclasses.asdict(getattr(quality, name)).items()
        }
        yield gauge(name, f"{title} of served decisions.", figures, "class", "window")
    for name, about in [
        ("mcc", "Matthews correlation of served decisions."),
        ("average_precision", "Average precision of served scores."),
    ]:
        by_window = {window: getattr(quality, name) for window, quality in windows.items()}
        yield gauge(name, about, by_window, "window")
    ungraded = {window: quality.ungraded_alerts for window, quality in windows.items()}
    yield gauge("ungraded_alerts", "Alerts that matured with no label.", ungraded, "window")
    bounds = {window: quality.precision_bounds for window, quality in windows.items()}
    about = "Precision if the ungraded alerts were all wrong, or all right."
    yield bounds_gauge("precision_bounds", about, bounds)
    cells = {}
    for window, quality in windows.items():
        c = quality.confusion
        for cell, count in zip(_CELLS, (c.tn, c.fp, c.fn, c.tp), strict=True):
            cells[(*cell, window)] = count
    yield gauge("confusion", "Decisions in the window.", cells, "actual", "predicted", "window")


def _money(windows: Mapping[str, Quality]) -> Iterator[Metric]:
    amounts: dict[tuple[str, str], float] = {}
    costs: dict[tuple[str, str], float | None] = {}
    savings = {}
    for window, quality in windows.items():
        if money := quality.money:
            amounts["caught", window] = money.fraud_caught
            amounts["missed", window] = money.fraud_missed
            costs["review", window] = money.review_costs
            costs["block", window] = money.false_block_costs
            savings[window] = money.savings
    if savings:
        yield gauge("fraud_amount", "Fraud money in the window.", amounts, "outcome", "window")
        yield gauge("alert_costs", "Cost of reviews and false blocks.", costs, "decision", "window")
        yield gauge(
            "savings", "Share of the losses without a model that is saved.", savings, "window"
        )


def _labels(counts: Counts, status: LedgerStatus) -> Iterator[Metric]:
    outcomes, expired = each(LabelOutcome, counts.labels), each(Expiry, counts.expired)
    yield gauge("pending", "Transactions and early labels on disk.", status.pending, "state")
    yield gauge("label_coverage", "Share of recent transactions that get a label.", status.coverage)
    yield gauge("learning_suspended", "1 while only frauds get labels.", status.is_suspended)
    yield gauge(
        "sample_share", "Share of waiting transactions that can be learned.", status.sample_share
    )
    yield counter("labels", "Late labels.", outcomes, "outcome")
    yield counter("expired", "Waits that ended at maturity without a match.", expired, "outcome")
    yield counter("evicted", "Dropped at max_rows.", each(Eviction, counts.evicted), "state")
    yield counter("future_times", "Records dated over a day ahead.", counts.future_times)
    yield counter("time_outliers", "Records dated over a day from the clock.", counts.time_outliers)
    yield counter("clock_jumps", "Steps of over a day that the clock followed.", counts.clock_jumps)
    yield histogram(
        "label_delay_seconds", "From a transaction to its label.", {(): counts.label_delays}
    )
