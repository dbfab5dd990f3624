import base64
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import precision_recall_curve

from csarf.evaluation.report import curves, figures, page
from csarf.evaluation.run import Graded
from csarf.quality.metrics import Confusion
from csarf.tables import ColumnChoices, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.offline.backtest import run_backtest

MARKUP = "<b>bold</b> & {{ 7 * 7 }}"
FLIP = 4000


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Fraud moves from one end of `x` to the other at row FLIP. Names and labels are markup."""
    x = np.random.default_rng(0).normal(size=2 * FLIP)
    is_fraud = np.where(np.arange(len(x)) < FLIP, x, -x) > 1
    path = tmp_path_factory.mktemp("report") / "rows.csv"
    columns = {"x": x, f"{MARKUP} id": np.arange(len(x)), "y": np.where(is_fraud, MARKUP, "ok")}
    pl.DataFrame(columns).write_csv(path)
    return infer_table(path, ColumnChoices("y", positive=MARKUP))


@pytest.fixture(scope="module")
def runs(table):
    def run(name):
        config = Config.model_validate({"schema": schema_of(table.layout), "model": {"name": name}})
        return replace(run_backtest(config, table.batches()).run, warmup=1000)

    return [run("csarf-calibrated"), run("arf")]


@pytest.fixture(scope="module")
def report(table, runs):
    layout = replace(table.layout, warnings=(f"Mind {MARKUP}",))
    return Page(page.render(MARKUP, layout, runs))


def test_the_users_text_stays_text(report):
    assert "b" not in report.tags
    assert MARKUP in report.texts
    assert f"x, {MARKUP} id" in report.texts
    assert f"y (fraud is {MARKUP}, legit is ok)" in report.texts
    assert f"Mind {MARKUP}" in report.texts


def test_the_page_holds_its_plots_and_fetches_nothing(report):
    assert "script" not in report.tags
    assert all(link.startswith("data:") for link in report.links)
    plots = [base64.b64decode(link.partition(",")[2]) for link in report.links if "svg+xml" in link]
    assert [ElementTree.fromstring(plot).tag[-3:] for plot in plots] == ["svg"] * 5


def test_the_page_shows_each_models_own_figures(report, runs):
    texts = list(filter(None, report.texts))

    at = texts.index("Average precision")
    assert texts[at + 1 : at + 3] == [f"{run.quality().average_precision:.4f}" for run in runs]


def test_drifts_are_placed_just_after_the_change(runs):
    for run in runs:
        assert len(run.drifts) >= 5
        assert FLIP < np.median(run.drifts) < FLIP + 500


def test_the_timeline_dips_at_the_change(runs):
    line = curves.timeline(runs[1])

    worst = np.nanargmin(line.recall)
    assert (line.edges[0], line.edges[-1]) == (1000, 2 * FLIP)
    assert line.edges[worst + 1] > FLIP > line.edges[worst] - 300


def test_the_curve_lies_on_scikit_learns(runs):
    graded = runs[0].graded()
    precision, recall, _ = precision_recall_curve(graded.is_fraud, graded.scores)

    curve = curves.tradeoff(graded)

    points = set(zip(curve.recall.round(9), curve.precision.round(9), strict=True))
    assert len(points) == 400
    assert points <= set(zip(recall.round(9), precision.round(9), strict=True))


def test_thresholds_that_flag_nothing_or_nothing_new_are_left_out():
    scores = np.array([0.85, 0.85, 0.5, 0.0])
    graded = Graded(np.array([True, False, True, False]), scores, scores > 0.5)

    assert curves.by_threshold(graded) == {
        0.8: Confusion(tp=1, fp=1, tn=1, fn=1),
        0.4: Confusion(tp=2, fp=1, tn=1, fn=0),
    }


def test_calibration_bins_give_the_share_of_fraud_at_each_score():
    scores = np.repeat([0.01, 0.9], [1000, 100])
    is_fraud = np.r_[np.arange(1000) < 20, np.arange(100) < 50]

    bins = curves.reliability(Graded(is_fraud, scores, scores > 0.5))

    assert bins.score == pytest.approx([0.01, 0.9])
    assert bins.fraud_share == pytest.approx([0.02, 0.5])
    assert (bins.low[1], bins.high[1]) == pytest.approx((0.4038, 0.5962), abs=1e-4)


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (1, "100%"), (0.00001234, "0.00123%")])
def test_a_small_share_keeps_its_digits(share, text):
    assert figures.percent(share) == text
