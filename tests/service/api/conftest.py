import time
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from csarf.forest.summary import summarize
from csarf_service.api.app import build_app
from csarf_service.api.backend import Backend
from csarf_service.kafka.losses import Losses
from csarf_service.worker.report import LearnerStatus, ModelView, Report, Status
from tests.e2e.learner import unbroken
from tests.mock_cluster import MockCluster
from tests.service.samples import config, payments


@pytest.fixture(scope="module")
def cluster():
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def client_of(cluster, tmp_path):
    """An app whose model has learned `n` payments."""

    def client_of(n=500, **sections):
        sections["state"] = {"directory": tmp_path} | sections.get("state", {})
        settings = config(kafka={"bootstrap_servers": cluster.address}, **sections)
        core = unbroken(settings, payments(n))
        tallies = core.rule_tallies.of(rule.name for rule in settings.rules)
        records = core.quality(), tallies, core.drift.report(), core.comparison()
        view = ModelView(core.snapshot(), summarize(core.model), *records)
        status = Status(core.counts, {}, Losses(), None, LearnerStatus(time.time(), False, None))
        worker = SimpleNamespace(
            report=Report(view, status), is_healthy=True, silent_seconds=0.0, replica=None
        )
        app = build_app(Backend(settings, "all", worker))
        client = TestClient(app, base_url="http://localhost:8000")
        client.worker = worker
        return client

    return client_of


@pytest.fixture
def client(client_of):
    return client_of()
