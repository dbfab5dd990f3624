"""What a join makes of a batch: the order in which to score, learn and grade."""

from typing import NamedTuple

import numpy as np

from csarf.engine.join.steps import NOWHERE, UNGRADED_EVENT
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Indices, Labels, Records
from csarf.engine.profiles.stream import NO_LABELS, LabelChanges
from csarf.quality.grades import GRADE
from csarf_service.config import Schema
from csarf_service.core.batch import Batch, amounts_in

_DECIDED = "served", "reasons", "rules", "out_of_range", "proposed"


class Earlier(NamedTuple):
    """What was served for the steps whose transactions came before this batch of steps."""

    steps: Indices
    rows: Records  # each one's score, amount and decision
    features: Floats | None = None  # of those that are learned; or else a copy's stand in
    rules: Indices | int = 0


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
    sources: Indices  # the step that served its transaction, or its own if none of these did
    rules: Indices  # the code of the rule that decided each one's transaction
    label_changes: LabelChanges = NO_LABELS  # for the profiles, among the transactions
    ungraded_events: Records = np.zeros(0, UNGRADED_EVENT)
    shadows: Records | None = None  # SHADOW, of each one's transaction
    # What the model that learns gave each one's transaction, if another model may have served it.
    own_scores: Floats | None = None

    @classmethod
    def of(cls, planned: Records, batch: Batch, schema: Schema, earlier: Earlier) -> "Steps":
        planned, stored = planned.copy(), earlier.steps
        rows, is_serving, positions = planned["row"], planned["is_serving"], planned["position"]
        transactions, sources = batch.take(rows[is_serving]), np.arange(len(planned))
        grades = np.empty(len(planned), GRADE)
        grades["key"], grades["is_fraud"] = planned["key"], planned["label"] == FRAUD
        grades["amount"][is_serving] = amounts_in(transactions.values, schema)
        for name in ("score", "decision"):
            grades[name][is_serving] = transactions.served[name]
        values, rules = transactions.values, np.zeros(len(planned), np.int64)
        if not is_serving.all():
            recent = np.setdiff1d(sources[~is_serving], stored, assume_unique=True)
            added = np.flatnonzero(is_serving & (positions != NOWHERE))
            sources[recent] = added[positions[added].searchsorted(positions[recent])]
            rows = np.where(rows == NOWHERE, rows[sources], rows)
            values = np.empty((len(rows), len(schema.columns)))
            values[rows != NOWHERE] = batch.values[rows[rows != NOWHERE]]
            if earlier.features is not None:
                values[stored[planned["is_learned"][stored]]] = earlier.features
            for name in ("score", "decision", "amount"):
                grades[name][stored], grades[name][recent] = (
                    earlier.rows[name],
                    grades[name][sources[recent]],
                )
            rules[stored] = earlier.rules
        flags = planned["label"], planned["is_reversal"], planned["is_learned"]
        return cls(transactions, is_serving, positions, values, *flags, grades, sources, rules)

    def with_values(self, values: Floats) -> "Steps":
        """For each transaction, and so for the later steps that learn one of them."""
        transactions = self.transactions._replace(values=values)
        if len(values) < len(self.values):
            is_new, numbers = self.is_serving[self.sources], self.is_serving.cumsum() - 1
            values = self.values.copy()
            values[is_new] = transactions.values[numbers[self.sources[is_new]]]
        return self._replace(transactions=transactions, values=values)

    def with_served(self, was_unscored: Flags, scored: Batch) -> "Steps":
        transactions, grades = scored, self.grades.copy()
        if scored.size < self.transactions.size:
            columns = {name: getattr(self.transactions, name).copy() for name in _DECIDED}
            for name, column in columns.items():
                column[was_unscored] = getattr(scored, name)
            transactions = self.transactions._replace(**columns)
        for name in ("score", "decision"):
            grades[name][self.is_serving] = transactions.served[name]
            grades[name] = grades[name][self.sources]
        rules = self.rules.copy()
        rules[self.is_serving] = transactions.served["rule"]
        return self._replace(transactions=transactions, grades=grades, rules=rules[self.sources])

    def earlier(self) -> Indices:
        """The steps whose transactions came before this batch of steps."""
        return np.flatnonzero(~self.is_serving[self.sources])

    def graded(self) -> tuple[Records, Flags]:
        """The grades to add, and which of them are reversals."""
        steps = np.flatnonzero(self.labels != UNLABELLED)
        return self.grades.take(steps), self.is_reversal[steps]

    def first_servings(self) -> Batch:
        """The transactions without the repeats."""
        return self.transactions.where(self.positions[self.is_serving] != NOWHERE)

    def added(self) -> tuple[Indices, Indices]:
        """The steps that added a row to the join's table, and their rows in `transactions`."""
        is_added = self.is_serving & (self.positions != NOWHERE)
        return np.flatnonzero(is_added), np.flatnonzero(is_added[self.is_serving])
