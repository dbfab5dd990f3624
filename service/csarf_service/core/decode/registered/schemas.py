"""The schemas that have been fetched, by id, and the reading of framed messages with them."""

from collections.abc import Callable, Set
from typing import Any

from csarf_service.core.decode.fields import MAX_MESSAGE_BYTES, too_large
from csarf_service.core.decode.registered import framing
from csarf_service.core.decode.registered.avro import AvroSchema
from csarf_service.core.decode.registered.json_schema import JsonSchema
from csarf_service.core.decode.registered.selection import Fields
from csarf_service.core.decode.registered.writer import Read, Source, UnusableSchema, WriterSchema
from csarf_service.core.messages import InvalidMessage

MOST_SCHEMAS = 1000


def _protobuf(source: Source) -> WriterSchema:
    from csarf_service.core.decode.registered.protobuf import ProtobufSchema  # needs the extra

    return ProtobufSchema(source)


_FORMATS: dict[str, Callable[[Source], WriterSchema]] = {
    "AVRO": AvroSchema,
    "JSON": JsonSchema,
    "PROTOBUF": _protobuf,
}


class Schemas:
    """Whoever fetches them must answer for each id of a batch before the batch is read."""

    def __init__(self) -> None:
        self._usable: dict[int, WriterSchema] = {}  # the longest unused first
        self._refusals: dict[int, str] = {}
        self._readers: dict[tuple[bytes, Fields], Read] = {}  # by a message's header

    def lacks(self, ids: Set[int]) -> set[int]:
        return {id_ for id_ in ids if id_ not in self._usable and id_ not in self._refusals}

    def add(self, id_: int, answer: Source | UnusableSchema) -> None:
        try:
            if isinstance(answer, UnusableSchema):
                raise answer
            if answer.format not in _FORMATS:
                raise UnusableSchema("is not Avro, Protobuf or JSON Schema")
            self._usable[id_] = _FORMATS[answer.format](answer)
        except UnusableSchema as cause:
            self._refusals[id_] = f"The schema with id {id_} {cause}."

    def forget_refusals(self) -> None:
        self._refusals.clear()

    def make_room(self, ids: Set[int]) -> None:
        """Past the limit, those unused the longest go, though never one of these."""
        for id_ in ids & self._usable.keys():
            self._usable[id_] = self._usable.pop(id_)
        while len(self._usable) > MOST_SCHEMAS and (id_ := next(iter(self._usable))) not in ids:
            del self._usable[id_]
            self._readers.clear()

    def title(self, payload: bytes | None) -> str | None:
        """The name of its format, if it is framed and its schema is usable."""
        id_ = framing.schema_id(payload)
        return self._usable[id_].title if id_ in self._usable else None

    def read(self, payload: bytes | None, fields: Fields) -> Any:
        """A framed message as a row or as JSON. Any other comes back as it is."""
        if not payload or payload[0]:
            return payload
        if len(payload) > MAX_MESSAGE_BYTES:
            raise too_large(MAX_MESSAGE_BYTES)
        if not (read := self._readers.get(key := (payload[: framing.HEADER_BYTES], fields))):
            if (id_ := framing.schema_id(payload)) is None:
                return payload
            if id_ in self._refusals:
                raise InvalidMessage("unknown_schema", self._refusals[id_])
            read = self._readers[key] = self._usable[id_].reader(fields)
        return read(payload)
