import csv
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from csarf import ARFClassifier, ARFResamplingClassifier, CSARFClassifier
from tests.service.samples import payments

ROWS = pl.DataFrame(payments(2500))
FEATURES = ROWS.drop("id", "label")
ESTIMATORS = {
    "csarf-calibrated": CSARFClassifier(strategy="calibrated", seed=3),
    "csarf-global": CSARFClassifier(strategy="global", seed=3),
    "csarf-local": CSARFClassifier(strategy="local", seed=3),
    "arf": ARFClassifier(seed=3),
    "arf-re": ARFResamplingClassifier(seed=3),
}
EVERY_MODEL = [word for name in ESTIMATORS for word in ("--model", name)]


@pytest.fixture
def evaluate(csarf):
    def evaluate(*flags, rows=ROWS, **expected):
        rows.write_csv("rows.csv")
        return csarf("evaluate", "rows.csv", "--label", "label", "--id", "id", *flags, **expected)

    return evaluate


@pytest.mark.parametrize("model", ["csarf-calibrated", "arf"])
def test_every_figure_is_what_scikit_learn_makes_of_the_predictions(evaluate, model):
    result = evaluate("--model", model, "--beta", 2, "--json", "--predictions", "out.csv")

    (quality,) = json.loads(result.out)
    _, actual, score, predicted = pl.read_csv("out.csv")[1000:]
    tn, fp, fn, tp = metrics.confusion_matrix(actual, predicted).ravel()
    assert min(tn, fp, fn, tp) > 0
    assert (quality["model"], quality["graded"]) == (model, 1500)
    assert quality["confusion"] == {"tp": tp, "fp": fp, "tn": tn, "fn": fn}
    means = {
        "fraud": {"pos_label": 1},
        "legit": {"pos_label": 0},
        "macro": {"average": "macro"},
        "weighted": {"average": "weighted"},
    }
    for key, how in means.items():
        assert [quality[name][key] for name in ("precision", "recall", "f1", "fbeta")] == (
            pytest.approx(
                [
                    metrics.precision_score(actual, predicted, **how),
                    metrics.recall_score(actual, predicted, **how),
                    metrics.f1_score(actual, predicted, **how),
                    metrics.fbeta_score(actual, predicted, beta=2, **how),
                ]
            )
        )
    assert [quality[name] for name in ("mcc", "g_mean", "average_precision", "roc_auc")] == (
        pytest.approx(
            [
                metrics.matthews_corrcoef(actual, predicted),
                math.sqrt(metrics.recall_score(actual, predicted, average=None).prod()),
                metrics.average_precision_score(actual, score),
                metrics.roc_auc_score(actual, score),
            ]
        )
    )


def test_each_of_several_models_scores_as_its_estimator_does(evaluate):
    qualities = json.loads(evaluate(*EVERY_MODEL, "--seed", 3, "--warmup", 200, "--json").out)

    expected = {
        name: metrics.average_precision_score(
            ROWS["label"][200:], model.clone().test_then_train(FEATURES, ROWS["label"]).score[200:]
        )
        for name, model in ESTIMATORS.items()
    }
    assert [quality["model"] for quality in qualities] == list(ESTIMATORS)
    assert [q["average_precision"] for q in qualities] == pytest.approx(list(expected.values()))


def test_the_table_shows_every_models_figures_within_80_columns(evaluate):
    qualities = json.loads(evaluate(*EVERY_MODEL, "--json").out)
    lines = evaluate(*EVERY_MODEL).out.splitlines()

    cells = next(line for line in lines if "MCC" in line).split()[1:]
    assert cells == [f"{quality['mcc']:.4f}" for quality in qualities]
    assert max(map(len, lines)) <= 80


def test_the_objective_moves_the_decisions_and_not_the_scores(evaluate):
    (for_f1,) = json.loads(evaluate("--json").out)
    (for_recall,) = json.loads(evaluate("--json", "--objective", "macro_recall").out)

    assert for_recall["recall"]["fraud"] > for_f1["recall"]["fraud"]
    assert for_recall["average_precision"] == for_f1["average_precision"]


def test_every_format_gives_the_same_figures(evaluate, csarf):
    ROWS.write_parquet("rows.parquet")
    ROWS.write_ndjson("rows.jsonl")
    ROWS.write_csv("rows.csv.gz", compression="gzip")

    expected = evaluate("--json").out
    for name in "rows.parquet", "rows.jsonl", "rows.csv.gz":
        assert csarf("evaluate", name, "--label", "label", "--id", "id", "--json").out == expected


def test_predictions_hold_every_row_in_order_with_or_without_a_label(evaluate):
    rows = pl.DataFrame(payments(9000))  # more than one batch
    rows[8500, "label"] = None

    result = evaluate("--predictions", "out.csv", "--json", rows=rows)

    written = pl.read_csv("out.csv")
    assert written.columns == ["id", "label", "score", "predicted"]
    assert written["id", "label"].equals(rows["id", "label"])
    assert json.loads(result.out)[0]["graded"] == 7999


