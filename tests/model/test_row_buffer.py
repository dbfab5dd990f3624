import decimal
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf import CSARFClassifier
from csarf.errors import InputError
from csarf.forest.row_buffer import RowBuffer
from csarf.inputs.encoding import encode_dict
from csarf.inputs.features import Feature, Features

FEATURES = Features([Feature("a", False), Feature("c", True), Feature("b", False)])
ODD = [None, "", " 12.5", "abc", "DE", [], 10**400, decimal.Decimal("1.5"), np.float32(0.1)]
VALUES = st.floats() | st.integers() | st.booleans() | st.sampled_from(ODD)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES), min_size=1, max_size=4))
def test_a_row_is_laid_out_as_a_batch_would_have_it_or_is_declined(rows):
    buffer = RowBuffer(FEATURES, 1)
    for x in rows:
        try:
            expected = FEATURES.align(*encode_dict(x, FEATURES.is_category))
        except InputError:
            expected = None
        try:
            is_laid_out = buffer.lay_out(x)
        except InputError:
            assert expected is None
            continue
        if is_laid_out:
            np.testing.assert_array_equal(buffer.batch.values, expected)
        else:
            assert expected is None or np.nanmax(abs(expected)) > 1e99


@pytest.mark.parametrize("change", [{"c": True}, {"a": -0.0}, {"b": 7.0}])
def test_a_dict_that_changed_since_it_was_scored_is_read_again(change):
    buffer, x = RowBuffer(FEATURES, 1), {"a": 0.0, "c": 1, "b": 2.0}
    assert buffer.lay_out(x)
    x |= change
    assert buffer.lay_out(x)

    expected = FEATURES.align(*encode_dict(x, FEATURES.is_category))
    assert buffer.batch.values.tobytes() == expected.tobytes()


@pytest.mark.parametrize("x", [{"a": math.inf}, {"a": 1.0, "new": 2.0}, {"a": 1, "b": 10**400}])
def test_what_needs_care_is_declined(x):
    assert not RowBuffer(FEATURES, 1).lay_out(x)


def test_a_model_that_has_read_dicts_can_be_cloned_with_what_it_learned():
    model = CSARFClassifier()
    for amount in range(200):
        model.learn_one({"amount": float(amount % 20)}, amount % 20 > 15)
    clone = model.clone(include_attributes=True)

    for x in ({"amount": 1.0}, {"amount": 19.0}):
        assert clone.predict_proba_one(x) == model.predict_proba_one(x)


def test_threads_that_score_at_once_get_their_own_answers():
    model, rng = CSARFClassifier(strategy="calibrated"), np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    model.learn_many(X, X[:, 0] > 1)
    rows = [dict(enumerate(row)) for row in X.tolist()]

    with ThreadPoolExecutor(4) as pool:
        scores = [answer[True] for answer in pool.map(model.predict_proba_one, rows)]

    assert scores == model.predict_proba_many(X)[:, 1].tolist()
