"""From a topic's messages to plain JSON rows: out of a registry's framing, and of envelopes."""

from collections.abc import Sequence

import msgspec

from csarf_service.core.decode.columns import Errors
from csarf_service.core.decode.debezium import DebeziumReader
from csarf_service.core.decode.fields import too_deep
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
) -> Payloads:
    """A message that has an error becomes `{}`."""
    if not (schemas or events):
        return payloads
    rows: list[bytes | None] = []
    for payload in payloads:
        try:
            row = schemas.read(payload, fields) if schemas else payload
            row = events.row_of(row) if events else row
            rows.append(row if row is None or type(row) is bytes else _ENCODE(row))
        except (InvalidMessage, RecursionError) as error:
            errors.setdefault(len(rows), error if isinstance(error, InvalidMessage) else too_deep())
            rows.append(b"{}")
    return rows
