"""docs/postgres.md, followed on a real PostgreSQL, Kafka Connect and Debezium."""

import contextlib
import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.apache_kafka.connect import kafka_connect
from tests.postgres import postgres
from tests.waiting import eventually

pytestmark = pytest.mark.brokers("kafka")

GUIDE = (Path(__file__).parents[2] / "docs" / "postgres.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


TABLE, EXAMPLE = blocks("sql")
CONNECTOR, FLATTENED, WITHOUT_SCHEMAS = map(json.loads, blocks("json"))
(CONFIG,) = map(tomllib.loads, blocks("toml"))


@pytest.fixture(scope="module")
def worker(kafka_broker, tmp_path_factory):
    with kafka_connect(tmp_path_factory.mktemp("connect"), kafka_broker.address) as worker:
        yield worker


@pytest.fixture
def database():
    with postgres() as database:
        database.run(TABLE)
        yield database


@pytest.fixture
def follow_guide(database, worker, topics, serve):
    """Starts the connector and the service. Returns once the snapshot is over."""
    stack = contextlib.ExitStack()

    def is_streaming():
        return database.run("SELECT state FROM pg_stat_replication") == ["streaming"]

    def follow_guide(settings=None, **schema):
        here = {"database.hostname": "127.0.0.1", "database.port": database.port}
        here["topic.prefix"] = prefix = topics.name("shop")
        stack.enter_context(worker.connector(topics.group, CONNECTOR | here | (settings or {})))
        eventually(is_streaming, what=lambda: worker.log)
        topic = CONFIG["kafka"]["transactions_topic"]
        topic = topic.replace(CONNECTOR["topic.prefix"], prefix)
        schema = CONFIG["schema"] | schema
        tables = {"kafka": {"transactions_topic": topic}, "schema.paths": schema.pop("paths")}
        return serve(**CONFIG | tables | {"schema": schema})

    with stack:
        yield follow_guide


def look_up(service, id_):
    def has_arrived():
        assert service.metric("csarf_dead_letters_total") == 0
        return service.http.get(f"/v1/transactions/{id_}").is_success

    service.until(has_arrived)
    return service.http.get(f"/v1/transactions/{id_}").json()


def summary(service, id_):
    found = look_up(service, id_)
    return found["ts"], found["features"]["amount"], found["features"]["country"], found["label"]


@pytest.mark.parametrize(
    ("settings", "skipped"),
    [({}, 2), (FLATTENED, 1), (WITHOUT_SCHEMAS, 2)],
    ids=["defaults", "flattened", "without schemas"],
)
def test_rows_are_scored_an_update_is_learned_and_a_delete_is_not(
    database, follow_guide, topics, csarf, settings, skipped
):
    database.run("""
        INSERT INTO payments VALUES
            (2, '2026-02-28 23:59:59.25-08', 'c7', 9999999999.99, NULL, NULL),
            (1, '2026-02-28 12:00:00Z', 'c7', 12.00, '{"country": "FR"}', false);
        -- So that the delete carries a whole labelled row, which could be taken for a payment.
        ALTER TABLE payments REPLICA IDENTITY FULL;
    """)
    service = follow_guide(settings)
    database.run(EXAMPLE)
    database.run("""
        DELETE FROM payments WHERE id = 81;
        INSERT INTO payments VALUES (82, '2026-03-01 09:31:00Z', 'c7', -0.01, '{}');
    """)

    assert [summary(service, id_) for id_ in (82, 81, 2, 1)] == [
        ("2026-03-01T09:31:00Z", -0.01, None, None),
        ("2026-03-01T09:30:00Z", 912.5, "DE", True),
        ("2026-03-01T07:59:59.250000Z", 9999999999.99, None, None),
        ("2026-02-28T12:00:00Z", 12, "FR", False),
    ]
    assert [score["id"] for score in topics.scores(5)] == ["1", "2", "81", "81", "82"]
    service.until(lambda: service.metric("csarf_consumed_total") == 5 + skipped)
    assert service.metric("csarf_skipped_records_total") == skipped
    assert service.metric("csarf_skipped_records_total", reason="delete") == 1
    assert service.metric("csarf_learned_total") == service.quality()["graded"] == 2
    assert service.metric("csarf_dead_letters_total") == 0
    assert "can be read" in csarf("check").out


@pytest.mark.parametrize(
    "settings",
    [{}, FLATTENED | {"time.precision.mode": "isostring"}],
    ids=["defaults", "flattened, with times as text"],
)
def test_each_type_of_column_means_what_it_does_in_the_table(database, follow_guide, settings):
    database.run("""
        ALTER TABLE payments
            ALTER id TYPE numeric(20), ALTER paid_at TYPE timestamp, ALTER amount TYPE numeric,
            ADD fee money, ADD born date, ADD joined timestamptz, ADD seen timestamp(3),
            ADD tip numeric(5, 2) DEFAULT 1.5;
    """)
    insert = """
        INSERT INTO payments VALUES (
            {}, '2026-03-01 09:30:00.000123', 'c7', -1234.005, NULL, NULL,
            '1,003.25', '1969-12-31', '1970-01-01 01:01:00+01', '1970-01-01 00:00:01.5', NULL
        )
    """
    expected = {"amount": -1234.005, "fee": 1003.25, "born": -86_400, "joined": 60, "seen": 1.5}
    expected["tip"] = None
    in_snapshot, streamed = 10**19 + 1, 10**19 + 2  # which are one float
    database.run(insert.format(in_snapshot))
    service = follow_guide(settings, numeric=list(expected), id_from_key=True)
    database.run(insert.format(streamed))

    for id_ in in_snapshot, streamed:
        found = look_up(service, id_)
        assert found["ts"] == "2026-03-01T09:30:00.000123Z"
        assert {name: found["features"][name] for name in expected} == expected


def test_an_update_without_its_large_values_still_brings_the_label(database, follow_guide, topics):
    database.run("ALTER TABLE payments ALTER details SET STORAGE EXTERNAL")  # not compressed
    service = follow_guide()
    database.run("""
        INSERT INTO payments VALUES (
            1, '2026-03-01Z', 'c7', 5, jsonb_build_object('country', 'DE', 'x', repeat('x', 9000))
        );
        UPDATE payments SET is_fraud = true;
        INSERT INTO payments VALUES (2, '2026-03-01Z', 'c7', 5);
        DELETE FROM payments WHERE id = 2;  -- its row has a key, and zeros in the other columns
        ALTER TABLE payments REPLICA IDENTITY FULL;
        UPDATE payments SET card = 'c8';
    """)

    service.until(lambda: service.metric("csarf_consumed_total") == 6)
    _, update, *_, full_update = topics.read("shop.public.payments")
    assert b"__debezium_unavailable_value" in update.value()
    assert b"__debezium_unavailable_value" not in full_update.value()
    assert summary(service, 1) == ("2026-03-01T00:00:00Z", 5, "DE", True)
    assert [score["id"] for score in topics.scores(4)] == ["1", "1", "2", "1"]
    assert service.metric("csarf_learned_total") == 1
    assert service.metric("csarf_dead_letters_total") == 0


def test_a_decimal_without_its_scale_is_a_dead_letter_that_names_the_setting(
    database, follow_guide, topics
):
    # In base64 this is "1234", which also looks like a number.
    database.run("INSERT INTO payments VALUES (1, '2026-03-01Z', 'c7', -26588.24)")
    service = follow_guide({"value.converter.schemas.enable": "false"})

    (letter,) = service.until(lambda: topics.read("dead_letters"))
    assert json.loads(letter.value())["after"]["amount"] == "1234"
    assert b"decimal.handling.mode=double" in dict(letter.headers())["detail"]
    assert not topics.scores()
