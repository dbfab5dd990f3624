"""How many transactions get a label, and how many of those labels say fraud."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from csarf.engine.jit import inlined, kernel
from csarf.engine.layout import Floats, Indices, Labels

_FADE = 1 - 1 / 10_000  # with each label
_MIN_LABELS = 50
TRANSACTIONS, LABELS = range(2)
_SEEN, _FRAUDS = range(2)


class SavedCoverage(Struct):
    transactions: float = 0.0
    labels: float = 0.0
    window: bytes = b""  # the oldest first


class Coverage(NamedTuple):
    fading: Floats  # counts of TRANSACTIONS and LABELS
    # A class window of its own, since the model's stands still while learning is suspended.
    window: Labels
    totals: Indices  # labels _SEEN, and _FRAUDS in the window

    @classmethod
    def of(cls, saved: SavedCoverage, window_size: int) -> "Coverage":
        window = np.zeros(max(window_size, _MIN_LABELS), np.int8)
        kept = np.frombuffer(saved.window, np.int8)[-len(window) :]
        window[: len(kept)] = kept
        totals = np.array([len(kept), kept.sum()])
        return cls(np.array([saved.transactions, saved.labels]), window, totals)

    @property
    def share(self) -> float | None:
        transactions, labels = self.fading.tolist()
        return min(labels / transactions, 1.0) if transactions else None

    def save(self) -> SavedCoverage:
        window = np.roll(self.window, -self.totals[_SEEN])[::-1][: self.totals[_SEEN]][::-1]
        transactions, labels = self.fading.tolist()
        return SavedCoverage(transactions, labels, window.tobytes())


@inlined
def add_label(coverage: Coverage, label: int) -> None:
    fading, window, totals = coverage
    fading[TRANSACTIONS] *= _FADE
    fading[LABELS] = fading[LABELS] * _FADE + 1
    slot = totals[_SEEN] % len(window)
    totals[_FRAUDS] += label - window[slot]
    window[slot] = label
    totals[_SEEN] += 1


@kernel
def is_frauds_only(coverage: Coverage) -> bool:
    fading, window, totals = coverage
    n_labels = min(totals[_SEEN], len(window))
    is_lopsided = n_labels >= _MIN_LABELS and totals[_FRAUDS] > 0.9 * n_labels
    return bool(is_lopsided and fading[LABELS] < 0.5 * fading[TRANSACTIONS])
