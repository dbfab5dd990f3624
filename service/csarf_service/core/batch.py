"""The columns that pass from stage to stage. Times are seconds since the epoch."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csarf.decisions.policy import stakes
from csarf.engine.join.index import Keys
from csarf.engine.layout import Flags, Floats, Indices, Labels, Records
from csarf.engine.profiles.stream import Digests
from csarf_service.config import Schema
from csarf_service.config.values import DAY

Objects: TypeAlias = NDArray[np.object_]

UNKNOWN = -1  # of a model version that wasn't recorded, and then of the generation too
SERVED = np.dtype(
    [
        ("score", "<f8"),  # NaN until the transaction is scored
        ("ts", "<f8"),
        ("model_version", "<i8"),
        ("model_generation", "<i4"),
        ("decision", "u1"),
        ("warming_up", "?"),
        ("rule", "<u4"),  # `rule_code` of the rule that decided, or 0
        ("capped", "?"),
    ]
)


class Batch(NamedTuple):
    """Transactions and labels, a row each. A label has only the first eight columns filled."""

    ids: Objects
    keys: Keys  # a digest of each id
    times: Floats  # NaN where the schema's time field is absent
    arrivals: Floats
    labels: Labels  # LEGIT, FRAUD or UNLABELLED
    is_label: Flags
    sources: NDArray[np.uint8]  # a label's place in `labels.sources`, from 1, or 0 for none
    is_once: Flags  # a label that counts only the first time that it is sent
    values: Floats  # (rows, `Schema.columns`); a category is its hash, and NaN is missing
    categories: Objects  # (rows, categorical features) as they came, for reasons and lookups
    entities: Objects  # (rows, entity fields) as text or None; never stored or sent
    digests: Digests  # of the entities
    n_unknown_fields: Indices
    served: Records  # SERVED
    proposed: NDArray[np.uint8]  # the model's own decision, before the rules and the cap
    reasons: Objects  # tuples of Reason
    rules: Objects  # the name of the rule that decided, or None
    out_of_range: Objects  # tuples of the features whose values the model has seen nothing like
    erasures: Objects  # a label's row that is UNLABELLED has an Erasure
    first_arrivals: Floats  # where it was scored, which a served record's own arrival comes after

    @classmethod
    def of(
        cls,
        schema: Schema,
        ids: Sequence[str] | Objects = (),
        times: ArrayLike = (),
        arrivals: ArrayLike = (),
        labels: ArrayLike = (),
        values: Floats | None = None,
        keys: Keys | None = None,
    ) -> "Batch":
        """Transactions that aren't scored yet, or labels if there are no `values`."""
        size, width, is_label = len(ids), len(schema.columns), values is None
        if values is None:
            values = np.empty((size, width))
        elif values.shape[1] < width:  # the enrich stage fills these in
            own, values = values, np.empty((size, width))
            values[:, : own.shape[1]], values[:, own.shape[1] :] = own, math.nan
        served, reasons = np.zeros(size, SERVED), np.empty(size, object)
        served["score"] = math.nan
        reasons.fill(())
        arrivals = np.asarray(arrivals, np.float64)
        return cls(
            ids=np.asarray(ids, object),
            keys=keys_of(ids) if keys is None else keys,
            times=np.asarray(times, np.float64),
            arrivals=arrivals,
            labels=np.asarray(labels, np.int8),
            is_label=np.full(size, is_label),
            sources=np.zeros(size, np.uint8),
            is_once=np.zeros(size, np.bool_),
            values=values,
            categories=np.empty((size, len(schema.categorical)), object),
            entities=np.empty((size, len(schema.entity_fields)), object),
            digests=np.zeros((size, len(schema.entities)), np.uint64),
            n_unknown_fields=np.zeros(size, np.int64),
            served=served,
            proposed=np.zeros(size, np.uint8),
            reasons=reasons,
            rules=np.empty(size, object),
            out_of_range=reasons.copy(),
            erasures=np.empty(size, object),
            first_arrivals=arrivals,
        )

    @classmethod
    def concatenate(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        return cls._make(map(np.concatenate, zip(*batches, strict=True)))

    @property
    def size(self) -> int:
        return len(self.ids)

    def take(self, rows: slice | NDArray[Any]) -> "Batch":
        """By a slice, or by row numbers."""
        columns: Iterable[Any] = self
        if isinstance(rows, slice):
            return Batch(*[column[rows] for column in columns])
        return Batch(*[column.take(rows, axis=0) for column in columns])

    def where(self, is_kept: Flags) -> "Batch":
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def times_or_arrivals(self) -> Floats:
        return np.where(np.isnan(self.times), self.arrivals, self.times)

    def trusted_times(self) -> Floats:
        """A time far past the arrival is a mistake, which must not order or mature anything."""
        return np.where(self.times <= self.arrivals + DAY, self.times, math.nan)


def keys_of(ids: Iterable[str]) -> Keys:
    """Among 300 million rows, one transaction in 60 billion is mistaken for a repeat."""
    blank, digests = hashlib.blake2s(digest_size=8), []
    for id_ in ids:
        hasher = blank.copy()  # quicker than reading the arguments again
        hasher.update(id_.encode())
        digests.append(hasher.digest())
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def rule_code(name: str | None) -> int:
    """What a ledger's row holds in place of a rule's name."""
    return 0 if name is None else zlib.crc32(name.encode()) or 1


def amounts_in(values: Floats, schema: Schema) -> Floats:
    if schema.amount is None:
        return np.zeros(len(values))
    return stakes(values[:, schema.numeric.index(schema.amount)])
