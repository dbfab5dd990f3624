"""Topics that don't exist yet."""

import pytest
from confluent_kafka import KafkaError
from confluent_kafka.admin import AdminClient

from csarf_service.config import Kafka
from csarf_service.kafka import topics as adapter
from csarf_service.waiting import WaitReason
from tests.service.samples import payments

NO_AUTO_CREATION = {"allow.auto.create.topics": False}
UNKNOWN = KafkaError.UNKNOWN_TOPIC_OR_PART

can_create = pytest.mark.brokers("kafka")


@pytest.fixture
def hide_topics(monkeypatch):
    """Makes the next answers about a topic come from a broker that hasn't heard of it yet."""

    def hide_topics(times):
        remaining, list_topics = iter(range(times)), AdminClient.list_topics

        def lagging(self, topic, **options):
            metadata = list_topics(self, topic, **options)
            if next(remaining, None) is not None:
                metadata.topics[topic].partitions = {}
            return metadata

        monkeypatch.setattr(AdminClient, "list_topics", lagging)

    return hide_topics


def ensure(broker, name):
    kafka = Kafka(bootstrap_servers=broker.address, client=NO_AUTO_CREATION)
    return adapter.Topics(kafka).ensure([name])[name]


@can_create
def test_the_service_creates_the_missing_topics_and_keeps_the_others(
    broker, topics, learner_of, caplog
):
    caplog.set_level("INFO", adapter.__name__)
    broker.create_topic(topics.name("transactions"), 3)
    topics.send([*payments(5), b"not JSON"], partition=2)
    learner_of(**{"kafka.client": NO_AUTO_CREATION}).until_graded(5).stop()

    assert len(topics.scores(5)) == 5
    assert topics.read("dead_letters")[0].value() == b"not JSON"
    created = {line.split("'")[1] for line in caplog.messages if "Created" in line}
    assert created == {topics.name("scores"), topics.name("dead_letters")}


@can_create
def test_a_new_topic_is_awaited_until_the_broker_knows_it(broker, topics, hide_topics):
    hide_topics(3)

    assert ensure(broker, topics.name("new")) == [0]


@can_create
def test_a_topic_that_another_client_has_just_created_is_used(broker, topics, hide_topics):
    broker.create_topic(topics.name("new"), 2)
    hide_topics(3)

    assert ensure(broker, topics.name("new")) == [0, 1]


@can_create
def test_a_new_topic_that_never_appears_is_named(broker, topics, hide_topics):
    hide_topics(1000)

    with pytest.raises(WaitReason, match=f"{topics.name('new')}' has no partitions"):
        ensure(broker, topics.name("new"))


@pytest.mark.brokers("mock")
def test_the_service_names_a_topic_it_cannot_create_and_learns_once_it_exists(
    broker, topics, learner_of
):
    topics.send(payments(5))
    broker.set_topic_error(topics.name("scores"), UNKNOWN)
    learner = learner_of()

    assert f"'{topics.name('scores')}' is missing" in learner.until_waiting("missing_topic")
    assert learner.graded == 0

    broker.set_topic_error(topics.name("scores"), KafkaError.NO_ERROR)
    learner.until_graded(5)


@pytest.mark.brokers("mock")
def test_replay_names_a_topic_it_cannot_create(tmp_path, broker, topics, write_config, csarf):
    (tmp_path / "one.csv").write_text("amount,label\n1.5,0\n")
    broker.set_topic_error(topics.name("transactions"), UNKNOWN)
    replay = csarf("replay", tmp_path / "one.csv", "--config", write_config(), "--force", status=1)

    assert f"The topic '{topics.name('transactions')}' is missing" in replay.err
