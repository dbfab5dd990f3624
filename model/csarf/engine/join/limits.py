"""What the ledger gives up when it is full. It samples, so that it never stops learning."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from csarf.engine.jit import inlined, kernel
from csarf.engine.join.entries import (
    EARLY,
    GONE,
    LABELLED,
    MATURED,
    NO_FEATURES,
    TO_LEARN,
    TO_REVIEW,
    WAITING,
    Entries,
    kinds,
    move,
    oldest,
)
from csarf.engine.join.steps import NOWHERE

KEY_RANGE = 2.0**64
Eviction = Literal["settled", "early_label", "waiting"]
STRIP = len(get_args(Eviction))  # in place of an eviction: the row stays, without its features
# In the order of `Eviction`. A waiting row that is to be learned always matures.
_EVICTED = kinds(MATURED, LABELLED), kinds(EARLY), kinds(WAITING, features=(NO_FEATURES, TO_REVIEW))
_STRIPPED = kinds(MATURED, features=(TO_LEARN,)), kinds(LABELLED, features=(TO_LEARN,))
_IN_REVIEW = kinds(WAITING, MATURED, LABELLED, features=(TO_REVIEW,))


class Limits(NamedTuple):
    rows: int
    with_features: int
    # These two apply once not every row can keep its features.
    waiting_to_learn: int
    to_review: int

    @classmethod
    def of(cls, max_rows: int, max_pending: int) -> "Limits":
        most = min(max_pending, max_rows)
        return cls(max_rows, most, most - most // 10, most // 20)


@inlined
def n_in(entries: Entries, state: int) -> int:
    counts = entries.counts
    return int(counts[state, NO_FEATURES] + counts[state, TO_LEARN] + counts[state, TO_REVIEW])


@inlined
def n_with(entries: Entries, features: int) -> int:
    counts = entries.counts
    return int(counts[WAITING, features] + counts[MATURED, features] + counts[LABELLED, features])


@inlined
def _n_rows(entries: Entries) -> int:
    return len(entries.rows) - n_in(entries, GONE)


@kernel
def share_to_learn(entries: Entries, limits: Limits) -> float:
    """The share of new transactions that may keep their features: those with the lowest keys."""
    if _n_rows(entries) <= limits.with_features:
        return 1.0
    return min(limits.waiting_to_learn / max(n_in(entries, WAITING), 1), 1.0)


@kernel
def is_overflowing(entries: Entries, limits: Limits) -> bool:
    is_full = _n_rows(entries) > limits.with_features
    return bool(is_full and entries.counts[WAITING, TO_LEARN] > limits.waiting_to_learn)


def shrink_sample(entries: Entries, limits: Limits) -> float:
    """Take the features of the waiting rows with the highest keys. Returns the share that stays.

    The sample then is even over all that waits, so learning has no gap when a burst matures.
    """
    rows = entries.rows
    keys = rows["key"][(rows["state"] == WAITING) & (rows["features"] == TO_LEARN)]
    # A little more goes than must, so that this is seldom needed.
    n_kept = limits.waiting_to_learn - limits.waiting_to_learn // 64
    keys.partition(n_kept)
    _strip_from(entries, limits, keys[n_kept])
    return int(keys[n_kept]) / KEY_RANGE


@inlined
def next_to_give_up(entries: Entries, limits: Limits) -> tuple[int, int]:
    """A position, and the number of its `Eviction` or STRIP. NOWHERE if no limit is passed."""
    n_rows = _n_rows(entries)
    if n_rows > limits.rows:
        for kind in range(len(_EVICTED)):
            position = oldest(entries, _EVICTED[kind])
            if position != NOWHERE:
                return position, kind
    is_full = n_rows > limits.with_features
    if is_full and n_with(entries, TO_LEARN) > limits.with_features - limits.to_review:
        for wanted in _STRIPPED:
            position = oldest(entries, wanted)
            if position != NOWHERE:
                return position, STRIP
    return NOWHERE, STRIP


@kernel
def note_decisions(
    entries: Entries, limits: Limits, start: int, decisions: NDArray[np.uint8]
) -> None:
    """An alert outside the sample keeps its features for its reviewer, and isn't learned."""
    for at in range(len(decisions)):
        row = entries.rows[start + at]
        row.decision = decisions[at]
        if row.decision and row.state != GONE and row.features == NO_FEATURES:
            _keep_for_review(entries, limits, start + at)


@kernel
def _strip_from(entries: Entries, limits: Limits, key: np.uint64) -> None:
    for position in range(len(entries.rows)):
        row = entries.rows[position]
        if row.state == WAITING and row.features == TO_LEARN and row.key >= key:
            move(entries, position, WAITING, NO_FEATURES)
            if row.decision:
                _keep_for_review(entries, limits, position)


@inlined
def _keep_for_review(entries: Entries, limits: Limits, position: int) -> None:
    move(entries, position, entries.rows[position].state, TO_REVIEW)
    while n_with(entries, TO_REVIEW) > limits.to_review:
        first = oldest(entries, _IN_REVIEW)
        move(entries, first, entries.rows[first].state, NO_FEATURES)
