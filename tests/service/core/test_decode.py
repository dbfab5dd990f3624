import json
import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf.errors import InputError
from csarf.inputs.encoding import category_code
from csarf_service.core.decode import fields
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.messages import InvalidMessage
from tests.service.samples import config, encode

NOON = 1_767_614_400.0  # 2026-01-05T12:00:00Z


def decode(message, **schema):
    decoder = Decoder(config(schema).fields)
    batch, errors = decoder.transactions([encode(message)], [5.0], lambda _: "made")
    if errors:
        raise errors[0]
    return SimpleNamespace(
        id=batch.ids[0],
        label=batch.labels[0],
        time=batch.times[0],
        values=batch.values[0],
        n_unknown_fields=batch.n_unknown_fields[0],
    )


def refusal_of(message, **schema):
    with pytest.raises(InvalidMessage) as caught:
        decode(message, **schema)
    return caught.value


def test_features_come_in_the_schemas_order():
    read = decode({"country": "DE", "label": 1, "age": 30, "amount": "12.5", "id": "t1"})

    assert (read.id, read.label, read.time) == ("t1", 1, 5.0)
    assert list(read.values) == [12.5, 30.0, category_code("DE")]


def test_a_field_matches_in_any_letter_case():
    message = {"ID": "t1", "Amount": 5, "age": 30, "CARD": {"Country": "DE"}, "Label": 1}
    read = decode(message, categorical=["card.country"])

    assert (read.id, read.label, read.n_unknown_fields) == ("t1", 1, 0)
    assert list(read.values) == [5, 30, category_code("DE")]


@pytest.mark.parametrize("schema", [{}, {"id": "ID"}, {"id": "tx", "label": "is_fraud"}])
def test_a_labels_fields_match_in_any_letter_case(schema):
    batch, _ = Decoder(config(schema).fields).labels([b'{"Id": "t1", "LABEL": 1}'], [5.0])

    assert (batch.ids.tolist(), batch.labels.tolist()) == (["t1"], [1])


def test_the_schemas_own_spelling_wins_and_a_doubt_is_refused():
    read = decode({"Amount": 1, "amount": 2})

    assert (read.values[0], read.n_unknown_fields) == (2, 1)
    assert "'amount' is given twice" in refusal_of({"Amount": 1, "AMOUNT": 2}).detail
    assert "'AGE' or 'age'" in refusal_of({"Age": 1}, numeric=["amount", "age", "AGE"]).detail


def test_absent_fields_are_missing_and_others_are_counted():
    read = decode({"amount": 1, "age": None, "note": "x", "basket": [1, {"a": 2}]})

    assert [math.isnan(value) for value in read.values] == [False, True, True]
    assert (read.id, read.label, read.n_unknown_fields) == ("made", -1, 2)


@pytest.mark.parametrize("spelt", [17, "17", 17.0])
def test_an_id_is_the_same_as_number_and_as_text(spelt):
    assert decode({"id": spelt, "amount": 1}).id == "17"


@pytest.mark.parametrize("spelt", [5411, 5411.0, "5411.0", " 5411"])
def test_a_merchant_code_is_one_category_however_it_is_spelt(spelt):
    assert decode({"country": spelt}).values[2] == decode({"country": "5411"}).values[2]


@pytest.mark.parametrize(
    ("spelt", "label"),
    [(True, 1), ("1", 1), ("Yes", 1), (1.0, 1), (False, 0), ("0", 0), (None, -1)],
)
def test_true_or_false_labels(spelt, label):
    assert decode({"amount": 1, "label": spelt}).label == label


def test_named_labels_allow_no_third_value():
    names = {"positive": "fraud", "negative": "ok"}

    assert decode({"amount": 1, "label": "FRAUD"}, **names).label == 1
    assert decode({"amount": 1, "label": "ok"}, **names).label == 0
    assert "'fraud' or 'ok'" in refusal_of({"amount": 1, "label": 1}, **names).detail


@pytest.mark.parametrize(
    "spelt",
    [
        "2026-01-05T12:00:00Z",
        "2026-01-05 12:00",
        "2026-01-05T13:00:00+01:00",
        NOON,
        NOON * 1000,
        NOON * 1e6,
        1767614400_000_000_000,
        "1767614400000000",
        "1767614400",
        "20260105120000",
        20260105120000,
    ],
)
def test_times(spelt):
    assert decode({"amount": 1, "ts": spelt}, time="ts").time == NOON


