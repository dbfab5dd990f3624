"""Watching the inputs and the scores for changes, without labels."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csarf.engine.layout import Floats, Indices
from csarf.modelfile.envelope import Format
from csarf.profiles.names import JOIN, OF_AN_ENTITY, OF_THE_TIME
from csarf.quality.drift.columns import Column, Role
from csarf.quality.drift.monitor import WINDOW_ROWS, Monitor
from csarf.quality.drift.report import DriftReport as DriftReport
from csarf.quality.drift.report import FeatureDrift
from csarf.quality.drift.state import SavedMonitor
from csarf_service.config import Config, Schema
from csarf_service.core.batch import Batch

DRIFT = Format("drift monitor", b"CSARFDRF", version=1)

# Whether a payment is very safe or safer still changes no decision. A feature may be named score.
_SCORE = Column("", Role.SCORE, is_quantity=True, floor=0.01)
_ROWS_WORTH_COUNTING = 250
_NOT_COMPARED = "It moves with the clock or the labels, so it is not compared."


class DriftMonitor:
    def __init__(self, config: Config, saved: bytes) -> None:
        schema, self._has_time = config.fields, config.fields.time is not None
        # An entity that is also a category is watched as that.
        entities = {at: e for at, e in enumerate(schema.entities) if e not in schema.categorical}
        self._entities = list(entities)
        features = _features(schema)
        self._watched = np.flatnonzero([column is not None for column in features])
        self._others = [
            FeatureDrift(name, "distribution", 0.0, False, _NOT_COMPARED, is_derived=True)
            for name, column in zip(schema.columns, features, strict=True)
            if column is None
        ]
        columns = [
            *filter(None, features),
            *(Column(e, Role.DERIVED if JOIN in e else Role.FIELD) for e in entities.values()),
            *([Column(schema.time)] if schema.time else []),
            _SCORE,
        ]
        self._monitor = Monitor(columns, DRIFT.open(saved, SavedMonitor) if saved else None)
        self._waiting: list[tuple[NDArray[Any], ...]] = []
        self._n_waiting = 0
        self._report: tuple[int, DriftReport] | None = None

    def observe(self, batch: Batch) -> None:
        """Transactions as they were first served, here or elsewhere."""
        if not batch.size:
            return
        # A call of numpy costs more than a small batch's rows, so those are gathered first.
        self._waiting.append(
            (batch.values, batch.digests, batch.times, batch.arrivals, batch.served)
        )
        self._n_waiting += batch.size
        if self._n_waiting >= min(self._monitor.n_rows_left, _ROWS_WORTH_COUNTING):
            self._count_waiting()

    def report(self) -> DriftReport:
        monitor = self._monitor
        if not self._report or self._report[0] != monitor.n_windows:
            features = monitor.findings() + self._others
            is_drifting = any(feature.is_drifting for feature in features)
            score = features.pop([feature.name for feature in features].index(_SCORE.name))
            score = dataclasses.replace(score, name="score")
            report = DriftReport(monitor.is_ready, is_drifting, WINDOW_ROWS, features, score)
            self._report = monitor.n_windows, report
        return self._report[1]

    def save(self) -> bytes:
        self._count_waiting()
        return DRIFT.seal(self._monitor.save())

    def _count_waiting(self) -> None:
        parts, self._waiting, self._n_waiting = self._waiting, [], 0
        if not parts:
            return
        joined = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        values, digests, times, arrivals, served = joined
        # Of an entity or a time, only its presence is watched.
        presence = [digests[:, at] != 0 for at in self._entities]
        presence += [~np.isnan(times)] if self._has_time else []
        scores = np.where(served["warming_up"], math.nan, served["score"])
        others = np.column_stack([*(np.where(has, 1.0, math.nan) for has in presence), scores])

        def values_of(rows: Indices) -> Floats:
            features = values.take(rows, axis=0)
            watched = features.take(self._watched, axis=1) if self._others else features
            return np.concatenate([watched, others.take(rows, axis=0)], axis=1)

        self._monitor.observe(np.where(np.isnan(times), arrivals, times), values_of)


def _features(schema: Schema) -> list[Column | None]:
    own = [
        Column(name, is_category=name in schema.categorical, is_quantity=name == schema.amount)
        for name in schema.features
    ]
    kinds = OF_AN_ENTITY * len(schema.entities) + OF_THE_TIME
    return [*own, *map(_of_a_profile, schema.columns[len(own) :], kinds)]


def _of_a_profile(name: str, kind: str) -> Column | None:
    if kind in ("count_1h", "count_1d", "seconds_since_last"):
        return Column(name, Role.PACED, is_quantity=True, floor=1)
    if kind.startswith("count"):
        return Column(name, Role.DERIVED, is_quantity=True, floor=1)
    if "amount" in kind or "ratio" in kind:
        return Column(name, Role.DERIVED, is_quantity=True)
    return None
