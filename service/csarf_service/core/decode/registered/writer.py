"""The schema that a message was written with, as the registry gives it and as a reader."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from csarf_service.core.decode.registered.selection import Fields

# From a framed message to its row, or to JSON. A key's Avro schema may give a bare value.
Read = Callable[[bytes], Any]


class Source(NamedTuple):
    format: str  # AVRO, PROTOBUF or JSON
    text: str  # for Protobuf, a FileDescriptorProto in base64
    references: dict[str, str]  # by name, each after those that it needs


class WriterSchema(Protocol):
    title: str

    def reader(self, fields: Fields) -> Read: ...


class UnusableSchema(Exception):
    """Its text completes "The schema with id 7 ..."."""
