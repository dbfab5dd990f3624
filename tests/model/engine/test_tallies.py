import numpy as np
import pytest

from csarf.engine.layout import FRAUD, LEGIT
from csarf.inputs.encoding import category_code
from tests.model.engine.rig import Rig


def tallies(rig):
    slots = rig.forest.trees.tallies[0, 0, 0]
    return {slot["code"]: slot["weight"].tolist() for slot in slots if slot["rows"]}


@pytest.mark.parametrize("n_categories", [5, 24, 25, 200])
def test_tallies_match_the_twins(n_categories):
    rng = np.random.default_rng(n_categories)
    rig = Rig(categories="x")
    for _ in range(400):
        rig.learn({"x": str(rng.integers(n_categories))}, rng.random() < 0.2, rng.uniform(1, 5))

    slots = rig.twin.observers["x"].slots
    assert len(slots) == min(n_categories, 24)
    assert tallies(rig) == {category_code(slot.value): slot.weights for slot in slots}
    for x in ({"x": str(category)} for category in range(n_categories)):
        assert rig.naive_bayes(x) == pytest.approx(rig.twin.naive_bayes(x))


def test_a_category_is_evidence_from_its_third_row():
    rig = Rig(categories="x")
    rig.learn({"x": "DE"}, LEGIT, 6)
    rig.learn({"x": "XX"}, FRAUD)
    rig.learn({"x": "XX"}, FRAUD)
    assert rig.naive_bayes({"x": "XX"}) == pytest.approx(2 / 8)

    rig.learn({"x": "XX"}, FRAUD)

    assert rig.naive_bayes({"x": "XX"}) == pytest.approx(3 * 4 / 5 / (3 * 4 / 5 + 6 * 1 / 8))


def test_a_rare_frauds_category_outlasts_a_flood_of_legitimate_ones():
    rig = Rig(categories="x")
    rig.learn({"x": "XX"}, FRAUD)
    for shop in range(100):
        rig.learn({"x": str(shop)}, LEGIT, 5)

    assert tallies(rig)[category_code("XX")] == [0, 1]
