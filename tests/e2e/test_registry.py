"""The running service, on messages whose schemas are in a registry."""

import pytest

from csarf.evaluation.payments import ENTITIES
from tests.e2e.harness import Topics, to_toml
from tests.registry import payments
from tests.registry.stand_in import StandIn
from tests.registry.writers import Writers, record


@pytest.fixture
def registry():
    with StandIn() as registry:
        yield registry


@pytest.mark.brokers("kafka")
def test_the_same_payments_get_the_same_scores_in_each_format(broker, registry, launch, tmp_path):
    scores = {}
    for name, messages in payments.in_each_format(Writers(registry.url), 3000).items():
        (topics := Topics(broker)).send(messages)
        sections = topics.settings() | {
            "schema": payments.SCHEMA | {"entities": ENTITIES},
            "schema_registry": {"url": registry.url},
            "model": {"seed": 1},
            "state": {"directory": name},
        }
        (config := tmp_path / f"{name}.toml").write_text(to_toml(sections))
        service = launch("serve", "--config", config).ready()
        scores[name] = sorted(topics.scores(len(messages)), key=lambda score: score["id"])
        assert service.stop() == 0

    assert any(score["reasons"] for score in scores["JSON"])
    assert scores["Avro"] == scores["JSON"]
    assert scores["Protobuf"] == scores["JSON"]


@pytest.mark.brokers("mock")
def test_a_registry_that_is_down_holds_the_stream_and_loses_nothing(registry, topics, serve):
    write = Writers(registry.url).avro(record(id="int", amount="double", label="int"))
    messages = [write({"id": n, "amount": 5.0, "label": n % 2}) for n in range(10)]
    topics.send([*messages[:5], b"\0\0\0\0\x09junk", *messages[5:]])
    registry.fault = 503, b"Unavailable"

    service = serve(schema_registry={"url": registry.url})
    service.until(lambda: service.metric("csarf_waiting", cause="schema_registry"))
    assert service.metric("csarf_consumed_total") == 0
    registry.fault = None

    service.until_graded(10)
    assert service.metric("csarf_dead_letters_total") == 1
    assert service.metric("csarf_dead_letters_total", reason="unknown_schema") == 1


@pytest.mark.brokers("mock")
def test_a_message_whose_schema_id_is_in_a_header_is_never_taken_for_framed(
    registry, topics, learner_of
):
    message = Writers(registry.url).avro(record(amount="double", label="int"))(
        {"amount": 5.0, "label": 0}
    )
    topics.send([message], headers={"__value_schema_id": b"\1" + bytes(16)})
    topics.send([message], headers={"traceparent": b"00"})
    learner_of(schema_registry={"url": registry.url}).until_graded(1).stop()

    (letter,) = topics.read("dead_letters")
    assert (letter.value(), dict(letter.headers())["offset"]) == (message, b"0")
    assert b"__value_schema_id" in dict(letter.headers())["detail"]
