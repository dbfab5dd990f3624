"""Avro's binary encoding. Each reader takes bytes and a position, and returns a value and its end.

fastavro takes a negative index for one from the end, and follows any count of items, so a damaged
message could be misread or never finish. These readers check both.
"""

import struct
from collections.abc import Callable
from typing import Any

from csarf_service.core.decode.registered.avro_types import AvroType

Reader = Callable[[bytes, int], tuple[Any, int]]

# What a reader raises for bytes that don't fit the schema.
MISFITS = (IndexError, ValueError, struct.error)

# A first byte without these bits is a whole length or index, doubled.
LONG_OR_NEGATIVE = 0x81

UNPACK_FLOAT, UNPACK_DOUBLE = struct.Struct("<f").unpack_from, struct.Struct("<d").unpack_from


def read_long(data: bytes, at: int) -> tuple[int, int]:
    """Seven bits a byte, the lowest first, and then the sign in the lowest bit."""
    bits = data[at]
    if bits < 0x80:
        return (bits >> 1) ^ -(bits & 1), at + 1
    bits, shift = bits & 0x7F, 7
    while (byte := data[at := at + 1]) >= 0x80:
        bits |= (byte & 0x7F) << shift
        if (shift := shift + 7) > 63:
            raise ValueError("a number of over 64 bits")
    if (bits := bits | byte << shift) >> 64:
        raise ValueError("a number of over 64 bits")
    return (bits >> 1) ^ -(bits & 1), at + 1


def read_int(data: bytes, at: int) -> tuple[int, int]:
    if (bits := data[at]) < 0x80:
        return (bits >> 1) ^ -(bits & 1), at + 1
    found = read_long(data, at)
    if not -0x8000_0000 <= found[0] <= 0x7FFF_FFFF:
        raise ValueError("a number of over 32 bits")
    return found


def read_count(data: bytes, at: int) -> tuple[int, int]:
    """A length or an index."""
    found = read_long(data, at)
    if found[0] < 0:
        raise ValueError("a negative length or index")
    return found


def read_bytes(data: bytes, at: int) -> tuple[bytes, int]:
    byte = data[at]
    size, at = read_count(data, at) if byte & LONG_OR_NEGATIVE else (byte >> 1, at + 1)
    if (end := at + size) > len(data):
        raise ValueError("a length past the end")
    return data[at:end], end


def read_string(data: bytes, at: int) -> tuple[str, int]:
    text, end = read_bytes(data, at)
    return text.decode(), end


def read_big_decimal(data: bytes, at: int) -> tuple[tuple[bytes, int], int]:
    """Its bytes hold the unscaled number's bytes, and then the scale."""
    inner, end = read_bytes(data, at)
    unscaled, scale_at = read_bytes(inner, 0)
    return (unscaled, read_int(inner, scale_at)[0]), end


_PRIMITIVES: dict[str, Reader] = {
    "null": lambda _, at: (None, at),
    "boolean": lambda data, at: ((False, True)[data[at]], at + 1),
    "int": read_int,
    "long": read_long,
    "float": lambda data, at: (UNPACK_FLOAT(data, at)[0], at + 4),
    "double": lambda data, at: (UNPACK_DOUBLE(data, at)[0], at + 8),
    "bytes": read_bytes,
    "string": read_string,
}


def scalar_reader(type_: AvroType) -> Reader:
    def read_symbol(data: bytes, at: int) -> tuple[str, int]:
        index, end = read_count(data, at)
        return type_.symbols[index], end

    def read_fixed(data: bytes, at: int) -> tuple[bytes, int]:
        if (end := at + type_.size) > len(data):
            raise ValueError("a size past the end")
        return data[at:end], end

    return (_PRIMITIVES | {"enum": read_symbol, "fixed": read_fixed})[type_.kind]
