"""The record on the served topic: a transaction as it was scored, for the learner to grade."""

import math
from array import array
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from csarf.decisions.policy import DECISIONS, Decision
from csarf_service.config import Schema
from csarf_service.core.decode.decoder import MAX_ID_LENGTH, TIME_RANGE
from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES, parse
from csarf_service.core.messages import InvalidMessage, Record, Score, Transaction


class _Served(Struct):
    format: Literal[1]
    id: Annotated[str, Meta(min_length=1, max_length=2 * MAX_ID_LENGTH)]  # a made id may be long
    time: Annotated[float, Meta(ge=TIME_RANGE[0], le=TIME_RANGE[1])] | None
    # By name, since instances may briefly differ in their schemas.
    numbers: dict[str, float]
    categories: dict[str, Annotated[int, Meta(ge=0, lt=2**32)]]
    label: Annotated[int, Meta(ge=-1, le=1)]
    score: Annotated[float, Meta(ge=0, le=1)]
    decision: Decision


_DECODER = msgspec.json.Decoder(_Served)


def encode_served(
    schema: Schema, transactions: Sequence[Transaction], scores: Sequence[Score]
) -> list[tuple[str, bytes]]:
    """Each one's key and value."""
    records = []
    for transaction, score in zip(transactions, scores, strict=True):
        values = iter(transaction.values)
        numbers = {name: v for name, v in zip(schema.numeric, values, strict=False) if v == v}
        codes = {name: int(v) for name, v in zip(schema.categorical, values, strict=True) if v == v}
        time, label = transaction.time, transaction.label
        served = _Served(1, score.id, time, numbers, codes, label, score.score, score.decision)
        records.append((score.id, msgspec.json.encode(served)))
    return records


def decode_served(schema: Schema, record: Record) -> Transaction:
    served: _Served = parse(record.value, _DECODER, MAX_MESSAGE_BYTES)
    values = [served.numbers.get(name, math.nan) for name in schema.numeric]
    values += [float(served.categories.get(name, math.nan)) for name in schema.categorical]
    if all(map(math.isnan, values)):
        raise InvalidMessage("no_features", "The record was served under another schema.")
    outcome = served.score, DECISIONS.index(served.decision)
    return Transaction(
        served.id, served.time, record.timestamp, array("d", values), served.label, served=outcome
    )
