"""A state folder that is lost, damaged, full, someone else's, or from another config."""

import shutil

import pytest

from csarf.errors import InputError
from csarf_service.state import ledger_store
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import SetPaused
from tests.e2e.harness import files_limited_to
from tests.service.samples import payments

OFTEN = {"checkpoint_seconds": 0.1, "dedupe_ids": 0}
LATE = {"labels": {"missing": "ignore"}}

on_mock = pytest.mark.brokers("mock")
with_and_without_labels = pytest.mark.parametrize("sections", [{}, LATE], ids=["inline", "late"])


def checkpoints(tmp_path):
    return sorted((tmp_path / "state").glob("checkpoint-*.bin"))


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@on_mock
@with_and_without_labels
def test_a_restored_backup_catches_up_to_the_same_model(tmp_path, topics, learner_of, sections):
    topics.send(payments(200))
    learner_of(**sections).until_graded(200).stop()
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    topics.send(payments(200, first=200))
    learner = learner_of(**sections).until_graded(400)
    learner.stop()

    restored = learner_of(state={"directory": "backup"}, **sections)
    assert restored.graded == 200
    assert restored.until_graded(400).model == learner.model


@on_mock
@with_and_without_labels
def test_a_damaged_checkpoint_falls_back_to_the_one_before(
    tmp_path, topics, learner_of, caplog, sections
):
    topics.send(payments(200))
    learner_of(**sections).until_graded(200).stop()
    topics.send(payments(200, first=200))
    before = learner_of(**sections).until_graded(400)
    before.stop()
    older, newer = checkpoints(tmp_path)
    damage(newer)

    learner = learner_of(**sections)
    assert learner.graded == 200
    assert f"{newer}: The checkpoint is damaged" in caplog.text
    assert f"Falling back to {older.name}" in caplog.text
    assert learner.until_graded(400).model == before.model
    assert learner.status.counts.repeats == 0

    for path in checkpoints(tmp_path):
        path.write_bytes(b"")
    with pytest.raises(InputError, match="No checkpoint is left"):
        learner_of(**sections)


@on_mock
def test_a_checkpoint_that_the_disk_cannot_read_falls_back_too(tmp_path, topics, learner_of):
    topics.send(payments(50))
    learner_of().until_graded(50).stop()
    newest = checkpoints(tmp_path)[-1]
    newest.unlink()
    newest.symlink_to(newest)  # which fails to read, even for root

    learner_of().until_graded(50).stop()
    assert learner_of().graded == 50


@on_mock
def test_zeroed_pages_in_the_ledger_stop_the_service_and_name_the_file(
    tmp_path, topics, learner_of, launch
):
    topics.send(payments(1000))
    learner_of(**LATE).until_graded(1000).stop()
    (path,) = tmp_path.glob("state/ledger/*.rows")
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(bytes(3 * 4096))

    refused = launch("serve", "--config", tmp_path / "csarf.toml")
    assert refused.process.wait(120) == 2
    assert f"{path} can't be used" in refused.log
    assert "Restore the state folder from a backup" in refused.log


@on_mock
def test_learning_waits_for_a_full_disk_and_then_resumes(tmp_path, topics, learner_of):
    topics.send(payments(50))
    learner = learner_of(state=OFTEN).until(lambda: topics.committed().offset == 50)
    saved = checkpoints(tmp_path)
    topics.send(payments(50, first=50))
    with files_limited_to(1000):
        detail = learner.until_waiting("disk")
    assert "Can't write a checkpoint" in detail
    assert sorted((tmp_path / "state").glob("checkpoint-*")) == saved
    assert topics.committed().offset == 50

    learner.until(lambda: topics.committed().offset == 100)
    assert learner_of().graded == 100


@on_mock
def test_pending_transactions_wait_for_room_before_the_disk_is_full(
    topics, learner_of, monkeypatch
):
    topics.send(payments(50))
    learner = learner_of(**LATE).until_graded(50)
    topics.send(payments(50, first=50))
    with monkeypatch.context() as patch, files_limited_to(1000):
        patch.setattr(ledger_store, "_SPARE_BYTES", 10**18)
        assert "nearly full" in learner.until_waiting("disk")
        with pytest.raises(WaitReason):
            learner.obey(SetPaused(True))  # which needs a checkpoint
        assert learner.graded == 50

    learner.until_graded(100).stop()
    assert learner_of(**LATE).graded == 100


@on_mock
def test_a_failed_write_of_pending_transactions_ends_the_learner_and_loses_nothing(
    topics, learner_of
):
    learner = learner_of(**LATE)
    learner.until(lambda: not learner.wait_reason)
    topics.send(payments(50))
    with files_limited_to(2000), pytest.raises(OSError, match=r"ledger/\d+\.rows"):
        learner.until_graded(50)

    learner = learner_of(**LATE).until_graded(50)
    assert (learner.status.counts.learned, learner.status.counts.repeats) == (50, 0)


@on_mock
def test_a_config_that_no_longer_fits_the_state_is_refused_by_name(topics, learner_of):
    topics.send(payments(200))
    learner_of().until_graded(200).stop()

    for sections, name in [
        ({"schema": {"numeric": ["amount"]}}, "'age'"),
        ({"schema": {"numeric": ["amount"], "categorical": ["age", "country"]}}, "'age'"),
        ({"schema": {"positive": 0, "negative": 1}}, "schema.positive"),
        ({"model": {"n_models": 3}}, "model.n_models"),
        ({"model": {"name": "csarf-local"}}, "model.name"),
    ]:
        with pytest.raises(InputError, match=f"The saved state doesn't fit the config.*{name}"):
            learner_of(**sections)
    assert learner_of().graded == 200


@on_mock
@with_and_without_labels
def test_adding_a_feature_keeps_the_model(topics, learner_of, sections):
    topics.send(payments(500))
    before = learner_of(**sections).until_graded(500)
    before.stop()

    learner = learner_of(schema={"numeric": ["distance", "amount", "age"]}, **sections)
    assert learner.view.summary.trees == before.view.summary.trees
    topics.send(payment | {"distance": 3} for payment in payments(50, first=500))
    snapshot = learner.until_graded(550).view.model.snapshot
    assert sum(snapshot.n_learned) == 550
    assert "distance" in snapshot.features.index
