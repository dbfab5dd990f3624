"""A quick way to read flat messages that also have fields outside the schema.

It takes only the other keys that the careful reader has met before. So a new key, or a wanted one
in another letter case, still gets a closer look.
"""

import contextlib
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import astuple

from csarf_service.core.decode.fields import MAX_FIELDS, Wanted
from csarf_service.core.decode.flat import (
    NOT_FLAT,
    Row,
    can_be_flat,
    decoded,
    decoded_one,
    struct_fields,
)
from csarf_service.core.decode.forms import MARKER_KEYS, Payload

_MOST_KEYS, _LONGEST_KEY = 512, 256
# A message of this size can't have too many fields or too long a string, and one of these types
# can't be too deep.
_MAX_BYTES = 2 * MAX_FIELDS
_SCALAR: Any = str | float | bool | None
_NESTED: Any = _SCALAR | list[_SCALAR] | dict[str, _SCALAR]
_IGNORED: Any = _SCALAR | list[_NESTED] | dict[str, _NESTED]


class WideReader:
    def __init__(self, numeric: Sequence[str], others: Sequence[str]) -> None:
        self._fields = dict(zip([*numeric, *others], struct_fields(numeric, others), strict=True))
        self._row = attrgetter(*(field[0] for field in self._fields.values()))
        self._wanted, self._is_learning = Wanted(self._fields), can_be_flat(self._fields)
        self._keys: dict[str, None] = {}  # in the messages' order, which msgspec reads fastest
        self._unfit: set[str] = set()  # keys that the careful reader must always see
        self._n_unknown = 0
        self._with_all: msgspec.json.Decoder[Any] | None = None
        self._with_some: msgspec.json.Decoder[Any] | None = None

    def read_all(self, payloads: Sequence[Any]) -> tuple[list[Row], int] | None:
        """If each has every unknown field that was met: their rows, and the number of those."""
        with contextlib.suppress(*NOT_FLAT):
            if self._with_all and max(map(len, payloads)) <= _MAX_BYTES:
                return list(map(self._row, decoded(self._with_all, payloads))), self._n_unknown
        return None

    def read_one(self, payload: Payload) -> tuple[Row, int] | None:
        try:
            if self._with_some and payload and len(payload) <= _MAX_BYTES:
                message = decoded_one(self._with_some, payload)
                return self._row(message), self._n_unknown - astuple(message).count(UNSET)
        except NOT_FLAT:
            pass
        return None

    def expect(self, keys: Collection[str]) -> None:
        """The top-level keys of a message that the careful reader took."""
        if not self._is_learning or not self._unfit.isdisjoint(keys):
            return
        new = [key for key in keys if key not in self._keys and key not in self._fields]
        if self._n_unknown + len(self._unfit) + len(new) > _MOST_KEYS:
            self._is_learning = False
        elif unfit := set(filter(self._needs_a_look, new)):
            self._unfit |= unfit
        elif new:
            self._keys |= dict.fromkeys(keys)
            self._n_unknown += len(new)
            self._with_all, self._with_some = self._decoder(), self._decoder(UNSET)

    def _needs_a_look(self, key: str) -> bool:
        folded = key.casefold()
        return (
            folded in self._wanted.by_folded
            or folded in self._wanted.parents
            or key in MARKER_KEYS
            or len(key) > _LONGEST_KEY
            or not can_be_flat([key])
        )

    def _decoder(self, *default: Any) -> msgspec.json.Decoder[Any]:
        fields: dict[str, Any] = {
            key: self._fields.get(key) or (f"unknown_{n}", _IGNORED, *default)
            for n, key in enumerate(self._keys | self._fields)
        }
        names = {field[0]: key for key, field in fields.items()}
        kind = msgspec.defstruct(
            "Wide",
            fields.values(),
            rename=names,
            kw_only=True,
            forbid_unknown_fields=True,
            gc=False,
        )
        return msgspec.json.Decoder(kind)
