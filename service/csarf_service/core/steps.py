"""What a join makes of a batch: the order in which to score, learn and grade."""

from typing import NamedTuple

import numpy as np

from csarf.engine.join.steps import NOWHERE
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Indices, Labels, Records
from csarf.quality.grades import GRADE
from csarf_service.config import Schema
from csarf_service.core.batch import Batch, amounts_in


class Steps(NamedTuple):
    """A step serves a transaction, or grades an earlier one, or does both for one transaction."""

    transactions: Batch  # one for each step that serves
    is_serving: Flags
    positions: Indices
    values: Floats  # needed only to score or to learn
    labels: Labels
    is_reversal: Flags
    is_learned: Flags
    grades: Records  # GRADE; the score is NaN until the transaction has one

    @classmethod
    def of(cls, planned: Records, batch: Batch, schema: Schema, earlier: Records) -> "Steps":
        """`earlier` has the score, amount and decision for each step that doesn't serve."""
        planned = planned.copy()
        rows, is_serving = planned["row"], planned["is_serving"]
        transactions = batch.take(rows[is_serving])
        if is_serving.all():
            values = transactions.values
        elif batch.size:
            values = batch.values.take(rows, axis=0, mode="clip")
        else:
            values = np.empty((len(rows), batch.values.shape[1]))
        grades = np.empty(len(planned), GRADE)
        grades["key"], grades["is_fraud"] = planned["key"], planned["label"] == FRAUD
        grades["amount"][is_serving] = amounts_in(transactions.values, schema)
        for name in ("score", "decision"):
            grades[name][is_serving] = transactions.served[name]
        for name in ("score", "decision", "amount"):
            grades[name][~is_serving] = earlier[name]
        flags = planned["is_reversal"], planned["is_learned"]
        positions, labels = planned["position"], planned["label"]
        return cls(transactions, is_serving, positions, values, labels, *flags, grades)

    def with_served(self, was_unscored: Flags, scored: Batch) -> "Steps":
        transactions, grades = scored, self.grades.copy()
        if scored.size < self.transactions.size:
            served, reasons = self.transactions.served.copy(), self.transactions.reasons.copy()
            served[was_unscored], reasons[was_unscored] = scored.served, scored.reasons
            transactions = self.transactions._replace(served=served, reasons=reasons)
        for name in ("score", "decision"):
            grades[name][self.is_serving] = transactions.served[name]
        return self._replace(transactions=transactions, grades=grades)

    def graded(self) -> tuple[Records, Flags]:
        """The grades to add, and which of them are reversals."""
        steps = np.flatnonzero(self.labels != UNLABELLED)
        return self.grades.take(steps), self.is_reversal[steps]

    def added(self) -> tuple[Indices, Indices]:
        """The steps that added a row to the join's table, and their rows in `transactions`."""
        is_added = self.is_serving & (self.positions != NOWHERE)
        return np.flatnonzero(is_added), np.flatnonzero(is_added[self.is_serving])
