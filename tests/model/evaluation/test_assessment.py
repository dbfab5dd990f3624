"""Baselines, budgets and segments, of runs that are written out here."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from csarf.evaluation.assessment import assess
from csarf.evaluation.budgets import shortest_between
from csarf.evaluation.report.summaries import cautions
from csarf.evaluation.run import Run
from csarf.evaluation.segments import split


def run_of(labels, scores, warmup=0, **more):
    scores = np.asarray(scores, np.float64)
    decisions = (scores > 0.5).astype(np.uint8)
    return Run(
        "m", np.asarray(labels, np.int8), scores, decisions, warmup, np.zeros(0), None, **more
    )


def test_the_baselines_are_what_their_rankings_give():
    rng = np.random.default_rng(0)
    labels = rng.random(4000) < 0.05
    amounts, scores = rng.exponential(50 + 100 * labels), rng.random(4000) * (0.52 + labels)

    found = assess(run_of(labels, scores, amounts=amounts)).baselines

    largest = amounts >= np.sort(amounts)[-np.count_nonzero(scores > 0.5)]
    expected = {
        "average_precision": metrics.average_precision_score(labels, amounts),
        "roc_auc": metrics.roc_auc_score(labels, amounts),
        "recall": metrics.recall_score(labels, largest),
        "mcc": metrics.matthews_corrcoef(labels, largest),
        "money_recall": amounts[labels & largest].sum() / amounts[labels].sum(),
    }
    assert {name: found["amount"].figures[name] for name in expected} == pytest.approx(expected)
    chance = found["chance"].figures
    assert [chance[name] for name in ("average_precision", "precision", "recall", "mcc")] == (
        pytest.approx([labels.mean(), labels.mean(), largest.mean(), 0])
    )


@pytest.mark.parametrize(("noise", "verdict"), [(0, "not clearly ahead of"), (3, "behind")])
def test_it_says_when_the_model_does_no_better_than_sorting_by_amount(noise, verdict):
    rng = np.random.default_rng(0)
    labels = rng.random(4000) < 0.05
    amounts = rng.normal(10 + 3 * labels)
    run = run_of(labels, (amounts + noise * rng.normal(size=4000)) / 30, amounts=amounts)

    (caution,) = cautions([assess(run)])

    assert caution.startswith(f"m is {verdict} sorting by amount")


def test_a_budget_counts_rows_without_labels_and_neither_the_warm_up_nor_repeats():
    # 500 of warm-up, 500 repeats, and 1,000 that count: a fraud, one unlabelled, three that tie.
    labels = np.r_[np.ones(500), -np.ones(500), 1, -1, 1, 0, 1, np.zeros(995)]
    scores = np.r_[np.ones(1000), 0.9, 0.8, 0.7, 0.7, 0.7, np.zeros(995)]
    is_repeat, amounts = np.arange(2000) // 500 == 1, np.arange(2000.0)

    found = assess(run_of(labels, scores, 500, is_repeat=is_repeat, amounts=amounts)).budgets

    assert [(b.threshold, b.alerts, b.frauds_caught, b.precision) for b in found[:4]] == [
        (0.8, 1, 1, 1.0),
        (0.7, 2, 1, None),
        (0.35, 5, 3, None),
        (0.35, 5, 3, None),
    ]
    assert (found[0].money_caught, found[2].money_caught) == (1000, 3006)


@given(st.floats(0, 1), st.floats(1e-300, 1))
@settings(derandomize=True)
def test_a_threshold_parts_any_two_scores(low, high):
    for above in (high, float(np.nextafter(low, 1))):
        if 1e-300 <= above > low:
            assert low <= (threshold := shortest_between(low, above)) < above
            assert threshold > 0


def test_with_no_alerts_and_equal_scores_every_figure_is_a_number_or_null():
    labels = np.arange(50) == 7
    values = {"all": pl.Series([None] * 49 + ["a"])}

    found = assess(run_of(labels, np.zeros(50), amounts=np.zeros(50)), 2, segments=values)

    json.dumps(found.as_json(), allow_nan=False)
    assert found.intervals["precision"] is found.intervals["money_recall"] is None
    assert [budget.alerts for budget in found.budgets] == [0] * 6


def test_a_segment_with_one_class_or_no_label_is_undefined():
    labels, values = [0, 0, 1, 1, -1, 0, 1], pl.Series(["legit"] * 2 + ["fraud"] * 2 + [*"zab"])
    run = run_of(labels, [0.9, 0.1, 0.9, 0.1, 0.9, 0.1, 0.9])

    found = {s["value"]: s for s in assess(run, segments={"c": values}).as_json()["segments"]["c"]}

    for segment in found["legit"], found["fraud"], found["z"]:
        assert segment["average_precision"] is segment["f1"]["fraud"] is segment["mcc"] is None
    assert (found["legit"]["recall"]["fraud"], found["fraud"]["recall"]["fraud"]) == (None, 0.5)
    assert (found["z"]["rows"], found["z"]["graded"], found["z"]["alerts"]) == (1, 0, 1)


def test_many_values_come_largest_first_with_the_rest_pooled():
    values = pl.Series([f"v{n}" for n in range(25) for _ in range(n + 1)] + [None])

    names, places = split(values)

    texts = [f"v{n}" for n in range(24, 4, -1)] + ["(5 other values)", "(missing)"]
    assert [name.text for name in names] == texts
    assert np.bincount(places).tolist() == [*range(25, 5, -1), 15, 1]


def test_a_number_that_fills_several_bands_has_one_of_its_own():
    names, places = split(pl.Series([0.0] * 850 + list(range(1, 151)) + [None]))

    assert [name.text for name in names] == ["0", "1 to 50", "51 to 150", "(missing)"]
    assert np.bincount(places).tolist() == [850, 50, 100, 1]
