"""confluent-kafka's own serializers, and Protobuf classes that need no compiler."""

import importlib
import json
import re

from confluent_kafka.schema_registry import (
    Schema,
    SchemaRegistryClient,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

_BUILT_IN = [f"google.protobuf.{name}" for name in ("timestamp", "duration", "wrappers")]
_BUILT_IN += [f"google.type.{name}" for name in ("money", "decimal", "date")]
_BUILT_IN += ["confluent_kafka.schema_registry.confluent.type.decimal"]
_FIELD = re.compile(r"(?:(optional|repeated|oneof) )?(\S+)(?: = (\S+))?")


def record(name="Payment", /, **fields):
    """An Avro record."""
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def proto_file(types, name="payments.proto", syntax="proto3", imports=()):
    """The classes by name.

    In `types`, a message is like {"amount": "optional double"}, and an enum is a list of names.
    `imports` are classes from other files.
    """
    pool = imports[0].DESCRIPTOR.file.pool if imports else DescriptorPool()
    built_in = [importlib.import_module(f"{module}_pb2").DESCRIPTOR for module in _BUILT_IN]
    for each in () if imports else built_in:
        pool.AddSerializedFile(each.serialized_pb)
    needed = [
        each.name
        for each in built_in
        if any(type_.full_name in str(types) for type_ in each.message_types_by_name.values())
    ]
    needed += [each.DESCRIPTOR.file.name for each in imports]
    file, messages = FileDescriptorProto(name=name, syntax=syntax, dependency=needed), {}
    for path, fields in types.items():
        parent, _, own = path.rpartition(".")
        if type(fields) is list:
            values = [{"name": value, "number": n} for n, value in enumerate(fields)]
            file.enum_type.add(name=own, value=values)
            continue
        siblings = messages[parent].nested_type if parent else file.message_type
        messages[path] = siblings.add(name=own)
        messages[path].options.map_entry = own.endswith("Entry")
        for field, text in fields.items():
            _add_field(messages[path], field, text, syntax)
    pool.AddSerializedFile(file.SerializeToString())
    return {path: GetMessageClass(pool.FindMessageTypeByName(path)) for path in messages}


def _add_field(message, name, text, syntax):
    label, kind, default = _FIELD.fullmatch(text).groups()
    field = message.field.add(name=name, number=len(message.field) + 1, default_value=default)
    field.label = field.LABEL_REPEATED if label == "repeated" else field.LABEL_OPTIONAL
    if kind.islower():
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    else:
        field.type_name = kind  # relative and without its type, as Confluent's registry leaves it
    if label == "oneof" or (label, syntax) == ("optional", "proto3"):
        field.oneof_index, field.proto3_optional = len(message.oneof_decl), label == "optional"
        message.oneof_decl.add(name=f"_{name}")


def proto(syntax="proto3", /, **fields):
    """The class of a file with one message."""
    return proto_file({"Payment": fields}, syntax=syntax)["Payment"]


class Writers:
    """Each method returns a function from a value to its framed bytes."""

    def __init__(self, url, topic="transactions"):
        self.client = SchemaRegistryClient({"url": url})
        self._context = SerializationContext(topic, MessageField.VALUE)
        self._settings = {"subject.name.strategy": topic_subject_name_strategy}

    def avro(self, schema, references=()):
        schema = {"type": schema} if type(schema) is str else schema
        schema = Schema(json.dumps(schema), "AVRO", list(references))
        return self._bound(AvroSerializer(self.client, schema, conf=self._settings))

    def json(self, schema, references=()):
        schema = Schema(json.dumps({"title": "Payment"} | schema), "JSON", list(references))
        settings = self._settings | {"validate": False}
        return self._bound(JSONSerializer(schema, self.client, conf=settings))

    def protobuf(self, kind):
        write = self._bound(ProtobufSerializer(kind, self.client, self._settings))
        return lambda fields: write(kind(**fields))

    def _bound(self, serializer):
        return lambda value: serializer(value, self._context)
