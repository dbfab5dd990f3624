"""Debezium's columns that come as text mean the same in each format."""

import pytest

from tests.registry.reading import Reading
from tests.registry.writers import Writers, proto_file, record

SCHEMA = {"envelope": "debezium", "paths": {"country": "details.country"}}


def in_avro(registry, row, **types):
    envelope = record("Envelope", after=["null", record("Value", **types)], op="string")
    return Writers(registry.url).avro(envelope)({"op": "c", "after": row})


def test_a_path_leads_into_a_json_column(registry):
    row, reading = {"amount": 5.0, "details": '{"country": "DE"}'}, Reading(registry.url, SCHEMA)
    value = {"amount": "double", "details": "string"}
    types = proto_file({"Envelope": {"after": "Value", "op": "string"}, "Value": value})
    messages = [
        in_avro(registry, row, amount="double", details=["null", "string"]),
        Writers(registry.url).protobuf(types["Envelope"])({"op": "c", "after": row}),
    ]

    assert [reading.one(message)["country"] for message in messages] == ["DE", "DE"]


@pytest.mark.parametrize(
    ("kind", "text"), [("ZonedTimestamp", "2026-01-05T00:00:00Z"), ("IsoDate", "2026-01-05Z")]
)
def test_a_time_as_a_feature_is_epoch_seconds(registry, kind, text):
    age = {"type": "string", "connect.name": f"io.debezium.time.{kind}"}

    found = Reading(registry.url, SCHEMA).one(in_avro(registry, {"age": text}, age=age))
    assert found["age"] == 1_767_571_200
