import io
import json
import math
import random
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaReference

from csarf.engine.layout import UNLABELLED
from tests.fuzzing import SCALE, mutate_bytes
from tests.registry.writers import record

TEN = datetime(2026, 1, 5, 10, tzinfo=UTC)
SECONDS = 1_767_607_200
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 3}
CONNECT_DECIMAL = {"type": "bytes", "connect.name": "org.apache.kafka.connect.data.Decimal"}
VARIABLE = record("VariableScaleDecimal", scale="int", value="bytes")


def logical(kind, name):
    return {"type": kind, "logicalType": name}


def named(kind, name):
    return {"type": kind, "connect.name": f"io.debezium.time.{name}"}


def long(number):
    fastavro.schemaless_writer(out := io.BytesIO(), "long", number)
    return out.getvalue()


@pytest.fixture
def framed(registry):
    """For bytes that no serializer would write."""
    return lambda schema, body: (
        registry.register("by-hand", {"schema": json.dumps(schema)}).to_bytes(5) + body
    )


@pytest.mark.parametrize(
    ("kind", "value", "amount"),
    [
        ("double", 12.5, 12.5),
        ("float", 12.1, 12.1),
        ("long", -(2**40), -(2**40)),
        ("string", "1234", 1234),
        ("boolean", True, 1),
        (["null", "double"], 12.5, 12.5),
        (["double", "null"], None, None),
        (["null", "string", "int"], 7, 7),
        (DECIMAL, Decimal("27.100"), 27.1),
        (["null", DECIMAL], Decimal("-0.129"), -0.129),
        (DECIMAL | {"type": "fixed", "name": "Money", "size": 8}, Decimal("-27.100"), -27.1),
        ({"type": "bytes", "logicalType": "decimal", "precision": 4}, Decimal(200), 200),
        (CONNECT_DECIMAL | {"connect.parameters": {"scale": "3"}}, b"\x69\xdc", 27.1),
        (["null", VARIABLE], {"scale": 2, "value": b"\xfb\x1e"}, -12.5),
        (VARIABLE, {"scale": -2, "value": b"\x05"}, 500),
        (logical("bytes", "big-decimal"), b"\x04\x69\xdc\x06", 27.1),
        (logical("int", "date"), date(1970, 1, 3), 2 * 86_400),
    ],
)
def test_an_amount(writers, reading, kind, value, amount):
    message = writers.avro(record(amount=kind, age="int"))({"amount": value, "age": 30})

    assert reading().one(message).items() >= {"amount": amount, "age": 30}.items()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("double", math.nan),
        (["null", "double"], math.inf),
        ("float", math.nan),
        ("bytes", b"1234"),
        (CONNECT_DECIMAL, b"\x7f" * 500),
        ("string", "many"),
        ({"type": "array", "items": "double"}, [1.0]),
        (record("Money", units="long"), {"units": 5}),
    ],
)
def test_what_is_no_amount_is_refused(writers, reading, kind, value):
    message = writers.avro(record(amount=kind, age="int"))({"amount": value, "age": 30})

    assert reading().refusal(message).startswith("invalid_field: The field 'amount'")


@pytest.mark.parametrize(
    ("kind", "value", "seconds"),
    [
        (logical("long", "timestamp-millis"), TEN, SECONDS),
        (logical("long", "timestamp-millis"), 5000, 5),  # its size would suggest seconds
        (logical("long", "timestamp-micros"), SECONDS * 10**6 + 250_000, SECONDS + 0.25),
        (logical("long", "timestamp-nanos"), SECONDS * 10**9, SECONDS),
        (logical("long", "local-timestamp-micros"), SECONDS * 10**6, SECONDS),
        (logical("long", "timestamp-millis"), -62_135_596_800_000, None),
        (logical("int", "date"), TEN.date(), SECONDS - 36_000),
        (named("int", "Date"), 20_458, SECONDS - 36_000),
        (["null", named("long", "MicroTimestamp")], 5_000_000, 5),
        (named("string", "ZonedTimestamp"), "2026-01-05T11:00:00+01:00", SECONDS),
        ("long", SECONDS * 1000, SECONDS),
    ],
)
def test_a_time(writers, reading, kind, value, seconds):
    message = writers.avro(record(ts=kind, age="int"))({"ts": value, "age": 30})

    assert reading(time="ts").one(message)["time"] == seconds


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (logical("int", "time-millis"), 5000),
        (named("long", "MicroTime"), 5000),
        (logical("long", "timestamp-millis"), SECONDS * 10**6),  # in the wrong unit
    ],
)
def test_what_is_no_time_is_refused(writers, reading, kind, value):
    message = writers.avro(record(ts=kind, age="int"))({"ts": value, "age": 30})

    assert reading(time="ts").refusal(message).startswith("invalid_field: The field 'ts'")


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("long", 2**63 - 1, "9223372036854775807"),
        (logical("string", "uuid"), uuid.UUID(int=10), "00000000-0000-0000-0000-00000000000a"),
        (
            logical("fixed", "uuid") | {"name": "Id", "size": 16},
            (10).to_bytes(16),
            "00000000-0000-0000-0000-00000000000a",
        ),
        (DECIMAL | {"precision": 19, "scale": 0}, Decimal(10**18 + 1), "1000000000000000001"),
        ({"type": "enum", "name": "Id", "symbols": ["A", "B"]}, "B", "B"),
        ("bytes", b"\xff\x00", "/wA="),
    ],
)
def test_an_id_is_exact(writers, reading, kind, value, text):
    message = writers.avro(record(id=kind, age="int"))({"id": value, "age": 30})

    assert reading().one(message)["id"] == text


