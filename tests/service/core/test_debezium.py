import base64
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf_service.core.decode import diagnosis
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.records import decode_records
from csarf_service.core.pipeline import Pipeline
from tests.service.core.driver import learning_pipeline
from tests.service.core.test_decode import NOON, VALUES, decode, refusal_of
from tests.service.samples import config, encode, records

ON = {"envelope": "debezium"}
ROW = {"id": 3, "amount": 5, "label": 0}
SOURCE = {"connector": "postgresql", "table": "payments"}


def event(op, after=None, before=None):
    return {"before": before, "after": after, "source": SOURCE, "op": op, "ts_ms": 1}


def wrapped(payload, **columns):
    fields = [{"field": name} | schema for name, schema in columns.items()]
    if "op" in payload:
        fields = [{"field": key, "type": "struct", "fields": fields} for key in ("before", "after")]
    return {"schema": {"type": "struct", "fields": fields}, "payload": payload}


def decimal(scale):
    name = "org.apache.kafka.connect.data.Decimal"
    return {"type": "bytes", "name": name, "parameters": {"scale": str(scale)}}


ROWS = [
    *(event(op, ROW) for op in "cru"),
    event("u", ROW, before=ROW | {"amount": 9}),
    event("c", json.dumps(ROW)),
    event("c", ROW | {"op": "d"}),
    wrapped(event("c", ROW)),
    {"payload": event("c", ROW)},
    wrapped(ROW),
]
DELETES = [
    event("d", before=ROW),
    wrapped(event("d", before=ROW)),
    wrapped(ROW | {"__deleted": "true"}),
    ROW | {"__deleted": "true"},
    ROW | {"__DELETED": True},
    ROW | {"__op": "d"},
]


@pytest.mark.parametrize("message", [*ROWS, ROW, ROW | {"__deleted": "false", "op": "d"}])
def test_each_form_of_a_row_is_one_transaction(message):
    read = decode(message, **ON)

    assert (read.id, read.values[0], read.label, read.n_unknown_fields) == ("3", 5, 0, 0)


@pytest.mark.parametrize("message", ROWS + DELETES)
def test_without_the_setting_the_refusal_and_the_check_name_it(message):
    refusal = refusal_of(message)
    findings = diagnosis.of_transactions(config(), records([message]))

    assert refusal.fault == "wrong_format"
    assert 'schema.envelope = "debezium"' in refusal.detail
    assert [f.level for f in findings if refusal.detail in f.text or "mean" in f.text] == ["misfit"]


def test_a_delete_is_refused_whatever_the_schema_names():
    assert refusal_of({"amount": 5, "__deleted": "true"}, categorical=["__deleted"])
    assert refusal_of(event("d", before=ROW), categorical=["op", "before.id"])
    assert refusal_of(wrapped(ROW | {"__deleted": "true"}), categorical=["payload.id"])


def test_fields_that_only_look_like_an_envelopes_are_read_as_before():
    assert decode(ROW | {"op": "d"}).id == "3"  # such as a debit
    assert decode(ROW | {"op": "d"}, categorical=["op"], **ON).id == "3"
    assert decode(ROW | {"op": "c", "before": 10, "after": "5.00", "payload": {}}).id == "3"
    assert decode(event("c", ROW), numeric=["after.amount"], amount=None).values[0] == 5


def test_events_without_a_row_are_skipped_and_counted():
    tombstones = [None, {"schema": None, "payload": None}]
    others = [event("t"), {"op": "t", "source": SOURCE}, {"op": "m", "message": {}}]
    sent, learner = (
        records([*DELETES, ROW | {"op": "d"}, *tombstones, *others]),
        learning_pipeline(config(ON)),
    )
    scorer = Pipeline(config(ON))

    for outputs in (learner.process(sent), scorer.serve_records(learner.snapshot(), sent)):
        assert (outputs.scores, outputs.dead_letters) == ([], [])
    for counts in (learner.counts, scorer.counts):
        assert counts.skipped == {"delete": 7, "tombstone": 2, "truncate": 2, "log_message": 1}
        assert (counts.consumed, counts.learned) == (12, 0)
    assert not learner.merger.held()
    assert "misfit" not in {f.level for f in diagnosis.of_transactions(config(ON), sent)}


@pytest.mark.parametrize("sections", [{}, {"labels": {"missing": "ignore"}}])
def test_an_update_brings_the_label(sections):
    learner, created = learning_pipeline(config(ON, **sections)), ROW | {"label": None}
    events = [event("c", created), event("u", ROW | {"label": 1}), event("d", before=ROW), None]

    learner.process(records(events))

    assert learner.model.view().n_learned == (0, 1)


def test_labels_may_be_change_events():
    settings = config(ON, labels={"missing": "ignore"})
    sent = records([event("c", {"id": 3, "label": True}), DELETES[0]], topic="labels")

    read = decode_records(Decoder(settings.fields), settings.kafka, sent)

    assert (list(read.batch.ids), list(read.batch.labels), read.skipped) == (["3"], [1], ["delete"])


