"""The decide stage: from a model's scores to what is served, with the reasons for each alert."""

import itertools
import math
from typing import Any

import numpy as np

from csarf.decisions.alert_cap import AlertCap
from csarf.decisions.policy import APPROVE, Policy
from csarf.engine.layout import FRAUD, LEGIT, Floats
from csarf.forest.explanation import Explanation
from csarf_service.config import Config
from csarf_service.core.batch import SERVED, Batch, amounts_in
from csarf_service.core.decode.values import shown
from csarf_service.core.messages import Reason
from csarf_service.core.retries import Retries
from csarf_service.core.rules import RuleSet
from csarf_service.core.score import Predictions

TRUSTED_AFTER_LEGIT, TRUSTED_AFTER_FRAUDS = 100, 10
MAX_REASONS = 3

SavedCap = tuple[int, list[tuple[int, float, bool]]]


class Decider:
    """Serves one stream of transactions. Its cap on alerts goes by what it has served itself."""

    def __init__(self, config: Config, saved: SavedCap | None = None) -> None:
        self._schema, self._shows_values = config.fields, config.reasons.values
        self._columns = {name: column for column, name in enumerate(config.fields.columns)}
        self._configure(config, saved)

    def reconfigure(self, config: Config) -> None:
        """The cap keeps its recent history, or each reload would hand out a new budget."""
        self._configure(config, self.save())

    def save(self) -> SavedCap | None:
        return (cap.n_seen, list(cap.recent)) if (cap := self._policy.cap) else None

    def may_flag_above(self, values: Floats) -> Floats:
        return self._policy.may_flag_above(self._amounts(values))

    def decide(self, batch: Batch, predictions: Predictions, remember: bool = True) -> Batch:
        (scores, is_fraud, explanations, *_), n_learned, generation, *_ = predictions
        decisions, worths = self._policy.propose(scores, is_fraud, self._amounts(batch.values))
        proposed, legit, frauds = decisions.copy(), n_learned[:, LEGIT], n_learned[:, FRAUD]
        served = np.zeros(batch.size, SERVED)
        rules, names = self._rules, batch.rules
        matches = rules.match(batch, scores) if rules else None
        if cap := self._policy.cap:
            if matches is not None:
                decisions[matches > 0] = APPROVE  # so that they spend none of the cap
            uncapped = decisions.copy()
            cap.apply(decisions, worths, remember)
            served["capped"] = uncapped != decisions
        if self._retries:  # after the cap, which is saved and so mustn't depend on this
            matches = self._retries.hold(batch, matches, remember)
        if rules and matches is not None:
            served["capped"] &= matches == 0
            decisions = np.where(matches, rules.decisions[matches], decisions)
            served["rule"], names = rules.codes[matches], rules.names[matches]
        served["score"], served["decision"] = scores, decisions
        served["ts"] = batch.times_or_arrivals()
        served["model_version"], served["model_generation"] = legit + frauds, generation
        served["warming_up"] = is_warming_up(legit, frauds)
        reasons = batch.reasons.copy()
        for row, explanation in explanations.items():
            if decisions[row]:
                reasons[row] = self._reasons(batch, row, explanation)
        return batch._replace(served=served, proposed=proposed, reasons=reasons, rules=names)

    def _configure(self, config: Config, saved: SavedCap | None) -> None:
        rate = config.model.max_alert_rate
        self._policy = Policy(config.savings, AlertCap(rate, *saved or ()) if rate else None)
        self._rules = RuleSet(config) if config.rules else None
        has_profiles = bool(self._schema.entities)
        self._retries = Retries(self._schema, self._rules) if self._rules and has_profiles else None

    def _amounts(self, values: Floats) -> Floats:
        return amounts_in(values, self._schema) if self._policy.savings else np.zeros(len(values))

    def _reasons(self, batch: Batch, row: int, explanation: Explanation) -> tuple[Reason, ...]:
        largest = itertools.islice(explanation.contributions.items(), MAX_REASONS)
        reasons = tuple(Reason(feature=str(name), contribution=c) for name, c in largest if c > 0)
        n_numeric, n_own = len(self._schema.numeric), len(self._schema.features)
        for reason in reasons if self._shows_values else ():
            column = self._columns.get(reason.feature)
            if column is None or math.isnan(batch.values[row, column]):
                reason.value = None
            elif column < n_numeric:
                reason.value = batch.values.item(row, column)
            elif column < n_own:
                reason.value = shown(batch.categories[row, column - n_numeric])
            else:  # a fading sum's further digits mean nothing to a reader
                reason.value = float(f"{round(batch.values.item(row, column), 6):.7g}")
        return reasons


def is_warming_up(n_legit: Any, n_frauds: Any) -> Any:
    """Of two counts, or of two arrays of them."""
    return (n_legit < TRUSTED_AFTER_LEGIT) | (n_frauds < TRUSTED_AFTER_FRAUDS)