def test_paths_lead_into_records_maps_and_referenced_schemas(registry, writers, reading):
    card = record("Card", country="string", pin="bytes") | {"namespace": "bank"}
    registry.register("card", {"schema": json.dumps(card)})
    extras = {"type": "map", "values": ["null", "int", "string"]}
    schema = record(card=["null", "bank.Card"], extras=extras, AMOUNT="double", odd="float")
    write = writers.avro(schema, [SchemaReference("bank.Card", "card", 1)])
    fields = {"extras": {"x": "y", "age": 30}, "AMOUNT": 5.0, "odd": math.nan}
    reader = reading(paths={"country": "card.country", "age": "extras.age"})

    with_card = write(fields | {"card": {"country": "DE", "pin": b"\xff"}})

    assert reader.one(with_card).items() >= {"country": "DE", "age": 30, "amount": 5}.items()
    assert reader.all([with_card]).batch.n_unknown_fields.tolist() == [3]
    assert reader.one(write(fields | {"card": None}))["country"] is None


def test_each_version_is_read_by_its_own_schema_beside_plain_json(writers, reading):
    first = writers.avro(record(amount="int", label="boolean"))
    renamed = record(age="int", total=DECIMAL)
    renamed["fields"][1]["aliases"] = ["amount"]
    second = writers.avro(renamed)
    messages = [first({"amount": 1, "label": False}), second({"age": 9, "total": Decimal(2)})]

    batch = reading().all([*messages, {"amount": 3}, first({"amount": 4, "label": True})]).batch

    assert batch.values[:, 0].tolist() == [1, 2, 3, 4]
    assert batch.labels.tolist() == [0, UNLABELLED, UNLABELLED, 1]


def test_a_union_of_events_reads_each(writers, reading):
    write = writers.avro([record("Card", amount="double"), record("Wire", age="int")])

    assert reading().one(write({"age": 30}))["age"] == 30
    assert "not a record" in reading().refusal(writers.avro("string")('{"amount": 5}'))


def test_debeziums_events(writers, reading):
    row = record("Value", id="int", amount=DECIMAL, age="string", ts=named("int", "Date"))
    event = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    write = writers.avro(event)
    payment = {"id": 81, "amount": Decimal("27.1"), "age": "1234", "ts": 2}
    create = write({"op": "u", "before": payment | {"amount": Decimal(1)}, "after": payment})
    delete = write({"op": "d", "before": payment, "after": None})
    reader = reading(envelope="debezium", time="ts")

    expected = {"id": "81", "amount": 27.1, "age": 1234, "time": 172_800}
    assert reader.one(create).items() >= expected.items()
    assert reader.all([delete, None]).skipped == ["delete", "tombstone"]
    assert 'schema.envelope = "debezium"' in reading().refusal(create)
    assert "delete" in reading(paths={"amount": "before.amount"}).refusal(delete)


def test_a_flattened_delete_is_never_learned(writers, reading):
    write = writers.avro(record(amount="double", **{"__deleted": ["null", "string"]}))
    delete = write({"amount": 5.0, "__deleted": "true"})

    assert reading(envelope="debezium").all([delete]).skipped == ["delete"]
    assert "delete" in reading().refusal(delete)


def test_a_label_and_its_key(writers, reading):
    source = {"type": "enum", "name": "Source", "symbols": ["analyst", "chargeback"]}
    write = writers.avro(record(label="boolean", source=source))
    labels = {"missing": "ignore", "sources": ["chargeback", "analyst"]}
    message, key = write({"label": False, "source": "analyst"}), writers.avro("long")(81)

    batch = reading({"labels": labels}, id_from_key=True).all([message], "labels", key).batch

    assert (batch.ids[0], batch.labels[0], batch.sources[0]) == ("81", 0, 2)


