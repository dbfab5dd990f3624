import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from csarf.quality.metrics import ByClass, Confusion, Ranking, f_score, measure

# Few levels, so that scores tie.
graded = st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 6)), max_size=40)
both_classes = graded.map(lambda rows: [*rows, (True, True, 3), (False, False, 3)])


def columns(rows):
    y, flagged, levels = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    return y.astype(bool), flagged.astype(bool), levels


def quality_of(rows):
    y, flagged, levels = columns(rows)
    return measure("m", Confusion.of(y, flagged), Ranking.of(y, levels / 6))


@settings(max_examples=30)
@given(both_classes)
def test_figures_match_scikit_learn(rows):
    y, flagged, levels = columns(rows)
    quality = quality_of(rows)
    by_class = metrics.precision_recall_fscore_support(y, flagged)
    macro = metrics.precision_recall_fscore_support(y, flagged, average="macro")
    weighted = metrics.precision_recall_fscore_support(y, flagged, average="weighted")

    for at, figure in enumerate([quality.precision, quality.recall, quality.f1]):
        legit, fraud = by_class[at]
        assert dataclasses.astuple(figure) == pytest.approx((fraud, legit, macro[at], weighted[at]))
    assert quality.graded == len(rows)
    assert quality.mcc == pytest.approx(metrics.matthews_corrcoef(y, flagged))
    assert quality.g_mean == pytest.approx(math.sqrt(by_class[1].prod()))
    assert quality.average_precision == pytest.approx(metrics.average_precision_score(y, levels))
    assert quality.roc_auc == pytest.approx(metrics.roc_auc_score(y, levels))


@given(both_classes, st.sampled_from([0.5, 2]))
def test_f_beta_matches_scikit_learn(rows, beta):
    y, flagged, _ = columns(rows)
    figure = f_score(Confusion.of(y, flagged), beta)

    expected = metrics.fbeta_score(y, flagged, beta=beta, average=None)
    assert [figure.legit, figure.fraud] == pytest.approx(expected)


@given(graded)
def test_a_histogram_ranks_like_the_scores_in_it(rows):
    y, flagged, levels = columns(rows)
    ranking = Ranking.of_histogram(*(np.bincount(levels[side], minlength=7) for side in (~y, y)))

    assert measure("m", Confusion.of(y, flagged), ranking) == quality_of(rows)


def test_nothing_is_defined_before_the_first_row():
    quality = quality_of([])

    assert quality.graded == 0
    assert quality.precision == quality.recall == quality.f1 == ByClass(None, None, None, None)
    assert {quality.mcc, quality.g_mean, quality.average_precision, quality.roc_auc} == {None}


def test_with_no_fraud_only_the_legit_figures_are_defined():
    quality = quality_of([(False, False, 0)] * 5)

    assert quality.precision == quality.recall == quality.f1 == ByClass(None, 1, None, 1)
    assert {quality.mcc, quality.g_mean, quality.average_precision, quality.roc_auc} == {None}


def test_precision_is_undefined_until_something_is_flagged():
    quiet = [(False, False, 0)] * 498 + [(True, False, 0)] * 2
    alerts = [(True, True, 6)] * 3 + [(False, True, 6)]

    assert quality_of(quiet).precision == ByClass(None, 0.996, None, None)
    assert (quality_of(quiet).recall.fraud, quality_of(quiet).mcc) == (0, None)
    assert quality_of(quiet + alerts).precision.fraud == 0.75


@pytest.mark.parametrize("whole", [int, np.int64])
def test_counts_in_the_billions_give_the_figures_of_small_ones(whole):
    def scaled(factor):
        confusion = Confusion(*(whole(count * factor) for count in (8, 10, 90, 2)))
        ranking = Ranking.of_histogram(np.array([90, 10]) * factor, np.array([2, 8]) * factor)
        quality = measure("m", confusion, ranking)
        ranked = quality.average_precision, quality.roc_auc
        return quality.mcc, quality.g_mean, *ranked, *dataclasses.astuple(quality.f1)

    assert scaled(10**10) == pytest.approx(scaled(1))


@given(st.integers(1, 10**13), st.integers(1, 10**13))
def test_mcc_never_leaves_its_range(frauds, legits):
    ranking = Ranking.of_histogram(np.array([legits]), np.array([frauds]))

    assert 1 - 1e-12 < measure("m", Confusion(frauds, 0, legits, 0), ranking).mcc <= 1
    assert -1 <= measure("m", Confusion(0, legits, 0, frauds), ranking).mcc < -1 + 1e-12
