"""A quick way to read the usual message: flat, with only known fields, and numbers as numbers."""

import math
import re
import struct
from array import array
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple

from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES
from csarf_service.core.messages import Values

_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')  # which msgspec refuses in a field's name


class FlatReader:
    def __init__(self, numeric: Sequence[str], others: Sequence[str]) -> None:
        self._n_numeric, self._pack = len(numeric), struct.Struct(f"{len(numeric)}d").pack
        fields: list[Any] = [(f"number_{n}", float | None, math.nan) for n in range(len(numeric))]
        fields += [(f"other_{n}", Any, None) for n in range(len(others))]
        names = {field[0]: name for field, name in zip(fields, [*numeric, *others], strict=True)}
        self._decoder = None
        if not any(map(_NEEDS_ESCAPING.search, names.values())):
            kind = msgspec.defstruct(
                "Plain", fields, rename=names, forbid_unknown_fields=True, gc=False
            )
            self._decoder = msgspec.json.Decoder(kind)

    def read(self, payload: bytes | None) -> tuple[Values, tuple[Any, ...]] | None:
        """The numbers and the other fields, or None for any message that needs a closer look."""
        if not (self._decoder and payload and len(payload) <= MAX_MESSAGE_BYTES):
            return None
        try:
            fields = astuple(self._decoder.decode(payload))
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None
        numbers = fields[: self._n_numeric]
        try:
            packed = self._pack(*numbers)
        except struct.error:  # a null
            packed = self._pack(*[math.nan if number is None else number for number in numbers])
        return array("d", packed), fields[self._n_numeric :]
