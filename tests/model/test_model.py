import dataclasses
import itertools
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf import CSARFClassifier, modelfile
from csarf.engine.layout import UNLABELLED
from csarf.errors import InputError
from csarf.forest.model import CHUNK_ROWS, Model
from csarf.forest.parameters import Parameters
from csarf.inputs.encoding import encode_table
from tests.model.estimators import EVERY_STRATEGY, estimator, short_window
from tests.model.streams import frame, messy, one_by_one, reversing

DICTS, Y = messy(1500)
ROWS, LABELS = encode_table(frame(DICTS), {}), Y.astype(np.int8)
TIGHT_MB = 0.25  # the trees reach it before the late features arrive


def part(start, stop=None):
    return ROWS._replace(values=ROWS.values[start:stop])


def run(cuts=(), strategy="global", **parameters):
    """Each row's score and decision, and the model."""
    model = Model(Parameters(strategy=strategy, **short_window(strategy, 200), **parameters))
    scores = []
    for start, stop in itertools.pairwise([0, *sorted(cuts), len(Y)]):
        scores += zip(
            *model.test_then_train(part(start, stop), LABELS[start:stop])[:2], strict=True
        )
    return scores, model


@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
@settings(max_examples=8)
@given(
    cuts=st.lists(st.integers(0, len(Y)) | st.sampled_from([1, 299, 300, 301, 833]), min_size=1),
    cap=st.sampled_from([TIGHT_MB, 256]),
)
def test_the_size_of_batches_makes_no_difference(cuts, strategy, cap):
    whole, whole_model = run(strategy=strategy, max_memory_mb=cap)

    pieces, pieces_model = run(cuts, strategy=strategy, max_memory_mb=cap)

    assert pieces == whole
    assert modelfile.to_bytes(pieces_model) == modelfile.to_bytes(whole_model)


@pytest.mark.parametrize(
    ("strategy", "cap"),
    [("global", 256), ("local", TIGHT_MB), ("calibrated", TIGHT_MB), ("arf-re", 256)],
)
def test_dicts_give_what_frames_give(strategy, cap):
    single = estimator(strategy, max_memory_mb=cap)
    scores = one_by_one(single, DICTS, Y).tolist()

    for table in (frame(DICTS), pd.DataFrame(DICTS)):
        batch = estimator(strategy, max_memory_mb=cap)
        assert batch.test_then_train(table, Y).score.tolist() == scores
        assert pickle.dumps(batch) == pickle.dumps(single)


@pytest.mark.parametrize("strategy", ["global", "calibrated", "arf-re"])
def test_a_batch_longer_than_a_chunk_is_like_shorter_ones(strategy):
    X, y = reversing(CHUNK_ROWS, 100)
    whole, halves = estimator(strategy, n_models=2), estimator(strategy, n_models=2)
    parts = slice(CHUNK_ROWS // 2 + 1), slice(CHUNK_ROWS // 2 + 1, None)

    scores = np.concatenate([halves.test_then_train(X[at], y[at]).score for at in parts])

    assert whole.test_then_train(X, y).score.tolist() == scores.tolist()
    answers = np.vstack([halves.predict_proba_many(X[at]) for at in parts])
    assert whole.predict_proba_many(X).tolist() == answers.tolist()


@pytest.mark.parametrize("n_jobs", [2, 3, 16, -1])
@pytest.mark.parametrize("strategy", ["global", "calibrated", "arf", "arf-re"])
def test_the_number_of_threads_makes_no_difference(strategy, n_jobs):
    assert run(strategy=strategy, n_jobs=n_jobs)[0] == run(strategy=strategy)[0]


def test_another_process_with_other_hashes_builds_the_same_model(tmp_path):
    script = """
import sys
from csarf import CSARFClassifier
from tests.model.estimators import EVERY_STRATEGY, estimator, short_window
from tests.model.streams import messy, one_by_one
model = CSARFClassifier()
one_by_one(model, *messy(400))
model.save(sys.argv[1])
"""
    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    model = CSARFClassifier()
    one_by_one(model, *messy(400))
    model.save(tmp_path / "ours")

    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "theirs"],
        env=os.environ | {"PYTHONHASHSEED": other_seed},
        cwd=Path(__file__).parents[2],
        check=True,
    )

    assert (tmp_path / "theirs").read_bytes() == (tmp_path / "ours").read_bytes()


def test_other_seeds_give_other_models():
    assert len({tuple(run(seed=seed)[0]) for seed in (0, 1, None, None)}) == 4


