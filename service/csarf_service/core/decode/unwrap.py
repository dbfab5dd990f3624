"""From a topic's messages to plain rows: out of a registry's framing, and of envelopes."""

from collections.abc import Sequence

import msgspec

from csarf_service.core.decode.columns import Errors
from csarf_service.core.decode.debezium import DebeziumReader
from csarf_service.core.decode.fields import too_deep
from csarf_service.core.decode.forms import Payload
from csarf_service.core.decode.registered.schemas import Schemas
from csarf_service.core.decode.registered.selection import Fields
from csarf_service.core.messages import InvalidMessage

Payloads = Sequence[bytes | None]

_ENCODE = msgspec.json.Encoder().encode


def unwrap(
    payloads: Payloads,
    errors: Errors,
    schemas: Schemas | None,
    fields: Fields,
    events: DebeziumReader | None = None,
) -> Sequence[Payload]:
    """A message that has an error becomes `{}`."""
    if not (schemas or events):
        return payloads
    rows: list[Payload] = []
    for payload in payloads:
        try:
            row = schemas.read(payload, fields) if schemas else payload
            if events and type(row) is bytes:  # it stays JSON, whose limits are checked later
                rows.append(_ENCODE(events.row_of(row)))
            else:
                rows.append(events.row_of(row) if events else row)
        except (InvalidMessage, RecursionError) as error:
            errors.setdefault(len(rows), error if isinstance(error, InvalidMessage) else too_deep())
            rows.append(b"{}")
    return rows


def as_json(rows: Sequence[Payload]) -> Payloads:
    return [row if row is None or type(row) is bytes else _ENCODE(row) for row in rows]
