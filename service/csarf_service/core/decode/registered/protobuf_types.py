"""Protobuf's descriptors from a registry, and the well-known messages that are single values."""

import base64
import importlib
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from csarf_service.core.decode import connect, values
from csarf_service.core.decode.registered import meanings
from csarf_service.core.decode.registered.meanings import Convert
from csarf_service.core.decode.registered.selection import Selection
from csarf_service.core.decode.registered.writer import Source, UnusableSchema

# Serializers don't register these, since every client has them.
_BUILT_IN = re.compile(r"(google/protobuf|google/type|confluent|confluent/types?)/\w+\.proto")
_WRAPPER = re.compile(r"google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value")
_BILLION = 10**9


def parse(source: Source) -> FileDescriptor:
    pool = DescriptorPool()
    try:
        return _add(pool, "(root)", {**source.references, "(root)": source.text})
    except (ValueError, DecodeError):
        cause = "didn't come as a descriptor: the registry must support format=serialized"
    except (TypeError, KeyError, ImportError, RecursionError):
        cause = "is not valid Protobuf, or lacks a reference"
    raise UnusableSchema(cause)


def _add(pool: DescriptorPool, name: str, texts: Mapping[str, str]) -> FileDescriptor:
    try:
        return pool.FindFileByName(name)
    except KeyError:
        pass
    data = base64.b64decode(texts[name], validate=True) if name in texts else _built_in(name)
    file = FileDescriptorProto.FromString(data)
    file.name = name  # a registry calls every file "default"
    for dependency in file.dependency:
        _add(pool, dependency, texts)
    return pool.AddSerializedFile(file.SerializeToString())


def _built_in(name: str) -> bytes:
    if not _BUILT_IN.fullmatch(name):
        raise KeyError(name)
    package = "confluent_kafka.schema_registry." if name.startswith("confluent/") else ""
    module = package + name.removesuffix(".proto").replace("/", ".") + "_pb2"
    return bytes(importlib.import_module(module).DESCRIPTOR.serialized_pb)


def is_wrapper(type_: Descriptor) -> bool:
    return bool(_WRAPPER.fullmatch(type_.full_name))


def meaning(type_: Descriptor, place: Selection) -> Convert | None:
    """For a message that stands for one value."""
    fields = {field.name: field for field in type_.fields}
    is_variable_decimal = connect.is_variable_decimal(fields) and (
        fields["value"].type == fields["value"].TYPE_BYTES
        and fields["scale"].type == fields["scale"].TYPE_INT32
    )
    if is_variable_decimal or type_.full_name == "confluent.type.Decimal":
        to_number = meanings.decimal(place)
        return lambda decimal: to_number((decimal.value or b"\0", decimal.scale))
    choose = _MEANINGS.get(type_.full_name)
    return choose(place) if choose else None


def _timestamp(place: Selection) -> Convert:
    to_time, refuse = meanings.instant(place, 1), meanings.refusal(place, "a valid Timestamp")

    def convert(time: Any) -> Any:
        nanos = time.nanos
        return to_time(time.seconds * _BILLION + nanos) if 0 <= nanos < _BILLION else refuse(time)

    return convert


def _date(place: Selection) -> Convert:
    to_time = meanings.instant(place, 86_400 * _BILLION)
    refuse = meanings.refusal(place, "a whole date, with its year, month and day")

    def convert(day: Any) -> Any:
        try:
            return to_time((date(day.year, day.month, day.day) - connect.EPOCH.date()).days)
        except ValueError:
            return refuse(day) if day.year or day.month or day.day else None

    return convert


def _whole_and_nanos(whole: str) -> Callable[[Selection], Convert]:
    def choose(place: Selection) -> Convert:
        refuse = meanings.refusal(place, f"valid: its nanos under 1e9, and signed as its {whole}")

        def convert(message: Any) -> Any:
            units, nanos = getattr(message, whole), message.nanos
            if abs(nanos) >= _BILLION or units * nanos < 0:
                return refuse(message)
            return (units * _BILLION + nanos) / _BILLION

        return convert

    return choose


def _decimal_text(place: Selection) -> Convert:
    """Its definition says that empty text is 0."""
    if place.role == "number":
        return lambda decimal: values.read_number(place.path, decimal.value or "0")
    return lambda decimal: decimal.value or "0"


_MEANINGS: dict[str, Callable[[Selection], Convert]] = {
    "google.protobuf.Timestamp": _timestamp,
    "google.protobuf.Duration": _whole_and_nanos("seconds"),
    "google.type.Date": _date,
    "google.type.Money": _whole_and_nanos("units"),
    "google.type.Decimal": _decimal_text,
}
