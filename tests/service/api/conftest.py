import time
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from csarf.forest.summary import summarize
from csarf_service.api.app import build_app
from csarf_service.api.backend import Backend
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka.losses import Losses
from csarf_service.kafka.recorder import Recorder
from csarf_service.worker.report import LearnerStatus, ModelView, Report, Status
from tests.mock_cluster import MockCluster
from tests.service.samples import config, payments, records


@pytest.fixture(scope="module")
def cluster():
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def client_of(cluster):
    """An app whose model has learned `n` payments."""

    def client_of(n=500, **sections):
        settings = config(kafka={"bootstrap_servers": cluster.address}, **sections)
        core = Pipeline(settings)
        core.process(records(payments(n)))
        view = ModelView(core.edition(), summarize(core.model), core.quality())
        status = Status(core.counts, {}, Losses(), None, LearnerStatus(time.time(), False, None))
        worker = SimpleNamespace(report=Report(view, status), is_healthy=True)
        app = build_app(Backend(settings, "all", worker, Recorder(settings.kafka)))
        client = TestClient(app, base_url="http://localhost:8000")
        client.worker = worker
        return client

    return client_of


@pytest.fixture
def client(client_of):
    return client_of()
