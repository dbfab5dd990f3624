"""Recognising what Debezium and Kafka Connect write, so that it is never taken for a plain row."""

from collections.abc import Set
from typing import Any

from csarf_service.core.messages import InvalidMessage

Message = dict[str, Any]
Payload = bytes | Message | None  # JSON, or the row that Avro or Protobuf has given

# What Debezium adds to a row that it flattens. ksqlDB turns names into capitals.
FLATTENING_KEYS = frozenset({"__deleted", "__op", "__DELETED", "__OP"})
# A message with none of these is a plain row.
MARKER_KEYS = FLATTENING_KEYS | {"op", "before", "after", "payload"}

_OPERATIONS = ("c", "r", "u", "d", "t", "m")
_EVENT_KEYS = {"op", "source", "transaction", "message", "ts_ms", "ts_us", "ts_ns"}
_REMEDY = 'To read these from Kafka, set schema.envelope = "debezium".'


def is_connect_wrapper(message: Message) -> bool:
    return "payload" in message and message.keys() <= {"schema", "payload"}


def is_change_event(message: Message) -> bool:
    """A payment may have fields of these names too, such as its balance `before` and `after`."""
    if message.get("op") not in _OPERATIONS:
        return False
    if rows := [message[key] for key in ("before", "after") if key in message]:
        return all(
            row is None or type(row) is dict or (type(row) is str and row.startswith("{"))
            for row in rows
        )
    return message.keys() <= _EVENT_KEYS and type(message.get("source", {})) is dict


def is_delete(message: Message, named: Set[str]) -> bool:
    """`named` has the top-level keys that the schema reads. Its own `op` may mean a debit."""
    if marks := [message[key] for key in FLATTENING_KEYS if key in message]:
        return any(mark in (True, "true", "d") for mark in marks)
    return message.get("op") == "d" and ("op" not in named or is_change_event(message))


def require_plain(message: Message, named: Set[str]) -> None:
    """Dotted names may reach into an envelope, though never into a delete."""
    named = {*named, "op"}  # nothing says that this is Debezium's, so a plain row's `op` is its own
    if is_connect_wrapper(message):
        if "payload" not in named:
            raise _refusal("The message is in Kafka Connect's wrapper of schema and payload.")
        if type(message["payload"]) is dict and is_delete(message["payload"], named):
            raise _refusal("The message is a Debezium delete, which is never learned.")
    elif is_delete(message, named):
        raise _refusal("Its __deleted or op field marks the message as a Debezium delete.")
    elif is_change_event(message) and named.isdisjoint({"before", "after"}):
        raise _refusal("The message is a Debezium change event.")


def _refusal(cause: str) -> InvalidMessage:
    return InvalidMessage("wrong_format", f"{cause} {_REMEDY}")
