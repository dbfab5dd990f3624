"""A state folder of version 1 becomes one of version 2. test_formats.py opens both alike."""

import json
import subprocess
import sys

import pytest

from csarf.errors import InputError
from csarf_service.state.folder import StateFolder
from tests.formats.stream import FIXTURES, PROBES, config_of, record, stored, unpacked


@pytest.fixture
def folder(tmp_path):
    return unpacked(FIXTURES / "1", tmp_path / "set")


def opened(folder, has_labels=True):
    config = config_of(folder, "with-labels")
    return StateFolder(config if has_labels else config.model_copy(update={"labels": None}))


def everything(state):
    """What it holds, and what it has learned once every waiting row has matured."""
    pipeline = state.pipeline
    rows = [stored(pipeline, f"t{n}") for n in range(201)]
    pipeline.process([record("payments", 200, PROBES[0] | {"payment": "t200"})])
    pipeline.process([record("payments", 330, PROBES[0] | {"payment": "later"})])
    return state.id, state.positions, rows, pipeline.save().model, pipeline.quality()


@pytest.fixture
def expected(tmp_path):
    return everything(opened(unpacked(FIXTURES / "1", tmp_path / "undisturbed")))


def test_a_migrated_row_gives_null_for_what_was_not_stored(folder):
    entry = json.loads((folder / "recorded.json").read_text())["with-labels"]["entry"]

    assert stored(opened(folder).pipeline, "t199") == {
        "id": "t199",
        "ts": "2023-11-15T01:32:20Z",
        "score": entry["score"],
        "decision": "approve",
        **dict.fromkeys(["warming_up", "model_version", "model_generation", "reasons"]),
        "rule": None,
        "capped": False,
        "out_of_range": (),
        "features": {"amount": 48.33, "age": 26, "country": None},
        "label": True,
        "label_time": "2023-11-15T01:33:20Z",
        "label_source": None,
        "state": "waiting",
    }


def test_the_database_goes_and_either_checkpoint_does_without_it(folder, expected):
    opened(folder)
    assert not list(folder.glob("with-labels/pending.*"))

    assert everything(opened(folder)) == expected
    max(folder.glob("with-labels/checkpoint-*")).write_bytes(b"damaged")
    assert everything(opened(folder)) == expected


def test_rows_that_are_migrated_with_labels_off_are_there_once_they_are_on(folder, expected):
    state = opened(folder, has_labels=False)
    state.save(state.positions)

    assert not list(folder.glob("with-labels/pending.*"))
    assert everything(opened(folder)) == expected


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_retry_of_a_migrated_grade_is_not_learned_once_its_row_is_gone(folder, has_labels):
    pipeline = opened(folder, has_labels).pipeline
    pipeline.process([record("payments", 441, PROBES[0] | {"payment": "past keep"})])
    n_learned = pipeline.counts.learned
    pipeline.process([record("payments", 441, PROBES[0] | {"payment": "t198", "verdict": "ok"})])

    assert (pipeline.counts.repeats, pipeline.counts.learned) == (1, n_learned)


def test_a_damaged_checkpoint_of_version_1_falls_back_to_the_one_before(folder):
    (folder / "with-labels" / "checkpoint-000000000002.bin").write_bytes(b"damaged")
    opened(folder)
    state = opened(folder)

    assert state.positions["payments"][0].offset == 200
    assert stored(state.pipeline, "t199")["label"] is None


@pytest.mark.parametrize("content", [None, b"rubbish" * 1000])
def test_a_database_that_is_lost_or_damaged_is_named(folder, content):
    (path := folder / "with-labels" / "pending.sqlite").unlink()
    if content:
        path.write_bytes(content)

    with pytest.raises(InputError, match=r"pending.sqlite can't be used.*backup"):
        opened(folder)


def test_a_kill_at_any_point_of_the_migration_loses_nothing(tmp_path, expected):
    command = [sys.executable, "-m", "tests.formats.kill_migration", tmp_path]
    subprocess.run(command, cwd=FIXTURES.parents[2], check=True, timeout=600)

    copies = list(tmp_path.glob("[0-9]*"))
    latest = {max(copy.glob("with-labels/checkpoint-*.bin")).stem[-1] for copy in copies}
    assert latest == {"2", "3", "4"}
    for copy in copies:
        state = opened(copy)
        for _ in range(2):
            state.save(state.positions)
        assert everything(state) == expected, copy
        assert not list(copy.glob("with-labels/pending.*")), copy
