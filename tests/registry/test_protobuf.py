import math
import random

import pytest

from csarf.engine.layout import UNLABELLED
from tests.fuzzing import SCALE, mutate_bytes
from tests.registry.writers import proto, proto_file

SECONDS = 1_767_607_200
LEGIT_BY_DEFAULT = {"labels": {"missing": "legit", "unverified": []}}


@pytest.mark.parametrize(
    ("kind", "value", "amount"),
    [
        ("double", None, 0),
        ("optional double", None, None),
        ("optional double", 0, 0),
        ("oneof double", None, None),
        ("float", 12.1, 12.1),
        ("sint64", -(2**40), -(2**40)),
        ("string", "12.50", 12.5),
        ("string", None, None),
        ("google.protobuf.DoubleValue", None, None),
        ("google.protobuf.DoubleValue", {}, 0),
        ("google.protobuf.FloatValue", {"value": 12.1}, 12.1),
        ("google.protobuf.Duration", {"seconds": 90, "nanos": 500_000_000}, 90.5),
        ("google.type.Money", {"units": -1, "nanos": -750_000_000}, -1.75),
        ("google.type.Money", None, None),
        ("google.type.Decimal", {"value": "2.71e1"}, 27.1),
        ("google.type.Decimal", {}, 0),
        ("confluent.type.Decimal", {"value": b"\x96\x24", "scale": 3}, -27.1),
    ],
)
def test_an_amount(writers, reading, kind, value, amount):
    message = writers.protobuf(proto(age="int32", amount=kind))({"amount": value, "age": 30})

    assert reading().one(message).items() >= {"amount": amount, "age": 30}.items()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("double", math.nan),
        ("optional float", math.inf),
        ("repeated double", [1.0]),
        ("bytes", b"1234"),
        ("google.type.Money", {"units": 1, "nanos": -5}),
        ("Payment", {"age": 1}),
    ],
)
def test_what_is_no_amount_is_refused(writers, reading, kind, value):
    message = writers.protobuf(proto(age="double", amount=kind))({"amount": value, "age": 30})

    assert reading().refusal(message).startswith("invalid_field: The field 'amount'")


@pytest.mark.parametrize(
    ("kind", "value", "seconds"),
    [
        ("google.protobuf.Timestamp", {"seconds": SECONDS, "nanos": 250_000_000}, SECONDS + 0.25),
        ("google.protobuf.Timestamp", None, None),
        ("google.protobuf.Timestamp", {"seconds": -62_135_596_800}, None),
        ("google.type.Date", {"year": 2026, "month": 1, "day": 5}, SECONDS - 36_000),
        ("int64", SECONDS * 10**6, SECONDS),
    ],
)
def test_a_time(writers, reading, kind, value, seconds):
    message = writers.protobuf(proto(age="int32", ts=kind))({"ts": value})

    assert reading(time="ts").one(message)["time"] == seconds


def test_a_date_without_its_day_is_refused(writers, reading):
    write = writers.protobuf(proto(age="int32", ts="google.type.Date"))

    assert "'ts'" in reading(time="ts").refusal(write({"ts": {"year": 2026, "month": 1}}))


@pytest.mark.parametrize(
    ("kind", "value", "plain", "where_legit_by_default"),
    [
        ("bool", True, 1, 1),
        ("bool", False, 0, UNLABELLED),
        ("int32", 0, 0, UNLABELLED),
        ("optional bool", False, 0, 0),
        ("optional bool", None, UNLABELLED, UNLABELLED),
        ("google.protobuf.BoolValue", {}, 0, 0),
    ],
)
def test_a_transactions_label(writers, reading, kind, value, plain, where_legit_by_default):
    message = writers.protobuf(proto(age="int32", label=kind))({"label": value})

    assert reading().one(message)["label"] == plain
    assert reading(LEGIT_BY_DEFAULT).one(message)["label"] == where_legit_by_default


def test_on_the_labels_topic_an_unset_label_is_legitimate(writers, reading):
    message = writers.protobuf(proto(id="string", label="bool"))({"id": "t1"})

    assert reading(LEGIT_BY_DEFAULT).all([message], "labels").batch.labels.tolist() == [0]


def test_an_enum_is_its_name(writers, reading):
    types = {"Verdict": ["UNKNOWN", "FRAUD", "LEGIT"], "Country": ["DE", "FR"]}
    write = writers.protobuf(
        proto_file(types | {"Payment": {"label": "Verdict", "country": "Country"}})["Payment"]
    )
    reader = reading(positive="FRAUD", negative="LEGIT", unlabelled="UNKNOWN")

    batch = reader.all([write({}), write({"label": 2, "country": 1}), write({"country": 9})]).batch

    assert batch.labels.tolist() == [UNLABELLED, 0, UNLABELLED]
    assert batch.categories[:, 0].tolist() == ["DE", "FR", 9]
    assert "'label'" in reading().refusal(write({"label": 1}))


