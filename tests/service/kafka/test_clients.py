import asyncio
import contextlib
import json

import pytest
from confluent_kafka import KafkaError, TopicPartition

from csarf.errors import InputError
from csarf_service.config import Kafka
from csarf_service.kafka import client_log, clients
from csarf_service.kafka.group import Group
from csarf_service.kafka.label_publisher import LabelPublisher
from csarf_service.kafka.producer import RestartingProducer
from csarf_service.kafka.writer import Writer
from csarf_service.offline import sender
from csarf_service.offline.sources import Message
from csarf_service.waiting import WaitReason
from tests.e2e.harness import Topics
from tests.mock_cluster import (
    COMMIT_REQUEST,
    FIND_COORDINATOR_REQUEST,
    OFFSET_FETCH_REQUEST,
    PRODUCE_REQUEST,
    MockCluster,
)
from tests.service.samples import config
from tests.waiting import eventually


@pytest.fixture
def cluster():
    with contextlib.closing(MockCluster()) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("client", "named"),
    [
        ({"security.protocol": "s3cr3t"}, "security.protocol"),
        ({"security.protocol": "sasl_plaintext", "sasl.mechanism": "s3cr3t"}, "SASL mechanism"),
        ({"sasl.pasword": "s3cr3t"}, "sasl.pasword"),
        ({"stats_cb": "s3cr3t"}, "stats_cb"),
    ],
)
def test_a_bad_client_setting_is_named_without_its_value(cluster, client, named):
    with pytest.raises(InputError, match=named) as refusal:
        Writer(Kafka(bootstrap_servers=cluster.address, client=client))

    assert "s3cr3t" not in str(refusal.value)


def test_labels_go_on_after_a_fatal_error(cluster, caplog):
    topics = Topics(cluster)
    publisher = LabelPublisher(Kafka(**topics.settings()["kafka"]))

    cluster.refuse(PRODUCE_REQUEST, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER, 1)
    with pytest.raises(WaitReason):
        asyncio.run(publisher.deliver([("id", b"refused")]))

    asyncio.run(publisher.deliver([("id", b"label")]))
    assert [message.value() for message in topics.read("labels")] == [b"label"]
    assert caplog.text.count("Fatal error") == 1


@pytest.mark.parametrize("n_messages", [1, 2000])
def test_a_fatal_error_during_a_flush_loses_no_delivery_report(cluster, n_messages):
    failed = []
    kafka = Kafka(bootstrap_servers=cluster.address)
    producer = RestartingProducer(kafka, lambda _, message: failed.append(int(message.value())))
    cluster.refuse(PRODUCE_REQUEST, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER, 1000)
    for number in range(n_messages):
        producer.produce("topic", b"%d" % number, str(number))

    assert producer.flush(60) == 0
    assert sorted(failed) == list(range(n_messages))


def test_a_feed_names_what_a_fatal_error_lost(cluster):
    cluster.create_topic("transactions", 1)
    cluster.refuse(PRODUCE_REQUEST, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER, 1000)

    with pytest.raises(WaitReason, match="1 of the first 1 messages didn't reach 'transactions'"):
        sender.send(Kafka(bootstrap_servers=cluster.address), [Message("id", b"{}", 0)])


@pytest.mark.parametrize(("client", "most"), [({}, 100_000), ({"batch.size": 20_000}, 20_000)])
def test_batches_fit_a_topic_with_a_lowered_limit(cluster, client, most):
    sizes = []

    def note(statistics):
        sizes.extend(t["batchsize"]["max"] for t in json.loads(statistics)["topics"].values())

    kafka = Kafka(bootstrap_servers=cluster.address, client=client)
    tuning = {"stats_cb": note, "statistics.interval.ms": 50, "linger.ms": 60_000}
    producer = clients.producer(kafka, None, **tuning)
    for _ in range(1000):
        producer.produce("topic", b"x" * 250, partition=0)
    producer.flush(60)

    eventually(lambda: producer.poll(0) and max(sizes, default=0) > most / 2)
    assert max(sizes) <= most


def test_a_groups_missing_acl_is_named_each_time_until_it_is_granted(cluster, monkeypatch):
    monkeypatch.setattr("csarf_service.kafka.group.REQUEST_SECONDS", 0.2)
    cluster.create_topic("topic", 1)
    cluster.refuse(FIND_COORDINATOR_REQUEST, KafkaError.GROUP_AUTHORIZATION_FAILED, 1000)
    with contextlib.closing(Group(Kafka(bootstrap_servers=cluster.address), "g")) as group:
        eventually(lambda: answer_of(group) == "not_authorized")
        assert answer_of(group) == "not_authorized"

        cluster.stop_refusing(FIND_COORDINATOR_REQUEST)
        eventually(lambda: answer_of(group) == {})
        cluster.go_down()
        assert answer_of(group) == "broker_unreachable"


def test_a_group_is_read_after_its_coordinator_has_moved(cluster):
    cluster.create_topic("topic", 1)
    cluster.refuse(OFFSET_FETCH_REQUEST, KafkaError.NOT_COORDINATOR, 1)
    with contextlib.closing(Group(Kafka(bootstrap_servers=cluster.address), "g")) as group:
        eventually(lambda: answer_of(group) == {})


def answer_of(group):
    try:
        return group.commits([("topic", 0)])
    except WaitReason as wait_reason:
        return wait_reason.cause


def test_a_failed_commit_in_the_background_is_logged(cluster, caplog):
    cluster.create_topic("topic", 1)
    cluster.refuse(COMMIT_REQUEST, KafkaError.GROUP_AUTHORIZATION_FAILED, 1)
    with contextlib.closing(
        clients.consumer(Kafka(bootstrap_servers=cluster.address), "g")
    ) as ours:
        ours.commit(offsets=[TopicPartition("topic", 0, 1)], asynchronous=True)

        eventually(lambda: ours.consume(1, 0) or "commit to the group 'g' failed" in caplog.text)


def test_a_missing_security_protocol_is_told_once(cluster, caplog, monkeypatch):
    monkeypatch.setattr(client_log, "_told_at", {})
    client = {"sasl.mechanism": "PLAIN", "sasl.username": "ann", "fetch.min.bytes": 1}
    for _ in range(3):
        clients.producer(Kafka(bootstrap_servers=cluster.address, client=client), None).poll(0.1)

    assert caplog.text.count("`security.protocol` is not configured for SASL") == 1
    assert "will be ignored" not in caplog.text


@pytest.mark.parametrize(("client", "is_shown"), [({}, False), ({"debug": "broker"}, True)])
def test_the_clients_debug_output_is_shown_on_request(cluster, caplog, client, is_shown):
    producer = clients.producer(Kafka(bootstrap_servers=cluster.address, client=client), None)
    producer.list_topics(timeout=30)
    producer.poll(0.1)

    assert ("CONNECT" in caplog.text) == is_shown


def test_a_variable_sets_the_clients_log_level(monkeypatch):
    monkeypatch.setenv("CSARF_KAFKA__CLIENT__LOG_LEVEL", "6")

    assert config().kafka.client["log_level"].get_secret_value() == "6"


def test_a_reserved_setting_may_repeat_our_value(cluster):
    client = {"acks": -1, "group.protocol": "classic", "enable.auto.commit": False}
    client |= {"group.id": "ours", "bootstrap.servers": cluster.address}

    assert Kafka(bootstrap_servers=cluster.address, group_id="ours", client=client).client == {}
    with pytest.raises(ValueError, match=r"group\.protocol can't be set"):
        Kafka(client={"group.protocol": "consumer"})
