"""The labelled rows that the ledger keeps, as steps for a model that has seen none of them."""

import numpy as np

from csarf.engine.join.entries import MATURED, NO_FEATURES, TO_LEARN
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf.quality.grades import GRADE
from csarf_service.core.batch import Batch
from csarf_service.core.ledger.ledger import Ledger
from csarf_service.core.steps import Steps

ROWS_AT_ONCE = 8192
_ENTRIES_AT_ONCE = 1 << 18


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


def next_steps(ledger: Ledger, start: int) -> tuple[Steps, int]:
    """Some from this position on, by their labels as corrected, and the position after them."""
    stop = min(start + _ENTRIES_AT_ONCE, ledger.rows_on_disk.n_rows)
    rows = ledger.entries.rows[start:stop]
    is_example = (rows["state"] >= MATURED) & (rows["features"] == TO_LEARN)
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