def test_proto2s_declared_defaults_are_values_but_never_labels(writers, reading):
    kind = proto("proto2", amount="double", country="string = DE", label="bool = false")
    write = writers.protobuf(kind)

    read = reading().one(write({}))

    assert (read["amount"], read["country"], read["label"]) == (None, "DE", UNLABELLED)
    assert reading().refusal(write({}) + b"\x12\x01\xff").startswith("malformed")


def test_a_map_key_that_is_not_text_is_refused(writers, reading):
    types = {
        "Payment": {"m": "repeated MEntry"},
        "Payment.MEntry": {"key": "string", "value": "int32"},
    }
    message = writers.protobuf(proto_file(types, syntax="proto2")["Payment"])({"m": {"age": 1}})

    assert reading(paths={"age": "m.age"}).refusal(message.replace(b"age", b"\xffge"))


def test_paths_lead_into_messages_maps_and_imported_files(writers, reading):
    card = proto_file({"Card": {"number": "uint64"}}, "card.proto")["Card"]
    fields = {"card": "Card", "total": "google.type.Money", "extras": "repeated ExtrasEntry"}
    types = {"Payment": fields, "Payment.ExtrasEntry": {"key": "string", "value": "int32"}}
    write = writers.protobuf(proto_file(types, imports=[card])["Payment"])
    paths = {"id": "card.number", "age": "extras.age"}
    reader = reading(paths=paths | {"amount": "total", "country": "total.currency_code"})
    total = {"units": 5, "currency_code": "EUR"}

    read = reader.one(write({"card": {"number": 2**64 - 1}, "total": total, "extras": {"age": 3}}))

    assert read.items() >= {"id": str(2**64 - 1), "amount": 5, "age": 3, "country": "EUR"}.items()
    assert reader.one(write({"total": total}))["id"] == "transactions-0-0"


def test_message_indexes_choose_the_type(writers, reading):
    types = {"A": {"age": "int32"}, "B": {}, "B.C": {"id": "int32"}, "B.D": {"amount": "int32"}}
    kinds = proto_file(types)
    nested = writers.protobuf(kinds["B.D"])({"amount": 7})

    assert reading().one(nested).items() >= {"amount": 7, "age": None}.items()
    assert reading().one(writers.protobuf(kinds["A"])({"age": 7}))["age"] == 7
    for indexes in (b"", b"\x02\x04", b"\x02\x01", b"\xfe\xff\xff\xff\x0f", b"\x08\x07"):
        assert "message indexes" in reading().refusal(nested[:5] + indexes)


def test_a_value_of_another_type_is_not_taken_for_an_unset_one(writers, reading):
    header = writers.protobuf(proto(amount="double"))({})

    assert "'amount'" in reading().refusal(
        header + proto(amount="int32")(amount=5).SerializeToString()
    )
    assert reading().one(header + b"\x10\x05")["amount"] == 0  # a field that the schema lacks


def test_debeziums_events_and_keys(writers, reading):
    types = {"Envelope": {"before": "Value", "after": "Value", "op": "string"}}
    types |= {"Value": {"amount": "Variable"}, "Variable": {"scale": "int32", "value": "bytes"}}
    write = writers.protobuf(proto_file(types)["Envelope"])
    key = writers.protobuf(proto(payment_id="int64"))({"payment_id": 81})
    row = {"amount": {"scale": 3, "value": b"\x69\xdc"}}
    reader = reading(envelope="debezium", id_from_key=True)

    read = reader.one(write({"op": "c", "after": row}), key=key)

    assert (read["id"], read["amount"]) == ("81", 27.1)
    assert reader.all([write({"op": "d", "before": row})]).skipped == ["delete"]
    assert "schema.envelope" in reading().refusal(write({"op": "c", "after": row}))


def test_a_registry_that_gives_only_text_is_named(registry, writers, reading):
    message = writers.protobuf(proto(amount="double"))({})
    registry.can_serialize = False

    assert "format=serialized" in reading().refusal(message)


@pytest.mark.parametrize("seed", range(3 * SCALE))
def test_whatever_is_read_of_damaged_bytes_is_what_the_class_reads(writers, reading, seed):
    rng = random.Random(seed)
    kind = proto(amount="double", age="sint32", country="string", next="Payment")
    whole = writers.protobuf(kind)({"amount": 5.5, "age": 30, "country": "DE", "next": {"age": 1}})

    batch, read, letters, _ = reading().all(
        [whole[:5] + mutate_bytes(rng, whole[5:]) for _ in range(500)]
    )

    assert read
    assert letters
    for values, each in zip(batch.values.tolist(), read, strict=True):
        theirs = kind.FromString(each.value[6:])
        assert values[:2] == [theirs.amount, theirs.age]
