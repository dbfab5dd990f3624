"""kill -9 at any moment, while messages flow."""

import contextlib
import itertools
import os
import random
import signal
import threading
import time

import msgspec
import pytest

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.state.checkpoints import Checkpoints
from tests.e2e.harness import process_state
from tests.e2e.learner import unbroken
from tests.service.samples import payments, records
from tests.waiting import eventually

pytestmark = [pytest.mark.brokers("mock"), pytest.mark.long]

# With no ids remembered, a record that was read twice would be learned twice.
STATE = {"checkpoint_seconds": 0.1, "dedupe_ids": 0}
MOST_MESSAGES_A_LIFE = 1000  # the mock keeps only 5 MiB of scores on each partition


class Feeder(threading.Thread):
    """Sends payments a few at a time, for as long as it is entered."""

    def __init__(self, send, sent):
        super().__init__(daemon=True)
        self._send, self._sent, self._is_done = send, sent, threading.Event()

    def run(self):
        for _ in range(MOST_MESSAGES_A_LIFE // 10):
            self.send_more()
            if self._is_done.wait(0.02):
                return
        while not self._is_done.wait(0.5):
            self.send_more()

    def send_more(self):
        batch = list(payments(10, seed=len(self._sent), first=len(self._sent)))
        self._send(batch)
        self._sent += batch

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self._is_done.set()
        self.join()


def saved_offsets(state):
    def latest():
        with contextlib.suppress(InputError):  # newer ones have just replaced both
            return Checkpoints(state).latest()

    positions = eventually(latest).positions
    return sum(position.offset for topic in positions.values() for position in topic.values())


def freeze_inside_a_checkpoint(service, state):
    worker, deadline = service.worker_pid, time.monotonic() + 120
    while time.monotonic() < deadline:
        if any(state.glob("checkpoint-*.partial")):
            os.kill(worker, signal.SIGSTOP)
            service.until(lambda: process_state(worker) == "T")
            if any(state.glob("checkpoint-*.partial")):
                return
            os.kill(worker, signal.SIGCONT)
        time.sleep(0.0002)
    pytest.fail("No checkpoint was caught half written.")


def kill_repeatedly(start, send, state, n_kills, n_inside):
    """Returns what was sent. Each life saves some progress, and then dies."""
    rng, sent, n_cut_short = random.Random(5), [], 0
    inside = rng.sample(range(n_kills), n_inside)
    for life in range(n_kills):
        service, delay = start(), rng.uniform(0, 0.3)
        with Feeder(send, sent):
            goal = saved_offsets(state) + rng.randrange(1, 100)
            service.until(lambda: saved_offsets(state) >= goal)  # noqa: B023
            time.sleep(delay)
            if life in inside:
                freeze_inside_a_checkpoint(service, state)
            assert service.stop(signal.SIGKILL) == -signal.SIGKILL
        n_cut_short += any(state.glob("checkpoint-*.partial"))
    assert n_cut_short >= n_inside
    return sent


def test_kills_end_with_the_model_and_counts_of_an_unbroken_run(tmp_path, broker, topics, serve):
    broker.create_topic(topics.name("transactions"), 1)
    state = tmp_path / "state"
    sent = kill_repeatedly(lambda: serve(state=STATE), topics.send, state, n_kills=3, n_inside=2)

    service = serve(state=STATE)
    service.until_graded(len(sent))
    expected = unbroken(load_config(tmp_path / "csarf.toml"), sent)
    assert service.http.get("/v1/model/export").content == modelfile.to_bytes(expected.model)
    assert service.quality()["confusion"] == vars(expected.quality()["all"].confusion)
    assert service.stop() == 0
    scores = topics.scores()
    assert {(s["id"], s["model_version"]) for s in scores} == {
        (payment["id"], number) for number, payment in enumerate(sent)
    }
    assert len(scores) > len(sent), "no kill made it repeat any work"
    assert not list(state.rglob("*.partial"))


def test_kills_leave_exact_counts_on_several_partitions_with_late_labels(tmp_path, topics, serve):
    rng, state = random.Random(1), tmp_path / "state"

    def start():
        return serve(state=STATE, labels={"missing": "ignore"})

    def send(batch):
        unlabelled = [payment | {"label": None} for payment in batch]
        labels = [{"id": payment["id"], "label": payment["label"]} for payment in batch]
        topics.send(unlabelled, partition=rng.randrange(4))
        topics.send(labels, "labels", partition=rng.randrange(4))

    sent = kill_repeatedly(start, send, state, n_kills=3, n_inside=2)

    service = start()
    service.until_graded(len(sent))
    confusion = service.quality()["confusion"]
    assert confusion["tp"] + confusion["fn"] == sum(payment["label"] for payment in sent)
    assert service.metric("csarf_model_version") == len(sent)
    assert service.metric("csarf_pending") == len(sent)
    assert service.metric("csarf_pending", state="settled") == len(sent)
    assert service.metric("csarf_repeats_total") == 0
    assert service.stop() == 0
    assert {score["id"] for score in topics.scores()} == {payment["id"] for payment in sent}


def blocks_in_order_of_time():
    """250 payments, then labels: most for earlier frauds, and some for any payment, even unsent."""
    rng, seconds, frauds = random.Random(2), itertools.count(1_600_000_000), []
    for first in itertools.count(0, 250):
        block = list(payments(250, seed=first, first=first))
        frauds.append([payment["id"] for payment in block if payment.pop("label")])
        yield "transactions", [payment | {"ts": next(seconds)} for payment in block]
        labels = [(id_, 1) for id_ in (frauds.pop(0) if len(frauds) > 4 else ())]
        labels += [(f"t{first + rng.randrange(-9000, 900)}", rng.randrange(2)) for _ in range(8)]
        yield "labels", [{"id": id_, "label": label, "ts": next(seconds)} for id_, label in labels]


class OrderedFeeder:
    """Two topics have one order only if a learner never sees a block before the one it follows."""

    def __init__(self, topics, state):
        self._topics, self._state, self._blocks = topics, state, blocks_in_order_of_time()
        self.sent = []

    @property
    def n_sent(self):
        return sum(len(block) for _, block in self.sent)

    def send(self, n_blocks):
        """Several blocks only while no learner runs."""
        blocks = list(itertools.islice(self._blocks, n_blocks))
        for topic in dict(blocks):
            self._topics.send([m for role, block in blocks if role == topic for m in block], topic)
        self.sent += blocks

    @contextlib.contextmanager
    def feeding(self):
        def feed():
            while not is_done.wait(0.02):
                if saved_offsets(self._state) == self.n_sent:
                    self.send(1)

        is_done, thread = threading.Event(), threading.Thread(target=feed, daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_done.set()
            thread.join()


def test_twenty_kills_with_a_full_ledger_end_as_an_unbroken_run(tmp_path, broker, topics, serve):
    labels = {"missing": "legit", "unverified": [], "maturity": "2h", "keep": "6h"}
    labels |= {"max_pending": 3000, "max_rows": 12_000}
    settings = {"state": STATE, "schema": {"time": "ts"}, "labels": labels}
    rng, state = random.Random(3), tmp_path / "state"
    feeder = OrderedFeeder(topics, state)
    for life in range(20):
        feeder.send(40)
        service, backlog = serve(**settings), feeder.n_sent
        with feeder.feeding():
            if life % 3 == 0:  # the mock keeps only so much of a backlog
                service.until(lambda: saved_offsets(state) >= backlog)  # noqa: B023
            time.sleep(rng.uniform(0, 0.4))
            if life % 3 == 2:
                freeze_inside_a_checkpoint(service, state)
            assert service.stop(signal.SIGKILL) == -signal.SIGKILL

    config = load_config(tmp_path / "csarf.toml")
    expected = unbroken(config, [])
    for role, block in feeder.sent:
        expected.process(records(block, topic=topics.name(role)))
    status = expected.ledger.status()
    assert status.sample_share < 0.5
    assert min(expected.counts.evicted["settled"], expected.counts.regraded) > 0

    service = serve(**settings)
    service.until(lambda: saved_offsets(state) == feeder.n_sent)
    quality = msgspec.json.decode(msgspec.json.encode(expected.quality()))
    service.until(lambda: service.http.get("/v1/quality").json() == quality)
    assert service.http.get("/v1/model/export").content == modelfile.to_bytes(expected.model)
    pending = {name: service.metric("csarf_pending", state=name) for name in status.pending}
    assert pending == status.pending
    assert service.stop() == 0
    segments = {path.name for path in state.glob("ledger/*.rows")}
    assert len(segments) > 2
    assert min(segments) > f"{12:09}", "compactions should have dropped the first dozen files"
