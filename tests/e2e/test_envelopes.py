"""Debezium's and Kafka Connect's envelopes are nested JSON, and need only dotted paths."""

import json

import pytest

from tests.service.samples import payments

CONNECT_SCHEMA = {"type": "struct", "fields": [{"field": "amount", "type": "double"}]}


def connect(row):
    return {"schema": CONNECT_SCHEMA, "payload": row}


def debezium(row):
    return connect({"before": None, "after": row, "source": {"db": "shop"}, "op": "c", "ts_ms": 1})


@pytest.mark.brokers("mock")
@pytest.mark.parametrize(("wrap", "path"), [(connect, "payload"), (debezium, "payload.after")])
def test_an_envelope_is_read_alike_everywhere(
    tmp_path, monkeypatch, topics, launch, csarf, wrap, path
):
    for name, value in topics.variables().items():
        monkeypatch.setenv(name, value)
    rows = list(payments(600))
    for name, some in [("all.jsonl", rows), ("half.jsonl", rows[:300])]:
        (tmp_path / name).write_text("".join(json.dumps(wrap(row)) + "\n" for row in some))
    others = ["schema.type", "schema.fields"]
    if wrap is debezium:
        others += [f"payload.{name}" for name in ("before", "source.db", "op", "ts_ms")]
    columns = ["--label", f"{path}.label", "--id", f"{path}.id", "--ignore", ",".join(others)]

    csarf("init", "all.jsonl", *columns)
    service = launch("serve")
    csarf("replay", "half.jsonl")
    topics.send(map(wrap, rows[300:]))
    backtest = ["--warmup", 0, "--json", "--model", "csarf-boosted"]
    (evaluated,) = json.loads(csarf("evaluate", "all.jsonl", *columns, *backtest).out)

    service.ready().until_graded(600)
    assert service.quality()["confusion"] == evaluated["confusion"]
    assert {score["id"] for score in topics.scores(600)} == {row["id"] for row in rows}
    reply = service.http.post("/v1/score", json=wrap({"id": "big", "amount": 450})).json()
    assert (reply["id"], reply["reasons"][0]["feature"]) == ("big", f"{path}.amount")
