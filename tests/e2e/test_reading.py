"""What can happen to the topics under a learner."""

import contextlib
import time

import pytest
from confluent_kafka import KafkaError

from csarf import modelfile
from csarf_service.config import load_config
from csarf_service.core.merge import Held
from csarf_service.kafka import reader
from csarf_service.kafka.cursor import Cursor
from csarf_service.kafka.source import KafkaSource
from csarf_service.kafka.topics import Topics
from csarf_service.waiting import WaitReason
from tests.e2e.learner import unbroken
from tests.mock_cluster import FETCH_REQUEST
from tests.service.samples import payments
from tests.waiting import eventually

# With no ids remembered, a record that was read twice would be learned twice.
NO_DEDUPE = {"dedupe_ids": 0}

on_kafka = pytest.mark.brokers("kafka")
on_mock = pytest.mark.brokers("mock")


@pytest.fixture(params=["with topic ids", "as before Kafka 2.8"])
def with_and_without_topic_ids(request, monkeypatch):
    if "before" in request.param:
        monkeypatch.setattr(Topics, "id_of", lambda *_: "")


@pytest.fixture
def start(learner_of):
    return lambda **sections: learner_of(state=NO_DEDUPE, **sections)


@contextlib.contextmanager
def reading(path, prepare=lambda records: None):
    config = load_config(path)
    config.state.directory.mkdir(exist_ok=True)
    with contextlib.closing(KafkaSource(config, "all", "id", {}, False, prepare)) as ours:
        ours.follow_topics()
        yield ours


@pytest.mark.parametrize(("first", "n_lost"), [(400, 300), (100, 0)])
def test_records_lost_to_retention_are_named(broker, topics, source, start, caplog, first, n_lost):
    topics.send(payments(100))
    start().until_graded(100).stop()
    for batch in range(1, 5):
        topics.send(payments(100, first=100 * batch))
    broker.delete_records(source, 0, before=first)

    learner = start().until_graded(500 - n_lost)

    assert (learner.status.losses.records, learner.status.losses.partitions) == (n_lost, 0)
    assert ("has a gap of 300 records" in caplog.text) == bool(n_lost)


@on_mock
def test_a_gap_that_opens_under_a_running_learner_is_named(broker, topics, source, start):
    topics.send(payments(100))
    learner = start().until_graded(100)
    broker.refuse(FETCH_REQUEST, KafkaError.REQUEST_TIMED_OUT, 10_000)
    topics.send(payments(300, first=100))
    topics.send(payments(100, first=400))
    broker.delete_records(source, 0, before=400)
    broker.stop_refusing(FETCH_REQUEST)

    assert learner.until_graded(200).status.losses.records == 300


@on_kafka
@pytest.mark.parametrize("n_new", [40, 100, 160])
@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.usefixtures("with_and_without_topic_ids")
def test_a_recreated_topic_is_read_from_its_beginning(
    broker, topics, source, learner_of, caplog, is_running, n_new
):
    # Without ids of their own, the new records must not pass for repeats of the old.
    topics.send(payment | {"id": None} for payment in payments(100))
    learner = learner_of().until_graded(100)
    if not is_running:
        learner.stop()
    broker.delete_topic(source)
    broker.create_topic(source, 1)
    topics.send(payment | {"id": None} for payment in payments(n_new, seed=1))

    learner = learner if is_running else learner_of()
    if n_new == 100:  # where only an id shows it, until the next record comes
        topics.send([next(iter(payments(1))) | {"id": None}])
    learner.until_graded(100 + n_new + (n_new == 100))

    assert learner.status.losses.partitions == 1
    assert "deleted and recreated" in caplog.text


@on_kafka
@pytest.mark.parametrize("n_old", [100, 50], ids=["with the end queued", "in a backlog"])
@pytest.mark.usefixtures("with_and_without_topic_ids")
def test_a_topic_recreated_during_a_stall_is_read_from_its_beginning(
    broker, topics, source, start, monkeypatch, n_old
):
    # The old records fill whole batches, so whatever follows them stays in the client's queue.
    monkeypatch.setattr(reader.offsets, "BATCH_RECORDS", 50)
    client = {"queued.min.messages": 1} if n_old < 100 else {}
    topics.send(payments(100))
    learner = start(**{"kafka.client": client})
    learner.until(lambda: learner.graded >= n_old)
    n_old = learner.graded
    time.sleep(0.3)  # for the client to hear of the end
    broker.delete_topic(source)
    broker.create_topic(source, 1)
    topics.send(payments(160, first=100))
    time.sleep(1.5)  # the stall, in which the client fetches on from offset 100

    learner.until(lambda: learner.graded >= 160).until_graded(n_old + 160)
    assert learner.status.losses.partitions == 1


