"""A broker that is down or refuses writes, and a process that dies."""

import asyncio
import contextlib
import json
import os
import signal

import pytest
from confluent_kafka import KafkaError

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.state.checkpoints import Checkpoints
from csarf_service.waiting import WaitReason, WorkerFailed
from csarf_service.worker import process
from csarf_service.worker.commands import SetPaused, Start
from tests.e2e.harness import process_state
from tests.mock_cluster import PRODUCE_REQUEST
from tests.service.samples import payments
from tests.size_limit import SizeLimit
from tests.waiting import eventually

pytestmark = pytest.mark.brokers("mock")

OFTEN = {"checkpoint_seconds": 0.1, "dedupe_ids": 0}


def saved_offset(tmp_path, topics):
    return Checkpoints(tmp_path / "state").latest().positions[topics.name("transactions")][0].offset


def test_scoring_goes_on_while_learning_waits_for_the_broker(
    tmp_path, broker, topics, serve, learner_of
):
    settings = {"labels": {"missing": "ignore"}, "state": {"checkpoint_seconds": 3600}}
    topics.send(payments(100))
    broker.go_down()
    service = serve(**settings)

    def waits_and_scores(id_):
        service.until(lambda: service.metric("csarf_waiting", cause="broker_unreachable"))
        assert service.http.post("/v1/score", json={"id": id_, "amount": 1}).status_code == 200
        assert [service.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200] * 2

    waits_and_scores("at the start")
    assert f"Learning waits. Can't reach Kafka at {broker.address}" in service.log
    assert service.http.post("/v1/labels", json=[{"id": "x", "label": 1}]).status_code == 503
    broker.come_up()
    service.until_graded(100)
    service.until(lambda: not service.metric("csarf_waiting") and "Learning resumes" in service.log)
    assert "at the start" in {score["id"] for score in topics.scores(101)}

    broker.go_down()
    waits_and_scores("later")
    assert service.stop() == 0  # which it wouldn't be, had the learner run out of time
    assert saved_offset(tmp_path, topics) == 100
    learner = learner_of(**settings)
    assert learner.graded == 100
    broker.come_up()
    learner.until(lambda: "later" in {score["id"] for score in topics.scores()})


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (KafkaError.NOT_ENOUGH_REPLICAS, "undelivered_outputs"),  # the client tries again
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "not_authorized"),  # the client gives up
        (KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER, "undelivered_outputs"),  # and is spent
    ],
)
def test_no_checkpoint_covers_an_output_that_the_broker_refused(
    tmp_path, broker, topics, learner_of, refusal, cause
):
    topics.send([*payments(50), b"not JSON"])
    broker.refuse(PRODUCE_REQUEST, refusal, 10_000)
    learner = learner_of(state=OFTEN)

    learner.until_waiting(cause)
    assert (learner.graded, saved_offset(tmp_path, topics)) == (50, 0)

    broker.stop_refusing(PRODUCE_REQUEST)
    learner.until(lambda: saved_offset(tmp_path, topics) == 51)
    assert sorted(score["model_version"] for score in topics.scores()) == list(range(50))
    (letter,) = topics.read("dead_letters")
    assert dict(letter.headers())["reason"] == b"malformed"


def test_a_stop_with_outputs_undelivered_saves_nothing_and_the_next_start_repeats_them(
    broker, topics, learner_of
):
    topics.send(payments(50))
    broker.refuse(PRODUCE_REQUEST, KafkaError.TOPIC_AUTHORIZATION_FAILED, 10_000)
    learner = learner_of().until_graded(50)
    for attempt in (lambda: learner.obey(SetPaused(True)), learner.job.finish):
        with pytest.raises(WaitReason):
            attempt()
    assert not learner.status.job.is_paused
    broker.stop_refusing(PRODUCE_REQUEST)

    learner = learner_of()
    assert learner.graded == 0
    learner.until_graded(50).stop()
    assert len({score["id"] for score in topics.scores()}) == 50


def test_a_batch_too_large_for_its_topic_is_split(broker, topics, learner_of):
    topics.send(payments(500))
    with SizeLimit(broker, topics.name("scores"), max_bytes=5000) as limit:
        learner_of(kafka={"bootstrap_servers": limit.address}).until_graded(500).stop()

    assert limit.n_refused
    assert sorted(score["model_version"] for score in topics.scores()) == list(range(500))


def test_a_topic_that_takes_no_record_at_all_stops_the_learner(broker, topics, learner_of):
    topics.send(payments(5))
    broker.refuse(PRODUCE_REQUEST, KafkaError.MSG_SIZE_TOO_LARGE, 10_000)

    with pytest.raises(InputError, match=r"-scores' allows. Raise its max\.message\.bytes"):
        learner_of().until(lambda: False)


@pytest.mark.parametrize("client", [{}, {"batch.size": 2_000_000}])
def test_a_message_too_large_for_the_dead_letters_is_cut_short(topics, learner_of, client):
    topics.send([b"x" * 1_500_000, *payments(1)])
    learner_of(**{"kafka.client": client}).until_graded(1).stop()

    (letter,) = topics.read("dead_letters")
    assert {"reason": b"too_large", "truncated": b"true"}.items() <= dict(letter.headers()).items()


def test_the_service_ends_with_an_error_when_its_learner_dies(serve):
    service = serve()
    os.kill(service.worker_pid, signal.SIGKILL)

    assert service.process.wait(60) == 1
    last = json.loads(service.log.splitlines()[-1])
    assert (last["level"], last["message"]) == ("error", "The learner was killed by SIGKILL.")


def test_a_second_process_is_locked_out_until_the_first_is_killed(
    serve, launch, write_config, tmp_path
):
    service = serve()
    second = launch("serve", "--config", write_config())
    assert second.process.wait(120) == 2
    assert f"{tmp_path / 'state'} is locked" in second.log

    worker = service.worker_pid
    service.process.kill()  # the parent alone
    eventually(lambda: not process_state(worker))


def test_a_learner_that_hangs_turns_unhealthy_and_its_death_answers_who_waits(
    write_config, monkeypatch
):
    worker = process.WorkerProcess(Start(load_config(write_config())))
    pid = worker._process.pid
    try:
        eventually(lambda: worker.has_reported, 300)
        assert worker.is_healthy
        os.kill(pid, signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(process, "STALLED_AFTER_SECONDS", 1)
            eventually(lambda: not worker.is_healthy)

        async def ask_and_kill():
            asking = asyncio.create_task(worker.ask(SetPaused(True)))
            await asyncio.sleep(0)
            os.kill(pid, signal.SIGKILL)
            await asking

        with pytest.raises(WorkerFailed, match="has ended"):
            asyncio.run(ask_and_kill())
    finally:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(WorkerFailed):
            worker.stop()
