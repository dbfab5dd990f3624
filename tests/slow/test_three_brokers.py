"""Three brokers that die, restart, freeze and lose data, while payments flow."""

import collections
import contextlib
import itertools
import json
import signal
import threading
import time

import pytest
from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from csarf import modelfile
from csarf_service.config import Kafka, load_config
from csarf_service.kafka import reader
from csarf_service.kafka.spans import Spans
from csarf_service.waiting import WaitReason
from tests.e2e.learner import unbroken
from tests.e2e.member import Member
from tests.e2e.roles import Deployment
from tests.service.samples import encode, payments
from tests.waiting import eventually

pytestmark = pytest.mark.brokers("kafka")

# With no ids remembered, a record that was read twice would be learned twice.
STATE = {"checkpoint_seconds": 0.5, "dedupe_ids": 0}
QUICK_FAILOVER = {
    "broker.session.timeout.ms": 5000,
    "broker.heartbeat.interval.ms": 500,
    "unclean.leader.election.interval.ms": 500,
}


@pytest.fixture(scope="module")
def three_brokers(start_kafka):
    with start_kafka(n_brokers=3, settings=QUICK_FAILOVER) as cluster:
        yield cluster


@pytest.fixture
def kafka_broker(three_brokers):
    """Whole again after each test."""
    yield three_brokers
    for node in three_brokers.nodes.values():
        node.process.send_signal(signal.SIGCONT)
        if node.process.poll() is not None:
            node.start()
    three_brokers.until_whole()


@pytest.fixture
def source(topics):
    return topics.name("transactions")


@contextlib.contextmanager
def flowing(topics, n_partitions=1):
    """Yields a list, which ends up with all on the topic. A failover can repeat a payment there."""
    producer = Producer(topics.client | {"enable.idempotence": True})
    sent, failures, is_done = [], [], threading.Event()

    def feed():
        for number, payment in enumerate(payments(100_000)):
            if number % 10 == 0 and is_done.wait(0.05):
                return
            producer.produce(
                topics.name("transactions"),
                encode(payment),
                partition=number % n_partitions,
                on_delivery=lambda error, _: error and failures.append(error),
            )

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield sent
    finally:
        is_done.set()
        feeder.join()
    assert (producer.flush(120), failures) == (0, [])
    sent += (json.loads(message.value()) for message in topics.read("transactions"))


def goes_on(service):
    goal = service.quality()["graded"] + 300
    service.until(lambda: service.quality()["graded"] >= goal)


def assert_all_once(learner, topics, sent):
    learner.until_graded(len(sent))
    assert learner.http.get("/v1/model").json()["model_version"] == len(sent)
    confusion = learner.quality()["confusion"]
    assert confusion["tp"] + confusion["fn"] == sum(row["label"] for row in sent)
    learner.until(lambda: {score["id"] for score in topics.scores()} == {r["id"] for r in sent})
    assert learner.metric("csarf_lost_records_total") == 0
    assert learner.metric("csarf_replaced_partitions_total") == 0


def test_with_the_leader_and_the_learner_killed_the_model_is_an_undisturbed_runs(
    tmp_path, broker, topics, source, serve
):
    broker.create_topic(source, 1)
    service = serve(state=STATE)
    with flowing(topics) as sent:
        goes_on(service)
        broker.leader_of(source).stop(signal.SIGKILL)
        goes_on(service)
        service.stop(signal.SIGKILL)
        service = serve(state=STATE)
        goes_on(service)

    assert_all_once(service, topics, sent)
    expected = unbroken(load_config(tmp_path / "csarf.toml"), sent)
    assert service.http.get("/v1/model/export").content == modelfile.to_bytes(expected.model)


def test_with_scorers_nothing_is_lost_when_a_broker_and_the_learner_die_together(
    broker, topics, source, launch, write_config
):
    broker.create_topic(source, 6)
    deployment = Deployment(launch, write_config, session_ms=10_000)
    learner, *_ = map(deployment.start, ("learner", "a", "b"))
    with flowing(topics, 6) as sent:
        goes_on(learner)
        broker.leader_of(topics.name("served")).stop(signal.SIGKILL)
        learner.stop(signal.SIGKILL)
        learner = deployment.start("learner")
        goes_on(learner)

    assert_all_once(learner, topics, {row["id"]: row for row in sent}.values())


def test_a_rolling_restart_loses_nothing(broker, topics, source, serve):
    broker.create_topic(source, 6)
    service = serve(state=STATE)
    with flowing(topics, 6) as sent:
        for node in broker.nodes.values():
            goes_on(service)
            node.stop()
            goes_on(service)
            node.start()
            broker.until_whole()

    assert_all_once(service, topics, sent)


def test_a_partitions_ends_are_found_on_its_new_leader(broker, topics, source):
    broker.create_topic(source, 1)
    topics.send(payments(3))
    spans = Spans(Kafka(bootstrap_servers=broker.address))
    assert spans.of((source, 0)) == (0, 3)
    broker.leader_of(source).stop(signal.SIGKILL)

    def is_found():
        with contextlib.suppress(WaitReason):
            return spans.of((source, 0)) == (0, 3)

    eventually(is_found, 60)
    spans.client.close()