@pytest.mark.parametrize("spelt", ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00.0000000"])
def test_a_time_that_was_never_set_is_no_time(spelt):
    assert math.isnan(decode({"amount": 1, "ts": spelt}, time="ts").time)


def test_eight_digits_are_a_date_as_text_and_seconds_as_a_number():
    assert decode({"amount": 1, "ts": "20260105"}, time="ts").time == NOON - 12 * 3600
    assert decode({"amount": 1, "ts": 20260105}, time="ts").time == 20260105


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        (None, "empty"),
        (b"", "empty"),
        (b'{"amount": 1', "malformed"),
        (b"[1]", "malformed"),
        (b'{"amount": NaN}', "malformed"),
        (b'{"amount": 1e999}', "malformed"),
        (b'{"country": "\xff"}', "malformed"),
        ({"amount": "NaN"}, "invalid_field"),
        ({"amount": "inf"}, "invalid_field"),
        ({"amount": 1e15}, "invalid_field"),
        ({"amount": [1]}, "invalid_field"),
        ({"amount": 1, "country": {"a": 1}}, "invalid_field"),
        ({"amount": 1, "label": 2}, "invalid_field"),
        ({"amount": 1, "label": [1]}, "invalid_field"),
        ({"amount": 1, "id": True}, "invalid_field"),
        ({"amount": 1, "id": "x" * 257}, "invalid_field"),
        ({"amount": 1, "ts": "20260230"}, "invalid_field"),
        ({"amount": 1, "ts": "05/01/2026"}, "invalid_field"),
        ({"amount": 1, "ts": NOON * 1e7}, "invalid_field"),
        ({"amont": 1, "aeg": 3}, "no_features"),
        pytest.param(b" " * (fields.MAX_MESSAGE_BYTES + 1), "too_large", id="bytes"),
        pytest.param(b'{"amount":1,"a":' + b"[" * 40 + b"]" * 40 + b"}", "too_large", id="depth"),
        pytest.param(b'{"a":' + b"[" * 400_000, "too_large", id="great depth"),
        pytest.param({"amount": 1, "a": [0] * fields.MAX_FIELDS}, "too_large", id="fields"),
        pytest.param({"amount": 1, "a": "x" * (fields.MAX_STRING + 1)}, "too_large", id="string"),
    ],
)
def test_refusals(message, fault):
    assert refusal_of(message, time="ts").fault == fault


def test_misspelt_features_are_told_the_expected_names():
    assert "amount, age, country" in refusal_of({"amont": 1}).detail


def test_a_list_of_transactions_is_named():
    assert "JSON list" in refusal_of([{"amount": 1}, {"amount": 2}]).detail


def test_schema_registry_framing_is_named():
    assert "schema_registry.url" in refusal_of(b'\0\0\0\0\x07{"amount": 1}').detail


@pytest.mark.parametrize("field", ["amount", "label", "ts"])
def test_a_refusal_names_the_field_and_not_its_value(field):
    detail = refusal_of({"age": 3, field: "card 4111"}, time="ts").detail

    assert field in detail
    assert "4111" not in detail


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)
NAMES = st.sampled_from(["id", "label", "ts", "amount", "age", "country", "other"])


@given(
    st.binary(max_size=30) | st.dictionaries(NAMES, VALUES).map(lambda m: json.dumps(m).encode())
)
def test_any_bytes_give_a_usable_transaction_or_a_refusal(payload):
    try:
        read = decode(payload, time="ts")
    except InvalidMessage:
        return
    assert read.id
    assert read.label in (-1, 0, 1)
    assert not math.isinf(read.time)
    assert not any(map(math.isinf, read.values))


@pytest.mark.parametrize("name", ["amount", "country", "card", "id", "ts"])
@pytest.mark.parametrize("gap", ["absent", None, ""])
def test_a_message_without_a_required_field_is_refused(name, gap):
    schema = {"time": "ts", "entities": ["card"], "required": [name]}
    whole = {"id": 0, "ts": 0, "amount": 0, "age": 30, "country": 0, "card": 0}
    lacking = {key: value for key, value in (whole | {name: gap}).items() if value != "absent"}

    refusal = refusal_of(lacking, **schema)

    assert (refusal.fault, refusal.path) == ("invalid_field", (name,))
    assert decode(whole | {"age": None}, **schema).id == "0"


@pytest.mark.parametrize("name", ["label", "amuont", "card_count_1d"])
def test_only_a_transactions_own_fields_can_be_required(name):
    with pytest.raises(InputError, match=f"required lists '{name}'"):
        config({"entities": ["card"], "required": [name]})


@pytest.mark.parametrize(
    ("message", "schema", "on_kafka", "over_rest"),
    [
        ({"id": "t1"}, {}, "made", "t1"),
        ({"id": "t1", "tx": "t2"}, {}, "t2", "t2"),
        ({"id": "t1"}, {"categorical": ["id"]}, "made", "made"),
        ({"id": "t1"}, {"id": "_id"}, "made", "made"),
        ({"id": {"kind": "a"}}, {"categorical": ["id.kind"]}, "made", "made"),
    ],
)
def test_only_a_request_may_call_its_id_plain_id(message, schema, on_kafka, over_rest):
    read = Decoder(config({"id": "tx", "time": "ts"} | schema).fields).transactions
    arguments = [encode(message | {"amount": 1, "ts": 7})], [5.0], lambda _: "made"

    assert read(*arguments).batch.ids.tolist() == [on_kafka]
    assert read(*arguments, is_request=True).batch.ids.tolist() == [over_rest]
    assert read(*arguments, is_request=True).batch.times.tolist() == [7]
