"""The steps that put one of Avro's values into a row, by its logical type."""

import math
import struct
import uuid
from collections.abc import Callable

from csarf_service.core.decode import connect
from csarf_service.core.decode.forms import Message
from csarf_service.core.decode.registered import avro_binary, meanings
from csarf_service.core.decode.registered.avro_binary import LONG_OR_NEGATIVE, UNPACK_DOUBLE, Reader
from csarf_service.core.decode.registered.avro_types import AvroType
from csarf_service.core.decode.registered.meanings import Convert
from csarf_service.core.decode.registered.selection import Selection

# It returns where the next field starts, which the caller checks against the message's end.
Step = Callable[[bytes, int, Message], int]

_NANOSECONDS_IN_UNIT = {"date": 86_400 * 10**9} | {
    f"{zone}timestamp-{unit}": nanoseconds
    for zone in ("", "local-")
    for unit, nanoseconds in [("millis", 10**6), ("micros", 10**3), ("nanos", 1)]
}
_TIMES_OF_DAY = ("time-millis", "time-micros")


def doubles(places: list[Selection]) -> Step:
    """Neighbours, in one call."""
    layout, keys = struct.Struct(f"<{len(places)}d"), [place.path for place in places]
    unpack, size = layout.unpack_from, layout.size

    def step(data: bytes, at: int, row: Message) -> int:
        numbers = unpack(data, at)
        if not math.isfinite(sum(numbers)):
            for place, number in zip(places, numbers, strict=True):
                meanings.double(place)(number)
        row.update(zip(keys, numbers, strict=False))
        return at + size

    return step


def scalar(type_: AvroType, place: Selection) -> Step:
    read = avro_binary.scalar_reader(type_)
    if place.may_hold_json and type_.kind == "string":
        return _text(place.path)
    if place.role is None:
        return _skip_text if type_.kind == "string" else lambda data, at, _: read(data, at)[1]
    if type_.kind == "double":
        return _double(place)
    if type_.kind == "bytes" and type_.logical == "big-decimal":
        return _converting(avro_binary.read_big_decimal, meanings.decimal(place), place.path)
    convert = _meaning(type_, place)
    if type_.kind == "string" and not convert:
        return _text(place.path)
    return _converting(read, convert, place.path)


def variable_decimal(place: Selection) -> Step:
    return _converting(_read_scale_and_bytes, meanings.decimal(place), place.path)


def bare_bytes(type_: AvroType, place: Selection) -> Step:
    return _converting(lambda data, at: (data[at:], len(data)), _meaning(type_, place), place.path)


def _double(place: Selection) -> Step:
    key, convert = place.path, meanings.double(place)

    def step(data: bytes, at: int, row: Message) -> int:
        (number,) = UNPACK_DOUBLE(data, at)
        row[key] = number if math.isfinite(number) else convert(number)
        return at + 8

    return step


def _text(key: str) -> Step:
    def step(data: bytes, at: int, row: Message) -> int:
        if (byte := data[at]) & LONG_OR_NEGATIVE:
            row[key], end = avro_binary.read_string(data, at)
        else:
            row[key] = data[at + 1 : (end := at + 1 + (byte >> 1))].decode()
        return end

    return step


def _skip_text(data: bytes, at: int, _: Message) -> int:
    if (byte := data[at]) & LONG_OR_NEGATIVE:
        return avro_binary.read_bytes(data, at)[1]
    return at + 1 + (byte >> 1)


def _meaning(type_: AvroType, place: Selection) -> Convert | None:
    kind, logical = type_.kind, type_.logical
    if kind in ("int", "long"):
        if logical in _NANOSECONDS_IN_UNIT:
            return meanings.instant(place, _NANOSECONDS_IN_UNIT[logical])
        if logical in _TIMES_OF_DAY and place.role == "time":
            return meanings.refusal(place, connect.NO_TIME_OF_DAY)
        return meanings.counted(place, type_.connect_name)
    if kind in ("bytes", "fixed"):
        if logical == "decimal" or type_.connect_name == connect.DECIMAL:
            to_number = meanings.decimal(place)
            return lambda data: to_number((data, type_.scale))
        if logical == "uuid" and type_.size == 16:
            return lambda data: str(uuid.UUID(bytes=data))
        return meanings.binary(place)
    if type_.connect_name in connect.TIMES_AS_TEXT and place.role in ("number", "time"):
        return lambda text: connect.time_in_text(place.path, text, place.role == "number")
    choose = {"double": meanings.double, "float": meanings.float32, "boolean": meanings.boolean}
    return None if kind == "null" else choose.get(kind, meanings.text)(place)


def _converting(read: Reader, convert: Convert | None, key: str) -> Step:
    def keep(data: bytes, at: int, row: Message) -> int:
        row[key], end = read(data, at)
        return end

    if convert is None:
        return keep

    def step(data: bytes, at: int, row: Message) -> int:
        value, end = read(data, at)
        row[key] = convert(value)
        return end

    return step


def _read_scale_and_bytes(data: bytes, at: int) -> tuple[tuple[bytes, int], int]:
    scale, at = avro_binary.read_int(data, at)
    unscaled, end = avro_binary.read_bytes(data, at)
    return (unscaled, scale), end
