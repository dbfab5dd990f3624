"""Test-then-train: each row is scored before it is learned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csarf.decisions.money import Money, Outcomes
from csarf.decisions.policy import APPROVE, Decisions, Policy, Prices, stakes
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Indices, Labels
from csarf.errors import InputError
from csarf.forest.catalog import name_of
from csarf.forest.model import Model
from csarf.inputs.encoding import Kinds, encode_table
from csarf.inputs.features import Rows
from csarf.quality.metrics import Confusion, Quality, Ranking, measure
from csarf.tables import Batch, Layout

_SHORTEST_STEP = 50
_STEP_SHARE = 0.005


class Graded(NamedTuple):
    """The rows of a run that count: those after the warm-up that have a label."""

    is_fraud: Flags
    scores: Floats
    is_flagged: Flags

    def confusion(self) -> Confusion:
        return Confusion.of(self.is_fraud, self.is_flagged)

    def ranking(self) -> Ranking:
        return Ranking.of(self.is_fraud, self.scores)


@dataclass(frozen=True)
class Run:
    """What one model made of a stream. The first three arrays have an entry a row, in order."""

    name: str
    labels: Labels  # FRAUD, LEGIT or UNLABELLED
    scores: Floats
    decisions: Decisions  # anything but APPROVE counts as predicted fraud
    warmup: int  # the first rows, which are not graded
    drifts: Indices  # for each tree that was replaced, the row by which it had been
    model: Model  # as it stood after the last row
    amounts: Floats | None = None  # as `stakes` gives them
    prices: Prices | None = None
    n_repeats: int = 0  # rows whose id came before; they have no label here

    @property
    def gives_probabilities(self) -> bool:
        return self.model.parameters.strategy == "calibrated"

    def graded(self, start: int = 0, stop: int | None = None) -> Graded:
        rows = slice(max(start, self.warmup), stop)
        labels = self.labels[rows]
        known = labels != UNLABELLED
        return Graded(
            labels[known] == FRAUD, self.scores[rows][known], self.decisions[rows][known] != APPROVE
        )

    def quality(self, beta: float | None = None) -> Quality:
        graded = self.graded()
        return measure(self.name, graded.confusion(), graded.ranking(), beta, self._money())

    def _money(self) -> Money | None:
        if self.amounts is None:
            return None
        rows = self.labels != UNLABELLED
        rows[: self.warmup] = False
        outcomes = Outcomes().add(
            self.labels[rows] == FRAUD, self.decisions[rows], self.amounts[rows]
        )
        return outcomes.money(self.prices)


def run_models(
    models: Sequence[Model],
    layout: Layout,
    batches: Iterable[Batch],
    warmup: int,
    policies: Sequence[Policy] | None = None,
    prices: Prices | None = None,
) -> list[Run]:
    """Test and train every model in one pass over the batches. Each has its own policy."""
    kinds: Kinds = {name: name in layout.categorical for name in layout.features}
    runners = list(map(_Runner, models, policies or [Policy()] * len(models)))
    labels, all_amounts = bytearray(), bytearray()
    for batch in batches:
        rows = encode_table(batch.features, kinds)
        labels += batch.labels.tobytes()
        amounts = np.zeros(len(batch.labels))
        if layout.amount:
            amounts = stakes(batch.features[layout.amount].to_numpy())
            all_amounts += amounts.tobytes()
        for runner in runners:
            runner.feed(rows, batch.labels, amounts)
    kept = np.frombuffer(all_amounts, np.float64) if layout.amount else None
    runs = [runner.finish(np.frombuffer(labels, np.int8), warmup) for runner in runners]
    return [replace(run, amounts=kept, prices=prices) for run in runs]


def step_after(n_rows: int) -> int:
    """Drifts are counted between steps, which lengthen with a run so as to cost next to nothing."""
    return max(_SHORTEST_STEP, int(n_rows * _STEP_SHARE))


def require_both_classes(run: Run) -> None:
    """Refuse a run whose figures would be zeros and blanks."""
    if len(run.labels) <= run.warmup:
        raise InputError(
            f"it has only {len(run.labels):,} rows, and the first {run.warmup:,} are the warm-up, "
            "which is learned but not graded. Use more rows, or lower --warmup."
        )
    is_fraud = run.graded().is_fraud
    after = f"after the warm-up of {run.warmup:,}"
    if not len(is_fraud):
        raise InputError(f"no row {after} has a label. Label more rows, or lower --warmup.")
    if is_fraud.all() or not is_fraud.any():
        raise InputError(
            f"the {len(is_fraud):,} labelled rows {after} hold one class only, "
            f"{'fraud' if is_fraud[0] else 'legit'}, and grading needs both. "
            "Name the time column with --time if the rows are sorted by label, or lower --warmup."
        )


class _Runner:
    """One model, and what it has answered so far."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self._model, self._policy = model, policy
        # These grow in place, where joining a list of arrays would need twice the memory.
        self._scores, self._decisions = bytearray(), bytearray()
        self._drifts: list[int] = []

    def feed(self, rows: Rows, labels: Labels, amounts: Floats) -> None:
        step = step_after(len(self._decisions))
        for start in range(0, len(labels), step):
            part, drifts_before = slice(start, start + step), self._count_drifts()
            answers = self._model.test_then_train(
                Rows(rows.features, rows.values[part]), labels[part]
            )
            self._scores += answers.score.tobytes()
            decisions = self._policy.decide(answers.score, answers.is_fraud, amounts[part])
            self._decisions += decisions.tobytes()
            self._drifts += [len(self._decisions) - 1] * (self._count_drifts() - drifts_before)

    def finish(self, labels: Labels, warmup: int) -> Run:
        return Run(
            name=name_of(self._model.parameters),
            labels=labels,
            scores=np.frombuffer(self._scores, np.float64),
            decisions=np.frombuffer(self._decisions, np.uint8),
            warmup=warmup,
            drifts=np.array(self._drifts, dtype=np.int64),
            model=self._model,
        )

    def _count_drifts(self) -> int:
        return int(self._model.forest.members["n_drifts"].sum())
