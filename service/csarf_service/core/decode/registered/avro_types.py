"""An Avro schema as a graph of types, with every name resolved."""

import json
from dataclasses import dataclass, field
from typing import Any

from csarf_service.core.decode.registered.writer import Source, UnusableSchema

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_NAMED = ("record", "error", "enum", "fixed")


@dataclass(eq=False)
class AvroType:
    kind: str
    logical: str = ""  # Avro's logical type
    connect_name: str = ""  # Connect's or Debezium's
    scale: int = 0
    size: int = 0
    symbols: list[str] = field(default_factory=list)
    parts: list["AvroType"] = field(default_factory=list)  # fields, branches, or the one of items
    names: list[list[str]] = field(default_factory=list)  # each field's, and then its aliases


def parse(source: Source) -> AvroType:
    named: dict[str, AvroType] = {}
    try:
        for text in source.references.values():
            _parse(json.loads(text), "", named)
        return _parse(json.loads(source.text), "", named)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise UnusableSchema("is not valid Avro, or lacks a reference") from None


def _parse(schema: Any, namespace: str, named: dict[str, AvroType]) -> AvroType:
    if type(schema) is list:
        return AvroType("union", parts=[_parse(branch, namespace, named) for branch in schema])
    if type(schema) is str:
        if schema in _PRIMITIVES:
            return AvroType(schema)
        return named.get(f"{namespace}.{schema}") or named[schema]
    kind = schema["type"]
    if kind not in (*_PRIMITIVES, *_NAMED, "array", "map"):
        return _parse(kind, namespace, named)
    scale = schema.get("scale", schema.get("connect.parameters", {}).get("scale", 0))
    made = AvroType(kind, str(schema.get("logicalType", "")), str(schema.get("connect.name", "")))
    if made.logical == "decimal" or made.connect_name:
        made.scale = int(scale)
    if kind in _NAMED:
        name, namespace = schema["name"], schema.get("namespace", namespace)
        name = f"{namespace}.{name}" if namespace and "." not in name else name
        named[name], namespace = made, name.rpartition(".")[0]
    if kind in ("record", "error"):
        made.kind = "record"
        for each in schema["fields"]:
            made.names.append([str(name) for name in (each["name"], *each.get("aliases", ()))])
            made.parts.append(_parse(each["type"], namespace, named))
    elif kind == "enum":
        made.symbols = list(map(str, schema["symbols"]))
    elif kind == "fixed":
        if (size := int(schema["size"])) < 0:
            raise ValueError(size)
        made.size = size
    elif kind in ("array", "map"):
        made.parts = [_parse(schema["items" if kind == "array" else "values"], namespace, named)]
    return made
