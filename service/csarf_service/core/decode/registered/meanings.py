"""From a typed value to the JSON value that means the same, for the role that its field has.

Each function returns the conversion for one field, so that the choice is made once for a schema.
"""

import base64
import functools
import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from csarf.inputs.times import MILLISECONDS_FROM
from csarf_service.core.decode import connect, values
from csarf_service.core.decode.registered.float32 import shortest
from csarf_service.core.decode.registered.selection import Selection
from csarf_service.core.messages import InvalidMessage

Convert = Callable[[Any], Any]

_YEAR_ONE = -62_135_596_800  # Go's and .NET's time that was never set


def _lenient(choose: Callable[..., Convert]) -> Callable[..., Convert]:
    """A field that is only looked at is null where another would be refused."""

    @functools.wraps(choose)
    def choose_leniently(place: Selection, *arguments: Any) -> Convert:
        convert = choose(place, *arguments)

        def convert_or_drop(value: Any) -> Any:
            try:
                return convert(value)
            except InvalidMessage:
                return None

        return convert_or_drop if place.role == "any" else convert

    return choose_leniently


def not_finite(place: Selection) -> InvalidMessage:
    return values.invalid(place.path, "a finite number, or null")


@_lenient
def double(place: Selection) -> Convert:
    """JSON has no NaN or infinity, and would turn them into a missing value."""

    def convert(number: float) -> float:
        if math.isfinite(number):
            return number
        raise not_finite(place)

    return convert


@_lenient
def float32(place: Selection) -> Convert:
    """As the shortest decimal that gives it, like JSON writers: 12.1, and not 12.100000381."""

    def convert(number: float) -> float:
        if math.isfinite(number):
            return shortest(number)
        raise not_finite(place)

    return convert


def boolean(place: Selection) -> Convert:
    return int if place.role == "number" else bool


def text(place: Selection) -> Convert | None:
    """None where it stays as it is. Declared text is never a decimal in base64."""

    def convert(text: str) -> float | None:
        is_absent = text in ("", connect.UNCHANGED)
        return None if is_absent else values.read_number(place.path, text)

    return convert if place.role == "number" else None


@_lenient
def binary(place: Selection) -> Convert:
    """In base64, as Connect and Protobuf write bytes in JSON."""

    def convert(data: bytes) -> str:
        if place.role != "text":
            raise values.invalid(place.path, "of a type other than plain bytes")
        return base64.b64encode(data).decode()

    return convert


@_lenient
def decimal(place: Selection) -> Convert:
    """Of a pair: the unscaled number's bytes, and the scale."""
    return lambda pair: connect.decimal_number(place.path, *pair)


@_lenient
def instant(place: Selection, nanoseconds_in_unit: int) -> Convert:
    """Of a count since the epoch. It becomes seconds, or ISO 8601 text to be looked at."""
    role = place.role

    def convert(count: int) -> float | str | None:
        seconds = count * nanoseconds_in_unit / 10**9
        if seconds == _YEAR_ONE:
            return None
        if role in ("time", "any") and not _YEAR_ONE < seconds <= MILLISECONDS_FROM:
            raise values.invalid(place.path, "a time between the years 1900 and 5000")
        if role == "any":
            return (connect.EPOCH + timedelta(seconds=seconds)).isoformat()
        return seconds

    return convert


@_lenient
def refusal(place: Selection, expected: str) -> Convert:
    def convert(_: Any) -> None:
        raise values.invalid(place.path, expected)

    return convert


def counted(place: Selection, kind: str) -> Convert | None:
    """For a whole number that Connect or Debezium gives the logical type `kind`."""
    if kind in connect.NANOSECONDS_IN_UNIT:
        return instant(place, connect.NANOSECONDS_IN_UNIT[kind])
    if kind.startswith(connect.PREFIXES) and place.role == "time":
        return refusal(place, connect.NO_TIME_OF_DAY)
    return None
