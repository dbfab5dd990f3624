"""The record of graded decisions: the recent ones whole, and all of them as counts."""

import numpy as np
from msgspec import Struct

from csarf.decisions.money import Outcomes
from csarf.decisions.policy import APPROVE, DECISIONS
from csarf.engine.layout import FRAUD, LEGIT, Floats, Indices, Records
from csarf.modelfile.reading import read_array
from csarf.quality.metrics import Confusion, Quality, Ranking, measure
from csarf_service.config import Config
from csarf_service.core.ring import Ring

GRADE = np.dtype([("score", "<f8"), ("amount", "<f8"), ("is_fraud", "?"), ("decision", "u1")])

# Bins are even in asinh(log-odds), which keeps scores apart near 0 and near 1 alike.
N_BINS, _EDGE = 65_536, 7.5


class SavedGrades(Struct):
    counts: bytes  # <i8 by class and decision
    amounts: bytes  # <f8 by class and decision
    histogram: bytes  # <i8 by class and bin
    recent: bytes  # GRADE, the oldest first


class Grades:
    def __init__(self, config: Config, saved: SavedGrades | None = None) -> None:
        self._config = config
        self._outcomes = Outcomes()
        self._histogram = np.zeros((2, N_BINS), dtype=np.int64)
        if saved:
            self._outcomes.counts[:] = read_array(saved.counts, "<i8", 2, len(DECISIONS))
            self._outcomes.amounts[:] = read_array(saved.amounts, "<f8", 2, len(DECISIONS))
            self._histogram[:] = read_array(saved.histogram, "<i8", 2, N_BINS)
        count = int(self._outcomes.counts.sum())
        self._recent = Ring(config.quality.recent, GRADE, count, saved.recent if saved else b"")

    @property
    def count(self) -> int:
        return self._recent.count

    def add(self, grades: Records) -> None:
        self._total(grades, +1)
        self._recent.extend(grades)

    def reverse(self, number: int, grade: Records) -> None:
        """Give the other class to an earlier grade, which comes as an array of one."""
        self._total(grade, -1)
        grade["is_fraud"] ^= True
        self._total(grade, +1)
        self._recent.replace(number, grade[0])

    def quality(self, model: str) -> dict[str, Quality]:
        grades = self._recent.in_order()
        outcomes = Outcomes().add(grades["is_fraud"], grades["decision"], grades["amount"])
        recent = self._measure(model, outcomes, Ranking.of(grades["is_fraud"], grades["score"]))
        if len(grades) == self.count:  # every score is still known, so nothing need be binned
            return {"recent": recent, "all": recent}
        ranking = Ranking.of_histogram(self._histogram[LEGIT], self._histogram[FRAUD])
        return {"recent": recent, "all": self._measure(model, self._outcomes, ranking)}

    def save(self) -> SavedGrades:
        return SavedGrades(
            counts=self._outcomes.counts.astype("<i8").tobytes(),
            amounts=self._outcomes.amounts.astype("<f8").tobytes(),
            histogram=self._histogram.astype("<i8").tobytes(),
            recent=self._recent.in_order().tobytes(),
        )

    def _total(self, grades: Records, sign: int) -> None:
        self._outcomes.add(grades["is_fraud"], grades["decision"], grades["amount"], sign)
        np.add.at(self._histogram, (grades["is_fraud"].astype(int), _bins(grades["score"])), sign)

    def _measure(self, model: str, outcomes: Outcomes, ranking: Ranking) -> Quality:
        config, counts = self._config, outcomes.counts
        (tn, fn), (legits, frauds) = counts[:, APPROVE], counts.sum(axis=1)
        money = outcomes.money(config.prices) if config.fields.amount else None
        confusion = Confusion(frauds - fn, legits - tn, tn, fn)
        return measure(model, confusion, ranking, config.quality.beta, money)


def _bins(scores: Floats) -> Indices:
    with np.errstate(divide="ignore"):
        position = np.arcsinh(np.log(scores) - np.log1p(-scores)).clip(-_EDGE, _EDGE)
    return np.asarray((position + _EDGE) / (2 * _EDGE) * (N_BINS - 1), dtype=np.int64)
