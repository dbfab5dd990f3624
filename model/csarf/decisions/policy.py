"""From scores to actions: by the model's threshold or by money, and under a cap on alerts."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from csarf.decisions.alert_cap import AlertCap
from csarf.engine.layout import Flags, Floats
from csarf.inputs.features import LARGEST_VALUE

Decision = Literal["approve", "review", "block"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
APPROVE, REVIEW, BLOCK = range(3)
Decisions: TypeAlias = NDArray[np.uint8]

LARGEST_AMOUNT = 1e15  # past it, one amount would swallow all others in a sum
SAVINGS = "savings"  # the objective that isn't the estimator's


@dataclass(frozen=True)
class Prices:
    """In the amount's currency."""

    review: float
    false_block: float | None = None  # without it, nothing is blocked
    loss_share: float = 1.0

    def cheapest(self, probability: Floats, amounts: Floats) -> tuple[Decisions, Floats]:
        """The action of least expected cost, and what it should save beside approving."""
        costs = np.full((len(DECISIONS), len(amounts)), math.inf)
        costs[APPROVE], costs[REVIEW] = probability * amounts * self.loss_share, self.review
        if self.false_block is not None:
            costs[BLOCK] = (1 - probability) * self.false_block
        return costs.argmin(axis=0).astype(np.uint8), costs[APPROVE] - costs.min(axis=0)

    def break_even(self, amounts: Floats) -> Floats:
        """The probability up to which approving is the cheapest."""
        loss = np.maximum(amounts * self.loss_share, 1e-100)
        if self.false_block is None:
            return self.review / loss
        return np.minimum(self.review / loss, self.false_block / (self.false_block + loss))


@dataclass(frozen=True)
class Policy:
    savings: Prices | None = None  # None: the model's own threshold decides
    cap: AlertCap | None = None

    def decide(
        self, score: Floats, is_fraud: Flags, amounts: Floats, remember: bool = True
    ) -> Decisions:
        decisions, worths = self.propose(score, is_fraud, amounts)
        if self.cap:
            self.cap.apply(decisions, worths, remember)
        return decisions

    def propose(self, score: Floats, is_fraud: Flags, amounts: Floats) -> tuple[Decisions, Floats]:
        """The decisions before the cap, and the worths by which it ranks them.

        `amounts` are as `stakes` gives them. Where one is 0, the threshold decides.
        """
        decisions, worths = is_fraud.astype(np.uint8), score
        if self.savings:
            cheapest, worths = self.savings.cheapest(score, amounts)
            decisions = np.where(amounts > 0, cheapest, decisions)
        return decisions, worths

    def may_flag_above(self, amounts: Floats) -> Floats:
        """The score past which a row may be flagged even under the model's threshold."""
        return self.savings.break_even(amounts) * 0.999 if self.savings else np.ones(len(amounts))


def stakes(amounts: Floats) -> Floats:
    """What each transaction puts at risk: 0 where the amount is missing or negative."""
    return np.where(amounts > 0, np.minimum(amounts, LARGEST_VALUE), 0.0)
