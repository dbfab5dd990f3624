"""One field of a message, from what JSON made of it to what the pipeline takes."""

import contextlib
import math
import re
from typing import Any

from csarf.engine.layout import UNLABELLED
from csarf.errors import InputError
from csarf.inputs.encoding import category_code
from csarf.inputs.labels import same
from csarf.inputs.times import epoch_seconds
from csarf.profiles import digests
from csarf_service.config import Schema
from csarf_service.core.decode.fields import MAX_STRING
from csarf_service.core.messages import InvalidMessage

MAX_ID_LENGTH = _MAX_SHOWN_LENGTH = 256

# Go's and .NET's time that was never set.
_ZERO_TIME = re.compile(r"0001-01-01([T ]00:00:00(\.0+)?(Z|\+00:00)?)?")
AVRO_TYPES = {"boolean", "int", "long", "float", "double", "string"}
# Counts of these units are taken from 1980 to 2200. As milliseconds they would be past 9999.
_FINE_UNITS = (10**6, 10**9)
_FINE_FROM, _FINE_UNTIL = 315_532_800, 7_258_118_400


def read_label(schema: Schema, value: Any) -> int:
    if value is None or value == "":
        return UNLABELLED
    with contextlib.suppress(InputError):
        return int(schema.classes.read(value)[0])
    if schema.unlabelled is not None and same(value, schema.unlabelled):
        return UNLABELLED
    legit, fraud = schema.classes.values
    expected = "true/false or 1/0" if schema.positive is None else f"{fraud!r} or {legit!r}"
    raise invalid(schema.label, expected, value)


def invalid(name: str, expected: str, value: Any = None) -> InvalidMessage:
    detail = f"The field {name!r} must be {expected}."
    if type(value) is dict and len(value) == 1 and value.keys() <= AVRO_TYPES:
        path = f"{name}.{next(iter(value))}"
        detail += f" It is an Avro union: in schema.paths, give it the path {path!r}."
    elif type(value) is dict:
        detail += " It is an object: in schema.paths, give the path of a field within it."
    elif type(value) is str and value.endswith("="):
        detail += " If it is a decimal from Debezium, set decimal.handling.mode=double there."
    return InvalidMessage("invalid_field", detail, name)


def read_number(name: str, value: Any) -> float:
    if value is None or value == "":
        return math.nan
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (type(value) is str and len(value) > MAX_STRING):
        raise invalid(name, "a finite number, or null", value)
    return number


def read_category(name: str, value: Any) -> float:
    if value is None:
        return math.nan
    if type(value) in (dict, list) or (type(value) is str and len(value) > MAX_STRING):
        raise invalid(name, f"a number, or text of at most {MAX_STRING:,} characters", value)
    return category_code(value)


def read_entity(name: str, value: Any) -> str | None:
    try:
        return digests.entity_text(name, value)
    except InputError:
        raise invalid(name, digests.EXPECTED, value) from None


def read_id(name: str, value: Any) -> str:
    """17 and "17" are one id. An absent one is empty."""
    if type(value) is str and len(value) <= MAX_ID_LENGTH:
        return value
    if value is None:
        return ""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is not int or len(str(value)) > MAX_ID_LENGTH:
        raise invalid(name, f"a whole number, or text of at most {MAX_ID_LENGTH} characters", value)
    return str(value)


def read_time(name: str, value: Any) -> float:
    try:
        return epoch_seconds(name, value)
    except InputError:
        if type(value) is str and _ZERO_TIME.fullmatch(value):
            return math.nan
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        for per_second in _FINE_UNITS:
            if _FINE_FROM <= (seconds := int(value) / per_second) < _FINE_UNTIL:
                return seconds
    expected = "an ISO 8601 time, or seconds, milli-, micro- or nanoseconds since the epoch"
    raise invalid(name, expected, value)


def shown(category: Any) -> str | bool:
    """A category as reasons and lookups give it, short enough that a score fits in a message."""
    return category if type(category) is bool else str(category)[:_MAX_SHOWN_LENGTH]
