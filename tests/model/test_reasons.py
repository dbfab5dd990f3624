import math

import numpy as np
import polars as pl
import pytest

from csarf import CSARFClassifier
from csarf.errors import InputError
from tests.model.streams import frame, messy

CAUSES = {
    "number": ({"a"}, lambda rows: rows["a"] > 1.9),
    "both tails": ({"a"}, lambda rows: abs(rows["a"]) > 2.1),
    "category": ({"shop"}, lambda rows: rows["shop"] == "shop 7"),
    "two numbers": ({"a", "b"}, lambda rows: (rows["a"] > 1) & (rows["b"] < -0.8)),
    "number and category": ({"a", "card"}, lambda rows: (rows["a"] > 1) & (rows["card"] == "x")),
}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    numbers = {name: rng.normal(size=n_rows) for name in "abcdefgh"}
    shops = [f"shop {n}" for n in rng.integers(20, size=n_rows)]
    cards = rng.choice(list("wxyz"), n_rows).tolist()
    rows = pl.DataFrame(numbers | {"shop": shops, "card": cards})
    return rows.with_columns(fee=pl.lit(0.1), currency=pl.lit("EUR"))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_cause_comes_first_and_constants_contribute_nothing(cause, seed):
    (names, rule), rows = CAUSES[cause], table(12_000, seed)
    y = rule(rows).to_numpy() | (np.random.default_rng(seed).random(len(rows)) < 0.002)
    model, firsts = CSARFClassifier(strategy="calibrated", seed=seed), []
    for start in range(0, len(rows), 250):
        part = rows[start : start + 250]
        for x in part.filter(rule(part)).to_dicts() if start else ():
            if model.predict_one(x):
                contributions = model.explain_one(x).contributions
                firsts.append(next(iter(contributions)) in names)
                assert contributions["fee"] == contributions["currency"] == 0
        model.learn_many(part, y[start : start + 250])

    assert len(firsts) > 150
    assert np.mean(firsts) >= 0.9


def assert_adds_up_from_one_base(model, rows):
    explanations = [model.explain_one(x) for x in rows]
    for x, (base, contributions) in zip(rows, explanations, strict=True):
        legit, fraud = model.predict_proba_one(x).values()
        assert base + sum(contributions.values()) == pytest.approx(
            math.log(fraud / legit), abs=1e-6
        )
        assert list(contributions.values()) == sorted(contributions.values(), reverse=True)
    assert len({base for base, _ in explanations}) == 1


@pytest.mark.parametrize("n_learned", [0, 1, 2, 8, 30, 300, 1900])
@pytest.mark.filterwarnings("ignore:The model has learned none")
def test_contributions_and_one_base_add_up_to_the_log_odds(n_learned):
    rows, y = messy(2000)
    model = CSARFClassifier(strategy="calibrated")
    if n_learned:
        model.learn_many(frame(rows[:n_learned]), y[:n_learned])

    assert_adds_up_from_one_base(
        model, [*rows[:5], *rows[-30:], {}, {"a": 1e300}, {"a": 1, "new": 1}]
    )


def test_before_any_split_the_vote_goes_to_the_category_that_varies():
    model = CSARFClassifier(strategy="calibrated", lambda_value=1, max_features=1)
    for shop in "aab" * 6:
        model.learn_one({"shop": shop, "currency": "EUR", "fee": 1}, shop == "b")
    rows = [{"shop": shop, "currency": "EUR", "fee": 1} for shop in "ba"]
    contributions = model.explain_one(rows[0]).contributions

    assert_adds_up_from_one_base(model, rows)
    assert contributions["shop"] > 0 == contributions["currency"] == contributions["fee"]


def test_a_strategy_without_probabilities_says_that_it_cannot_explain():
    with pytest.raises(InputError, match="calibrated"):
        CSARFClassifier(strategy="global").explain_one({"a": 1})
