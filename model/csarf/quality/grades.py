"""The record of graded decisions: the recent ones whole, and all of them as counts."""

import numpy as np
from msgspec import Struct

from csarf.decisions.money import Outcomes
from csarf.decisions.policy import APPROVE, Prices
from csarf.engine.layout import FRAUD, LEGIT, Flags, Floats, Indices, Records
from csarf.quality.metrics import Confusion, Quality, Ranking, measure
from csarf.quality.ring import Ring

GRADE = np.dtype(
    [("key", "<u8"), ("score", "<f8"), ("amount", "<f8"), ("is_fraud", "?"), ("decision", "u1")]
)
# `place` is how many grades came before it, or -1 once it has been graded after all.
_UNGRADED = np.dtype([("key", "<u8"), ("place", "<i8")])

# Bins are even in asinh(log-odds), which keeps scores apart near 0 and near 1 alike.
N_BINS, _EDGE = 65_536, 7.5


class SavedGrades(Struct):
    counts: bytes  # <i8 by class and decision
    amounts: bytes  # <f8 by class and decision
    histogram: bytes  # <i8 by class and bin
    recent: bytes  # GRADE, the oldest first
    n_ungraded: int = 0
    ungraded: bytes = b""  # _UNGRADED, the oldest first


class Grades:
    def __init__(self, n_recent: int, saved: SavedGrades | None = None) -> None:
        self._outcomes = Outcomes()
        self._histogram = np.zeros((2, N_BINS), dtype=np.int64)
        if saved:
            self._outcomes.counts[:] = np.frombuffer(saved.counts, "<i8").reshape(2, -1)
            self._outcomes.amounts[:] = np.frombuffer(saved.amounts, "<f8").reshape(2, -1)
            self._histogram[:] = np.frombuffer(saved.histogram, "<i8").reshape(2, -1)
        count = int(self._outcomes.counts.sum())
        self._recent = Ring(n_recent, GRADE, count, saved.recent if saved else b"")
        self.n_ungraded = saved.n_ungraded if saved else 0
        ungraded = saved.ungraded if saved else b""
        self._ungraded = Ring(n_recent, _UNGRADED, len(ungraded) // _UNGRADED.itemsize, ungraded)

    @property
    def count(self) -> int:
        return self._recent.count

    def recent(self) -> Records:
        """The oldest first."""
        return self._recent.in_order()

    def add(self, grades: Records) -> None:
        self._total(grades, +1)
        self._recent.extend(grades)

    def apply(self, grades: Records, is_reversal: Flags) -> None:
        """In order. A reversal takes the place of its key's grade, which had the other class."""
        start = 0
        for at in np.flatnonzero(is_reversal).tolist():
            self.add(grades[start:at])
            start, earlier = at + 1, grades[at : at + 1].copy()
            earlier["is_fraud"] ^= True
            self._total(earlier, -1)
            self._total(grades[at:start], +1)
            self._recent.replace(grades[at])
        self.add(grades[start:])

    def note_ungraded(self, events: Records) -> None:
        """The join's events, before the grades that their `n_grades` count are applied."""
        if not len(events):
            return
        self.n_ungraded += int(events["change"].sum())
        alerts, is_graded = np.empty(len(events), _UNGRADED), events["change"] < 0
        alerts["key"] = events["key"]
        alerts["place"] = np.where(is_graded, -1, self.count + events["n_grades"])
        start = 0
        for at in np.flatnonzero(is_graded).tolist():
            self._ungraded.extend(alerts[start:at])
            self._ungraded.replace(alerts[at])
            start = at + 1
        self._ungraded.extend(alerts[start:])

    def forget(self, keys: Records) -> None:
        """Their grades still count, but without their ids and amounts."""
        grades = self._recent.blank(keys, ["key", "amount"])
        self._total(grades, -1)
        grades["amount"] = 0
        self._total(grades, +1)
        self._ungraded.blank(keys, ["key"])

    def quality(
        self,
        model: str,
        beta: float | None = None,
        has_amounts: bool = False,
        prices: Prices | None = None,
    ) -> dict[str, Quality]:
        def of_window(outcomes: Outcomes, ranking: Ranking, n_ungraded: int) -> Quality:
            (tn, fn), (legits, frauds) = outcomes.counts[:, APPROVE], outcomes.counts.sum(axis=1)
            money = outcomes.money(prices) if has_amounts else None
            confusion = Confusion(frauds - fn, legits - tn, tn, fn)
            return measure(model, confusion, ranking, beta, money, n_ungraded)

        grades = self._recent.in_order()
        outcomes = Outcomes().add(grades["is_fraud"], grades["decision"], grades["amount"])
        ranking = Ranking.of(grades["is_fraud"], grades["score"])
        if len(grades) == self.count:  # every score is still known, so nothing need be binned
            return dict.fromkeys(("recent", "all"), of_window(outcomes, ranking, self.n_ungraded))
        is_recent = self._ungraded.in_order()["place"] >= self._recent.first
        recent = of_window(outcomes, ranking, int(np.count_nonzero(is_recent)))
        ranking = Ranking.of_histogram(self._histogram[LEGIT], self._histogram[FRAUD])
        return {"recent": recent, "all": of_window(self._outcomes, ranking, self.n_ungraded)}

    def save(self) -> SavedGrades:
        return SavedGrades(
            counts=self._outcomes.counts.astype("<i8").tobytes(),
            amounts=self._outcomes.amounts.astype("<f8").tobytes(),
            histogram=self._histogram.astype("<i8").tobytes(),
            recent=self._recent.in_order().tobytes(),
            n_ungraded=self.n_ungraded,
            ungraded=self._ungraded.in_order().tobytes(),
        )

    def _total(self, grades: Records, sign: int) -> None:
        self._outcomes.add(grades["is_fraud"], grades["decision"], grades["amount"], sign)
        np.add.at(self._histogram, (grades["is_fraud"].astype(int), _bins(grades["score"])), sign)


def _bins(scores: Floats) -> Indices:
    with np.errstate(divide="ignore"):
        position = np.arcsinh(np.log(scores) - np.log1p(-scores)).clip(-_EDGE, _EDGE)
    return np.asarray((position + _EDGE) / (2 * _EDGE) * (N_BINS - 1), dtype=np.int64)
