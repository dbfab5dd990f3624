"""A retry is stopped by the rule that stopped its first attempt.

It would otherwise see that attempt in its profiles, and so escape a rule on a card's first payment.
"""

from collections import OrderedDict

import numpy as np

from csarf.engine.layout import Indices
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.core.rules import RuleSet

_MOST_ALERTS = 100_000


class Retries:
    """It goes with its rules, so a reload lets a retry be decided afresh."""

    def __init__(self, schema: Schema, rules: RuleSet) -> None:
        self._n_fields, self._decisions = len(schema.features), rules.decisions
        self._alerts: OrderedDict[int, tuple[int, int]] = OrderedDict()  # content and rule, by key

    def hold(self, batch: Batch, matches: Indices | None, remember: bool) -> Indices | None:
        """The rules' numbers, with the first attempt's where that is stricter."""
        keys, alerts = batch.keys.tolist(), self._alerts
        if matches is None and alerts.keys().isdisjoint(keys):
            return None
        matches = np.zeros(batch.size, np.int64) if matches is None else matches.copy()
        for at, (key, decision) in enumerate(
            zip(keys, self._decisions[matches].tolist(), strict=True)
        ):
            if not (decision or key in alerts):
                continue
            content = hash(
                (batch.values[at, : self._n_fields].tobytes(), batch.digests[at].tobytes())
            )
            first_content, rule = alerts.get(key, (None, 0))
            if first_content == content and self._decisions[rule] > decision:
                matches[at] = rule
            elif decision and remember:
                alerts[key] = content, int(matches[at])
                if len(alerts) > _MOST_ALERTS:
                    alerts.popitem(last=False)
        return matches
