import numpy as np
import pytest

from csarf.engine.layout import FRAUD, LEGIT, NO_FEATURE
from csarf.inputs.encoding import category_code
from tests.model.engine.rig import Rig

NUMBERS = "abcdefghij"


def root_after(rig, examples):
    """The root node, after one attempt to split at the last example."""
    for example in examples[:-1]:
        rig.learn(*example)
    rig.learn_and_try_to_split(*examples[-1])
    return rig.forest.trees.nodes[0, 0]


def random_examples(seed):
    rng = np.random.default_rng(seed)
    shifts, scales = rng.exponential(0.7, len(NUMBERS)), rng.uniform(0.5, 2, len(NUMBERS))
    weight, lure = rng.choice([1.0, 20.0]), rng.random()
    examples = []
    for label in rng.random(80) < 0.3:
        values = rng.normal(label * shifts, scales**label)
        x = dict(zip(NUMBERS, values.tolist(), strict=True))
        x["x"] = "lure" if label and rng.random() < lure else str(rng.integers(4))
        examples.append(({name: x[name] for name in x if rng.random() > 0.1}, label, weight))
    return [*examples, ({}, LEGIT)]


def test_the_search_finds_the_twins_split():
    outcomes = set()
    for seed in range(40):
        rig = Rig(NUMBERS, "x")
        root = root_after(rig, random_examples(seed))
        split = rig.twin.choose_split()
        outcomes.add(split and split.name)
        if split is None:
            assert root["feature"] == NO_FEATURE
            continue
        test = category_code(split.test) if split.name == "x" else split.test
        assert (NUMBERS + "x")[root["feature"]] == split.name
        assert root["threshold"] == pytest.approx(test, rel=1e-12)
        assert root["missing_left"] == split.goes_left({})
        children = rig.forest.trees.leaves["weight"][0]
        assert children == pytest.approx(np.array([split.left, split.right]), abs=1e-3)

    assert outcomes >= {None, "a", "j", "x"}


def test_children_start_with_their_sides_weights_and_no_statistics():
    rig = Rig("a")
    root = root_after(rig, [({"a": 0}, LEGIT, 20), ({"a": 11}, FRAUD, 29), ({"a": 11}, FRAUD)])

    assert root["threshold"] == pytest.approx(1)  # the first of ten that are equally good
    assert rig.forest.trees.leaves["weight"][0].tolist() == [[20, 0], [0, 30]]
    assert not rig.forest.trees.stats[0].any()
    assert [rig.answer(x) for x in ({"a": root["threshold"]}, {"a": 1.01}, {})] == [0, 1, 1]


@pytest.mark.parametrize(("weight", "feature"), [(921, NO_FEATURE), (922, 0)])
def test_equal_features_wait_until_epsilon_is_under_a_twentieth(weight, feature):
    low, high = {"a": 0, "b": 0}, {"a": 1, "b": 1}
    examples = [(low, LEGIT, 500), (high, FRAUD, weight - 501), (high, FRAUD)]

    assert root_after(Rig("ab"), examples)["feature"] == feature


@pytest.mark.parametrize(("frauds", "feature"), [(10, NO_FEATURE), (11, 0)])
@pytest.mark.parametrize("side", [-1, 1])
def test_each_side_needs_over_a_hundredth_of_the_weight(frauds, feature, side):
    examples = [({"a": side}, FRAUD, frauds), ({"a": 0}, LEGIT, 999 - frauds), ({"a": 0}, LEGIT)]

    assert root_after(Rig("a"), examples)["feature"] == feature


def test_a_feature_with_no_gain_is_never_split_on():
    examples = [({"a": value}, label, 1000) for value in (0, 1) for label in (LEGIT, FRAUD)]

    assert root_after(Rig("a"), [*examples, ({}, LEGIT)])["feature"] == NO_FEATURE


@pytest.mark.parametrize(("rows", "feature"), [(2, NO_FEATURE), (3, 0)])
def test_a_category_is_split_off_once_it_has_three_rows(rows, feature):
    others = [({"x": str(shop)}, LEGIT, 50) for shop in range(5)]
    examples = [*others, *[({"x": "lure"}, FRAUD, 50)] * rows, ({}, LEGIT)]

    assert root_after(Rig(categories="x"), examples)["feature"] == feature
