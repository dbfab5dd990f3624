"""The labelled rows that the ledger keeps, as steps for a model that has seen none of them.

The worker takes no record until the walk ends. So the ledger stands still, and one position in the
checkpoint makes a crash harmless.
"""

from collections.abc import Iterable

import numpy as np

from csarf.engine.join.entries import MATURED, NO_FEATURES, TO_LEARN
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Records
from csarf.quality.grades import GRADE
from csarf_service.core.batch import Batch
from csarf_service.core.ledger.ledger import Ledger
from csarf_service.core.steps import Steps

ROWS_AT_ONCE = 8192
_ENTRIES_AT_ONCE = 1 << 18
_MOST_HOURS = 2 * 365 * 24


class PausedHours:
    """The hours of arrival of rows whose labels came during a pause.

    Such labels may be wrong. Their whole hours are left out, which treats both classes alike.
    """

    def __init__(self, saved: Iterable[float] = ()) -> None:
        self._hours = set(saved)

    def save(self) -> list[float]:
        return sorted(self._hours)[-_MOST_HOURS:]

    def add(self, ledger: Ledger, steps: Steps) -> None:
        self._hours.update(
            _hours_of(ledger.entries.rows[steps.positions[steps.is_learned]]).tolist()
        )

    def has(self, rows: Records) -> Flags:
        return np.isin(_hours_of(rows), self.save())


def _hours_of(rows: Records) -> Floats:
    hours: Floats = np.floor(rows["arrival"] / 3600)
    return hours


def first_position(ledger: Ledger) -> int:
    """Where the rows with features start to be a fair sample of both classes.

    A full ledger takes the features of rows that matured as legitimate before those of labelled
    ones, so its oldest examples may all be frauds. So they are while learning is suspended.
    """
    n_rows = ledger.rows_on_disk.n_rows
    if ledger.status().is_suspended:
        return n_rows
    if not ledger.entries.counts[MATURED, NO_FEATURES]:
        return 0
    for start in range(0, n_rows, _ENTRIES_AT_ONCE):
        rows = ledger.entries.rows[start : start + _ENTRIES_AT_ONCE]
        if (is_whole := (rows["state"] == MATURED) & (rows["features"] == TO_LEARN)).any():
            return start + int(is_whole.argmax())
    return n_rows


def next_steps(ledger: Ledger, start: int, paused_hours: PausedHours) -> tuple[Steps, int]:
    """Some from this position on, by their labels as corrected, and the position after them."""
    stop = min(start + _ENTRIES_AT_ONCE, ledger.rows_on_disk.n_rows)
    rows = ledger.entries.rows[start:stop]
    is_example = (
        (rows["state"] >= MATURED) & (rows["features"] == TO_LEARN) & ~paused_hours.has(rows)
    )
    positions = start + np.flatnonzero(is_example & (rows["label"] != UNLABELLED))
    if len(positions) > ROWS_AT_ONCE:
        positions, stop = positions[:ROWS_AT_ONCE], positions.item(ROWS_AT_ONCE)
    entries, size = ledger.entries.rows[positions], len(positions)
    keys, always = entries["key"], np.ones(size, np.bool_)
    thin, values = ledger.rows_on_disk.read(positions, keys, always)
    grades = np.zeros(size, GRADE)
    grades["key"], grades["score"] = keys, thin["score"]
    grades["is_fraud"] = entries["label"] == FRAUD
    return Steps(
        transactions=Batch.of(ledger.schema),
        is_serving=~always,
        positions=positions,
        values=values,
        labels=entries["label"].copy(),
        is_reversal=~always,
        is_learned=always,
        grades=grades,
        sources=np.arange(size),
        rules=np.zeros(size, np.int64),
        own_scores=np.full(size, np.nan),
    ), stop
