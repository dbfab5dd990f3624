"""Scoring, grading and learning, noted in order and then done in one pass of the engine."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from csarf.decisions.policy import DECISIONS, stake
from csarf.engine.layout import FRAUD, LEGIT, UNLABELLED, Indices, Labels, Records
from csarf.forest.model import CHUNK_ROWS, Model
from csarf.forest.voting import Scores
from csarf.inputs.features import Rows
from csarf_service.config import Schema
from csarf_service.core.counts import Counts
from csarf_service.core.entries import UNSCORED, Entry
from csarf_service.core.grades import GRADE, Grades
from csarf_service.core.messages import Score, Transaction
from csarf_service.core.scoring import Scorer

_DECISION_CODES = {decision: code for code, decision in enumerate(DECISIONS)}


class Agenda:
    """The results are those of doing each thing the moment that it is noted."""

    def __init__(self, schema: Schema, model: Model, scorer: Scorer, grades: Grades) -> None:
        self.model, self.generation, self.is_paused = model, 0, False
        self.counts = Counts(scorer.traffic)
        self.on_scored: Callable[[Sequence[Entry]], None] = lambda entries: None
        self.on_graded: Callable[[Sequence[Entry]], None] = lambda entries: None
        self._scorer, self._grades = scorer, grades
        self._amount_column = schema.features.index(schema.amount) if schema.amount else None
        self._scores: list[Score] = []
        self._clear()

    def serve(self, transaction: Transaction) -> Entry:
        """Score it, unless that was done elsewhere. The entry has its score after `flush`."""
        entry = Entry(transaction.id, transaction.values)
        if self._amount_column is not None:
            entry.amount = stake(transaction.values[self._amount_column])
        if transaction.served:
            entry.score, entry.decision = transaction.served
        else:
            self._serving_rows.append(len(self._entries))
            self._transactions.append(transaction)
            self._entries.append(entry)
            self._labels.append(UNLABELLED)
        return entry

    def grade(self, entry: Entry, label: int, learn: bool = True) -> None:
        """Grade the decision that was served, and learn the label."""
        entry.label, entry.grade = label, self._grades.count + len(self._graded)
        self._graded.append(entry)
        self._learn(entry, learn)
        if len(self._graded) >= CHUNK_ROWS:  # a jump of the clock can mature millions
            self.flush()

    def reverse(self, entry: Entry, learn: bool = True) -> None:
        """Correct its grade, and learn the other label."""
        self.flush()
        self._grades.reverse(entry.grade, _as_grades([entry]))
        self.counts.regraded += 1
        entry.label = 1 - entry.label
        self.on_graded([entry])
        self._learn(entry, learn)

    def take_scores(self) -> list[Score]:
        self.flush()
        scores, self._scores = self._scores, []
        return scores

    def flush(self) -> None:
        if self._entries:
            self._run_engine()
        if self._graded:
            grades = _as_grades(self._graded)
            self._grades.add(grades)
            cells = 2 * grades["is_fraud"] + (grades["decision"] > 0)
            self.counts.graded += np.bincount(cells, minlength=4)
            self.on_graded(self._graded)
        self._clear()

    def _learn(self, entry: Entry, learn: bool) -> None:
        if self.is_paused or not learn:
            return
        if entry.score == UNSCORED:
            if self._entries[-1] is entry:  # test-then-train in one row
                self._labels[-1] = entry.label
                return
            self.flush()
        self._entries.append(entry)
        self._labels.append(entry.label)

    def _run_engine(self) -> None:
        model, counts = self.model, self.counts
        rows = self._scorer.rows([entry.values for entry in self._entries])
        labels = np.array(self._labels, dtype=np.int8)
        served = np.array([entry.score for entry in self._entries])
        served[served == UNSCORED] = math.nan
        n_learned, (warnings, drifts) = model.view().n_learned, model.forest.n_changes
        scores = model.test_then_train(rows, labels, None, served, self._scorer.explain_above(rows))
        counts.learned += int((labels != UNLABELLED).sum())
        counts.warnings += model.forest.n_changes[0] - warnings
        counts.drifts += model.forest.n_changes[1] - drifts
        if self._transactions:
            self._serve(rows, scores, _learned_before(labels, n_learned))

    def _serve(self, rows: Rows, scores: Scores, n_learned: Indices) -> None:
        at = self._serving_rows
        rows, scores = Rows(rows.features, rows.values[at]), scores.take(at)
        served = self._scorer.serve(
            self._transactions, rows, scores, n_learned[at].tolist(), self.generation
        )
        entries = [self._entries[row] for row in at]
        for entry, score in zip(entries, served, strict=True):
            entry.score, entry.decision = score.score, _DECISION_CODES[score.decision]
        self.on_scored(entries)
        self._scores += served

    def _clear(self) -> None:
        self._entries: list[Entry] = []  # one for each row of the engine's batch
        self._labels: list[int] = []
        self._serving_rows: list[int] = []
        self._transactions: list[Transaction] = []
        self._graded: list[Entry] = []


def _learned_before(labels: Labels, before: tuple[int, int]) -> Indices:
    is_class = labels[:, None] == [LEGIT, FRAUD]
    return np.asarray(before + is_class.cumsum(axis=0) - is_class)


def _as_grades(entries: Sequence[Entry]) -> Records:
    grades: Records = np.empty(len(entries), dtype=GRADE)
    grades["score"] = [entry.score for entry in entries]
    grades["amount"] = [entry.amount for entry in entries]
    grades["is_fraud"] = [entry.label for entry in entries]
    grades["decision"] = [entry.decision for entry in entries]
    return grades