@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
def test_unlabelled_rows_are_scored_and_leave_no_trace(strategy):
    model = Model(Parameters(strategy=strategy))
    model.test_then_train(part(0, 250), LABELS[:250])
    before = modelfile.to_bytes(model)

    result = model.test_then_train(ROWS, np.full_like(LABELS, UNLABELLED))

    assert result.score.tolist() == model.view().score(ROWS).score.tolist()
    assert modelfile.to_bytes(model) == before


@pytest.mark.parametrize("n_learned", [0, 250, 1000])
@pytest.mark.parametrize("strategy", ["global", "calibrated"])
def test_a_snapshot_is_unchanged_by_later_learning(strategy, n_learned):
    model = Model(Parameters(strategy=strategy))
    model.test_then_train(part(0, n_learned), LABELS[:n_learned])
    expected, snapshot = model.view().score(ROWS).score.tolist(), model.snapshot()

    with ThreadPoolExecutor(2) as pool:
        meanwhile = pool.map(snapshot.score, [ROWS] * 4)
        model.test_then_train(part(n_learned), LABELS[n_learned:])

    for result in [*meanwhile, snapshot.score(ROWS)]:
        assert result.score.tolist() == expected
    assert snapshot.n_learned == ((~Y[:n_learned]).sum(), Y[:n_learned].sum())
    assert model.snapshot().score(ROWS).score.tolist() != expected


def retuned(before, after, n_rows=600):
    """A model that learned under one setting and then took on another."""
    model = Model(Parameters(**before))
    model.test_then_train(part(0, n_rows), LABELS[:n_rows])
    model.retune(Parameters(**after))
    return model


@pytest.mark.parametrize(
    ("strategy", "before", "after"),
    [
        ("calibrated", {}, {"objective": "macro_recall"}),
        ("calibrated", {}, {"threshold": 0.9}),
        ("calibrated", {"threshold": 0.9}, {"threshold": 0.1}),
        ("calibrated", {"threshold": 0.9}, {"objective": "macro_f1"}),
        ("local", {}, {"costs": [[0, 50], [1, 0]]}),
        ("global", {"costs": [[0, 50], [1, 0]]}, {}),
    ],
)
def test_a_retuned_model_is_one_that_always_had_the_new_setting(strategy, before, after):
    before, after = ({"strategy": strategy} | setting for setting in (before, after))
    n_rows = np.flatnonzero(Y)[150] + 1  # just after a fraud, when a threshold is fresh

    changed, new, old = (
        retuned(*pair, n_rows) for pair in [(before, after), (after, after), (before, before)]
    )

    assert modelfile.to_bytes(changed) == modelfile.to_bytes(new)
    ours, expected, unchanged = (
        model.test_then_train(part(n_rows), LABELS[n_rows:]).is_fraud.tolist()
        for model in (changed, new, old)
    )
    assert ours == expected != unchanged


def test_retuning_the_threads_leaves_the_threshold_alone():
    model = Model(Parameters(strategy="calibrated"))
    model.test_then_train(part(0, 600), LABELS[:600])
    model.voting.calibration.head["threshold"] = 0.123  # which no tuning would give

    model.retune(dataclasses.replace(model.parameters, n_jobs=2))

    assert (model.parameters.n_jobs, model.voting.threshold) == (2, 0.123)


def test_a_lower_cap_shrinks_the_trees_and_a_higher_one_lets_them_grow():
    roomy, tight = {"strategy": "calibrated"}, {"strategy": "calibrated", "max_memory_mb": TIGHT_MB}
    shrunk, freed = retuned(roomy, tight), retuned(tight, roomy)
    assert retuned(roomy, roomy).forest.n_bytes > TIGHT_MB * 1e6 >= shrunk.forest.n_bytes

    for model in (shrunk, freed):
        model.test_then_train(part(0, 700), LABELS[:700])

    assert freed.forest.n_bytes > TIGHT_MB * 1e6 >= shrunk.forest.n_bytes


def test_a_cap_too_low_to_retune_to_is_refused_and_changes_nothing():
    model, untouched = retuned({}, {}), retuned({}, {})

    with pytest.raises(InputError, match="too little"):
        model.retune(Parameters(max_memory_mb=0.01))

    for each in (model, untouched):
        each.test_then_train(part(600), LABELS[600:])  # which brings a new feature
    assert modelfile.to_bytes(model) == modelfile.to_bytes(untouched)
