"""What can happen to the transactions topic under the scorers."""

import time

import msgspec
import pytest

from csarf_service.config import load_config
from csarf_service.core.messages import Position
from csarf_service.kafka.commits import Commit
from tests.e2e.member import Member
from tests.service.samples import payments

on_kafka = pytest.mark.brokers("kafka")
on_mock = pytest.mark.brokers("mock")


@pytest.fixture
def join(write_config):
    members = []

    def join(**sections):
        members.append(Member(load_config(write_config(**sections))))
        return members[-1]

    yield join
    for member in members:
        member.close()


def scorers(topics):
    return f"{topics.group}-scorers"


def test_they_start_at_the_later_of_the_two_groups_offsets(broker, topics, join):
    broker.create_topic(topics.name("transactions"), 3)
    for number in range(3):
        topics.send(payments(10), partition=number)
    topics.commit([7, 2, 99])
    topics.commit([3, 5, 4], scorers(topics))

    read = join().until_read(3 + 5 + 6).records
    by_partition = [[r.offset for r in read if r.partition == number] for number in range(3)]
    assert by_partition == [list(range(first, 10)) for first in (7, 5, 4)]


@on_mock
def test_one_starts_though_connecting_outlasts_a_timeout(broker, topics, join, monkeypatch):
    monkeypatch.setattr("csarf_service.kafka.group.REQUEST_SECONDS", 0.2)
    topics.send(payments(1))
    broker.delay_connections(0.3)

    join().until_read(1)


@on_kafka
def test_an_added_partition_is_read_from_its_beginning(broker, topics, source, join):
    topics.send(payments(5))
    member = join(kafka={"start": "latest"})
    member.until(lambda: topics.committed(scorers(topics)).offset == 5)
    broker.grow_topic(source, 3)
    topics.send(payments(7), partition=2)

    assert member.until_read(7).ids == [f"{source}-2-{offset}" for offset in range(7)]


@on_kafka
def test_the_commit_passes_markers_and_aborted_records(broker, topics, source, join):
    topics.transact(payments(10))
    topics.transact(payments(10), is_aborted=True)
    member = join().until_read(10)
    member.until(lambda: topics.committed(scorers(topics)).offset == 22)
    assert member.consumer.lag({}) == {source: 0}
    member.close()

    broker.delete_records(source, 0, before=22)
    topics.transact(payments(5))
    assert join().until_read(5).losses == (0, 0)


@on_kafka
def test_records_lost_to_retention_are_counted(broker, topics, source, join):
    topics.send(payments(10))
    join().until_read(10).close()
    topics.send(payments(30))
    broker.delete_records(source, 0, before=35)

    assert join().until_read(5).losses == (25, 0)


@on_kafka
@pytest.mark.parametrize("n_new", [2, 8])
def test_after_a_truncation_only_the_new_records_are_read(topics, source, join, n_new):
    stamp = int(1000 * time.time()) - 60_000
    topics.send(payments(10), timestamp=stamp)
    topics.send(payments(n_new))
    # As if five more had been read, which the broker has lost.
    commit = msgspec.json.encode(Commit(Position(15, (14, stamp + 1)))).decode()
    topics.commit([15], scorers(topics), commit)

    member = join().until_read(n_new)
    assert member.ids == [f"{source}-0-{offset}~1" for offset in range(10, 10 + n_new)]
    assert member.losses == (0, 1)


@on_kafka
@pytest.mark.parametrize("n_new", [4, 16])
def test_ids_from_a_recreated_topic_are_new_and_the_same_for_every_scorer(
    broker, topics, source, join, n_new
):
    topics.send(payments(10))
    running = join().until_read(10)
    topics.send([{"id": "a score"}], "scores")
    broker.delete_topic(source)
    topics.send(payments(n_new))

    ids = running.until_read(10 + n_new).ids
    assert ids[:10] == [f"{source}-0-{offset}" for offset in range(10)]
    assert (len(set(ids)), running.losses) == (10 + n_new, (0, 1))
    # One that was down meanwhile finds no offsets, since Kafka deletes them with the topic.
    assert join(kafka={"group_id": f"{topics.group}-down"}).until_read(n_new).ids == ids[10:]

    running.close()
    topics.send(payments(1))
    assert join().until_read(1).ids == [f"{source}-0-{n_new}~{ids[-1].partition('~')[2]}"]


@on_kafka
def test_one_that_cannot_score_holds_up_no_rebalance(broker, topics, join):
    broker.create_topic(topics.name("transactions"), 2)
    blocked = join()
    blocked.until(lambda: topics.committed(scorers(topics), 1).offset == 0)
    blocked.consumer.idle()
    for number in range(2):
        topics.send(payments(5), partition=number)

    other = join()
    other.until(lambda: blocked.consumer.idle() or len(other.records) == 5)
    assert not blocked.records
    assert len({*blocked.until_read(5).ids, *other.ids}) == 10
