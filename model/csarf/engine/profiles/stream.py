"""The kernel that plays transactions and labels through the profiles, in order.

A transaction enters at its own time only if the stream's clock finds that believable, since one
wrong date would fade a card's history away.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from csarf.engine.clock import DAY, SKEW_SECONDS, VOTERS, jump, vote
from csarf.engine.jit import inlined, kernel, outlined
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats, Record, Records
from csarf.engine.profiles import sums
from csarf.engine.profiles.sums import HOUR, MONTH, N_FEATURES
from csarf.engine.profiles.table import MISSING, Table, claim, find, is_forgotten, mark_changed

Digests: TypeAlias = NDArray[np.uint64]  # (rows, entities), and 0 where the entity is absent

LABEL_CHANGE = np.dtype(
    [
        ("row", "i8"),  # it comes before this transaction
        ("occurred", "f8"),  # the labelled transaction's time
        ("arrival", "f8"),
        ("old_arrival", "f8"),
        ("label", "i1"),
        ("old_label", "i1"),  # UNLABELLED unless this corrects it
    ],
    align=True,
)
# An entity's transaction that entered at the clock's time, being dated far ahead of it.
PROVISIONAL = np.dtype(
    [("digest", "<u8"), ("amount", "<f8"), ("time", "<f8"), ("entered", "<f8"), ("was_new", "?")]
)


class Transactions(NamedTuple):
    digests: Digests
    times: Floats  # NaN where there is none
    arrivals: Floats
    amounts: Floats  # NaN where there is none
    enters: Flags  # the others only read, as a repeat does


class LabelChanges(NamedTuple):
    changes: Records  # LABEL_CHANGE, in order
    digests: Digests


NO_LABELS = LabelChanges(np.zeros(0, LABEL_CHANGE), np.zeros((0, 0), np.uint64))


class Stream(NamedTuple):
    table: Table
    clock: Records  # one CLOCK
    provisional: Records  # (latest votes, entities) of PROVISIONAL
    spare: Records  # one PROFILE, to work on


@kernel
def play(
    stream: Stream, rows: Transactions, labels: LabelChanges, features: Floats, entered: Floats
) -> None:
    """Write each row's features, from before it, and the time at which it enters."""
    n_labels = 0
    for row in range(len(rows.times) + 1):
        while n_labels < len(labels.changes) and labels.changes[n_labels].row <= row:
            for digest in labels.digests[n_labels]:
                _change_label(stream, digest, labels.changes[n_labels])
            n_labels += 1
        if row < len(rows.times):
            entered[row] = _take(stream, rows, row, features[row])


