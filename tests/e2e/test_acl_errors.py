"""ACL errors, injected into the mock. tests/slow has a broker that enforces them."""

import pytest
from confluent_kafka import KafkaError

from tests.e2e.test_check import check
from tests.mock_cluster import (
    FETCH_REQUEST,
    FIND_COORDINATOR_REQUEST,
    OFFSET_FETCH_REQUEST,
    PRODUCE_REQUEST,
)
from tests.service.samples import payments

NO_TOPIC_ACL = KafkaError.TOPIC_AUTHORIZATION_FAILED
NO_GROUP_ACL = KafkaError.GROUP_AUTHORIZATION_FAILED

on_the_mock = pytest.mark.brokers("mock")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "one.csv").write_text("amount,age,country,label\n1.5,30,DE,0\n")
    return tmp_path / "one.csv"


@on_the_mock
@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        (FETCH_REQUEST, NO_TOPIC_ACL, "Can't read '{}-transactions'"),
        (OFFSET_FETCH_REQUEST, NO_GROUP_ACL, "the group '{}'"),
        (FIND_COORDINATOR_REQUEST, NO_GROUP_ACL, "the group '{}'"),  # where Kafka refuses
    ],
)
def test_check_names_a_missing_acl(broker, topics, write_config, request_, code, words):
    topics.send(payments(5))
    broker.refuse(request_, code, 1000)
    status, output = check(write_config())

    (line,) = [line for line in output.splitlines() if line.startswith("blocked")]
    assert words.format(topics.group) in line
    assert "lacks an ACL" in line
    assert status == 1


@on_the_mock
def test_the_learner_names_a_group_that_it_may_not_see(broker, topics, learner_of, monkeypatch):
    monkeypatch.setattr("csarf_service.kafka.group.REQUEST_SECONDS", 0.2)
    broker.refuse(FIND_COORDINATOR_REQUEST, NO_GROUP_ACL, 1000)

    assert f"the group '{topics.group}'" in learner_of().until_waiting("not_authorized")


@on_the_mock
def test_every_command_names_a_topic_that_it_may_not_see(
    broker, topics, learner_of, csarf, file, tmp_path
):
    broker.set_topic_error(topics.name("transactions"), NO_TOPIC_ACL)
    waiting, config = learner_of().until_waiting("not_authorized"), tmp_path / "csarf.toml"
    replay = csarf("replay", file, "--config", config, status=1)

    for output in waiting, check(config)[1], replay.err:
        assert f"Can't describe the topic '{topics.name('transactions')}'" in output
        assert "lacks an ACL" in output


@on_the_mock
def test_replay_names_a_topic_that_it_may_not_write_to(broker, topics, write_config, csarf, file):
    broker.refuse(PRODUCE_REQUEST, NO_TOPIC_ACL, 1000)
    replay = csarf("replay", file, "--config", write_config(), status=1)

    assert topics.name("transactions") in replay.err
    assert "authorization failed" in replay.err
