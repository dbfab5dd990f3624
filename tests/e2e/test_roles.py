import collections
import signal
import threading
import time

import pytest

from tests.e2e.roles import Deployment
from tests.service.samples import payments

pytestmark = pytest.mark.long

PROBE = {"id": "probe", "amount": 260, "age": 40, "country": "DE"}


@pytest.fixture
def cluster(launch, write_config, topics):
    topics.broker.create_topic(topics.name("transactions"), 4)
    return Deployment(launch, write_config)


def probe(service):
    reply = service.http.post("/v1/score?record=false", json=PROBE).json()
    return reply["model_generation"], reply["model_version"], reply["score"]


class Caller(threading.Thread):
    """Calls a scorer over and over, and keeps each outcome."""

    def __init__(self, scorer):
        super().__init__(daemon=True)
        self.scorer, self.outcomes, self.should_stop = scorer, collections.Counter(), False

    def run(self):
        while not self.should_stop:
            try:
                outcome = self.scorer.http.post("/v1/score?record=false", json=PROBE).status_code
            except Exception as error:
                outcome = repr(error)
            self.outcomes[outcome] += 1
            time.sleep(0.005)

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self.should_stop = True
        self.join()
        assert set(self.outcomes) == {200}


@pytest.mark.brokers("kafka")
def test_killing_each_process_in_turn_under_load_loses_nothing(cluster, topics):
    running = {name: cluster.start(name) for name in ("learner", "a", "b")}
    sent, is_done = [], threading.Event()

    def feed():
        while not is_done.wait(0.05) and len(sent) < 30_000:
            batch = list(payments(20, seed=len(sent), first=len(sent)))
            topics.send(batch, partition=len(sent) // 20 % 4)
            sent.extend(batch)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    for victim, survivor in [("a", "b"), ("b", "a"), ("learner", "a")]:
        learner, before = running["learner"], running["learner"].quality()["graded"]
        learner.until(lambda: learner.quality()["graded"] > before + 300)  # noqa: B023
        with Caller(running[survivor]):
            running[victim].stop(signal.SIGKILL)
            running[victim] = cluster.start(victim)
    is_done.set()
    feeder.join()

    learner = running["learner"]
    learner.until_graded(len(sent))
    assert learner.http.get("/v1/model").json()["model_version"] == len(sent)
    confusion = learner.quality()["confusion"]
    assert confusion["tp"] + confusion["fn"] == sum(row["label"] for row in sent)
    learner.until(lambda: {score["id"] for score in topics.scores()} == {r["id"] for r in sent})
    for scorer in (running["a"], running["b"]):
        scorer.until(lambda: probe(scorer) == probe(learner))  # noqa: B023


@pytest.mark.brokers("mock")
def test_a_scorer_waits_for_a_model_and_then_outlives_the_learner(cluster, topics):
    scorer = cluster.start("a", wait=False).listening()
    assert [scorer.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert scorer.http.post("/v1/score", json=PROBE).status_code == 503

    learner = cluster.start("learner")
    topics.send(payments(500))
    learner.until_graded(500)
    scorer.until(lambda: probe(scorer) == probe(learner))
    assert scorer.http.get("/v1/quality").status_code == 404
    assert "csarf_recall" not in scorer.http.get("/metrics").text
    assert learner.metric("csarf_decisions_total") == 0  # or sums over instances would double
    expected = probe(scorer)

    learner.stop(signal.SIGKILL)
    assert scorer.stop() == 0
    scorer = cluster.start("a")
    assert probe(scorer) == expected
    topics.send(payments(10, first=500))
    assert len(topics.scores(510)) == 510  # a clean stop repeats none
    assert scorer.metric("csarf_model_age_seconds") > 0


@pytest.mark.brokers("mock")
def test_the_learner_grades_what_was_served_and_a_rollback_reaches_the_scorer(
    cluster, topics, csarf
):
    cluster.sections["labels"] = {"missing": "ignore"}
    # The learner has no cap, so only the scorer's decisions give these figures.
    learner, scorer = cluster.start("learner"), cluster.start("a", model={"max_alert_rate": 0.02})
    sent = list(payments(2000))
    labels = {row["id"]: row.pop("label") for row in sent}
    topics.send(sent[:1000])
    topics.send([{"id": row["id"], "label": labels[row["id"]]} for row in sent[:1000]], "labels")
    scorer.until(lambda: probe(scorer)[1] == 1000)

    scorer.http.post("/v1/score/batch", json=sent[1000:]).raise_for_status()
    late = [{"id": row["id"], "label": labels[row["id"]]} for row in sent[1000:]]
    assert scorer.http.post("/v1/labels", json=late).status_code == 202
    learner.until_graded(2000)
    served = collections.Counter((labels[s["id"]], s["decision"]) for s in topics.scores(2000))
    confusion = learner.quality()["confusion"]
    assert 0 < confusion["tp"] == served[1, "review"] <= 20
    assert confusion["fn"] == served[1, "approve"]

    csarf("model", "rollback", "0-0", "--url", learner.url, "--api-key", "admin-key")
    scorer.until(lambda: probe(scorer)[:2] == (1, 0))


@pytest.mark.brokers("mock")
def test_a_scorers_rest_scores_outlast_an_outage_and_a_kill(cluster, broker, topics):
    cluster.sections["labels"] = {"missing": "ignore"}
    learner, scorer = cluster.start("learner"), cluster.start("a")
    broker.go_down()
    reply = scorer.http.post("/v1/score", json=PROBE).json()
    assert scorer.http.get("/v1/transactions/probe").status_code == 404
    scorer.stop(signal.SIGKILL)
    broker.come_up()

    cluster.start("a")
    assert topics.scores(1) == [reply]
    learner.until(lambda: learner.http.get("/v1/transactions/probe").status_code == 200)
    assert reply.items() <= learner.http.get("/v1/transactions/probe").json().items()
    topics.send([{"id": "probe", "label": 1}], "labels")
    learner.until_graded(1)


@pytest.mark.brokers("mock")
def test_going_to_scorers_and_back_neither_skips_nor_repeats(cluster, topics, serve):
    alone = {"state": {"directory": "learner", "dedupe_ids": 0}}
    topics.send(payments(100))
    service = serve(**alone)
    service.until_graded(100)
    assert service.stop() == 0

    topics.send(payments(100, first=100))
    learner, scorer = cluster.start("learner", **alone), cluster.start("a")
    learner.until_graded(200)
    assert (scorer.stop(), learner.stop()) == (0, 0)

    topics.send(payments(100, first=200))
    serve(**alone).until_graded(300)
    assert len(topics.scores(300)) == 300
