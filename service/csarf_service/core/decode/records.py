"""From Kafka's records to batches, by the topic that they came from."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from csarf.engine.layout import UNLABELLED
from csarf_service.config import Kafka, Schema
from csarf_service.core.batch import Batch
from csarf_service.core.decode.columns import Decoded, Errors, convert
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.erasures import decode_erasure, is_erasure
from csarf_service.core.decode.served import decode_served
from csarf_service.core.decode.unwrap import Payloads
from csarf_service.core.messages import (
    DeadLetter,
    InvalidMessage,
    Record,
    SkippedMessage,
    SkipReason,
    payloads_of,
)

_FOREIGN = "Another kafka.group_id served it. Give each deployment its own kafka.served_topic."


class DecodedRecords(NamedTuple):
    batch: Batch
    records: Sequence[Record]  # one for each row of the batch
    dead_letters: list[DeadLetter]
    skipped: list[SkipReason]


def id_keys(schema: Schema, records: Sequence[Record]) -> list[bytes | None]:
    """The records' keys, if they hold ids."""
    return list(map(attrgetter("key"), records)) if schema.id_from_key else []


def decode_records(decoder: Decoder, kafka: Kafka, records: Sequence[Record]) -> DecodedRecords:
    """They must all be of one topic."""
    topic = records[0].topic if records else kafka.transactions_topic
    payloads = payloads_of(records)
    arrivals = list(map(attrgetter("timestamp"), records))
    keys = id_keys(decoder.schema, records)
    if topic == kafka.transactions_topic:
        batch, errors = decoder.transactions(
            payloads, arrivals, lambda at: records[at].made_id, keys=keys
        )
    elif topic == kafka.labels_topic:
        batch, errors = decode_labels(decoder, payloads, arrivals, keys)
    else:
        foreign = [at for at, r in enumerate(records) if r.group not in (None, kafka.group_id)]
        for at in foreign:
            payloads[at] = None
        batch, errors = decode_served(decoder.schema, payloads, arrivals)
        errors |= dict.fromkeys(foreign, InvalidMessage("invalid_field", _FOREIGN))
    letters, skipped = [], list[SkipReason]()
    for at, error in sorted(errors.items()):
        if isinstance(error, SkippedMessage):
            skipped.append(error.reason)
        else:
            letters.append(DeadLetter(records[at], error.fault, error.detail))
    if errors:
        records = [record for at, record in enumerate(records) if at not in errors]
    return DecodedRecords(batch, records, letters, skipped)


def decode_labels(
    decoder: Decoder, payloads: Payloads, arrivals: Sequence[float], keys: Payloads
) -> Decoded:
    """The labels topic also has the requests to forget, which stay in their places."""
    decoded = decoder.labels(payloads, arrivals, keys)
    # None of them can be read as a label, so only the refused need a look.
    places = sorted(at for at in decoded.errors if is_erasure(payloads[at]))
    if not places:
        return decoded
    faults = Errors()
    found = convert(decode_erasure, [payloads[at] for at in places], faults)
    errors = {at: error for at, error in decoded.errors.items() if at not in places}
    errors |= {places[n]: fault for n, fault in faults.items()}
    erasures = {at: erasure for at, erasure in zip(places, found, strict=True) if erasure}
    ids, own = [e.request for e in erasures.values()], [arrivals[at] for at in erasures]
    # Without a time, each is merged after all that arrived before it.
    rows = Batch.of(decoder.schema, ids, [math.nan] * len(ids), own, [UNLABELLED] * len(ids))
    rows.erasures[:] = np.fromiter(erasures.values(), object, len(ids))
    order = np.append(np.delete(range(len(payloads)), [*decoded.errors]), [*erasures]).argsort()
    return Decoded(Batch.concatenate([decoded.batch, rows]).take(order), errors)
