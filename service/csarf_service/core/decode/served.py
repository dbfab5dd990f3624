"""The record on the served topic: a transaction as it was scored, for the learner to grade."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from csarf.decisions.policy import DECISIONS, Decision
from csarf.inputs.times import TIME_RANGE
from csarf.profiles.names import OF_AN_ENTITY, OF_THE_TIME, feature_names
from csarf_service.config import Schema
from csarf_service.core.batch import UNKNOWN, Batch, rule_code
from csarf_service.core.decode.columns import Decoded, Errors, convert
from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES, parse
from csarf_service.core.decode.values import MAX_ID_LENGTH, shown
from csarf_service.core.messages import InvalidMessage, Reason

_Time = Annotated[float, Meta(ge=TIME_RANGE[0], le=TIME_RANGE[1])]


class _Profiles(Struct, gc=False):
    digests: dict[str, Annotated[int, Meta(ge=0)]]  # by entity
    features: bytes  # little-endian doubles, in the order of those entities' `feature_names`
    arrival: float | None = None  # to tell whether it came before its entity was forgotten


class _Served(Struct, gc=False):
    format: Literal[1, 2]  # 2 has profiles, so a learner that would drop them refuses it
    id: Annotated[str, Meta(min_length=1, max_length=2 * MAX_ID_LENGTH)]  # a made id may be long
    time: _Time | None
    # By name, since instances may briefly differ in their schemas.
    numbers: dict[str, float]
    categories: dict[str, Annotated[int, Meta(ge=0, lt=2**32)]]
    label: Annotated[int, Meta(ge=-1, le=1)]
    score: Annotated[float, Meta(ge=0, le=1)]
    decision: Decision
    # For lookups only, so a record may lack them.
    ts: _Time | None = None
    model_version: Annotated[int, Meta(ge=UNKNOWN, lt=2**62)] = UNKNOWN
    model_generation: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    warming_up: bool = False
    reasons: tuple[Reason, ...] = ()
    texts: dict[str, str | bool] = {}
    profiles: _Profiles | UnsetType = UNSET
    rule: Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | UnsetType = UNSET
    capped: bool | UnsetType = UNSET
    out_of_range: tuple[str, ...] | UnsetType = UNSET
    proposed: Decision | UnsetType = UNSET  # the model's own, if a rule or the cap changed it


_DECODER = msgspec.json.Decoder(_Served)
_BLANK = _Served(1, "", None, {}, {}, 0, 0, "approve")


def encode_served(schema: Schema, batch: Batch) -> list[bytes]:
    records, n_numeric, n_own = [], len(schema.numeric), len(schema.features)
    own = batch.values[:, :n_own]
    columns = batch.ids, batch.times, batch.labels, own, batch.categories, batch.served
    remarks = batch.reasons, batch.rules, batch.out_of_range, batch.proposed
    for id_, time, label, values, texts, served, reasons, rule, out_of_range, proposed in zip(
        *(column.tolist() for column in (*columns, *remarks)), strict=True
    ):
        score, ts, version, generation, decision, warming_up, _, capped = served
        numbers = {name: v for name, v in zip(schema.numeric, values, strict=False) if v == v}
        categories = zip(schema.categorical, values[n_numeric:], texts, strict=True)
        known = [category for category in categories if category[1] == category[1]]
        codes = {name: int(code) for name, code, _ in known}
        record = _Served(1, id_, time, numbers, codes, label, score, DECISIONS[decision], ts)
        record.model_version, record.model_generation = version, generation
        record.warming_up, record.reasons = warming_up, reasons
        record.texts = {name: shown(text) for name, _, text in known}
        if rule or capped or out_of_range:
            record.rule, record.capped, record.out_of_range = rule or UNSET, capped, out_of_range
        if proposed != decision:
            record.proposed = DECISIONS[proposed]
        records.append(record)
    if schema.entities:
        entities, features = schema.entities, batch.values[:, n_own:]
        parts = batch.digests.tolist(), features, batch.arrivals.tolist()
        for record, digests, row, arrival in zip(records, *parts, strict=True):
            named = dict(zip(entities, digests, strict=True))
            record.format, record.profiles = 2, _Profiles(named, row.tobytes(), arrival)
    return list(map(msgspec.json.encode, records))  # which writes a NaN time as null


def decode_served(
    schema: Schema, payloads: Sequence[bytes | None], arrivals: Sequence[float]
) -> Decoded:
    errors = Errors()
    parsed = convert(lambda payload: parse(payload, _DECODER, MAX_MESSAGE_BYTES), payloads, errors)
    records: list[_Served] = [record or _BLANK for record in parsed]
    cells: list[Any] = []
    for record in records:
        cells += map(record.numbers.get, schema.numeric)
        cells += map(record.categories.get, schema.categorical)
    values = np.fromiter(cells, np.float64, len(cells)).reshape(len(records), len(schema.features))
    for at in np.flatnonzero(np.isnan(values).all(axis=1)).tolist():
        detail = "The record was served under another schema."
        errors.setdefault(at, InvalidMessage("no_features", detail))

    times = [math.nan if record.time is None else record.time for record in records]
    ids, labels = [record.id for record in records], [record.label for record in records]
    batch = Batch.of(schema, ids, times, arrivals, labels, values)
    batch.served[:] = [
        (
            r.score,
            next(time for time in (r.ts, r.time, arrived) if time is not None),
            r.model_version,
            r.model_generation,
            DECISIONS.index(r.decision),
            r.warming_up,
            rule_code(r.rule) if r.rule else 0,
            bool(r.capped),
        )
        for r, arrived in zip(records, arrivals, strict=True)
    ]
    batch.proposed[:] = [
        DECISIONS.index(r.proposed or ("review" if r.capped else r.decision)) for r in records
    ]
    batch.reasons[:] = np.fromiter((record.reasons for record in records), object, len(records))
    batch.rules[:] = [record.rule or None for record in records]
    batch.out_of_range[:] = np.fromiter((r.out_of_range or () for r in records), object, batch.size)
    for at, name in enumerate(schema.categorical):
        batch.categories[:, at] = [record.texts.get(name) for record in records]
    if schema.entities:
        profiles = convert(functools.partial(_read_profiles, schema), records, errors)
        firsts = [(r.profiles and r.profiles.arrival) or math.inf for r in records]
        batch = batch._replace(first_arrivals=np.minimum(batch.arrivals, firsts))
        if rows := [at for at, found in enumerate(profiles) if found]:
            digests, features = zip(*(profiles[at] for at in rows), strict=True)
            batch.digests[rows] = np.array(digests, np.uint64)
            matrix = np.frombuffer(b"".join(features), "<f8").reshape(len(rows), -1)
            batch.values[rows, len(schema.features) :] = matrix
    return Decoded.of(batch, errors)


def _read_profiles(schema: Schema, record: _Served) -> tuple[list[int], bytes] | None:
    """As this schema orders them, though the scorer's may have other entities."""
    if record.profiles is UNSET:
        return None
    digests, features = record.profiles.digests, record.profiles.features
    n_features = len(digests) * len(OF_AN_ENTITY) + len(OF_THE_TIME)
    if not digests or len(features) != 8 * n_features or max(digests.values()) >= 2**64:
        raise InvalidMessage("malformed", "The record's profiles are damaged.")
    if tuple(digests) != schema.entities:
        named = dict(zip(feature_names(list(digests)), np.frombuffer(features, "<f8"), strict=True))
        wanted = [named.get(name, math.nan) for name in feature_names(schema.entities)]
        features = np.array(wanted, "<f8").tobytes()
    return [digests.get(entity, 0) for entity in schema.entities], features
