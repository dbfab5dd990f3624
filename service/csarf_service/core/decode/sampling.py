"""Every field of some messages, whatever their form, for proposing or checking a schema."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from csarf_service.core.decode import connect, debezium, forms
from csarf_service.core.decode.fields import MAX_DEPTH, parse_object, too_deep
from csarf_service.core.decode.forms import Message
from csarf_service.core.decode.keys import read_key
from csarf_service.core.decode.registered.schemas import Schemas
from csarf_service.core.decode.registered.selection import KEY_FIELDS, Fields
from csarf_service.core.decode.unwrap import as_json, unwrap
from csarf_service.core.messages import InvalidMessage, Record, SkippedMessage, payloads_of

_ALL_FIELDS = Fields({}, every="any", has_envelope=True)


class Sample(NamedTuple):
    rows: list[Message]  # by dotted path. A time with a known unit is ISO 8601 text.
    records: list[Record]  # one for each row
    formats: Counter[str]
    has_envelope: bool
    refusals: Counter[str]  # by detail


def read_sample(records: Sequence[Record], schemas: Schemas | None) -> Sample:
    sample, has_envelope = Sample([], [], Counter(), False, Counter()), False
    for record, payload in zip(records, payloads_of(records), strict=True):
        if payload is None:
            continue
        try:
            read = schemas.read(payload, _ALL_FIELDS) if schemas else payload
            message = parse_object(read)
            has_envelope = has_envelope or _needs_envelope(message)
            row, schema = debezium.find_row(message, {"op"})
            sample.rows.append(dict(_cells(row, schema, "", 1)))
            sample.records.append(record)
            sample.formats[(schemas and schemas.title(payload)) or "JSON"] += 1
        except SkippedMessage:
            pass
        except (InvalidMessage, RecursionError) as error:
            sample.refusals[
                (error if isinstance(error, InvalidMessage) else too_deep()).detail
            ] += 1
    return sample._replace(has_envelope=has_envelope)


def key_ids(records: Sequence[Record], schemas: Schemas | None) -> list[str]:
    """Empty for a key that holds no id."""
    ids = [""] * len(records)
    for at, key in enumerate(as_json(unwrap([r.key for r in records], {}, schemas, KEY_FIELDS))):
        with contextlib.suppress(InvalidMessage):
            ids[at] = read_key(key)
    return ids


def _needs_envelope(message: Message) -> bool:
    is_flattened = not forms.FLATTENING_KEYS.isdisjoint(message)
    return is_flattened or forms.is_connect_wrapper(message) or forms.is_change_event(message)


def _cells(row: Message, schema: Any, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise too_deep()
    schemas = connect.field_schemas(schema)
    for key, value in row.items():
        path, own = prefix + key, schemas.get(key, {})
        is_time = str(own.get("name")) in connect.NANOSECONDS_IN_UNIT
        try:
            value = (connect.plain_time if is_time else connect.plain_value)(path, value, own)
        except InvalidMessage:
            value = None
        if type(value) is dict:
            yield from _cells(value, own, f"{path}.", depth + 1)
        else:
            yield path, None if value == connect.UNCHANGED else [] if type(value) is list else value
