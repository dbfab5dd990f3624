"""Reading Avro. A schema becomes a list of steps, each of which puts one field into the row."""

import functools
from collections.abc import Iterator
from itertools import groupby

from csarf_service.core.decode.fields import MAX_DEPTH, MAX_FIELDS, too_deep, too_many_fields
from csarf_service.core.decode.forms import Message
from csarf_service.core.decode.registered import avro_binary, avro_types, avro_values
from csarf_service.core.decode.registered.avro_binary import read_count, read_long
from csarf_service.core.decode.registered.avro_types import AvroType
from csarf_service.core.decode.registered.avro_values import Step
from csarf_service.core.decode.registered.framing import HEADER_BYTES
from csarf_service.core.decode.registered.selection import Fields, Selection
from csarf_service.core.decode.registered.writer import Read, Source
from csarf_service.core.messages import InvalidMessage

_VARIABLE_DECIMAL = [("scale", "int"), ("value", "bytes")]  # Debezium's
_PLAIN_DOUBLE = "double", "number"
_NOWHERE = Selection(Fields({}))


class AvroSchema:
    title = "Avro"

    def __init__(self, source: Source) -> None:
        self._root = avro_types.parse(source)

    def reader(self, fields: Fields) -> Read:
        return _Reader(self._root, Selection(fields)).read


class _Reader:
    def __init__(self, root: AvroType, place: Selection) -> None:
        self._n_items = self._depth = 0
        self._skips: dict[AvroType, Step] = {}
        # A key may be a bare value. In a union of records, as of several events, each is a root.
        branches = root.parts if root.kind == "union" else [root]
        is_bare = all(branch.kind not in ("record", "map") for branch in branches)
        if is_bare and place.fields.every != "text":
            raise InvalidMessage("wrong_format", "The message's Avro schema is not a record.")
        self._bare_key = "key" if is_bare else None
        place = place.child("key") if is_bare else place
        if root.kind == "bytes":  # Confluent's serializers leave out the length of these
            self._step = avro_values.bare_bytes(root, place)
        else:
            self._step = self._compile(root, place)

    def read(self, payload: bytes) -> object:
        row: Message = {}
        self._n_items = self._depth = 0
        try:
            end = self._step(payload, HEADER_BYTES, row)
        except avro_binary.MISFITS:
            raise _misfit("is cut short, or doesn't fit its schema") from None
        if end != len(payload):
            is_short = end > len(payload)
            raise _misfit("is cut short" if is_short else "goes on after its schema's last field")
        return row.get(self._bare_key) if self._bare_key else row

    def _compile(self, type_: AvroType, place: Selection) -> Step:
        if type_.kind == "union":
            return _union([self._compile(branch, place) for branch in type_.parts])
        if type_.kind == "record":
            return self._record(type_, place)
        if type_.kind in ("array", "map"):
            return self._collection(type_, place)
        return avro_values.scalar(type_, place)

    def _skip(self, type_: AvroType) -> Step:
        """One for each type, or a type that contains itself would make ever more."""
        if type_ not in self._skips:
            self._skips[type_] = self._compile(type_, _NOWHERE)
        return self._skips[type_]

    def _field(self, type_: AvroType, place: Selection) -> Step:
        if place.is_read:
            return self._compile(type_, place)
        skip, key, dropped = self._skip(type_), place.path, Message()

        def step(data: bytes, at: int, row: Message) -> int:
            row[key] = None  # so that it counts as a field outside the schema
            return skip(data, at, dropped)

        return step

    def _record(self, type_: AvroType, place: Selection) -> Step:
        shape = [
            (names[0], part.kind) for names, part in zip(type_.names, type_.parts, strict=True)
        ]
        if place.role and shape == _VARIABLE_DECIMAL:
            return avro_values.variable_decimal(place)
        inner, key, shows_object = place.row_within(), place.path, place.shows_object
        # At first use, since a type may contain itself.
        steps = functools.cache(lambda: list(self._steps(type_, inner or place)))

        def step(data: bytes, at: int, row: Message) -> int:
            self._enter(len(type_.parts) + 1)
            if shows_object:
                row[key] = {}
                row = row[key] if inner else row
            for field in steps():
                at = field(data, at, row)
            self._depth -= 1
            return at

        return step

    def _steps(self, record: AvroType, place: Selection) -> Iterator[Step]:
        if place is _NOWHERE:
            yield from map(self._skip, record.parts)
            return
        fields = zip(record.parts, _places(record, place), strict=True)
        for are_plain, run in groupby(fields, lambda f: (f[0].kind, f[1].role) == _PLAIN_DOUBLE):
            if are_plain:
                yield avro_values.doubles([place for _, place in run])
            else:
                yield from (self._field(*field) for field in run)

    def _collection(self, type_: AvroType, place: Selection) -> Step:
        is_map, items = type_.kind == "map", type_.parts[0]
        is_entered = is_map and place.is_parent
        is_shown = place.shows_object if is_map else place.role is not None
        skip, dropped = self._skip(items), Message()
        entry = functools.lru_cache(256)(lambda key: self._field(items, place.child(key)))

        def step(data: bytes, at: int, row: Message) -> int:
            if is_shown:
                row[place.path] = {} if is_map else []
            while True:
                count, at = read_long(data, at)
                if count == 0:
                    return at
                if count < 0:  # the block's size in bytes follows
                    count, at = -count, read_count(data, at)[1]
                self._enter(count)
                for _ in range(count):
                    if is_map:
                        key, at = avro_binary.read_string(data, at)
                    at = entry(key)(data, at, row) if is_entered else skip(data, at, dropped)
                self._depth -= 1

        return step

    def _enter(self, n_items: int) -> None:
        self._n_items += n_items
        self._depth += 1
        if self._n_items > MAX_FIELDS:
            raise too_many_fields()
        if self._depth > MAX_DEPTH:
            raise too_deep()


def _places(record: AvroType, parent: Selection) -> Iterator[Selection]:
    """A renamed field is found by its alias, unless another field has taken that name."""
    taken = {names[0].casefold() for names in record.names}
    for name, *aliases in record.names:
        places = map(parent.child, [name, *(a for a in aliases if a.casefold() not in taken)])
        yield next((place for place in places if place.is_read), parent.child(name))


def _union(branches: list[Step]) -> Step:
    by_byte = {2 * index: branch for index, branch in enumerate(branches[:64])}

    def step(data: bytes, at: int, row: Message) -> int:
        if branch := by_byte.get(data[at]):
            return branch(data, at + 1, row)
        index, at = read_count(data, at)
        return branches[index](data, at, row)

    return step


def _misfit(cause: str) -> InvalidMessage:
    return InvalidMessage("malformed", f"The Avro message {cause}.")
