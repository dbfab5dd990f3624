"""Released names stay for good. A snapshot may gain lines; one that loses any breaks a user.

After an addition, write the snapshots again with `CSARF_TEST_WRITE_SNAPSHOTS=1 make test
ARGS=tests/surface`, and read their diff.
"""

import os
from pathlib import Path

import pytest

from csarf_service.worker.report import Report, ScorerStatus
from tests.surface import describe

SNAPSHOTS = Path(__file__).parent / "snapshots"


def check(name, lines):
    path, text = SNAPSHOTS / name, "".join(f"{line}\n" for line in lines)
    if os.environ.get("CSARF_TEST_WRITE_SNAPSHOTS") == "1":
        path.write_text(text, encoding="utf-8")
        pytest.skip(f"wrote {name}")
    assert text == path.read_text(encoding="utf-8"), __doc__


@pytest.fixture
def client(client_of):
    return client_of(20, challenger={}, costs={"review": 5.0}, http={"admin_keys": ["secret"]})


@pytest.mark.parametrize("part", ["library", "commands", "config", "messages"])
def test_names_and_defaults(part):
    check(f"{part}.txt", getattr(describe, part)())


def test_a_learners_metrics(client):
    check("metrics-learner.txt", describe.metrics(client.get("/metrics").text))


def test_a_scorers_metrics(client):
    view, status = client.worker.report
    client.worker.report = Report(view, status._replace(job=ScorerStatus(1.0, 0)))

    check("metrics-scorer.txt", describe.metrics(client.get("/metrics").text))


def test_the_openapi_document(client):
    check("openapi.json", describe.openapi(client.app.openapi()))
