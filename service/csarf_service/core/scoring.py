"""From a model's output to the scores that are served."""

import itertools
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from csarf.decisions.alert_cap import AlertCap
from csarf.decisions.policy import DECISIONS, Policy, stakes
from csarf.engine.layout import Floats
from csarf.forest.explanation import Explanation
from csarf.forest.model import Snapshot
from csarf.forest.row_buffer import RowBuffer
from csarf.forest.voting import Scores
from csarf.inputs.features import Rows
from csarf_service.config import Config
from csarf_service.core.counts import Traffic
from csarf_service.core.messages import Reason, Score, Transaction, Values

TRUSTED_AFTER_LEGIT, TRUSTED_AFTER_FRAUDS = 100, 10
MAX_REASONS = 3
_MAX_VALUE_LENGTH = 256  # of a category in a reason, so that a score always fits in a message

SavedCap = tuple[int, list[tuple[int, float, bool]]]


class ModelSnapshot(NamedTuple):
    """An immutable model that scores and doesn't learn."""

    snapshot: Snapshot
    generation: int


class Scorer:
    """Serves one stream of transactions. Its cap on alerts goes by what it has served itself."""

    def __init__(self, config: Config, saved: SavedCap | None = None) -> None:
        schema, rate = config.fields, config.model.max_alert_rate
        self._features = schema.kinds
        self._columns = {name: column for column, name in enumerate(schema.features)}
        self._amount_column = self._columns.get(schema.amount or "")
        self._n_numeric, self._shows_values = len(schema.numeric), config.reasons.values
        self._policy = Policy(config.savings, AlertCap(rate, *saved or ()) if rate else None)
        self._desk: RowBuffer | None = None
        self.traffic = Traffic(len(self._features))

    def save(self) -> SavedCap | None:
        return (cap.n_seen, list(cap.recent)) if (cap := self._policy.cap) else None

    def rows(self, values: Sequence[Values]) -> Rows:
        flat = np.frombuffer(bytearray().join(values))
        return Rows(self._features, flat.reshape(len(values), len(self._features)))

    def amounts(self, rows: Rows) -> Floats:
        if self._amount_column is None:
            return np.zeros(len(rows.values))
        return stakes(rows.values[:, self._amount_column])

    def explain_above(self, rows: Rows) -> Floats:
        return self._policy.may_flag_above(self.amounts(rows))

    def score(
        self, edition: ModelSnapshot, transactions: Sequence[Transaction], record: bool
    ) -> list[Score]:
        rows = self.rows([transaction.values for transaction in transactions])
        above = self.explain_above(rows)
        scores = self._score_lone(edition.snapshot, transactions)
        if not scores or scores.is_fraud.item() or scores.score.item() > above.item():
            scores = edition.snapshot.score(rows, above)
        n_learned = [edition.snapshot.n_learned] * len(transactions)
        return self.serve(transactions, rows, scores, n_learned, edition.generation, record)

    def serve(
        self,
        transactions: Sequence[Transaction],
        rows: Rows,
        scores: Scores,
        n_learned: Iterable[Sequence[int]],
        generation: int,
        record: bool = True,
    ) -> list[Score]:
        """`n_learned` is what the model knew of each class as it scored each transaction."""
        decisions = self._policy.decide(scores.score, scores.is_fraud, self.amounts(rows), record)
        columns = transactions, scores.score.tolist(), decisions.tolist(), n_learned
        served = [
            Score(
                t.id,
                datetime.fromtimestamp(t.arrived if t.time is None else t.time, UTC),
                score,
                DECISIONS[decision],
                is_warming_up(legit, frauds),
                legit + frauds,
                generation,
            )
            for t, score, decision, (legit, frauds) in zip(*columns, strict=True)
        ]
        for row, explanation in scores.explanations.items():
            if decisions[row]:
                served[row].reasons = self._reasons(transactions[row], explanation)
        if record:
            self.traffic.add(transactions, rows, scores.score, decisions)
        return served

    def _score_lone(self, snapshot: Snapshot, transactions: Sequence[Transaction]) -> Scores | None:
        """The quick way for a request of one transaction, which gives no reasons."""
        if len(transactions) != 1:
            return None
        if not self._desk or self._desk.features is not snapshot.features:
            self._desk = RowBuffer(snapshot.features, snapshot.parameters.n_models)
            self._desk_columns = [self._columns[str(name)] for name in snapshot.features.index]
        values = list(map(transactions[0].values.__getitem__, self._desk_columns))
        if not self._desk.lay_out_values(values):
            return None
        sheet = self._desk.score(snapshot.voters, snapshot.voting, snapshot.cost_ratio)
        return Scores(sheet.score, sheet.is_fraud, {})

    def _reasons(self, transaction: Transaction, explanation: Explanation) -> tuple[Reason, ...]:
        largest = itertools.islice(explanation.contributions.items(), MAX_REASONS)
        reasons = tuple(Reason(feature=str(name), contribution=c) for name, c in largest if c > 0)
        for reason in reasons if self._shows_values else ():
            column = self._columns.get(reason.feature)
            if column is None or math.isnan(transaction.values[column]):
                reason.value = None
            elif column < self._n_numeric:
                reason.value = transaction.values[column]
            elif transaction.categories:
                value = transaction.categories[column - self._n_numeric]
                reason.value = str(value)[:_MAX_VALUE_LENGTH] if type(value) is not bool else value
        return reasons


def is_warming_up(n_legit: int, n_frauds: int) -> bool:
    return n_legit < TRUSTED_AFTER_LEGIT or n_frauds < TRUSTED_AFTER_FRAUDS
