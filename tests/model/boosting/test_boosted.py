"""The boosted strategy as its users meet it."""

import copy
import math
import multiprocessing
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from csarf import CSARFClassifier, modelfile
from csarf.boosting import background, fitting
from csarf.engine.layout import UNLABELLED
from csarf.forest.model import Identities, Model
from csarf.forest.parameters import Parameters
from csarf.forest.summary import summarize
from csarf.inputs.features import Feature, Rows
from tests.model.streams import frame, messy, named, one_by_one, reversing, shifted

IN_A_FIT = 790  # one begins at 781 examples, and is taken up at 830


def boosted(**arguments):
    return CSARFClassifier(**{"n_models": 3, "strategy": "boosted"} | arguments)


def rows_of(X):
    return Rows([Feature(column, False) for column in range(X.shape[1])], X)


def model_of(X, y, strategy="boosted", **arguments):
    model = Model(Parameters(n_models=3, strategy=strategy, **arguments))
    identities = Identities(np.arange(1, len(y) + 1, dtype=np.uint64), np.zeros(len(y), np.bool_))
    return model, model.test_then_train(rows_of(X), y.astype(np.int8), identities=identities).score


def test_it_is_the_calibrated_model_until_its_first_fit_is_taken_up():
    X, y = shifted(600)
    ours, theirs = (model_of(X, y, strategy)[1] for strategy in ("boosted", "calibrated"))
    assert np.flatnonzero(ours != theirs)[0] == 500 + 500 // 16 + 1


def test_it_finds_an_interaction_among_few_frauds_that_the_forest_misses():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 12))
    y = (abs(X[:, 0] - 0.5) < 0.1) & (abs(X[:, 1] - 0.3) < 0.1) & (X[:, 2] > 0.5)
    runs = {name: model_of(X, y, name) for name in ("boosted", "calibrated", "lightgbm")}
    ap = {name: average_precision_score(y[10_000:], run[1][10_000:]) for name, run in runs.items()}
    assert ap["boosted"] > max(ap["calibrated"] + 0.05, ap["lightgbm"] - 0.02)
    assert summarize(runs["boosted"][0]).booster.share > 0.8
    assert runs["boosted"][1][10_000:].mean() == pytest.approx(y[10_000:].mean(), rel=0.15)


def test_when_fraud_changes_it_leans_on_the_forest_and_recovers_with_it():
    X, y = reversing(12_000, 1500)
    runs = {name: model_of(X, y, name) for name in ("boosted", "calibrated", "lightgbm")}
    ap = {name: average_precision_score(y[-1000:], run[1][-1000:]) for name, run in runs.items()}
    assert ap["boosted"] > ap["calibrated"] - 0.01 > 0.9
    assert ap["lightgbm"] < 0.3
    assert summarize(runs["boosted"][0]).booster.share < 0.1


def test_dicts_give_what_a_frame_does_with_categories_gaps_and_late_features():
    rows, y = messy(1500)
    together = boosted().test_then_train(frame(rows), y).score
    assert (one_by_one(boosted(), rows, y) == together).all()


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 2499), max_size=8), st.sampled_from([256, 0.25]))
def test_no_cut_or_save_changes_a_score_even_when_the_sample_is_full(cuts, max_memory_mb):
    rows, y = messy(2500)
    X, whole = frame(rows), boosted(max_memory_mb=max_memory_mb)
    expected = whole.test_then_train(X, y).score
    model, scores = boosted(max_memory_mb=max_memory_mb), []
    for part in np.split(np.arange(2500), sorted({*cuts, IN_A_FIT})):
        scores.append(model.test_then_train(X[part], y[part]).score)
        model = copy.deepcopy(model)  # through its file
    assert (np.concatenate(scores) == expected).all()
    assert modelfile.to_bytes(model._model) == modelfile.to_bytes(whole._model)


def test_a_slow_fit_is_waited_for_and_changes_nothing(monkeypatch):
    X, y = shifted(540)
    expected, real_fit, waits = model_of(X, y)[1], background.fit, []

    def slow_fit(*arguments):
        while not waits:
            time.sleep(0.01)
        return real_fit(*arguments)

    monkeypatch.setattr(background, "fit", slow_fit)
    with background.while_fits_are_overdue(waits.append):
        assert (model_of(X, y)[1] == expected).all()
    assert waits


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_fits_again_what_its_parent_had_begun():
    X, y = shifted(900)
    model, _ = model_of(X[:IN_A_FIT], y[:IN_A_FIT])
    context, rest = multiprocessing.get_context("fork"), (X[IN_A_FIT:], y[IN_A_FIT:])
    answers = context.Queue()

    def finish():
        return model.test_then_train(rows_of(rest[0]), rest[1].astype(np.int8)).score.tolist()

    child = context.Process(target=lambda: answers.put(finish()), daemon=True)
    child.start()
    assert answers.get(timeout=60) == finish()
    child.join()


