import json
import math
import signal
import socket

import pytest
from confluent_kafka import TopicPartition
from sklearn import metrics

from tests.e2e.harness import run
from tests.service.samples import payments


def test_the_gauges_equal_scikit_learns_figures_from_the_scores_topic(topics, serve):
    sent = list(payments(3000))
    service = serve(quality={"recent": 1000})
    assert math.isnan(service.metric("csarf_mcc", window="all"))
    topics.send(sent)
    service.until_graded(3000)

    served = {score["id"]: score for score in topics.scores(3000)}
    for window, rows in [("all", sent), ("recent", sent[-1000:])]:
        truth = [row["label"] for row in rows]
        flagged = [served[row["id"]]["decision"] != "approve" for row in rows]
        for kind, average in [("fraud", "binary"), ("macro", "macro"), ("weighted", "weighted")]:
            figures = metrics.precision_recall_fscore_support(truth, flagged, average=average)
            for name, figure in zip(["precision", "recall", "f1"], figures, strict=False):
                gauge = service.metric(f"csarf_{name}", window=window, **{"class": kind})
                assert gauge == pytest.approx(figure)
        mcc = metrics.matthews_corrcoef(truth, flagged)
        assert service.metric("csarf_mcc", window=window) == pytest.approx(mcc)
        exact = metrics.average_precision_score(truth, [served[row["id"]]["score"] for row in rows])
        gauge = service.metric("csarf_average_precision", window=window)
        assert gauge == pytest.approx(exact, abs=1e-3)
    assert mcc > 0.5
    missed = service.metric("csarf_graded_total", actual="fraud", predicted="legit")
    assert missed == service.quality()["confusion"]["fn"]

    reply = service.http.post("/v1/score", json={"id": "rest", "amount": 400, "age": 30}).json()
    assert (reply["decision"], reply["model_version"]) == ("review", 3000)
    assert reply in topics.scores(3001)
    assert all(m.key().decode() == json.loads(m.value())["id"] for m in topics.read("scores"))


def test_a_restart_resumes_the_model_the_grades_and_the_position_past_bad_messages(topics, serve):
    sent, bad = list(payments(2000)), [None, b"", b'{"amount": 1', b"[1]"]
    topics.send([*sent[:1199], *bad, sent[1199]], key=b"k")
    service = serve()
    service.until_graded(1200)
    assert service.metric("csarf_dead_letters_total") == 4
    before = service.quality(), service.http.get("/v1/model").json()["trees"]
    assert service.stop(signal.SIGINT) == 0
    assert "Traceback" not in service.log
    (committed,) = topics.consumer().committed([TopicPartition(topics.name("transactions"), 0)], 30)
    assert committed.offset == 1204

    service = serve()
    assert (service.quality(), service.http.get("/v1/model").json()["trees"]) == before
    topics.send(sent[1200:])
    service.until_graded(2000)
    assert service.metric("csarf_learned_total") == 800
    assert service.metric("csarf_dead_letters_total") == 0
    assert sorted(score["model_version"] for score in topics.scores(2000)) == list(range(2000))

    letters = topics.read("dead_letters")
    assert [(letter.key(), letter.value() or None) for letter in letters] == [
        (b"k", v or None) for v in bad
    ]
    headers = dict(letters[2].headers())
    assert headers.pop("detail")
    source = {"topic": topics.name("transactions").encode(), "partition": b"0", "offset": b"1201"}
    assert headers == {"reason": b"malformed", **source}


def test_start_latest_skips_only_what_came_before_the_first_start(topics, learner_of):
    topics.send(payments(50))
    learner = learner_of(kafka={"start": "latest"})
    learner.until(lambda: not learner.wait_reason)
    topics.send(payments(5, first=50))
    learner.until_graded(5)  # and then it crashes

    topics.send(payments(5, first=55))
    learner_of(kafka={"start": "latest"}).until_graded(10)


@pytest.mark.brokers("mock")
def test_a_taken_port_is_named(write_config):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--config", write_config(), "--port", taken.getsockname()[1])

    assert result.returncode == 2
    assert "--port" in result.stderr
