"""What a model made of a stream, in which each row was scored before it was learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.decisions.money import Money, Outcomes
from csarf.decisions.policy import APPROVE, Decisions, Prices
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Indices, Labels, Records
from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.quality.metrics import Confusion, Quality, Ranking, measure

_SHORTEST_STEP = 50
_STEP_SHARE = 0.02

# Both decisions are the models' own, before rules and the cap. A repeat's score is NaN.
SHADOWED = np.dtype(
    [("score", "f8"), ("decision", "u1"), ("champions_decision", "u1"), ("is_compared", "?")]
)


class Shadow(NamedTuple):
    """What a challenger made of the same stream."""

    id: str
    champion_id: str
    name: str
    rows: Records  # SHADOWED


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
    is_repeat: Flags | None = None  # rows whose id came before; they have no label here
    rule_decisions: Mapping[str, str] = field(default_factory=dict)  # by name, in their order
    rules: NDArray[np.uint16] | None = None  # the place among them of each row's, from 1, or 0
    shadow: Shadow | None = None

    @property
    def n_repeats(self) -> int:
        return 0 if self.is_repeat is None else int(np.count_nonzero(self.is_repeat))

    @property
    def gives_probabilities(self) -> bool:
        return self.model.parameters.is_calibrated

    def counted_rows(self) -> slice | Indices:
        """Those after the warm-up that aren't repeats, with or without a label."""
        if self.is_repeat is None or not self.n_repeats:
            return slice(self.warmup, None)
        return self.warmup + np.flatnonzero(~self.is_repeat[self.warmup :])

    def take(self, rows: slice | Indices) -> "Run":
        """A run of some of the counted rows alone."""
        return replace(
            self,
            labels=self.labels[rows],
            scores=self.scores[rows],
            decisions=self.decisions[rows],
            warmup=0,
            drifts=self.drifts[:0],
            amounts=None if self.amounts is None else self.amounts[rows],
            is_repeat=None,
            rules=None if self.rules is None else self.rules[rows],
            shadow=self.shadow and self.shadow._replace(rows=self.shadow.rows[rows]),
        )

    def graded(self, start: int = 0, stop: int | None = None) -> Graded:
        rows = slice(max(start, self.warmup), stop)
        labels = self.labels[rows]
        known = labels != UNLABELLED
        return Graded(
            labels[known] == FRAUD, self.scores[rows][known], self.decisions[rows][known] != APPROVE
        )

    def ungraded_alerts(self, start: int = 0, stop: int | None = None) -> int:
        rows = slice(max(start, self.warmup), stop)
        is_ungraded = (self.labels[rows] == UNLABELLED) & (self.decisions[rows] != APPROVE)
        if self.is_repeat is not None:
            is_ungraded &= ~self.is_repeat[rows]
        return int(np.count_nonzero(is_ungraded))

    def quality(self, beta: float | None = None) -> Quality:
        graded, money, ungraded = self.graded(), self._money(), self.ungraded_alerts()
        return measure(self.name, graded.confusion(), graded.ranking(), beta, money, ungraded)

    def _money(self) -> Money | None:
        if self.amounts is None:
            return None
        rows = self.labels != UNLABELLED
        rows[: self.warmup] = False
        outcomes = Outcomes().add(
            self.labels[rows] == FRAUD, self.decisions[rows], self.amounts[rows]
        )
        return outcomes.money(self.prices)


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
