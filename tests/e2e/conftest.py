import gc
import signal

import pytest

from csarf_service.config import load_config
from tests.apache_kafka import jars
from tests.apache_kafka.cluster import apache_kafka
from tests.e2e.harness import Running, Topics, to_toml
from tests.e2e.learner import Learner
from tests.mock_cluster import MockCluster
from tests.service.samples import SCHEMA
from tests.tools import skip_without

BROKERS = ("mock", "kafka")


def pytest_generate_tests(metafunc):
    """A test that needs a broker runs on each, or on those that its `brokers` marker names."""
    if "broker" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("brokers")
        metafunc.parametrize("broker", marker.args if marker else BROKERS, indirect=True)


@pytest.fixture
def broker(request):
    return request.getfixturevalue(f"{request.param}_broker")


@pytest.fixture
def mock_broker():
    """A new one for each test, since tests inject faults into it."""
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture(scope="session")
def start_kafka(tmp_path_factory):
    """Takes what `apache_kafka` does, but for the folder."""
    skip_without(jars.missing())
    return lambda **options: apache_kafka(tmp_path_factory.mktemp("kafka"), **options)


@pytest.fixture(scope="session")
def kafka_broker(start_kafka):
    with start_kafka() as broker:
        yield broker


@pytest.fixture
def topics(broker):
    return Topics(broker)


@pytest.fixture
def source(broker, topics):
    broker.create_topic(topics.name("transactions"), 1)
    return topics.name("transactions")


@pytest.fixture
def launch(tmp_path):
    """Starts csarf with any arguments, and kills what is left of it after the test."""
    started = []

    def launch(*arguments, **options):
        started.append(Running(tmp_path, *arguments, **options))
        return started[-1]

    yield launch
    for running in started:
        running.stop(signal.SIGKILL)


@pytest.fixture
def write_config(tmp_path, topics):
    def write_config(name="csarf.toml", **overrides):
        sections = topics.settings() | {"schema": SCHEMA}
        for section, keys in overrides.items():
            sections[section] = sections.get(section, {}) | keys
        (tmp_path / name).write_text(to_toml(sections))
        return tmp_path / name

    return write_config


@pytest.fixture
def serve(write_config, launch):
    """Starts the service on the test's topics. Keywords override sections of its config."""
    return lambda *flags, **overrides: launch(
        "serve", "--config", write_config(**overrides), *flags
    ).ready()


@pytest.fixture
def learner_of(write_config, monkeypatch):
    """Starts the learner's job in this process, configured as by `serve`."""
    monkeypatch.setattr("csarf_service.kafka.source.TOPICS_SECONDS", 0.5)
    monkeypatch.setattr("csarf_service.kafka.lease.HEARTBEAT_SECONDS", 0.3)
    yield lambda take_over=False, **overrides: Learner(
        load_config(write_config(**overrides)), take_over
    )
    gc.collect()  # or the clients of a learner that "crashed" would go on fetching