@on_mock
def test_the_merge_does_not_wait_for_the_client_to_tell_of_an_end(topics, source, write_config):
    topics.send(payments(1))
    with reading(write_config(**{"kafka.client": {"fetch.wait.max.ms": 1000}})) as ours:
        eventually(lambda: ours.read({}))

        assert not ours.unread


@on_kafka
def test_a_topic_recreated_with_fewer_partitions_holds_nothing_up(broker, topics, start):
    broker.create_topic(topics.name("transactions"), 2)
    topics.send(payments(50), partition=1)
    learner = start().until_graded(50)
    broker.delete_topic(topics.name("transactions"))
    topics.send(payments(20, first=50))

    learner.until_graded(70).until(lambda: learner.status.losses.partitions == 1)


@on_kafka
def test_a_topic_restored_from_a_copy_is_not_learned_again(broker, topics, source, start, caplog):
    a_minute_ago = int(1000 * time.time()) - 60_000

    def send(first, n):
        for number, payment in enumerate(payments(n, first=first), first):
            topics.send([payment], timestamp=a_minute_ago + number)

    send(0, 6)
    start().until_graded(6).stop()
    broker.delete_topic(source)
    send(0, 3)
    send(6, 2)

    start().until_graded(8)
    assert "Skipped 3 records" in caplog.text


@on_kafka
def test_a_wrong_timestamp_in_the_old_topic_hides_nothing_of_the_new(broker, topics, source, start):
    topics.send(payments(10), timestamp=int(1000 * time.time()) + 1_800_000)
    start().until_graded(10).stop()
    broker.delete_topic(source)
    topics.send(payments(5, first=10))

    start().until_graded(15)


@on_kafka
def test_outputs_go_on_after_their_topic_is_deleted(broker, topics, start):
    topics.send(payments(10))
    learner = start().until_graded(10)
    topics.scores(10)
    broker.delete_topic(topics.name("scores"))
    broker.create_topic(topics.name("scores"), 1)
    topics.send(payments(10, first=10))

    learner.until_graded(20).until(lambda: len(topics.scores()) >= 10)
    assert {score["id"] for score in topics.scores()} >= {f"t{n}" for n in range(10, 20)}


@on_kafka
def test_an_added_partition_is_read_from_its_beginning(broker, topics, source, start):
    learner = start(kafka={"start": "latest"})
    learner.until(lambda: not learner.wait_reason)
    broker.grow_topic(source, 3)
    topics.send(payments(30), partition=2)

    learner.until_graded(30)


@on_kafka
def test_aborted_transactions_are_not_learned(topics, source, start):
    topics.transact(payments(10))
    topics.transact(payments(10, first=10), is_aborted=True)
    start().until_graded(10).stop()
    topics.transact(payments(10, first=20), is_aborted=True)
    topics.transact(payments(10, first=30))

    learner = start().until_graded(20)
    assert learner.status.losses.records == learner.status.losses.partitions == 0
    assert {s["id"] for s in topics.scores(20)} == {f"t{n}" for n in [*range(10), *range(30, 40)]}


@on_mock
def test_a_retry_is_not_learned_twice_even_across_a_restart(topics, learner_of):
    topics.send([*payments(50), *payments(50)])
    learner_of().until_graded(50).stop()
    topics.send(payments(60), partition=1)

    learner = learner_of().until_graded(60)
    assert (learner.status.counts.repeats, learner.status.counts.learned) == (50, 10)


def test_reading_resumes_after_a_stall_past_max_poll_interval(topics, start):
    client = {"max.poll.interval.ms": 1000, "session.timeout.ms": 1000}
    topics.send(payments(50))
    learner = start(**{"kafka.client": client}).until_graded(50)
    topics.send(payments(50, first=50))
    time.sleep(2.1)  # the stall itself; the client looks once a second
    topics.send(payments(50, first=100))

    learner.until_graded(150)


