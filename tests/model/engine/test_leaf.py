import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csarf.engine.layout import FRAUD, LEGIT
from tests.model.engine.rig import Rig

NAMES = "abcdefghijk"  # more than one set of lanes


def rig_with(legit=(), fraud=()):
    rig = Rig("ab")
    for label, values in [(LEGIT, legit), (FRAUD, fraud)]:
        for value in values:
            rig.learn({"a": value}, label)
    return rig


@pytest.mark.parametrize("offset", [0, -50, 1.7e9])
def test_statistics_match_a_two_pass_calculation(offset):
    rng = np.random.default_rng(0)
    X, y = offset + rng.normal(size=(200, len(NAMES))), rng.integers(2, size=200)
    weights, is_present = rng.uniform(0.1, 9, 200), rng.random(X.shape) > 0.2
    rig = Rig(NAMES)
    for row in range(200):
        x = {NAMES[at]: X[row, at] for at in np.flatnonzero(is_present[row])}
        rig.learn(x, y[row], weights[row])

    for label, feature in np.ndindex(2, len(NAMES)):
        used = (y == label) & is_present[:, feature]
        values, w = X[used, feature], weights[used]
        mean = np.average(values - offset, weights=w)
        squares = (w * (values - offset - mean) ** 2).sum()
        stats = rig.forest.trees.stats[0, 0, label, :, feature] - [0, offset, 0, 0, 0]
        assert stats[:3] == pytest.approx([w.sum(), mean, squares], rel=1e-5, abs=1e-5)
        assert stats[3:].tolist() == [values.min(), values.max()]


rows = st.fixed_dictionaries(
    {},
    optional={"x": st.sampled_from(["DE", "FR"])}
    | {name: st.sampled_from([0.0, 1.0, 2.5, -4.0]) for name in "abk"},
)


@given(
    st.lists(st.tuples(rows, st.booleans(), st.sampled_from([0.25, 1.0, 3.0])), max_size=15),
    st.lists(rows, min_size=3, max_size=3),
)
def test_a_young_leaf_answers_like_its_twin(examples, queries):
    rig = Rig(NAMES, "x")
    for x, label, weight in examples:
        rig.learn(x, label, weight)
    queries = [*queries, *(x for x, _, _ in examples)]

    assert [*map(rig.answer, queries)] == pytest.approx([*map(rig.twin.answer, queries)])
    assert [*map(rig.naive_bayes, queries)] == pytest.approx([*map(rig.twin.naive_bayes, queries)])


@pytest.mark.parametrize("scale", [1e-60, 1.0, 1e60])
def test_naive_bayes_holds_where_a_product_of_densities_would_overflow(scale):
    rng = np.random.default_rng(1)
    rig = Rig(NAMES)
    stream = [dict(zip(NAMES, scale * rng.normal(size=11), strict=True)) for _ in range(70)]
    for row, x in enumerate(stream[:60]):
        rig.learn(x, row % 2)

    for x in stream[60:]:
        assert 0 < rig.naive_bayes(x) < 1
        assert rig.naive_bayes(x) == pytest.approx(rig.twin.naive_bayes(x), rel=1e-9)


@pytest.mark.parametrize(
    ("legit", "fraud", "x", "expected"),
    [
        pytest.param([], [], {"a": 1}, None, id="an empty leaf abstains"),
        pytest.param([0, 2], [4, 6], {"a": 4}, 1 / (1 + math.exp(-2)), id="two normals"),
        pytest.param([0, 2], [4, 6], {"a": 1e6}, 1, id="far from both, the nearer wins"),
        pytest.param([0, 1, 2], [4], {}, 0.25, id="a missing feature is skipped"),
        pytest.param([0, 1, 2], [4], {"b": 7}, 0.25, id="an unobserved feature is skipped"),
        pytest.param([0, 2], [], {"a": 90}, 0, id="no fraud yet"),
        pytest.param([0, 2], [5, 5], {"a": 5.001}, 0, id="a constant rules out other values"),
        pytest.param(
            [0, 2], [1, 1], {"a": 1}, 1 / (1 + (4 * math.pi) ** -0.5), id="a constant has density 1"
        ),
        pytest.param([1, 1], [5, 5], {"a": 3}, None, id="impossible for both abstains"),
    ],
)
def test_naive_bayes_by_hand(legit, fraud, x, expected):
    assert rig_with(legit, fraud).naive_bayes(x) == pytest.approx(expected)


def test_a_class_that_never_showed_a_feature_has_density_zero():
    rig = rig_with(legit=[0, 2])
    rig.learn({}, FRAUD, 98)

    assert rig.naive_bayes({"a": 1}) == 0
    assert rig.naive_bayes({}) == pytest.approx(0.98)


@pytest.mark.parametrize(("weight", "expected"), [(0.5, None), (0.75, 1)])
def test_a_variance_needs_a_weight_over_one(weight, expected):
    rig = Rig("a")
    rig.learn({"a": 0}, FRAUD, weight)
    rig.learn({"a": 2}, FRAUD, weight)

    assert rig.naive_bayes({"a": 0.5}) == expected


def test_a_leaf_answers_with_its_shares_once_they_have_been_right_more():
    rig = rig_with(legit=[0, 2, 0, 2], fraud=[5])
    assert rig.answer({"a": 5}) > 0.99  # a tie so far

    rig.learn({"a": 5}, LEGIT)

    assert rig.answer({"a": 5}) == pytest.approx(1 / 6)


@pytest.mark.parametrize("label", [False, True])
def test_a_feature_that_first_comes_late_can_still_rule_a_row_out(label):
    rig = Rig("ab")
    for number in range(120):
        rig.learn({"a": float(number % 7)}, False)
    assert rig.naive_bayes({"a": 3.0, "b": 2.0}) == 0

    rig.learn({"a": 3.0, "b": 1.0}, label)

    for b in (1.0, 2.0):
        assert rig.naive_bayes({"a": 3.0, "b": b}) == rig.twin.naive_bayes({"a": 3.0, "b": b})
    assert rig.naive_bayes({"a": 3.0, "b": 2.0}) is None
