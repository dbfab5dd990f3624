"""One learner to a group, whether the other has a state of its own or a copy."""

import shutil
import threading

import pytest

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.kafka import lease
from csarf_service.state.checkpoints import Checkpoints
from csarf_service.worker.commands import Start
from csarf_service.worker.learner import LearnerJob
from tests.service.samples import payments

OFTEN = {"checkpoint_seconds": 0.1, "dedupe_ids": 0}
COPY = {"state": OFTEN | {"directory": "copy"}}

on_mock = pytest.mark.brokers("mock")
on_kafka = pytest.mark.brokers("kafka")


@pytest.fixture
def first(tmp_path, topics, learner_of):
    """A learner that is running, and whose folder has been copied."""
    topics.send(payments(50))
    first = learner_of(state=OFTEN).until(lambda: topics.committed().offset == 50)
    shutil.copytree(tmp_path / "state", tmp_path / "copy")
    return first


def stops_when_it_looks(learner):
    with pytest.raises(InputError, match="Another learner has taken over"):
        learner.until(lambda: False)
    return True


def test_a_second_learner_is_refused_unless_it_takes_over(tmp_path, topics, learner_of, first):
    other = {"state": OFTEN | {"directory": "other"}}
    with pytest.raises(InputError, match="--take-over"):
        learner_of(**other).until_graded(50)
    assert not list((tmp_path / "other").iterdir())
    assert len(topics.scores()) == 50

    second = learner_of(take_over=True, **other).until_graded(50)
    second.until(lambda: '"epoch":2' in topics.committed().metadata)
    assert stops_when_it_looks(first)
    second.stop()
    learner_of(**other).until_graded(50)


@on_kafka
def test_a_copy_is_refused_while_the_first_runs(topics, learner_of, first):
    is_done = threading.Event()
    running = threading.Thread(target=first.until, args=[is_done.is_set])
    running.start()
    topics.send(payments(10, first=50))
    try:
        with pytest.raises(InputError, match="on a copy of this state folder"):
            learner_of(**COPY).until_graded(60)
    finally:
        is_done.set()
        running.join()

    first.until_graded(60).stop()
    assert len(topics.scores()) == 60


@on_kafka
def test_a_copy_replaces_a_frozen_learner_which_then_stops(
    topics, learner_of, first, monkeypatch, caplog
):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1)
    caplog.set_level("INFO")
    topics.send(payments(10, first=50))
    copy = learner_of(**COPY).until(lambda: topics.committed().offset == 60)

    assert "whether that learner is still alive" in caplog.text
    assert stops_when_it_looks(first)
    topics.send(payments(10, first=60))
    copy.until_graded(70)


@on_mock
def test_a_clone_that_passes_for_the_same_folder_fences_the_first(
    topics, learner_of, monkeypatch, request
):
    monkeypatch.setattr(lease, "_identity", lambda _: "the same")
    first = request.getfixturevalue("first")
    learner_of(**COPY).until(lambda: '"epoch":2' in topics.committed().metadata)

    assert stops_when_it_looks(first)


@on_mock
@pytest.mark.parametrize("is_copy", [True, False], ids=["a copy after a stop", "after a crash"])
def test_nothing_waits_for_a_learner_that_is_known_to_have_ended(
    learner_of, first, caplog, is_copy
):
    caplog.set_level("INFO")
    if is_copy:
        first.stop()
    learner_of(**COPY if is_copy else {}).until_graded(50)

    assert "still alive" not in caplog.text


@on_mock
def test_a_commit_of_format_1_is_known_for_our_own(tmp_path, topics, learner_of, first):
    first.stop()
    topics.commit([50] * 4, metadata=Checkpoints(tmp_path / "state").latest().state_id)
    topics.send(payments(10, first=50))

    learner_of(state=OFTEN).until(lambda: topics.committed().offset == 60)


@on_kafka
def test_a_tool_that_resets_the_offsets_changes_nothing(topics, first):
    topics.commit([3])

    first.until(lambda: topics.committed().offset == 50)
    assert first.graded == 50


@on_mock
def test_a_lost_state_folder_is_refused_until_serve_takes_over(
    tmp_path, topics, first, launch, serve
):
    first.stop()
    shutil.rmtree(tmp_path / "state")

    refused = launch("serve", "--config", tmp_path / "csarf.toml")
    assert refused.process.wait(120) == 2
    assert "the state folder was lost" in refused.log
    serve("--take-over").until_graded(50)


@on_kafka
def test_a_copy_in_another_role_is_refused_too(first, write_config):
    is_done, start = threading.Event(), Start(load_config(write_config(**COPY)), "learner")
    running = threading.Thread(target=first.until, args=[is_done.is_set])
    running.start()
    try:
        with pytest.raises(InputError, match="on a copy of this state folder"):
            LearnerJob.on_kafka(start).step()
    finally:
        is_done.set()
        running.join()
