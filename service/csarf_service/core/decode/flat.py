"""A quick way to read the usual message: flat, with only known fields, and numbers as numbers."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import msgspec
from msgspec.structs import astuple

from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES
from csarf_service.core.decode.forms import FLATTENING_KEYS, Payload

Row = tuple[Any, ...]

_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')  # which msgspec refuses in a field's name
NOT_FLAT = (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError)


def decoded(decoder: msgspec.json.Decoder[Any], payloads: Sequence[Any]) -> Iterable[Any]:
    """All must be JSON, or all rows that another format has given."""
    if type(payloads[0]) is dict:
        return map(msgspec.convert, payloads, repeat(decoder.type))
    return map(decoder.decode, payloads)


def decoded_one(decoder: msgspec.json.Decoder[Any], payload: Any) -> Any:
    is_row = type(payload) is dict
    return msgspec.convert(payload, decoder.type) if is_row else decoder.decode(payload)


def can_be_flat(names: Iterable[str]) -> bool:
    """A delete must be noticed, even where the schema names the field that marks it."""
    return not any(name in FLATTENING_KEYS or _NEEDS_ESCAPING.search(name) for name in names)


def struct_fields(numeric: Sequence[str], others: Sequence[str]) -> list[Any]:
    """An attribute, a type and a default for each name, in order."""
    fields: list[Any] = [(f"number_{n}", float | None, math.nan) for n in range(len(numeric))]
    return fields + [(f"other_{n}", Any, None) for n in range(len(others))]


class FlatReader:
    def __init__(self, numeric: Sequence[str], others: Sequence[str]) -> None:
        fields = struct_fields(numeric, others)
        names = {field[0]: name for field, name in zip(fields, [*numeric, *others], strict=True)}
        self._decoder: msgspec.json.Decoder[Any] | None = None
        if can_be_flat(names.values()):
            kind = msgspec.defstruct(
                "Flat", fields, rename=names, forbid_unknown_fields=True, gc=False
            )
            self._decoder = msgspec.json.Decoder(kind)

    def read(self, payloads: Sequence[Any]) -> list[Row | None]:
        """Each one's numbers and then its other fields, or None if it needs a closer look."""
        with contextlib.suppress(*NOT_FLAT):
            if self._decoder and max(map(len, payloads)) <= MAX_MESSAGE_BYTES:
                return list(map(astuple, decoded(self._decoder, payloads)))
        return list(map(self._read_one, payloads))

    def _read_one(self, payload: Payload) -> Row | None:
        try:
            if self._decoder and payload and len(payload) <= MAX_MESSAGE_BYTES:
                return astuple(decoded_one(self._decoder, payload))
        except NOT_FLAT:
            pass
        return None
