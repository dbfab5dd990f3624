"""The state folder under a real pipeline."""

import pytest

from csarf.errors import InputError
from csarf_service.state.folder import StateFolder
from tests.service.samples import config, payments, records


def settings(folder, **labels):
    labels = {"missing": "ignore"} | labels
    state = {"directory": folder, "dedupe_ids": 100}
    return config({"time": "ts"}, labels=labels, state=state, model={"n_models": 1})


def unlabelled(n, first=0, later=0):
    return records(
        payment | {"label": None, "ts": 1_600_000_000 + later + number}
        for number, payment in enumerate(payments(n, first=first), first)
    )


def test_a_jump_of_the_clock_shows_signs_of_life_before_it_is_done(tmp_path):
    beats, legit = [], settings(tmp_path, missing="legit", unverified=[], maturity="1d")
    pipeline = StateFolder(legit, on_progress=lambda: beats.append(expired["legit"])).pipeline
    expired = pipeline.counts.expired
    pipeline.process(unlabelled(10_000))

    pipeline.process(unlabelled(64, first=10_000, later=10**7))

    assert expired["legit"] > 9000
    assert any(0 < done < 9000 for done in beats)


@pytest.mark.parametrize("kind", ["rows", "text", "features", "changelog"])
@pytest.mark.parametrize("harm", ["zeroed", "cut", "deleted"])
def test_a_damaged_ledger_file_is_named_with_the_way_out(tmp_path, kind, harm):
    state = StateFolder(settings(tmp_path))
    state.pipeline.process(unlabelled(4000))
    state.save({})
    (path,) = tmp_path.glob(f"ledger/*.{kind}")
    whole = path.read_bytes()
    path.unlink()
    if harm != "deleted":
        zeroed = whole[:4096] + bytes(3 * 4096) + whole[4 * 4096 :]
        path.write_bytes(zeroed if harm == "zeroed" else whole[:-1])

    with pytest.raises(InputError, match=f"{path} can't be used.*Restore the state folder"):
        StateFolder(settings(tmp_path))


def test_rows_that_are_zeroed_while_it_runs_are_not_learned(tmp_path):
    state = StateFolder(settings(tmp_path))
    state.pipeline.process(unlabelled(100))
    (path,) = tmp_path.glob("ledger/*.features")
    path.write_bytes(bytes(path.stat().st_size))

    with pytest.raises(InputError, match=f"{path} can't be used"):
        state.pipeline.process(records([{"id": "t5", "label": 1}], topic="labels"))


def test_a_ledger_whose_checkpoints_are_gone_is_not_overwritten(tmp_path):
    state = StateFolder(settings(tmp_path))
    state.pipeline.process(unlabelled(10))
    state.save({})
    next(tmp_path.glob("checkpoint-*")).unlink()

    with pytest.raises(InputError, match="checkpoints are gone"):
        StateFolder(settings(tmp_path))


def test_disk_use_stays_bounded_while_the_ledger_overflows_and_restarts(tmp_path):
    sizes, n_files = [], []
    for first in range(0, 150_000, 7500):
        state = StateFolder(settings(tmp_path, max_pending=1000, max_rows=8000))
        state.pipeline.process(unlabelled(7500, first))
        state.save({})
        sizes.append(sum(path.stat().st_size for path in tmp_path.glob("ledger/*")))
        n_files.append(len(list(tmp_path.glob("ledger/*"))))

    assert state.pipeline.ledger.status().pending["waiting"] == 8000
    assert max(sizes[10:]) < 1.3 * max(sizes[:10])
    assert max(n_files[10:]) < 1.3 * max(n_files[:10])
