"""What a model's decisions caught, missed and cost."""

from dataclasses import dataclass

import numpy as np

from csarf.decisions.policy import APPROVE, BLOCK, DECISIONS, REVIEW, Decisions, Prices
from csarf.engine.layout import FRAUD, LEGIT, Flags, Floats, Indices


@dataclass(frozen=True)
class Money:
    """In the amount's currency. Costs and savings are null unless the prices are known."""

    fraud_caught: float
    fraud_missed: float
    review_costs: float | None
    false_block_costs: float | None
    savings: float | None  # the share of the losses without a model that is saved, net of costs


class Outcomes:
    """Transactions and their amounts, by class and decision."""

    def __init__(self) -> None:
        self.counts: Indices = np.zeros((2, len(DECISIONS)), dtype=np.int64)
        self.amounts: Floats = np.zeros((2, len(DECISIONS)))

    def add(
        self, is_fraud: Flags, decisions: Decisions, amounts: Floats, sign: int = 1
    ) -> "Outcomes":
        cells = is_fraud * len(DECISIONS) + decisions
        # One at a time, so that the sums don't depend on where batches end.
        np.add.at(self.counts.reshape(-1), cells, sign)
        np.add.at(self.amounts.reshape(-1), cells, sign * amounts)
        return self

    def money(self, prices: Prices | None) -> Money:
        # A reversal may leave a rounding error, by which nothing must be divided.
        frauds = np.where(self.counts[FRAUD] > 0, self.amounts[FRAUD].clip(min=0), 0.0)
        missed, caught = float(frauds[APPROVE]), float(frauds[REVIEW] + frauds[BLOCK])
        if prices is None:
            return Money(caught, missed, None, None, None)
        reviews = prices.review * int(self.counts[:, REVIEW].sum())
        blocks = (prices.false_block or 0.0) * int(self.counts[LEGIT, BLOCK])
        at_risk = (caught + missed) * prices.loss_share
        savings = 1 - (missed * prices.loss_share + reviews + blocks) / at_risk if at_risk else None
        return Money(caught, missed, reviews, blocks, savings)
