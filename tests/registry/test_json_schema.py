import json

import pytest
from confluent_kafka.schema_registry import SchemaReference

from csarf.engine.layout import UNLABELLED

DECIMAL = {"title": "org.apache.kafka.connect.data.Decimal", "connect.parameters": {"scale": "3"}}
MICROSECONDS = {"type": "integer", "title": "io.debezium.time.MicroTimestamp"}


def nullable(schema):
    return {"oneOf": [{"type": "null"}, schema]}


def of(**properties):
    return {"type": "object", "properties": properties}


def test_a_default_fills_nothing_in(writers, reading):
    write = writers.json(of(amount={"default": 5}, label={"default": False}))

    read = reading().one(write({"age": 30}))

    assert (read["age"], read["amount"], read["label"]) == (30, None, UNLABELLED)


@pytest.mark.parametrize(
    ("schema", "value", "amount"),
    [
        (DECIMAL | {"type": "number"}, "adw=", 27.1),
        (nullable(DECIMAL | {"type": "string"}), "1234", -2658.824),
        (DECIMAL | {"type": "number"}, 27, 27),
        (nullable(DECIMAL), None, None),
        ({"title": "io.debezium.data.VariableScaleDecimal"}, {"scale": 3, "value": "adw="}, 27.1),
        ({"type": "string"}, "1234", 1234),
    ],
)
@pytest.mark.parametrize("envelope", [None, "debezium"])
def test_an_amount(writers, reading, envelope, schema, value, amount):
    message = writers.json(of(amount=schema))({"amount": value, "age": 30})

    assert reading(envelope=envelope).one(message)["amount"] == amount


def test_a_title_of_ones_own_is_no_logical_type(writers, reading):
    write = writers.json(of(amount=DECIMAL, ts={"type": "integer", "title": "When"}))

    assert reading(time="ts").one(write({"age": 1, "ts": 1_767_607_200}))["time"] == 1_767_607_200


def test_logical_types_are_found_through_references_in_an_event(registry, writers, reading):
    row = of(amount={"$ref": "#/definitions/money"}, ts=nullable(MICROSECONDS))
    row["definitions"] = {"money": DECIMAL}
    registry.register("row", {"schema": json.dumps(row), "schemaType": "JSON"})
    event = of(after=nullable({"$ref": "row.json"}), before={"$ref": "#/properties/before"})
    write = writers.json(event, [SchemaReference("row.json", "row", 1)])
    message = write({"op": "c", "before": None, "after": {"amount": "adw=", "ts": 5_000_000}})

    read = reading(envelope="debezium", time="ts").one(message)

    assert (read["amount"], read["time"]) == (27.1, 5)


def test_a_key(writers, reading):
    reader = reading(id_from_key=True)
    in_object = writers.json(of(pk=DECIMAL | {"connect.parameters": {"scale": "0"}}))(
        {"pk": "UQ=="}
    )

    assert reader.one({"age": 1}, key=in_object)["id"] == "81"
    assert reader.one({"age": 1}, key=writers.json({"type": "string"})("p-81"))["id"] == "p-81"


@pytest.mark.parametrize("body", [b"", b"[1]", b'{"age": 1} {}', b"null"])
@pytest.mark.parametrize("schema", [of(), of(amount=DECIMAL)])
def test_what_is_no_object_is_refused(writers, reading, schema, body):
    header = writers.json(schema)({"age": 1})[:5]

    assert reading().refusal(header + body).startswith(("malformed", "empty"))
