"""The logical types of Kafka Connect and Debezium, as Connect's JSON converter writes them."""

import base64
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from csarf_service.core.decode.values import invalid, read_time
from csarf_service.core.messages import InvalidMessage

PREFIXES = "org.apache.kafka.connect.data.", "io.debezium."  # of the logical types' names
UNCHANGED = "__debezium_unavailable_value"  # a large value that an update didn't touch
NO_TIME_OF_DAY = "a finite timestamp or date, and not a time of day"
DECIMAL = "org.apache.kafka.connect.data.Decimal"
_MAX_SCALE = 1000  # PostgreSQL's most. A power of ten without a limit could take minutes.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TIMES_AS_TEXT = tuple(
    f"io.debezium.time.{n}" for n in ("IsoDate", "IsoTimestamp", "ZonedTimestamp")
)
NANOSECONDS_IN_UNIT = {
    "org.apache.kafka.connect.data.Date": 86_400 * 10**9,
    "org.apache.kafka.connect.data.Timestamp": 10**6,
    "io.debezium.time.Date": 86_400 * 10**9,
    "io.debezium.time.Timestamp": 10**6,
    "io.debezium.time.MicroTimestamp": 10**3,
    "io.debezium.time.NanoTimestamp": 1,
}


def field_schemas(schema: Any) -> dict[str, dict[str, Any]]:
    """Of a struct, by name. Anything else has none."""
    fields = schema.get("fields") if type(schema) is dict else None
    if type(fields) is not list:
        return {}
    return {f["field"]: f for f in fields if type(f) is dict and type(f.get("field")) is str}


def plain_value(name: str, value: Any, schema: dict[str, Any]) -> Any:
    """A decimal becomes a number, and a time or date becomes seconds since the epoch."""
    if type(value) is dict and is_variable_decimal(value):
        return _decimal(name, value["value"], value["scale"])
    kind = str(schema.get("name"))
    if kind == DECIMAL and type(value) is str:  # under decimal.format=NUMERIC it is a number
        parameters = schema.get("parameters")
        return _decimal(name, value, parameters.get("scale") if type(parameters) is dict else None)
    if kind in NANOSECONDS_IN_UNIT and type(value) is int and value.bit_length() <= 64:
        return value * NANOSECONDS_IN_UNIT[kind] / 10**9
    return value


def plain_time(name: str, value: Any, schema: dict[str, Any]) -> Any:
    """A count in a known unit becomes ISO 8601 text, so that its unit is never guessed."""
    kind = schema.get("name")
    if kind is None or type(value) is not int:
        return plain_value(name, value, schema)
    try:
        microseconds = value * NANOSECONDS_IN_UNIT[str(kind)] // 1000
        return (EPOCH + timedelta(microseconds=microseconds)).isoformat()
    except (KeyError, OverflowError):
        raise invalid(name, NO_TIME_OF_DAY) from None


def time_in_text(name: str, value: Any, as_seconds: bool) -> Any:
    if type(value) is str and "T" not in value:
        value = value.removesuffix("Z")  # which ISO 8601 doesn't allow on a date
    return read_time(name, value) if as_seconds and value is not None else value


def is_variable_decimal(names: Iterable[str]) -> bool:
    """Whether a struct with these fields is Debezium's VariableScaleDecimal."""
    return set(names) == {"scale", "value"}


def decimal_number(name: str, unscaled: bytes, scale: int) -> int | float:
    """The bytes are big-endian, in two's complement. A whole number, such as an id, stays exact."""
    if 0 < len(unscaled) <= _MAX_SCALE and abs(scale) <= _MAX_SCALE:
        number, divisor = int.from_bytes(unscaled, signed=True), 1
        if scale < 0:
            number *= 10**-scale
        else:
            divisor = 10**scale
        try:
            return number / divisor if number % divisor else number // divisor
        except OverflowError:
            pass
    raise invalid(name, "a decimal of a size that a number can have")


def _decimal(name: str, text: Any, scale: Any) -> int | float:
    try:
        return decimal_number(name, base64.b64decode(text, validate=True), int(scale))
    except (TypeError, ValueError, OverflowError, InvalidMessage):
        raise invalid(name, "a decimal in base64, with its scale") from None
