"""Reading JSON that has a JSON Schema. The schema matters only for Connect's logical types.

Nothing is validated, and a `default` fills nothing in: the specification makes it a remark.
"""

import functools
import json
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from csarf_service.core.decode import connect
from csarf_service.core.decode.fields import MAX_DEPTH, parse_object, parse_value, too_deep
from csarf_service.core.decode.forms import Message
from csarf_service.core.decode.registered import meanings
from csarf_service.core.decode.registered.framing import HEADER_BYTES
from csarf_service.core.decode.registered.meanings import Convert
from csarf_service.core.decode.registered.selection import Fields, Selection
from csarf_service.core.decode.registered.writer import Read, Source, UnusableSchema


class _Node(NamedTuple):
    schema: Any
    document: Any  # where its local references start


class JsonSchema:
    title = "JSON Schema"

    def __init__(self, source: Source) -> None:
        try:
            root = json.loads(source.text)
            self._documents = {name: json.loads(text) for name, text in source.references.items()}
        except (ValueError, RecursionError):
            raise UnusableSchema("is not valid JSON") from None
        self._root = _Node(root, root)
        texts = source.text, *source.references.values()
        self._has_logical_types = any(name in text for name in connect.PREFIXES for text in texts)

    def reader(self, fields: Fields) -> Read:
        if fields.takes_all or fields.has_envelope or self._has_logical_types:
            convert = self._converter([self._root], Selection(fields), 0)
            parse = parse_value if fields.every == "text" else parse_object
            return lambda payload: msgspec.json.encode(convert(parse(payload[HEADER_BYTES:])))
        return lambda payload: payload[HEADER_BYTES:]

    def _converter(self, nodes: list[_Node], place: Selection, depth: int) -> Convert:
        if depth > MAX_DEPTH:
            raise too_deep()
        nodes, parent = list(self._expand(nodes)), place.row_within() or place
        convert_value = _meaning(nodes, place)

        @functools.lru_cache(1024)
        def of_field(key: str) -> Convert | None:
            if not (child := parent.child(key)).is_read:
                return None
            schemas = [(node.schema.get("properties"), node.document) for node in nodes]
            found = [_Node(s[key], d) for s, d in schemas if type(s) is dict and key in s]
            return self._converter(found, child, depth + 1)

        def convert(value: Any) -> Any:
            if type(value) is not dict or (place.role and connect.is_variable_decimal(value)):
                return convert_value(value)
            row: Message = value
            for key, field in row.items():
                if convert_field := of_field(key):
                    row[key] = convert_field(field)
            return row

        return convert

    def _expand(self, nodes: list[_Node]) -> Iterator[_Node]:
        """With those that they refer to or combine, as a nullable field's `oneOf` does."""
        waiting, seen = list(nodes), set()
        while waiting:
            schema, document = node = waiting.pop()
            if type(schema) is not dict or id(schema) in seen:
                continue
            seen.add(id(schema))
            yield node
            for keyword in ("oneOf", "anyOf", "allOf"):
                if type(branches := schema.get(keyword)) is list:
                    waiting += [_Node(branch, document) for branch in branches]
            if type(reference := schema.get("$ref")) is str:
                waiting.append(self._follow(reference, document))

    def _follow(self, reference: str, document: Any) -> _Node:
        name, _, pointer = reference.partition("#")
        schema = document = self._documents.get(name) if name else document
        for part in unquote(pointer).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            schema = schema.get(key) if type(schema) is dict else None
        return _Node(schema, document)


def _meaning(nodes: list[_Node], place: Selection) -> Convert:
    """Connect's converter gives a logical type's name as the `title`."""
    if place.role is None:
        return lambda value: value
    logical = (n.schema for n in nodes if str(n.schema.get("title")).startswith(connect.PREFIXES))
    schema: dict[str, Any] = next(logical, {})
    described = {"name": schema.get("title"), "parameters": schema.get("connect.parameters")}
    of_count = meanings.counted(place, str(schema.get("title")))
    is_text = any("string" in str(node.schema.get("type")) for node in nodes)
    of_text = meanings.text(place) if is_text else None

    def convert(value: Any) -> Any:
        if type(value) is int and of_count and value.bit_length() <= 64:
            return of_count(value)
        value = connect.plain_value(place.path, value, described)
        return of_text(value) if of_text and type(value) is str else value

    return convert