def test_keys(writers, reading):
    reader, message = reading(id_from_key=True), {"amount": 5}
    two = writers.avro(record(a="int", b="int"))({"a": 1, "b": 2})

    assert reader.one(message, key=writers.avro("string")("p-81"))["id"] == "p-81"
    assert reader.one(message, key=writers.avro(record(pk="int"))({"pk": 81}))["id"] == "81"
    assert reader.one(message, key=writers.avro("bytes")(b"\x02a"))["id"] == "AmE="
    assert "its one field" in reader.refusal(message, key=two)
    assert "In its key" in reader.refusal(message, key=(81).to_bytes(8))


NULLS = {"type": "array", "items": "null"}


@pytest.mark.parametrize(
    ("kind", "body", "fault"),
    [
        ("int", long(1) + b"\0", "malformed"),
        ("double", b"\0" * 7, "malformed"),
        ("int", long(2**31), "malformed"),
        ("long", b"\xff" * 100_000, "malformed"),
        ("boolean", b"\x02", "malformed"),
        ("string", long(2**60), "malformed"),
        ("string", long(-1), "malformed"),
        (["null", "int"], long(-1) + long(1), "malformed"),
        ({"type": "enum", "name": "E", "symbols": ["A"]}, long(-1), "malformed"),
        (NULLS, long(2**60) + long(0), "too_large"),
        ({"type": "array", "items": NULLS}, long(9) + (long(9999) + b"\0") * 9, "too_large"),
        (["null", "Payment"], (long(1) + long(30)) * 5000, "too_large"),
    ],
)
@pytest.mark.parametrize("name", ["country", "unused"])
def test_damaged_bytes_are_refused(framed, reading, name, kind, body, fault):
    message = framed(record(age="int", **{name: kind}), long(30) + body)

    assert reading().refusal(message).startswith(fault)


def test_a_block_may_state_its_size(framed, reading):
    schema = record(tags={"type": "array", "items": "int"}, age="int")

    assert reading().one(framed(schema, b"\x03\x04\x02\x04\x02\x06\x00\x3c"))["age"] == 30


def random_type(rng, depth=0):
    """With a maker of its values."""
    name = f"T{rng.getrandbits(60)}"
    scalars = [
        ("null", lambda: None),
        ("boolean", lambda: rng.random() < 0.5),
        ("long", lambda: rng.getrandbits(rng.randrange(1, 64)) * rng.choice([-1, 1])),
        ("float", rng.random),
        ("string", lambda: "é" * rng.randrange(100)),
        ({"type": "fixed", "name": name, "size": 3}, lambda: rng.randbytes(3)),
        ({"type": "enum", "name": name, "symbols": ["A", "B"]}, lambda: rng.choice("AB")),
    ]
    if depth > 2 or rng.random() < 0.4:
        return rng.choice(scalars)
    kind, make = random_type(rng, depth + 1)
    return rng.choice(
        [
            ({"type": "array", "items": kind}, lambda: [make() for _ in range(rng.randrange(3))]),
            ({"type": "map", "values": kind}, lambda: {"a": make(), "b": make()}),
            (record(name, inner=kind), lambda: {"inner": make()}),
            (["null", record(name, inner=kind)], lambda: rng.choice([None, {"inner": make()}])),
        ]
    )


@pytest.mark.parametrize("seed", range(20 * SCALE))
def test_whatever_is_read_is_what_fastavro_reads(writers, reading, seed):
    rng, reader = random.Random(seed), reading()
    fields = {f"other{n}": random_type(rng) for n in range(4)}
    fields |= {"amount": ("double", rng.random), "age": ("long", lambda: rng.getrandbits(40))}
    fields = dict(rng.sample(list(fields.items()), len(fields)))
    schema = record(**{name: kind for name, (kind, _) in fields.items()})
    write = writers.avro(schema)
    whole = [write({name: make() for name, (_, make) in fields.items()}) for _ in range(20)]
    damaged = [each[:5] + mutate_bytes(rng, each[5:]) for each in whole * 10]

    batch, read, letters, _ = reader.all(whole + damaged)

    assert min(letter.record.offset for letter in letters) >= len(whole)
    for values, each in zip(batch.values.tolist(), read, strict=True):
        body = io.BytesIO(each.value[5:])
        theirs = fastavro.schemaless_reader(body, schema, handle_unicode_errors="replace")
        assert values[:2] == [theirs["amount"], float(theirs["age"])]
        assert body.read() == b""
