import pytest
from fastapi.testclient import TestClient

from csarf_service.api.app import build_app
from csarf_service.api.backend import Backend
from tests.e2e.learner import unbroken
from tests.service.samples import config, payments


@pytest.fixture
def broken(client_of):
    """An app whose learner has seen amounts turn to cents, and countries get new names."""
    rows = list(payments(5000))
    for row in rows[3000:]:
        row |= {"amount": 100 * row["amount"], "country": f"secret-{row['country']}"}
    client, report = client_of(0), unbroken(config(), rows).drift.report()
    view, status = client.worker.report
    client.worker.report = type(client.worker.report)(view._replace(drift=report), status)
    return client


def test_the_route_names_what_changed_and_no_category(broken):
    response = broken.get("/v1/drift")
    report = response.json()

    assert (report["is_ready"], report["is_drifting"], report["window_rows"]) == (True, True, 1000)
    assert {f["name"]: (f["kind"], f["is_drifting"]) for f in report["features"]} == {
        "amount": ("distribution", True),
        "country": ("unseen", True),
        "age": ("distribution", False),
    }
    assert report["score"]["name"] == "score"
    assert "secret" not in response.text


def test_the_gauges_have_a_series_for_each_feature(broken):
    lines = dict(line.rsplit(" ", 1) for line in broken.get("/metrics").text.splitlines())

    assert float(lines['csarf_input_drift{feature="amount",origin="message"}']) >= 1
    assert float(lines['csarf_input_drift{feature="age",origin="message"}']) < 1
    assert float(lines["csarf_input_drift_ready"]) == 1
    assert "csarf_score_drift" in lines


def test_a_scorer_has_no_report(client, tmp_path):
    settings = config(state={"directory": tmp_path / "scorer"})
    app = build_app(Backend(settings, "scorer", client.worker))

    assert TestClient(app, base_url="http://localhost:8000").get("/v1/drift").status_code == 404


def test_a_request_for_a_wild_amount_says_so(client_of):
    client = client_of(1200)

    assert client.post("/v1/score", json={"amount": 1e7}).json()["out_of_range"] == ["amount"]
    assert client.post("/v1/score", json={"amount": 900}).json()["out_of_range"] == []