def test_reasons_add_up_and_name_what_the_booster_split_on():
    X, y = shifted(4000, n_features=5, useful=1)
    model = boosted()
    model.learn_many(named(X), y)
    for x in [*named(X[y][:20]).to_dicts(), {"V0": 5.0}]:
        base, contributions = model.explain_one(x)
        score = model.predict_proba_one(x)[True]
        assert base + sum(contributions.values()) == pytest.approx(math.log(score / (1 - score)))
        assert x["V0"] < 3 or next(iter(contributions)) == "V0"
    assert base == pytest.approx(model.explain_one({"V0": -1.0}).base)


def test_memory_stays_under_the_cap_and_a_lower_cap_thins_the_sample():
    X, y = shifted(12_000, n_features=20, fraud_share=0.3)
    model, _ = model_of(X, y, max_memory_mb=2)
    assert 1e6 < model.n_bytes <= 2e6
    model.retune(Parameters(n_models=3, strategy="boosted", max_memory_mb=0.5))
    scores = model.test_then_train(rows_of(X[:1000]), y[:1000].astype(np.int8)).score
    assert model.n_bytes <= 0.5e6
    assert average_precision_score(y[:1000], scores) > 0.95


def test_rows_without_a_label_change_nothing():
    X, y = shifted(1000)
    model, _ = model_of(X, y)
    before = modelfile.to_bytes(model)
    model.test_then_train(rows_of(X), np.full(1000, UNLABELLED, np.int8))
    assert modelfile.to_bytes(model) == before


def test_a_forgotten_row_leaves_the_file_and_the_fit_that_had_begun():
    X, y = shifted(900)
    fraud = np.flatnonzero(y)[3]
    model, _ = model_of(X[:IN_A_FIT], y[:IN_A_FIT])
    untouched, trace = copy.deepcopy(model), X[fraud].astype("<f4").tobytes()
    assert trace in modelfile.to_bytes(model)
    assert model.booster.forget(np.array([fraud + 1], np.uint64))
    saved = modelfile.to_bytes(model)
    assert trace not in saved
    live, restarted, remembering = (
        each.test_then_train(rows_of(X[IN_A_FIT:]), y[IN_A_FIT:].astype(np.int8)).score.tolist()
        for each in (model, modelfile.from_bytes(saved), untouched)
    )
    assert live == restarted != remembering


def test_forgetting_one_of_many_equal_frauds_leaves_the_others():
    model, _ = model_of(np.ones((100, 2)), np.ones(100))
    assert model.booster.forget(np.array([7], np.uint64))
    assert len(model.booster.sample) == 99


def test_a_model_that_was_interrupted_in_a_wait_can_be_saved_and_goes_on_exactly(monkeypatch):
    X, y = shifted(3000)
    expected, (model, _), n_learned = model_of(X, y)[1], model_of(X[:100], y[:100]), 532

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(background.BackgroundFit, "result", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.test_then_train(rows_of(X[100:]), y[100:].astype(np.int8))
    for each in (modelfile.from_bytes(modelfile.to_bytes(model)), model):
        scores = each.test_then_train(rows_of(X[n_learned:]), y[n_learned:].astype(np.int8)).score
        assert (scores == expected[n_learned:]).all()


def test_a_fit_that_lightgbm_refuses_is_logged_and_learning_goes_on(monkeypatch, caplog):
    monkeypatch.setitem(fitting._SETTINGS, "feature_fraction", 7)
    X, y = shifted(700)
    assert (model_of(X, y)[1] == model_of(X, y, "calibrated")[1]).all()
    assert "keeps its trees" in caplog.text


def test_the_most_unequal_weights_can_be_fitted():
    X, y = shifted(600)
    model = boosted()
    model.learn_many(X, y, np.where(y, 1e-320, 1e15))
    assert summarize(copy.deepcopy(model)._model).booster.fits == 1


def test_a_file_without_the_sample_scores_the_same_and_holds_none_of_it():
    X, y = shifted(IN_A_FIT)
    model, _ = model_of(X, y)
    data = modelfile.to_bytes(model, with_sample=False)
    assert X[y][0].astype("<f4").tobytes() not in data
    ours, theirs = (each.view().score(rows_of(X)) for each in (model, modelfile.from_bytes(data)))
    assert (ours.score == theirs.score).all()


WITHOUT_LIGHTGBM = """
import sys
sys.modules["lightgbm"] = None
from csarf import CSARFClassifier
model = CSARFClassifier.load(sys.argv[1])
print(model.predict_proba_one({"V0": 3.0})[True])
try:
    model.learn_one({"V0": 3.0}, True)
except ValueError as error:
    print(error)
model.save(sys.argv[1])
"""


def test_without_lightgbm_a_fitted_model_scores_and_learning_says_what_to_install(tmp_path):
    X, y = shifted(IN_A_FIT)
    model, path = boosted(), tmp_path / "model.csarf"
    model.learn_many(named(X), y)
    model.save(path)
    before, command = path.read_bytes(), [sys.executable, "-c", WITHOUT_LIGHTGBM, path]
    score, error = subprocess.check_output(command, text=True).splitlines()
    assert float(score) == model.predict_proba_one({"V0": 3.0})[True]
    assert "pip install lightgbm" in error
    assert path.read_bytes() == before
