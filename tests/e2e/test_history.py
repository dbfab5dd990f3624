"""The history of a real service."""

import signal
import stat

import pytest

from csarf_service.state.history import load_history
from tests.service.samples import payments

pytestmark = pytest.mark.brokers("mock")


def history(service, **query):
    return service.http.get("/v1/quality/history", params=query).json()


def total(service, name):
    return sum(point[name] for point in history(service)["points"])


def kinds(service):
    return [e["kind"] for e in history(service)["events"] if e["kind"] != "trees_replaced"]


def test_it_counts_what_was_served_and_outlasts_a_kill_and_a_damaged_file(topics, serve, tmp_path):
    path = tmp_path / "state" / "history.bin"
    topics.send(payments(600))
    service = serve()
    service.until_graded(600)
    service.http.post("/v1/score", json={"amount": 450}).raise_for_status()
    service.until(lambda: total(service, "transactions") == 601)
    n_alerts = sum(score["decision"] != "approve" for score in topics.scores(601))
    assert total(service, "alerts") == n_alerts > 0
    assert history(service)["points"][-1]["all"]["mcc"] == service.quality()["mcc"]
    steps = {"model/pause": "pause", "model/resume": "resume", "reload": "reload"}
    for route, kind in (steps | {"model/rollback": "rollback"}).items():
        service.http.post(f"/v1/{route}").raise_for_status()
        service.until(lambda kind=kind: kind in kinds(service))
    service.until(lambda: "rollback" in [e.kind for e in load_history(path.parent).events()])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    service.stop(signal.SIGKILL)
    service = serve()
    assert kinds(service)[:6] == ["start", "pause", "resume", "reload", "rollback", "start"]
    assert total(service, "transactions") >= 601
    service.until(lambda: not history(service, seconds=1)["events"])
    assert service.http.get("/v1/quality/history?seconds=0").status_code == 422
    assert service.stop() == 0

    path.write_bytes(path.read_bytes()[:-1])
    path.with_name("history.bin.partial").mkdir()  # so that it can't be written either
    service = serve()
    service.until(lambda: "can't be saved" in service.log and history(service)["points"])
    assert kinds(service) == ["start"]
    assert "starts afresh" in service.log
    assert service.stop() == 0


def test_a_learners_alert_rate_covers_what_its_scorers_served(topics, serve, write_config, launch):
    config = write_config("learner.toml", state={"directory": "learner"})
    learner = launch("serve", "--config", config, "--role", "learner").ready()
    scorer = serve("--role", "scorer", scorer={"learner_url": learner.url})
    topics.send(payments(600))
    learner.until_graded(600)
    scorer.until(lambda: scorer.metric("csarf_model_version") == 600)
    for service in (scorer, learner):
        service.http.post("/v1/score", json={"amount": 450}).raise_for_status()

    n_alerts = sum(score["decision"] != "approve" for score in topics.scores(602))
    learner.until(lambda: total(learner, "transactions") >= 602)
    assert (total(learner, "transactions"), total(learner, "alerts")) == (602, n_alerts)
    assert n_alerts >= 2
    assert scorer.http.get("/v1/quality/history").status_code == 404
