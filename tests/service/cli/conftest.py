import json

import polars as pl
import pytest

from tests.e2e.harness import Running, Topics
from tests.mock_cluster import MockCluster


@pytest.fixture
def topics(monkeypatch):
    """Topics on a mock broker, which the environment makes every config use."""
    cluster = MockCluster()
    topics = Topics(cluster)
    for name, value in topics.variables().items():
        monkeypatch.setenv(name, value)
    yield topics
    cluster.close()


@pytest.fixture
def launch(tmp_path):
    """Starts a command that serves, in a process of its own, and waits until it is ready."""
    started = []

    def launch(*arguments):
        started.append(Running(tmp_path, *arguments))
        return started[-1].ready()

    yield launch
    for running in started:
        running.stop()


@pytest.fixture
def answers(evaluate):
    def answers(*flags, **options):
        result = evaluate(*flags, "--json", "--predictions", "out.csv", **options)
        return json.loads(result.out)[0], pl.read_csv("out.csv")

    return answers
