"""Forgetting, and the list of alerts, on a running service."""

import shutil
import signal
import struct

import pytest

from csarf_service.core.batch import keys_of
from csarf_service.core.decode.erasures import encode_erasure
from csarf_service.core.messages import Erasure
from csarf_service.worker.commands import FindErasure, LookUp
from tests.service.samples import payments

SECTIONS = {"labels": {"missing": "ignore"}, "schema": {"entities": ["card"]}}
AMOUNT = 71.234567
TRACES = [b"secret-", b"Atlantis", b"71.234567", struct.pack("<d", AMOUNT)]


def secret(id_, card="theirs"):
    return {"id": f"secret-{id_}", "amount": AMOUNT, "country": "Atlantis", "card": card}


def traces_in(folder):
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name for name, data in files.items() if any(trace in data for trace in TRACES)}


@pytest.mark.brokers("kafka")
def test_a_kill_just_after_it_leaves_nothing_and_a_backup_forgets_again(
    tmp_path, topics, serve, learner_of, csarf
):
    topics.send([*(row | {"card": row["age"]} for row in payments(500)), secret("kafka")])
    learner = learner_of(**SECTIONS).until_graded(500)
    learner.stop()
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    service = serve(**SECTIONS)
    http = service.http
    http.post("/v1/score/batch", json=[secret("rest"), secret("alone", "another")])

    assert http.post("/v1/forget", json={"ids": ["secret-alone", 404]}).json() == {
        "transactions": 1,
        "profiles": 1,
    }
    assert traces_in(tmp_path / "state")
    forgot = csarf("forget", "--entity", "card", "--value", "theirs", "--url", service.url)
    assert forgot.out == "Erased transactions: 2. Profiles: 1.\n"
    service.stop(signal.SIGKILL)
    assert traces_in(tmp_path / "state") == set()

    restored = learner_of(take_over=True, **SECTIONS, state={"directory": "backup"})
    assert restored.obey(LookUp("secret-kafka"))
    restored.until(lambda: restored.status.counts.consumed == 4).stop()
    assert traces_in(tmp_path / "backup") == set()
    assert restored.obey(LookUp("t499"))
    assert "2 of the latest 2" in csarf("check").out


@pytest.mark.brokers("mock")
def test_a_request_never_overtakes_a_transaction_that_the_client_has_yet_to_fetch(
    topics, learner_of
):
    topics.send(payments(1))
    learner = learner_of(**SECTIONS).until_graded(1)
    source, partition = learner.job._source, (topics.name("transactions"), 0)
    learner.until(lambda: not source.unread)
    source._consumer.pause(
        slow := [p for p in source._consumer.assignment() if (p.topic, p.partition) == partition]
    )
    topics.send([secret(1)])
    erasure = Erasure("request", topics.group, keys_of(["secret-1"]).tolist())
    topics.send([encode_erasure(erasure)], "labels")

    learner.until(lambda: learner.job._pipeline.merger.held() or learner.job._pipeline.erased)
    source._consumer.resume(slow)
    learner.until(lambda: learner.obey(FindErasure("request")))
    assert learner.obey(FindErasure("request")).transactions == 1


@pytest.mark.brokers("mock")
def test_the_routes_page_through_alerts_and_refuse_what_is_unclear(topics, serve):
    topics.send(row | {"label": None} if n >= 1000 else row for n, row in enumerate(payments(1200)))
    service = serve(**SECTIONS)
    service.until_graded(1000)
    scores = sorted(topics.scores(1200), key=lambda score: -int(score["id"][1:]))
    expected = [score for score in scores[:200] if score["decision"] != "approve"]

    alerts, query = [], {"unlabelled": True, "limit": 4, "cursor": ""}
    while query["cursor"] is not None:
        page = service.http.get("/v1/alerts", params=query).json()
        alerts, query["cursor"] = alerts + page["alerts"], page["next"]
    assert len(expected) > 4
    assert [{key: alert[key] for key in expected[0]} for alert in alerts] == expected
    for query in ({"limit": 0}, {"limit": 501}, {"cursor": "junk"}):
        assert service.http.get("/v1/alerts", params=query).status_code == 422

    for body, words in [
        ({}, "'ids'"),
        ({"ids": []}, "'ids'"),
        ({"ids": [None]}, "'ids'"),
        ({"ids": ["t1"] * 10_001}, "10,000"),
        ({"id": "t1"}, "unknown field"),
        ({"ids": ["t1"], "entity": "card", "value": 1}, "left out"),
        ({"entity": "shop", "value": 1}, "(card)"),
        ({"entity": "card"}, "one value"),
        ({"entity": "card", "value": 4.5e18}, "all its digits"),
    ]:
        refusal = service.http.post("/v1/forget", json=body)
        assert (refusal.status_code, words in refusal.text) == (422, True), body
    many = {"ids": [f"t{n}" for n in range(10_000)]}
    assert service.http.post("/v1/forget", json=many).json()["transactions"] == 1200
    assert service.http.get("/v1/alerts").json() == {"alerts": [], "next": None}
