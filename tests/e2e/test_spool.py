"""A REST score that was answered reaches Kafka, whatever happens next."""

import signal
import stat

import pytest

from tests.service.samples import payments

pytestmark = pytest.mark.brokers("mock")


def score(service, first, n=20):
    batch = [payment | {"label": None} for payment in payments(n, seed=first, first=first)]
    return service.http.post("/v1/score/batch", json=batch)


def by_id(scores):
    return {score["id"]: score for score in scores}


def test_answered_scores_are_sent_and_learned_after_kills_and_outages(
    tmp_path, broker, topics, serve
):
    answered = []
    for is_down, how in [(False, signal.SIGKILL), (True, signal.SIGKILL), (True, signal.SIGTERM)]:
        service = serve(labels={"missing": "ignore"})
        if is_down:
            broker.go_down()
        answered += score(service, len(answered)).json()
        assert service.stop(how) == (0 if how == signal.SIGTERM else -how)
        broker.come_up()

    service = serve(labels={"missing": "ignore"})
    service.until(lambda: by_id(topics.scores()) == by_id(answered))
    labels = [{"id": reply["id"], "label": n % 2} for n, reply in enumerate(answered)]
    assert service.http.post("/v1/labels", json=labels).status_code == 202
    service.until_graded(60)
    assert service.metric("csarf_model_version") == 60
    assert service.metric("csarf_served_dropped_total") == 0
    spool = tmp_path / "state" / "spool"
    assert {stat.S_IMODE(path.stat().st_mode) for path in spool.iterdir()} == {0o600}
    assert stat.S_IMODE(spool.stat().st_mode) == 0o700


def test_a_full_spool_refuses_until_the_broker_is_back_and_a_restart_repeats_nothing(
    broker, topics, serve, learner_of
):
    service, answered = serve(state={"max_spool_mb": 0.02}), []
    broker.go_down()
    while (reply := score(service, len(answered))).status_code == 200:
        answered += reply.json()
        assert len(answered) < 1000

    assert reply.status_code == 503
    assert "state.max_spool_mb" in reply.text
    assert 20_000 <= service.metric("csarf_spool_bytes") < 30_000
    assert service.http.post("/v1/score", json={"amount": 1}).status_code == 503
    assert service.http.post("/v1/score?record=false", json={"amount": 1}).status_code == 200

    broker.come_up()
    answered += service.until(lambda: (r := score(service, 1000)).is_success and r.json())
    assert service.stop() == 0
    assert by_id(topics.scores()) == by_id(answered)
    learner = learner_of()
    learner.until(lambda: not learner.wait_reason).stop()
    assert len(topics.scores()) == len(answered)
