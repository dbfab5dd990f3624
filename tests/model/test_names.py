"""Rows whose names aren't the model's are refused, and never given a confident score."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from tests.model.estimators import EVERY_STRATEGY, estimator
from tests.model.streams import named, one_by_one, shifted

X, Y = shifted(300, n_features=2)
OURS = pd.DataFrame(X, columns=["amount", "age"])
OTHERS = pd.DataFrame(X, columns=["total", "years"])
BOTH_SETS = r"none of the model's features.*'total', 'years'.*'age', 'amount'"


def trained(table=OURS, strategy="calibrated"):
    model = estimator(strategy, n_models=2)
    model.learn_many(table, Y)
    return model


@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
def test_every_way_to_score_lists_both_sets_of_names_and_changes_nothing(strategy, tmp_path):
    learner, row = trained(strategy=strategy), {"total": 5.0, "years": 30}
    learner.save(tmp_path / "model")
    for model in (learner, learner.load(tmp_path / "model"), pickle.loads(pickle.dumps(learner))):
        before = pickle.dumps(model)
        for score, arguments in [
            (model.predict_one, [row]),
            (model.predict_proba_one, [row]),
            (model.predict_many, [OTHERS]),
            (model.predict_proba_many, [OTHERS]),
            (model.test_then_train, [OTHERS, Y, 0]),
        ]:
            with pytest.raises(InputError, match=BOTH_SETS):
                score(*arguments)
        assert pickle.dumps(model) == before


def test_an_explanation_is_refused_too():
    with pytest.raises(InputError, match=BOTH_SETS):
        trained().explain_one({"total": 5.0, "years": 30})


@pytest.mark.parametrize(
    ("learned", "given", "names"),
    [
        (OURS, named(X), "'V0', 'V1'.*'age', 'amount'"),
        (OURS, X, "0, 1.*'age', 'amount'"),
        (OURS, pd.DataFrame(X), "0, 1.*'age', 'amount'"),
        (OURS, OURS[[]], "no names.*'age', 'amount'"),
        (X, OURS, "'amount', 'age'.*0, 1"),
        (X, pd.DataFrame(X, columns=[7, 8]), "7, 8.*0, 1"),
    ],
)
def test_any_kind_of_table_lists_both_sets(learned, given, names):
    with pytest.raises(InputError, match=f"none of the model's features.*{names}"):
        trained(learned).predict_many(given)


def test_long_lists_and_long_names_are_cut_short():
    model = trained(named(shifted(300, n_features=500)[0]))

    with pytest.raises(InputError, match=r"and 990 more.*'V9' and 490 more") as caught:
        model.predict_one({f"{n}{'x' * 1000}": 1 for n in range(1000)})

    assert len(str(caught.value)) < 1000


def test_one_name_in_the_wrong_letter_case_is_refused():
    model = trained()

    for score, x in [
        (model.predict_one, {"Amount": 5.0, "age": 30}),
        (model.predict_many, OURS.rename(columns={"amount": "Amount"})),
    ]:
        with pytest.raises(InputError, match="has 'Amount' where the model has 'amount'"):
            score(x)


def test_unknown_names_beside_known_ones_are_left_out():
    model, x = trained(), {"amount": 4.0}

    assert model.predict_proba_one(x | {"id": 7, "AMOUNT": 0}) == model.predict_proba_one(x)


@pytest.mark.parametrize("null", [None, math.nan, " "])
def test_a_dict_without_values_is_scored_as_an_empty_one(null):
    model = trained()

    assert model.predict_proba_one({"late": null}) == model.predict_proba_one({})


def test_a_stream_of_sparse_dicts_is_scored_from_its_first_row():
    rng = np.random.default_rng(0)
    rows = [dict.fromkeys(rng.choice(30, 2).tolist(), 1.0) for _ in range(500)]
    assert rows[0].keys().isdisjoint(rows[1])

    scores = one_by_one(CSARFClassifier(), rows, [0 in x for x in rows])

    assert ((scores > 0) & (scores < 1)).all()


@pytest.mark.parametrize(("n_features", "n_rows"), [(1, 10), (3, 30), (25, 100)])
def test_dicts_are_checked_after_ten_rows_a_feature_or_a_hundred_in_all(n_features, n_rows):
    model, x = CSARFClassifier(), dict.fromkeys(range(n_features), 1.0)
    for _ in range(n_rows):
        model.predict_one({"other": 1.0})
        model.learn_one(x, False)

    with pytest.raises(InputError, match="none of the model's features"):
        model.predict_one({"other": 1.0})


def test_learning_takes_up_a_whole_new_set_of_features():
    by_row, by_frame, row = trained(), trained(), OTHERS.iloc[0].to_dict()

    by_row.learn_one(row, Y[0])
    by_frame.learn_many(OTHERS[:1], Y[:1])

    assert by_row.predict_proba_one(row) == by_frame.predict_proba_one(row)