def test_a_silent_broker_that_leads_nothing_holds_nothing_up(broker, topics, learner_of):
    for role in ("transactions", "scores", "dead_letters"):
        broker.create_topic(topics.name(role), 1, replicas=[1, 2])
    topics.send(payments(1))
    learner = learner_of(state=STATE).until_graded(1)
    topics.scores(1)  # a new producer first asks any one broker for its id
    producer = Producer({"bootstrap.servers": broker.address.partition(",")[0], "log_level": 0})
    producer.list_topics(topics.name("transactions"), timeout=30)
    broker.nodes[3].process.send_signal(signal.SIGSTOP)

    causes, end = collections.Counter(), time.monotonic() + 8
    for count in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(2)):
        producer.produce(topics.name("transactions"), encode(next(payments(1, first=count))))
        learner.until(lambda: causes.update([learner.wait_reason]) or learner.graded == count)  # noqa: B023

    assert list(causes) == [None]


def test_an_open_transaction_is_learned_only_once_it_commits(broker, topics, source, learner_of):
    broker.create_topic(source, 3)
    learner, producer = learner_of(), Producer(topics.client | {"transactional.id": topics.group})
    producer.init_transactions(60)

    def begin(first):
        producer.begin_transaction()
        for number, payment in enumerate(payments(30, first=first)):
            producer.produce(source, encode(payment), partition=number % 3)
        assert producer.flush(60) == 0

    begin(0)
    producer.abort_transaction(60)
    begin(30)
    topics.send(payments(1, first=60))  # behind the open one, so it waits too
    learner.until(lambda: topics.committed().offset == 11)
    assert learner.graded == 0
    producer.commit_transaction(60)

    learner.until_graded(31).stop()
    assert {score["id"] for score in topics.scores(31)} == {f"t{n}" for n in range(30, 61)}


def test_retention_that_passes_the_checkpoint_is_named(broker, topics, source, learner_of, caplog):
    broker.create_topic(source, 1, retention_ms=3_600_000)
    topics.send(payments(100), timestamp=int(1000 * time.time()) - 3_585_000)
    learner_of().until_graded(100).stop()
    topics.send(payments(300, first=100), timestamp=int(1000 * time.time()) - 3_600_000)
    with contextlib.closing(topics.consumer()) as consumer:
        eventually(lambda: consumer.get_watermark_offsets(TopicPartition(source, 0), 30)[0] == 400)
    topics.send(payments(100, first=400))

    assert learner_of().until_graded(200).status.losses.records == 300
    assert "has a gap of 300 records" in caplog.text


def test_ids_from_a_recreated_topic_reverse_no_earlier_grade(
    broker, topics, source, launch, write_config
):
    def send(label, n):
        for number in range(2):
            topics.send((p | {"id": None, "label": label} for p in payments(n)), partition=number)

    broker.create_topic(source, 2)
    deployment = Deployment(launch, write_config)
    deployment.sections["labels"] = {"missing": "ignore"}
    learner, scorer = map(deployment.start, ("learner", "a"))
    send(1, 20)
    learner.until_graded(40)

    def recreate():
        broker.delete_topic(source)
        with contextlib.suppress(KafkaException):  # a running scorer may have made it by now
            broker.create_topic(source, 2)
        if len(broker.partitions(source)) < 2:
            broker.grow_topic(source, 2)

    recreate()
    send(0, 30)
    learner.until_graded(100)
    assert scorer.stop() == 0
    recreate()
    send(0, 10)
    deployment.start("b")

    learner.until_graded(120)
    confusion = learner.quality()["confusion"]
    assert confusion["tp"] + confusion["fn"] == 40
    assert len({score["id"] for score in topics.scores(120)}) == 120


def test_after_an_unclean_election_both_readers_go_on_with_what_is_new(
    broker, topics, source, learner_of, write_config
):
    settings = {"min_insync_replicas": 1, "unclean_leader_election_enable": "true"}
    broker.create_topic(source, 1, replicas=[1, 2], **settings)
    leader, follower = broker.nodes[1], broker.nodes[2]
    topics.send(payments(100))
    follower.stop()
    topics.send(payments(50, first=100))
    learner = learner_of(state=STATE).until_graded(150)
    with contextlib.closing(Member(load_config(write_config()))) as member:
        topics.commit([0], f"{topics.group}-scorers")
        learner.until(lambda: topics.committed().offset == 150)
        member.until(lambda: topics.committed(f"{topics.group}-scorers").offset == 150)
        n_before = len(member.records)

        leader.stop(signal.SIGKILL)
        follower.start()
        eventually(lambda: broker.partitions(source) and broker.leader_of(source) is follower)
        topics.send(payments(70, first=150))

        assert learner.until_graded(220).status.losses.partitions == 1
        assert member.until_read(n_before + 70).losses == (0, 1)


def test_an_offline_partition_stops_no_other_of_a_scorers(
    broker, topics, source, write_config, monkeypatch
):
    monkeypatch.setattr(reader, "_IDLE_SECONDS", 0.5)
    monkeypatch.setattr(reader, "_SILENT_SECONDS", 1)
    topic = NewTopic(source, 2, replica_assignment=[[1], [2]], config={"min.insync.replicas": "1"})
    broker.admin.create_topics([topic])[source].result()
    topics.send(payments(5), partition=1)
    with contextlib.closing(Member(load_config(write_config()))) as member:
        member.until_read(5)
        broker.nodes[2].stop()
        member.until(lambda: member.consumer._cursors[source, 1].retry_at)
        with pytest.raises(WaitReason, match=r"\[1\]"):
            member.consumer.require_all_readable()

        topics.send(payments(5), partition=0)
        member.until(lambda: len(member.records) == 10)
        broker.nodes[2].start()
        broker.until_whole()
        topics.send(payments(5), partition=1)
        assert len(set(member.until_read(15).ids)) == 15
