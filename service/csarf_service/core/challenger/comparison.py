"""The grades of a champion and a challenger, over the rows that both have scored."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from csarf.engine.layout import UNLABELLED, Flags, Indices, Records
from csarf.profiles.names import JOIN
from csarf.quality.grades import Grades, SavedGrades
from csarf.quality.paired import MOST_ENTITIES, N_GROUPS, Comparison, PairedCounts, compare
from csarf.quality.ring import Ring
from csarf_service.config import Config
from csarf_service.core.batch import Batch
from csarf_service.core.challenger.roster import Roster
from csarf_service.core.shadows import SHADOW
from csarf_service.core.steps import Steps

_PLACE = np.dtype([(name, SHADOW[name]) for name in ("number", "groups")])


class SavedComparison(Struct):
    serials: tuple[int, int]  # of its two sides, which a promotion doesn't move
    first_number: int
    entities: list[str]
    grades: tuple[SavedGrades, SavedGrades]
    places: bytes  # _PLACE, of the recent grades
    block_rows: int
    counts: bytes


class _Side(NamedTuple):
    serial: int
    grades: Grades


class PairedGrades:
    """It lasts for as long as the same two models run, whichever of them is the champion."""

    def __init__(
        self, config: Config, roster: Roster, next_number: int, saved: SavedComparison | None
    ) -> None:
        assert roster.challenger
        self._roster, n_recent = roster, config.quality.recent
        serials = roster.serials[roster.champion], roster.serials[roster.challenger]
        # A joined entity's frauds lie within those of each of its parts.
        every = sorted(config.fields.entities, key=lambda entity: JOIN in entity)
        plain = [e for e in every if not (JOIN in e and set(e.split(JOIN)) & set(every))]
        self.entities = plain[:MOST_ENTITIES]
        if saved and set(saved.serials) != set(serials):
            saved = None
        if saved:  # its rows are grouped by those that it began with
            serials, self.entities = saved.serials, saved.entities
        self._columns = {
            at: config.fields.entities.index(entity)
            for at, entity in enumerate(self.entities)
            if entity in config.fields.entities
        }
        self._first_number = saved.first_number if saved else next_number
        self._sides = [
            _Side(serial, Grades(n_recent, saved.grades[at] if saved else None))
            for at, serial in enumerate(serials)
        ]
        count = self._sides[0].grades.count
        self._places = Ring(n_recent, _PLACE, count, saved.places if saved else b"")
        totals = (saved.block_rows, saved.counts) if saved else (1, b"")
        self._counts = PairedCounts(len(self.entities), *totals)
        self._known: tuple[object, dict[str, Comparison]] | None = None

    def groups_of(self, batch: Batch) -> Records:
        """Rows without an entity have nothing in common, so their ids spread them."""
        groups = np.zeros((batch.size, MOST_ENTITIES), np.uint8)
        groups[:] = (batch.keys % N_GROUPS)[:, None]
        for at, column in self._columns.items():
            digests = batch.digests[:, column]
            groups[:, at] = np.where(digests, (digests >> 8) % N_GROUPS, groups[:, at])
        return groups

    def add(self, steps: Steps, ungraded_shadows: Records) -> None:
        """`ungraded_shadows` are those of the steps' ungraded events."""
        assert steps.shadows is not None
        graded = np.flatnonzero(steps.labels != UNLABELLED)
        is_compared = steps.shadows["number"][graded] >= self._first_number
        if not (is_compared.any() or len(ungraded_shadows)):
            return
        self._known = None
        n_before = np.append(0, is_compared[~steps.is_reversal[graded]].cumsum())
        events = steps.ungraded_events.copy()
        events["n_grades"] = n_before[events["n_grades"]]
        graded = graded[is_compared]
        shadows, is_reversal = steps.shadows[graded], steps.is_reversal[graded]
        scores = []
        for serial, record in self._sides:
            is_own = ungraded_shadows["number"] >= self._first_number
            record.note_ungraded(events[is_own & (_decisions(serial, ungraded_shadows) > 0)])
            grades, in_shadow = steps.grades[graded], shadows["model"] == serial
            grades["score"][in_shadow] = shadows["score"][in_shadow]
            grades["decision"] = _decisions(serial, shadows)
            record.apply(grades, is_reversal)
            scores.append(grades["score"])
        places = np.empty(len(shadows), _PLACE)
        places["number"], places["groups"] = shadows["number"], shadows["groups"]
        self._places.extend(places[~is_reversal])
        self._count(places, steps.grades["is_fraud"][graded], np.array(scores), is_reversal)

    def forget(self, keys: Records) -> None:
        self._known = None
        for side in self._sides:
            side.grades.forget(keys)

    def by_window(self, config: Config, names: tuple[str, str]) -> dict[str, Comparison]:
        """`names` are the champion's and the challenger's."""
        if self._known and self._known[0] is config:
            return self._known[1]
        is_swapped = self._sides[0].serial != self._roster.serials[self._roster.champion]
        money = bool(config.fields.amount), config.prices
        champion, challenger = (
            side.grades.quality(name, config.quality.beta, *money)
            for side, name in zip(self._sides[:: -1 if is_swapped else 1], names, strict=True)
        )
        overall = recent = compare(champion["all"], challenger["all"], self._counts)
        if self._places.first:
            recent = compare(champion["recent"], challenger["recent"], self._recent_counts())
        self._known = config, {"recent": recent, "all": overall}
        return self._known[1]

    def save(self) -> SavedComparison:
        first, second = self._sides
        return SavedComparison(
            serials=(first.serial, second.serial),
            first_number=self._first_number,
            entities=self.entities,
            grades=(first.grades.save(), second.grades.save()),
            places=self._places.in_order().tobytes(),
            block_rows=self._counts.block_rows,
            counts=self._counts.save(),
        )

    def _count(self, places: Records, is_fraud: Flags, scores: Records, is_reversal: Flags) -> None:
        numbers, groups = places["number"] - self._first_number, places["groups"]
        self._counts.add(numbers, groups, is_fraud, scores)
        if len(at := np.flatnonzero(is_reversal)):
            self._counts.add(numbers[at], groups[at], ~is_fraud[at], scores[:, at], -1)

    def _recent_counts(self) -> PairedCounts:
        places, grades = self._places.in_order(), [side.grades.recent() for side in self._sides]
        # By rank, or one late label would stretch the blocks over months.
        numbers = np.empty(len(places), np.int64)
        numbers[places["number"].argsort(kind="stable")] = np.arange(len(places))
        scores = np.array([side["score"] for side in grades])
        counts = PairedCounts(len(self.entities), PairedCounts.block_rows_for(len(places)))
        return counts.add(numbers, places["groups"], grades[0]["is_fraud"], scores)


def _decisions(serial: int, shadows: Records) -> Indices:
    is_own = shadows["model"] == serial
    return np.asarray(np.where(is_own, shadows["decision"], shadows["champions_decision"]))