@pytest.mark.brokers("mock", "kafka")
def test_a_backlog_on_many_partitions_is_learned_in_order_in_bounded_memory(
    tmp_path, broker, topics, start, monkeypatch
):
    monkeypatch.setattr(reader, "_MOST_HELD_RECORDS", 0)
    monkeypatch.setattr(reader.offsets, "BATCH_RECORDS", 100)
    broker.create_topic(topics.name("transactions"), 12)
    sent = [payment | {"ts": 1_700_000_000 + n} for n, payment in enumerate(payments(9000))]
    for partition in range(12):  # each has a stretch of time to itself, so most must wait
        topics.send(sent[750 * partition : 750 * (partition + 1)], partition=11 - partition)

    most_held = 0
    for goal in (4000, 9000):
        learner = start(schema={"time": "ts"})
        while learner.graded < goal:
            learner.until(lambda: not learner.wait_reason)  # noqa: B023
            held = learner.job._pipeline.merger.held().values()
            most_held = max([most_held, *(partition.n_records for partition in held)])
        learner.stop()

    assert 100 < most_held <= 200
    expected = unbroken(load_config(tmp_path / "csarf.toml"), sent)
    assert learner.model == modelfile.to_bytes(expected.model)


@on_mock
def test_a_partition_that_holds_too_many_bytes_waits(topics, source, write_config, monkeypatch):
    monkeypatch.setattr(reader, "_MOST_HELD_BYTES", 1000)
    with reading(write_config()) as ours:
        consumer = ours._consumer
        topics.send(payments(1))
        eventually(lambda: ours.read({}))

        ours.read({(source, 0): Held(63, 9999, 0, 0, 0)})  # the merge needs more than these
        assert consumer.assignment()
        for n_bytes in (1001, 500):
            assert not ours.read({(source, 0): Held(64, n_bytes, 0, 0, 0)})
            assert not consumer.assignment()
        topics.send(payments(1))
        (record,) = eventually(lambda: ours.read({(source, 0): Held(64, 499, 0, 0, 0)}))
        assert record.offset == 1


@on_mock
def test_a_partition_that_is_refused_is_named_until_it_can_be_read(broker, topics, source, start):
    topics.send(payments(10))
    learner = start().until_graded(10)
    broker.refuse(FETCH_REQUEST, KafkaError.TOPIC_AUTHORIZATION_FAILED, 10_000)
    topics.send(payments(10, first=10))

    assert source in learner.until_waiting("not_authorized")
    broker.stop_refusing(FETCH_REQUEST)
    assert learner.until_graded(20).wait_reason is None


@on_mock
def test_fetches_that_fail_quietly_do_not_pass_for_an_idle_topic(
    broker, topics, source, start, monkeypatch
):
    monkeypatch.setattr(reader, "_IDLE_SECONDS", 1)
    monkeypatch.setattr(reader, "_SILENT_SECONDS", 1)
    topics.send(payments(10))
    learner = start().until_graded(10)
    broker.refuse(FETCH_REQUEST, KafkaError.NOT_LEADER_FOR_PARTITION, 10_000)
    topics.send(payments(10, first=10))

    assert "no answer" in learner.until_waiting("broker_unreachable")
    broker.stop_refusing(FETCH_REQUEST)
    learner.until_graded(20)


@on_kafka
def test_an_idle_topic_that_is_recreated_just_as_long_is_noticed(broker, topics, source, start):
    topics.send(payments(10))
    learner = start().until_graded(10)
    broker.delete_topic(source)
    topics.send(payments(10, first=10))

    assert learner.until_graded(20).status.losses.partitions == 1


@on_kafka
def test_a_quiet_partition_is_not_fetched_again(broker, topics, start, monkeypatch):
    monkeypatch.setattr(reader, "_IDLE_SECONDS", 0.3)
    broker.create_topic(topics.name("transactions"), 3)
    for number in range(3):
        topics.send(payments(1, first=number), partition=number)
    learner = start().until_graded(3)
    restarted, begin = [], Cursor.start
    monkeypatch.setattr(Cursor, "start", lambda *a: restarted.append(a) or begin(*a))

    for number in range(3, 6):
        quiet_until = time.monotonic() + 0.6
        learner.until(lambda: time.monotonic() > quiet_until)  # noqa: B023
        topics.send(payments(1, first=number), partition=number % 3)
        learner.until_graded(number + 1)

    assert not restarted


def test_records_that_cannot_be_prepared_stay_unread(topics, source, write_config):
    asked = []

    def prepare(records):
        asked.extend(records[:1])
        if records and len(asked) < 4:
            raise WaitReason("schema_registry", "It is down.")

    def has_all():
        try:
            taken.extend(ours.read({}))
        except WaitReason:
            assert ours.positions({})[source][0].offset == 0
        return len(taken) >= 10

    topics.send(payments(10))
    with reading(write_config(), prepare) as ours:
        taken = []
        eventually(has_all)

    assert [record.offset for record in taken] == list(range(10))
