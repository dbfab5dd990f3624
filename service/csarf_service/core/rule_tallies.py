"""How often each rule has decided, and how often its transactions turned out to be fraud."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csarf.engine.layout import FRAUD, UNLABELLED
from csarf_service.core.batch import rule_code
from csarf_service.core.steps import Steps

_MOST_RULES = 10_000  # with those that have been renamed or deleted


class Tally(NamedTuple):
    hits: int = 0
    graded: int = 0
    frauds: int = 0


class RuleTallies:
    """By a rule's name, so they outlast a reload and a change to the rule."""

    def __init__(self, saved: dict[int, Tally], has_ledger: bool) -> None:
        self._by_code, self._has_ledger = dict(saved), has_ledger

    def of(self, names: Iterable[str]) -> dict[str, Tally]:
        return {name: self._by_code.get(rule_code(name), Tally()) for name in names}

    def save(self) -> dict[int, Tally]:
        return dict(self._by_code)

    def add(self, steps: Steps) -> None:
        """A repeat is no hit, since only the first serving is graded."""
        if not steps.rules.any():
            return
        # Only a ledger knows an earlier transaction's rule.
        codes = steps.rules if self._has_ledger else steps.rules * steps.is_serving
        is_graded = steps.labels != UNLABELLED
        hits = Counter(codes[steps.added()[0]].tolist())
        graded = Counter(codes[is_graded & ~steps.is_reversal].tolist())
        frauds = Counter(codes[steps.labels == FRAUD].tolist())
        frauds.subtract(codes[steps.is_reversal & (steps.labels != FRAUD)].tolist())
        for code in np.unique(codes[codes != 0]).tolist():
            old = self._by_code.pop(code, Tally())  # so that the longest idle come first
            self._by_code[code] = Tally(
                old.hits + hits[code], old.graded + graded[code], old.frauds + frauds[code]
            )
        while len(self._by_code) > _MOST_RULES:
            del self._by_code[next(iter(self._by_code))]
