"""Reading Protobuf. A message type becomes a list of steps, which put its fields into the row."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from csarf.inputs.labels import same
from csarf_service.core.decode import values
from csarf_service.core.decode.fields import MAX_DEPTH, MAX_FIELDS, too_deep, too_many_fields
from csarf_service.core.decode.forms import Message
from csarf_service.core.decode.registered import avro_binary, meanings, protobuf_types
from csarf_service.core.decode.registered.framing import HEADER_BYTES
from csarf_service.core.decode.registered.meanings import Convert
from csarf_service.core.decode.registered.selection import Fields, Selection
from csarf_service.core.decode.registered.writer import Read, Source
from csarf_service.core.messages import InvalidMessage

Step = Callable[[Any, Message], None]  # of a message or a field's value, and the row
Field = tuple[FieldDescriptor, Selection]


class ProtobufSchema:
    title = "Protobuf"

    def __init__(self, source: Source) -> None:
        self._file = protobuf_types.parse(source)

    def reader(self, fields: Fields) -> Read:
        @functools.cache
        def reader_of(indexes: tuple[int, ...]) -> tuple[Callable[[bytes], Any], Step]:
            types = list(self._file.message_types_by_name.values())
            for index in indexes:
                type_ = types[index]
                types = list(type_.nested_types)
            return GetMessageClass(type_).FromString, _message(type_, Selection(fields))

        def read(payload: bytes) -> Message:
            try:
                indexes, start = _read_indexes(payload)
                parse, step = reader_of(indexes)
            except avro_binary.MISFITS:
                detail = "The message indexes after the id name no message of the Protobuf schema."
                raise InvalidMessage("malformed", detail) from None
            row: Message = {}
            try:
                step(parse(payload[start:]), row)
            except (DecodeError, UnicodeDecodeError):
                detail = "The Protobuf message is cut short, or doesn't fit its schema."
                raise InvalidMessage("malformed", detail) from None
            return row

        return read


def _read_indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """The way to the message's type within its file, in Avro's numbers. A bare 0 is the first."""
    if payload[HEADER_BYTES] == 0:
        return (0,), HEADER_BYTES + 1
    (count, at), indexes = avro_binary.read_count(payload, HEADER_BYTES), []
    if not 0 < count <= MAX_DEPTH:
        raise ValueError("too many indexes")
    for _ in range(count):
        index, at = avro_binary.read_count(payload, at)
        indexes.append(index)
    return tuple(indexes), at


def _message(type_: Descriptor, place: Selection) -> Step:
    fields = [(field, place.child(field.name)) for field in type_.fields]
    paths = {field.number: child.path for field, child in fields if child.is_read}
    # Null, so that they count as fields outside the schema.
    others = {child.path: None for _, child in fields if not child.is_read}
    # At first use, since a type may contain itself.
    steps = functools.cache(lambda: list(_steps([f for f in fields if f[1].is_read])))

    def step(message: Any, row: Message) -> None:
        # The parser sets aside a value of the wrong type, and the field would read as unset.
        unknown: Any = UnknownFieldSet(message)
        for each in unknown or ():
            if path := paths.get(each.field_number):
                raise values.invalid(path, "of the type that its Protobuf schema gives")
        row.update(others)
        for field in steps():
            field(message, row)

    return step


def _steps(fields: Sequence[Field]) -> Iterator[Step]:
    plain = [field for field in fields if _is_plain(*field)]
    if len(plain) > 1:
        yield _plain_fields(plain)
    for field, place in fields:
        if len(plain) <= 1 or not _is_plain(field, place):
            yield _repeated(field, place) if field.is_repeated else _single(field, place)


def _is_plain(field: FieldDescriptor, place: Selection) -> bool:
    """Whether its value goes into the row as it is."""
    if field.is_repeated or field.message_type or field.has_default_value:
        return False
    is_double = field.type == field.TYPE_DOUBLE
    return place.role in ("number", "text", "time") and (is_double or not _meaning(field, place))


def _plain_fields(fields: list[Field]) -> Step:
    """All in one call."""
    fields = sorted(fields, key=lambda each: each[0].type != FieldDescriptor.TYPE_DOUBLE)
    doubles = [place for field, place in fields if field.type == field.TYPE_DOUBLE]
    optional = [(field.name, place.path) for field, place in fields if field.has_presence]
    get, keys = attrgetter(*(field.name for field, _ in fields)), [p.path for _, p in fields]

    def step(message: Any, row: Message) -> None:
        found = get(message)
        if not math.isfinite(sum(found[: len(doubles)])):
            for place, number in zip(doubles, found, strict=False):
                meanings.double(place)(number)
        row.update(zip(keys, found, strict=False))
        if optional and not all(found):
            for name, key in optional:
                if not (row[key] or message.HasField(name)):
                    row[key] = None

    return step


def _single(field: FieldDescriptor, place: Selection) -> Step:
    name, key, put = field.name, place.path, _value(field, place)
    # proto2 may declare what an unset field means. That never makes up a label.
    can_be_missing = field.has_presence and (place.role == "label" or not field.has_default_value)
    shows_null = place.shows_object or not place.is_parent

    def if_set(message: Any, row: Message) -> None:
        if message.HasField(name):
            put(getattr(message, name), row)
        elif shows_null:
            row[key] = None

    def unless_default(message: Any, row: Message) -> None:
        if value := getattr(message, name):
            put(value, row)

    if can_be_missing:
        return if_set
    if place.role == "label" and _default_is_doubted(field, put, place):
        return unless_default
    return lambda message, row: put(getattr(message, name), row)


def _default_is_doubted(field: FieldDescriptor, put: Step, place: Selection) -> bool:
    row: Message = {}
    put(field.default_value, row)
    doubted: Any = place.fields.doubted_label
    return doubted is not None and same(row[place.path], doubted)


def _repeated(field: FieldDescriptor, place: Selection) -> Step:
    name, key, type_ = field.name, place.path, field.message_type
    if not (type_ and type_.GetOptions().map_entry):
        return lambda _, row: row.__setitem__(key, [] if place.role else None)

    @functools.lru_cache(256)
    def entry(map_key: object) -> Step:
        return _value(type_.fields_by_name["value"], place.child(str(map_key)))

    def step(message: Any, row: Message) -> None:
        if place.shows_object:
            row[key] = {}
        if len(entries := getattr(message, name)) > MAX_FIELDS:
            raise too_many_fields()
        for map_key in entries if place.is_parent else ():
            entry(map_key)(entries[map_key], row)

    return step


def _value(field: FieldDescriptor, place: Selection) -> Step:
    key, type_ = place.path, field.message_type
    if place.may_hold_json and field.type == field.TYPE_STRING:
        return lambda text, row: row.__setitem__(key, text)
    if not place.is_read or not (type_ or place.role):
        return lambda _, row: row.__setitem__(key, None)
    if type_:
        return _nested(type_, place)
    convert = _meaning(field, place)

    def step(value: Any, row: Message) -> None:
        row[key] = convert(value) if convert else value

    return step


def _nested(type_: Descriptor, place: Selection) -> Step:
    key, inner = place.path, place.row_within()
    if (place.role or place.may_hold_json) and protobuf_types.is_wrapper(type_):
        put = _value(type_.fields_by_name["value"], place)
        return lambda wrapper, row: put(wrapper.value, row)
    convert = protobuf_types.meaning(type_, place) if place.role else None
    # A path may also lead into such a value, as to the currency of Money.
    is_entered = inner or (place.is_parent and not (convert and place.fields.takes_all))
    enter = _message(type_, inner or place) if is_entered else None
    shows_object, is_too_deep = place.shows_object, key.count(".") >= MAX_DEPTH

    def step(message: Any, row: Message) -> None:
        if is_too_deep:
            raise too_deep()
        if convert:
            row[key] = convert(message)
        elif shows_object:
            row[key] = {}
        if enter:
            enter(message, row[key] if inner else row)

    return step


def _meaning(field: FieldDescriptor, place: Selection) -> Convert | None:
    if field.enum_type and place.role != "number":
        # The first of two names for one number wins. One that the schema lacks stays a number.
        names = {value.number: value.name for value in reversed(list(field.enum_type.values))}
        return lambda number: names.get(number, number)
    if field.type == field.TYPE_STRING:
        to_value = meanings.text(place)
        if field.has_presence:
            # proto2 doesn't check text, and gives bytes for what isn't UTF-8.
            return lambda text: (to_value or str)(text if type(text) is str else text.decode())
        return to_value
    choose = {
        field.TYPE_DOUBLE: meanings.double,
        field.TYPE_FLOAT: meanings.float32,
        field.TYPE_BOOL: meanings.boolean,
        field.TYPE_BYTES: meanings.binary,
    }.get(field.type)
    return choose(place) if choose else None
