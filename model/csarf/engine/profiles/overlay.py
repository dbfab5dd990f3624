"""What a replica has served itself, until the learner's profiles have it too."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csarf.engine.clock import DAY
from csarf.engine.jit import kernel
from csarf.engine.layout import Floats, Records
from csarf.engine.profiles import sums
from csarf.engine.profiles.stream import (
    LabelChanges,
    Stream,
    Transactions,
    enter,
    play,
    trusted_time,
)
from csarf.engine.profiles.table import MISSING, find, is_forgotten

# One for each entity of a transaction.
PENDING = np.dtype(
    [
        ("key", "u8"),
        ("digest", "u8"),
        ("entered", "f8"),
        ("time", "f8"),  # later than `entered`, if it came ahead of the clock
        ("amount", "f8"),
        ("may_be_merged", "?"),  # word of that may have been missed
        ("is_merged", "?"),  # but at the learner's clock, which has yet to follow a jump
        ("is_lost", "?"),  # with the row that was just overwritten
    ],
    align=True,
)


class Overlay(NamedTuple):
    pending: Records
    # Recent ids' keys, each in the one slot that it maps to. The learner puts right what it misses.
    seen: NDArray[np.uint64]


@kernel
def serve(
    stream: Stream,
    overlay: Overlay,
    n_pending: int,
    rows: Transactions,
    keys: NDArray[np.uint64],
    no_labels: LabelChanges,
    features: Floats,
    entered: Floats,
) -> int:
    """As `play`, where an id that was seen lately only reads. Returns the new `n_pending`."""
    for row in range(len(keys)):
        if rows.enters[row]:
            slot = keys[row] % np.uint64(len(overlay.seen))
            rows.enters[row], overlay.seen[slot] = overlay.seen[slot] != keys[row], keys[row]
    play(stream, rows, no_labels, features, entered)
    for row in range(len(keys)):
        for digest in rows.digests[row]:
            if digest and rows.enters[row]:
                own = overlay.pending[n_pending]
                own.key, own.digest = keys[row], digest
                own.may_be_merged = own.is_merged = False
                own.entered, own.amount = entered[row], abs(rows.amounts[row])
                own.time = np.fmax(entered[row], trusted_time(rows, row))
                n_pending += 1
    return n_pending


@kernel
def enter_pending(stream: Stream, pending: Records) -> None:
    """Into the rows that this version of the table has overwritten, and so lost them."""
    table, now = stream.table, stream.clock[0].now
    for own in pending:  # all are judged before any enters, or one would hide those tied with it
        position = find(table, own.digest)
        own.is_lost = position != MISSING and table.versions[position] == table.header[0].version
        if own.is_lost and own.may_be_merged and not own.is_merged:
            own.is_lost = own.entered > table.rows[position].last
    for own in pending:
        if not own.is_lost:
            continue
        position, is_believed = find(table, own.digest), own.time <= now + DAY
        if not own.is_merged:
            time = own.time if is_believed else own.entered
            enter(table, position, own.digest, time, own.amount, now)
        elif is_believed and not is_forgotten(table, position):
            profile = table.rows[position]
            sums.add_transaction(profile, own.time, own.amount, 1.0)
            sums.add_transaction(profile, own.entered, own.amount, -1.0)
            if profile.first == own.entered:
                profile.first = own.time
