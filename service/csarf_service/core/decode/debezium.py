"""From Debezium's change events to the plain rows that they carry."""

import re
from collections.abc import Iterable, Sequence, Set
from typing import Any

from csarf_service.core.decode import connect, forms
from csarf_service.core.decode.fields import Wanted, parse_object
from csarf_service.core.decode.forms import Message
from csarf_service.core.messages import InvalidMessage, SkippedMessage

BASE64 = re.compile(r"(?=.)(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_MOST_DAYS = 100_000  # the year 2243, or as seconds the second day of 1970
_LONGEST_DECIMAL = 16  # in base64, for 28 digits. A UUID takes 24.
_KEEP_SCHEMAS = "value.converter.schemas.enable=true"


class DebeziumReader:
    """The names are paths within a row."""

    def __init__(self, wanted: Wanted, numeric: Sequence[str], time: str | None) -> None:
        self._wanted, self._time = wanted, time and time.casefold()
        self._numeric = {name.casefold() for name in numeric}
        self._markers = forms.MARKER_KEYS - wanted.top_level

    def row_of(self, message: forms.Payload) -> Message:
        row, schema = find_row(message, self._wanted.top_level)
        for key in self._markers:  # or a column called `op` would be taken for an envelope's
            row.pop(key, None)
        self._convert(row, schema, "")
        return row

    def _convert(self, row: Message, schema: Any, prefix: str) -> None:
        """Only the wanted fields, so that an odd value in another column costs nothing."""
        schemas = connect.field_schemas(schema)
        for key, value in row.items():
            path = prefix + key.casefold()
            if path in self._wanted.by_folded:
                row[key] = self._plain_value(path, value, schemas.get(key, {}))
            elif path in self._wanted.parents and type(value) is dict:
                self._convert(value, schemas.get(key), f"{path}.")
            elif path in self._wanted.parents and type(value) is str and value.startswith("{"):
                row[key] = parse_object(value.encode())  # a json or jsonb column comes as text

    def _plain_value(self, path: str, value: Any, schema: dict[str, Any]) -> Any:
        name = self._wanted.by_folded[path][0]
        if value == connect.UNCHANGED:
            return None
        is_time = path == self._time
        if schema.get("name") in connect.TIMES_AS_TEXT and (is_time or path in self._numeric):
            return connect.time_in_text(name, value, as_seconds=not is_time)
        if is_time:
            if not schema and type(value) is int and abs(value) < _MOST_DAYS:
                detail = f"The field {name!r} may be a date in days. In Debezium, set"
                remedy = f"{_KEEP_SCHEMAS}, or for Protobuf time.precision.mode=connect"
                raise InvalidMessage("wrong_format", f"{detail} {remedy}.", name)
            return connect.plain_time(name, value, schema)
        value = connect.plain_value(name, value, schema)
        # Even "1234" is base64, of -2,658,824.
        is_text_for_number = path in self._numeric and type(value) is str
        if is_text_for_number and schema.get("type") != "string" and BASE64.fullmatch(value):
            raise unscaled_decimal(name)
        return value


def are_unscaled_decimals(cells: Iterable[Any]) -> bool:
    """Any one may be real text, but hardly a whole column of short base64 with some padding."""
    given = [cell for cell in cells if cell is not None and cell != ""]
    if not all(
        type(c) is str and len(c) <= _LONGEST_DECIMAL and BASE64.fullmatch(c) for c in given
    ):
        return False
    return any(cell.endswith("=") for cell in given)


def unscaled_decimal(name: str) -> InvalidMessage:
    detail = (
        f"The field {name!r} may be a decimal in base64, and no schema gives its scale. "
        f"In Debezium, set decimal.handling.mode=double, or {_KEEP_SCHEMAS}."
    )
    return InvalidMessage("wrong_format", detail, name)


def find_row(event: forms.Payload, named: Set[str]) -> tuple[Message, Any]:
    """With its Connect schema, if it has one. `named` has the top-level keys that are read."""
    if event is None or event == b"null":
        raise SkippedMessage("tombstone")
    message, schema = parse_object(event), None
    if forms.is_connect_wrapper(message):
        if message["payload"] is None:
            raise SkippedMessage("tombstone")
        message, schema = _as_row("payload", message["payload"]), message.get("schema")
    if forms.is_delete(message, named):
        raise SkippedMessage("delete")
    if not forms.is_change_event(message):
        return message, schema
    if message["op"] in ("t", "m"):
        raise SkippedMessage("truncate" if message["op"] == "t" else "log_message")
    return _as_row("after", message.get("after")), connect.field_schemas(schema).get("after")


def _as_row(key: str, value: Any) -> Message:
    if type(value) is str and value.startswith("{"):
        return parse_object(value.encode())
    if type(value) is not dict:
        raise InvalidMessage("malformed", f"The message has no row under {key!r}.", key)
    return value