@inlined
def _take(stream: Stream, rows: Transactions, row: int, out: Floats) -> float:
    table, clock, arrival = stream.table, stream.clock[0], rows.arrivals[row]
    amount, n_entities = abs(rows.amounts[row]), rows.digests.shape[1]
    time = trusted_time(rows, row)
    if math.isnan(time):
        time = arrival if arrival <= clock.now + DAY or clock.now == -math.inf else clock.now
        time = max(time, clock.now)
    elif rows.enters[row]:
        _vote(stream, time)
    read_at, enter_at = _believed(clock, time)

    for entity in range(n_entities):
        digest, own = rows.digests[row, entity], out[entity * N_FEATURES :]
        position = find(table, digest) if digest else MISSING
        is_new = position == MISSING or is_forgotten(table, position)
        if is_new:
            sums.write_blank(digest != 0, own)
        elif read_at > enter_at:
            _write_features_ahead(stream, position, read_at, amount, own)
        else:
            sums.write_features(table.rows[position], read_at, amount, own)
        if digest and rows.enters[row]:
            enter(table, position, digest, enter_at, amount, clock.now)
            if time > enter_at:
                note = stream.provisional[(clock.n_votes - 1) % VOTERS, entity]
                note.digest, note.amount, note.was_new = digest, amount, is_new
                note.time, note.entered = time, enter_at
    out[n_entities * N_FEATURES] = time // HOUR % 24
    out[n_entities * N_FEATURES + 1] = (time // DAY + 3) % 7  # 1970 began on a Thursday
    return enter_at


@inlined
def trusted_time(rows: Transactions, row: int) -> float:
    """NaN if it has none, or one far past its arrival."""
    time, arrival = rows.times[row], rows.arrivals[row]
    return min(time, arrival + SKEW_SECONDS) if time <= arrival + DAY else math.nan


@inlined
def _believed(clock: Record, time: float) -> tuple[float, float]:
    """The times at which a transaction reads the profiles, and enters them."""
    if clock.now == -math.inf or -MONTH <= time - clock.now <= DAY:
        return time, time
    if time > clock.now:  # such as the first after a weekend, whose own features should be right
        return time if time - clock.now <= MONTH else clock.now, clock.now
    # An old clock never goes back, though the stream may. A young one may have begun wrong.
    n_agreeing, n_voters = 0, min(clock.n_votes, VOTERS)
    for number in range(n_voters):
        n_agreeing += abs(clock.votes[number] - time) <= MONTH
    return (time, time) if 2 * n_agreeing > n_voters else (clock.now, clock.now)


@outlined
def _write_features_ahead(
    stream: Stream, position: int, time: float, amount: float, out: Floats
) -> None:
    """As if the clock had jumped already, or Monday's first payments wouldn't see each other."""
    stream.spare[0] = stream.table.rows[position]
    profile, n_votes = stream.spare[0], stream.clock[0].n_votes
    for number in range(n_votes, n_votes + VOTERS):
        for note in stream.provisional[number % VOTERS]:
            if note.digest == profile.digest and note.time <= time + DAY:
                _move(profile, note)
    sums.write_features(profile, time, amount, out)


@outlined
def enter(
    table: Table, position: int, digest: np.uint64, time: float, amount: float, now: float
) -> None:
    if position == MISSING:
        position = claim(table, digest)
        sums.clear(table.rows[position], time)
    elif is_forgotten(table, position):
        sums.clear(table.rows[position], time)
    profile = table.rows[position]
    if profile.last > min(max(now, time), time + MONTH) + DAY:  # the clock was wrong then
        profile.last = time
    sums.redate_labels(profile, time, max(now, time) + DAY)
    sums.add_transaction(profile, time, amount, 1.0)
    mark_changed(table, position)


@inlined
def _vote(stream: Stream, time: float) -> None:
    clock = stream.clock[0]
    for note in stream.provisional[clock.n_votes % VOTERS]:
        note.digest = 0
    target, _ = vote(clock, time)
    if not math.isnan(target):
        jump(stream.clock, target)
        enter_again(stream)


@kernel
def enter_again(stream: Stream) -> None:
    """The clock has jumped, so those that led the way move to their own times."""
    table, clock = stream.table, stream.clock[0]
    for number in range(clock.n_votes, clock.n_votes + VOTERS):
        for note in stream.provisional[number % VOTERS]:
            if not note.digest or note.time > clock.now + DAY:
                continue
            position, note.digest = find(table, note.digest), 0
            if position != MISSING:
                _move(table.rows[position], note)
                mark_changed(table, position)


@outlined
def _move(profile: Record, note: Record) -> None:
    if profile.first > note.time:
        return  # it was evicted meanwhile
    sums.add_transaction(profile, note.time, note.amount, 1.0)
    sums.add_transaction(profile, note.entered, note.amount, -1.0)
    if note.was_new:
        profile.first = note.time


@inlined
def _change_label(stream: Stream, digest: np.uint64, change: Record) -> None:
    table = stream.table
    position = find(table, digest) if digest else MISSING
    if position == MISSING or is_forgotten(table, position):
        return
    profile = table.rows[position]
    arrival = _or(change.arrival, profile.first)  # before there is a clock, a label has no time
    sums.redate_labels(profile, arrival, max(stream.clock[0].now, arrival) + DAY)
    old_arrival = min(_or(change.old_arrival, profile.first), profile.labelled_at)
    if change.old_label != UNLABELLED and old_arrival > -math.inf:  # or it was evicted meanwhile
        sums.add_label(profile, change.old_label, old_arrival, -1.0)
    sums.add_label(profile, change.label, arrival, 1.0)
    occurred = _or(change.occurred, profile.first)
    sums.date_label(profile, change.label, change.old_label == FRAUD, occurred)
    mark_changed(table, position)


@inlined
def _or(time: float, otherwise: float) -> float:
    return time if time > -math.inf else otherwise


@kernel
def mark_entities(table: Table, digests: Digests) -> None:
    for row in range(len(digests)):
        for digest in digests[row]:
            position = find(table, digest)
            if position != MISSING:
                mark_changed(table, position)