def test_rows_without_an_id_get_the_ones_that_replay_sends(csarf, topics):
    ROWS.drop("id").write_csv("rows.csv")
    csarf("init", "rows.csv", "--label", "label")
    csarf("replay", "rows.csv")

    csarf("evaluate", "rows.csv", "--label", "label", "--predictions", "out.csv")

    sent = [message.key().decode() for message in topics.read("transactions")]
    assert pl.read_csv("out.csv")["id"].to_list() == sent


def test_no_written_cell_can_run_as_a_formula(evaluate):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", '=HYPERLINK("a","b")']
    harmless = ["-17", "a=b", "a,=1+1"]
    ids = [*formulas, "\t=2+2", *harmless]
    rows = ROWS.with_columns(ROWS["id"].clone().scatter(range(len(ids)), ids))

    evaluate("--predictions", "out.csv", rows=rows)

    written = [row["id"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())]
    assert written[: len(ids)] == [*(f"'{cell}" for cell in formulas), "'=2+2", *harmless]


def test_a_saved_model_has_learned_every_row_and_speaks_the_files_labels(evaluate):
    rows = ROWS.with_columns(pl.col("label").replace_strict({0: "ok", 1: "bad"}))
    twin = CSARFClassifier(strategy="calibrated", positive="bad", negative="ok")
    twin.learn_many(FEATURES, rows["label"])

    evaluate("--positive", "bad", "--save", "model.csarf", rows=rows)

    saved = CSARFClassifier.load("model.csarf")
    assert saved.predict_proba_many(FEATURES).equals(twin.predict_proba_many(FEATURES))
    assert saved.predict_one({"amount": 500.0}) == "bad"


def test_the_service_starts_from_a_saved_model(evaluate, csarf, topics, launch):
    evaluate("--model", "csarf-boosted", "--save", "model.csarf")
    csarf("init", "rows.csv", "--label", "label", "--id", "id")
    config = Path("csarf.toml")
    config.write_text(config.read_text().replace("# initial =", "initial ="))
    payment = {"amount": 250.0, "age": 40, "country": "DE"}

    reply = launch("serve").http.post("/v1/score", json=payment).json()

    assert reply["model_version"] == len(ROWS)
    assert reply["score"] == pytest.approx(
        CSARFClassifier.load("model.csarf").predict_proba_one(payment)[1]
    )


def test_it_says_how_it_used_each_column(evaluate):
    rows = ROWS.with_columns(order_id=np.arange(len(ROWS))[::-1], note=pl.lit("x"))

    assert evaluate("--ignore", "note", rows=rows).err.splitlines() == [
        "Label:       label",
        "Id:          id",
        "Numeric:     amount, age",
        "Categorical: country",
        "Not used:    note (--ignore), order_id (looks like an id; --keep uses it)",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "forest"], "Choose from csarf-global"),
        (["--model", "arf", "--objective", "f1"], "--objective would be ignored by arf"),
        (["--objective", "best"], "macro_recall"),
        (["--time-format", "excel"], "--time-format needs a format, and --time"),
        (["--keep", "age", "--ignore", "age"], "both --ignore and --keep"),
        (["--keep", "label"], "both --label and --keep"),
        (["--beta", "0"], "--beta must be"),
        (["--beta", "nan"], "--beta must be"),
        ([*EVERY_MODEL, "--predictions", "out.csv"], "--predictions takes one model"),
        ([*EVERY_MODEL, "--save", "model.csarf"], "--save takes one model"),
        (["--predictions", "./rows.csv"], "would overwrite the input"),
        (["--predictions", "out", "--report", "out"], "overwrite the file of --predictions"),
        (["--report", "nowhere/out.html"], "there is no folder"),
        (["--save", "."], "is a folder"),
    ],
)
def test_bad_flags_are_refused_before_any_work(evaluate, flags, message):
    result = evaluate(*flags, status=2)

    (line,) = result.err.splitlines()
    assert message in line
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:1000], "only 1,000 rows, and the first 1,000 are the warm-up"),
        (ROWS.sort("label", descending=True), "hold one class only, legit"),
        (pl.concat([ROWS[:1000], ROWS.drop("label")], how="diagonal"), "no row after the warm-up"),
    ],
)
def test_a_run_with_nothing_to_grade_prints_and_overwrites_nothing(evaluate, rows, message):
    Path("model.csarf").write_text("an older model")

    result = evaluate("--save", "model.csarf", rows=rows, status=2)

    assert message in result.err.splitlines()[-1]
    assert (result.out, Path("model.csarf").read_text()) == ("", "an older model")