@pytest.mark.parametrize(
    ("value", "schema", "amount"),
    [
        ("adw=", decimal(3), 27.1),
        ("1234", decimal(2), -26588.24),
        ("AQ==", decimal(-2), 100),
        (27.1, decimal(3), 27.1),
        ({"scale": 3, "value": "adw="}, {"name": "io.debezium.data.VariableScaleDecimal"}, 27.1),
        ("1234", {"type": "string"}, 1234),
    ],
)
def test_decimals(value, schema, amount):
    for message in (event("c", {"Amount": value}), {"Amount": value}):
        assert decode(wrapped(message, Amount=schema), **ON).values[0] == amount


@given(st.integers(-(10**14), 10**14), st.integers(0, 9))
def test_a_decimal_is_the_number_that_its_digits_spell(unscaled, scale):
    text = base64.b64encode(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)).decode()
    message = wrapped({"amount": text}, amount=decimal(scale))

    assert decode(message, **ON).values[0] == float(f"{unscaled}e-{scale}")


@pytest.mark.parametrize("text", ["adw=", "1234", "+123", "1e10"])
def test_base64_without_a_schema_is_refused(text):
    for message in (event("c", {"amount": text}), {"amount": text}):
        detail = refusal_of(message, **ON).detail
        assert "decimal.handling.mode" in detail
        assert text not in detail


def test_what_needs_no_schema_is_read_without_one():
    row = {"amount": "12.50", "age": {"scale": 0, "value": "Hg=="}}
    row["country"] = "__debezium_unavailable_value"

    amount, age, country = decode(event("u", row), **ON).values

    assert (amount, age, math.isnan(country)) == (12.5, 30, True)


def test_a_path_leads_into_a_json_column():
    row = {"amount": 5, "details": '{"age": "1234"}'}

    assert decode(event("c", row), paths={"age": "details.age"}, **ON).values[1] == 1234


@pytest.mark.parametrize(
    ("name", "value"),
    [("ZonedTimestamp", "1970-01-02T00:00:00.000000Z"), ("IsoDate", "1970-01-02Z")],
)
def test_a_time_as_text_is_epoch_seconds_as_a_feature_and_as_the_time(name, value):
    column = {"type": "string", "name": f"io.debezium.time.{name}"}
    message = wrapped(event("c", {"age": value, "ts": value}), age=column, ts=column)

    read = decode(message, time="ts", **ON)

    assert (read.values[1], read.time) == (86_400, 86_400)


def test_a_request_is_plain_json_under_the_setting_too():
    read = Decoder(config(ON).fields).transactions
    batch, _ = read([encode({"amount": "1234"})], [0.0], str, is_request=True)

    assert batch.values[0, 0] == 1234


@pytest.mark.parametrize(
    ("name", "value", "seconds"),
    [
        ("org.apache.kafka.connect.data.Timestamp", 1767614400_000, NOON),
        ("org.apache.kafka.connect.data.Date", 20458, NOON - 12 * 3600),
        ("io.debezium.time.Date", 20458, NOON - 12 * 3600),
        ("io.debezium.time.Timestamp", 5000, 5),
        ("io.debezium.time.MicroTimestamp", 1767614400_250_000, NOON + 0.25),
        ("io.debezium.time.NanoTimestamp", 1767614400_250_000_000, NOON + 0.25),
        ("io.debezium.time.ZonedTimestamp", "2026-01-05T13:00:00.250000000+01:00", NOON + 0.25),
    ],
)
def test_times(name, value, seconds):
    message = wrapped(event("c", {"amount": 1, "ts": value}), ts={"name": name})

    assert decode(message, time="ts", **ON).time == seconds


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"name": "io.debezium.time.MicroTime"}, 36_000_000_000),
        ({"name": "io.debezium.time.MicroTimestamp"}, 9223372036825200000),  # infinity
        (None, 20458),
    ],
)
def test_a_time_that_would_be_misread_is_refused(schema, value):
    message = event("c", {"amount": 1, "ts": value})

    assert refusal_of(wrapped(message, ts=schema) if schema else message, time="ts", **ON).path == (
        "ts",
    )


@given(VALUES, VALUES, VALUES, st.sampled_from(["amount", "ts", "id"]))
def test_a_damaged_event_costs_only_itself(a, b, c, name):
    column = decimal(0) | {"parameters": {"scale": b}}
    damaged = [
        {"schema": a, "payload": b},
        {"op": a, "after": b, "__deleted": c},
        event("c", a),
        event("c", {name: {"scale": a, "value": b}}),
        wrapped({name: a}, **{name: column}),
        wrapped({name: a}, **{name: {"name": c}}),
    ]
    settings = config(ON | {"time": "ts"})

    read = decode_records(Decoder(settings.fields), settings.kafka, records([*damaged, ROWS[0]]))

    assert read.batch.ids[-1] == "3"
