"""Taking transactions and entities out of a learner's memory. Its files follow at the next save."""

import math
from typing import NamedTuple

import numpy as np

from csarf.engine.join.index import Keys
from csarf.engine.layout import Floats
from csarf.engine.profiles.stream import Digests
from csarf.engine.profiles.sums import rescale
from csarf.forest.model import Model
from csarf.inputs.features import Rows
from csarf.profiles.names import JOIN
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.core.ledger.ledger import Ledger
from csarf_service.core.messages import Erasure

_MOST_ENTITIES = 10_000


class Forgotten(NamedTuple):
    transactions: int
    profiles: int


class Erased(NamedTuple):
    request: str
    forgotten: Forgotten
    keys: Keys
    examples: Rows  # as the model saw them, so that its earlier versions can drop them too


class ForgottenEntities:
    """When each was forgotten, since a scorer that lags can still bring its earlier payments."""

    def __init__(self, saved: dict[int, float]) -> None:
        self._times = dict(saved)
        self._latest = max(saved.values(), default=-math.inf)

    def save(self) -> dict[int, float]:
        return dict(self._times)

    def add(self, digest: int, time: float) -> None:
        if digest:
            self._times[digest] = max(self._times.pop(digest, time), time)
            self._latest = max(self._latest, time)
        if len(self._times) > _MOST_ENTITIES:
            del self._times[next(iter(self._times))]

    def late_keys(self, batch: Batch) -> Keys:
        """Of the transactions that came before their entity was forgotten."""
        rows = np.flatnonzero(batch.first_arrivals < self._latest)
        if len(rows):
            digests = batch.digests[rows]
            times = [self._times.get(digest, -math.inf) for digest in digests.ravel().tolist()]
            rows = rows[batch.first_arrivals[rows] < np.reshape(times, digests.shape).max(axis=1)]
        return batch.keys[rows]


def find_rows(erasure: Erasure, ledger: Ledger) -> tuple[Keys, Digests]:
    """The ids' keys, and the digests of the entity and of those that join it with others."""
    if not erasure.digest:
        return np.array(erasure.keys, np.uint64), np.zeros(0, np.uint64)
    digest = np.uint64(erasure.digest)
    keys, digests = ledger.rows_on_disk.find_entity(digest)
    return keys, np.unique(np.append(_joined(erasure, ledger.schema, digests), digest))


def _joined(erasure: Erasure, schema: Schema, digests: Digests) -> Digests:
    """A row from before a change of `schema.entities` may have other entities in these columns."""
    entities, fields = schema.entities, set(erasure.entity.split(JOIN))
    if erasure.entity not in entities or digests.shape[1] < len(entities):
        return np.zeros(0, np.uint64)
    rows = digests[digests[:, entities.index(erasure.entity)] == erasure.digest]
    joined = rows[:, [at for at, name in enumerate(entities) if fields < set(name.split(JOIN))]]
    return np.extract(joined, joined)


def as_examples(schema: Schema, values: Floats) -> Rows:
    rescale(values, len(schema.features), len(schema.entities))
    return Rows(schema.kinds, values)


def drop_examples(model: Model, keys: Keys, examples: Rows) -> bool:
    """From those that a model keeps whole. Returns whether it had any."""
    has_changed = bool(model.booster and model.booster.forget(keys))
    if model.interleaver and model.features.all and len(examples.values):  # which has no keys
        has_changed |= model.interleaver.forget(model.features.align(*examples))
    return has_changed
