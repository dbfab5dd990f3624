"""`csarf evaluate` with late labels, and with money."""

import json
import shlex
import tomllib
from pathlib import Path

import polars as pl
import pytest

from csarf import CSARFClassifier
from tests.service.samples import timed_payments

ROWS = timed_payments(1200)
ROW = pl.int_range(pl.len())
HOUR_LATE = ("--time", "ts", "--label-delay", "1h")
BY_COLUMN = ("--time", "ts", "--label-time", "known")
SAVINGS = ("--amount", "amount", "--objective", "savings", "--review-cost", 5)


def changed(column, where, value, rows=ROWS):
    return rows.with_columns(pl.when(where).then(value).otherwise(column).alias(column))


@pytest.fixture
def evaluate(csarf):
    def evaluate(*flags, rows=ROWS, **expected):
        (rows if "known" in flags else rows.drop("known")).write_csv("rows.csv")
        columns = "--label", "label", "--id", "id", "--warmup", 0
        return csarf("evaluate", "rows.csv", *columns, *flags, **expected)

    return evaluate


def test_flipping_labels_changes_no_score_until_they_are_due(answers):
    flipped = changed("label", ROW >= 600, 1 - pl.col("label"))
    before, after = (answers(*HOUR_LATE, rows=rows)[1]["score"] for rows in (ROWS, flipped))

    # Row 660 ties with row 600's label, and goes first.
    assert (before != after).arg_true()[0] == 661


def test_labels_still_due_at_the_end_are_graded_and_not_learned(answers):
    quality, predictions = answers(*HOUR_LATE, "--save", "m.csarf")
    flipped = changed("label", ROW >= 1139, 1 - pl.col("label"))
    answers(*HOUR_LATE, "--save", "flipped.csarf", rows=flipped)

    assert quality["graded"] == 1200
    assert predictions["label"].equals(ROWS["label"])
    assert Path("m.csarf").read_bytes() == Path("flipped.csarf").read_bytes()
    assert CSARFClassifier.load("m.csarf").predict_one({"amount": 400.0})


def test_savings_and_the_cap_give_the_cores_results_without_a_delay(answers):
    flags = *SAVINGS, "--false-block", 40, "--max-alert-rate", 0.05
    quality, predictions = answers(*flags, "--time", "ts")
    core_quality, core_predictions = answers(*flags, "--time", "ts", "--label-delay", "0s")

    assert quality == core_quality
    assert predictions.equals(core_predictions)
    assert 30 < predictions["predicted"].sum() <= 60


def test_money_is_what_the_predictions_add_up_to(answers, evaluate):
    quality, predictions = answers(*SAVINGS, *HOUR_LATE)

    flagged, fraud, amount = predictions["predicted"] == 1, ROWS["label"] == 1, ROWS["amount"]
    assert (flagged == (predictions["score"] * amount > 5)).all()
    caught, missed = amount.filter(fraud & flagged).sum(), amount.filter(fraud & ~flagged).sum()
    savings = (caught - 5 * flagged.sum()) / (caught + missed)
    assert quality["money"] == pytest.approx(
        {
            "fraud_caught": caught,
            "fraud_missed": missed,
            "review_costs": 5 * flagged.sum(),
            "false_block_costs": 0,
            "savings": savings,
        }
    )
    table = evaluate(*SAVINGS, *HOUR_LATE).out
    assert f"{caught:,.2f}" in table
    assert f"{savings:.4f}" in table


def test_the_report_sets_instant_labels_beside_late_ones(answers):
    instant, _ = answers(*SAVINGS, "--time", "ts")
    late, _ = answers(*SAVINGS, *HOUR_LATE, "--report", "report.html")

    old, new = instant["money"]["savings"], late["money"]["savings"]
    assert old != new
    cells = f"<td>{old:.4f}</td><td>{new:.4f}</td><td>{new - old:+.4f}</td>"
    assert cells in Path("report.html").read_text()


def test_chargebacks_alone_need_missing_legit(answers, evaluate):
    rows = changed("known", pl.col("label") == 0, None)

    assert "--missing legit" in evaluate(*BY_COLUMN, rows=rows, status=2).err.splitlines()[-1]
    _, predictions = answers(*BY_COLUMN, "--missing", "legit", "--maturity", "1h", rows=rows)
    assert predictions["label"].equals(ROWS["label"])  # also for those reported after maturity


@pytest.mark.parametrize("late", [BY_COLUMN, HOUR_LATE])
def test_empty_labels_are_legit_only_under_missing_legit(answers, evaluate, late):
    is_legit = pl.col("label") == 0
    rows = changed("label", is_legit, None, changed("known", is_legit, None))

    assert "--missing legit" in evaluate(*late, rows=rows, status=2).err
    _, predictions = answers(*late, "--missing", "legit", "--maturity", "2h", rows=rows)
    assert predictions["label"].equals(ROWS["label"])


def test_labels_past_maturity_are_left_out_with_a_warning(evaluate):
    n_late = (ROWS["known"] - ROWS["ts"] > 3600).sum()
    result = evaluate(*BY_COLUMN, "--maturity", "1h", "--json")

    assert json.loads(result.out)[0]["graded"] == 1200 - n_late
    assert f"count for nothing: {n_late}." in result.err


def test_a_repeated_id_is_graded_once(answers):
    _, predictions = answers(*HOUR_LATE, rows=changed("id", ROW == 9, pl.lit("t8")))

    assert predictions["label"].is_null().arg_true().to_list() == [9]
    assert predictions["label"][10:].equals(ROWS["label"][10:])


def test_a_file_shorter_than_the_delay_is_refused(csarf):
    timed_payments(2000).drop("known").write_csv("rows.csv")
    flags = "--label", "label", "--time", "ts", "--label-delay", "7d"
    result = csarf("evaluate", "rows.csv", *flags, status=2)

    assert "ends before any label is due" in result.err
    assert result.out == ""


def test_the_default_warm_up_lasts_until_a_label_has_been_learned(csarf):
    timed_payments(2000).drop("known").write_csv("rows.csv")
    flags = "--label", "label", "--time", "ts", "--label-delay", "1500m", "--json"

    # Row 1,500 ties with the first label, and goes first.
    assert json.loads(csarf("evaluate", "rows.csv", *flags).out)[0]["graded"] == 499


def test_labels_past_the_default_maturity_are_not_lost_unasked(evaluate):
    rows = changed("known", ROW == 5, pl.col("ts") + 45 * 86_400)

    assert "--maturity 45d" in evaluate(*BY_COLUMN, rows=rows, status=2).err
    for maturity, graded in ("45d", 1200), ("30d", 1199):
        result = evaluate(*BY_COLUMN, "--maturity", maturity, "--json", rows=rows)
        assert json.loads(result.out)[0]["graded"] == graded


@pytest.mark.parametrize("emptied", [["known"], ["known", "label"]])
def test_a_few_legit_labels_among_chargebacks_need_a_choice(answers, evaluate, emptied):
    rows, is_unreported = ROWS, (ROWS["label"] == 0) & (ROW % 50 != 0)
    for column in emptied:
        rows = changed(column, is_unreported, None, rows)

    assert "--missing legit" in evaluate(*BY_COLUMN, rows=rows, status=2).err
    as_legit, _ = answers(*BY_COLUMN, "--missing", "legit", "--maturity", "2h", rows=rows)
    left_out, _ = answers(*BY_COLUMN, "--missing", "ignore", rows=rows)
    assert (as_legit["graded"], left_out["graded"]) == (1200, rows["known"].count())


@pytest.mark.parametrize("flags", [(), HOUR_LATE])
def test_labels_that_are_nearly_all_fraud_are_refused_without_label_times_too(evaluate, flags):
    rows = changed("label", (pl.col("label") == 0) & (ROW % 100 != 0), None)

    assert "--missing legit" in evaluate(*flags, rows=rows, status=2).err


def test_a_file_that_labels_a_sample_of_both_classes_needs_no_choice(answers):
    quality, _ = answers(*BY_COLUMN, rows=changed("label", ROW % 5 != 0, None))

    assert quality["graded"] == 240


@pytest.mark.parametrize(
    ("emptied", "settings", "flags"),
    [
        ("known", '[labels]\nmissing = "ignore"', ["--label-time", "known"]),
        ("label", "", []),
        ("label", '[labels]\nmissing = "legit"\nunverified = []', []),
    ],
)
def test_replay_refuses_to_teach_frauds_alone(csarf, topics, emptied, settings, flags):
    changed(emptied, pl.col("label") == 0, None).write_csv("rows.csv")
    Path("csarf.toml").write_text(f'[schema]\nnumeric = ["amount"]\ntime = "ts"\n{settings}')

    assert 'missing = "legit"' in csarf("replay", "rows.csv", *flags, status=2).err


def test_init_sets_a_file_of_chargebacks_up_for_replay(csarf, topics):
    changed("label", pl.col("label") == 0, None).drop("known").write_csv("rows.csv")

    advice = csarf("init", "rows.csv", "--label", "label", "--id", "id", "--time", "ts").out
    sent = csarf(*shlex.split(advice.splitlines()[-1])[1:]).out

    assert tomllib.loads(Path("csarf.toml").read_text())["labels"]["missing"] == "legit"
    assert f"and {ROWS['label'].sum()} labels" in sent


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        (changed("ts", ROW == 700, None).reverse(), "row 500 has no time"),
        (changed("ts", ROW == 700, None), "row 701 has no time"),
        (changed("known", ROW == 700, pl.col("ts") - 1), "row 701 has a label time before"),
        (changed("known", pl.col("label") == 1, None), "is a fraud with no label time"),
    ],
)
def test_times_that_cant_be_played_are_refused(evaluate, rows, fault):
    assert fault in evaluate(*BY_COLUMN, rows=rows, status=2).err


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--label-delay 1h", "needs --time"),
        ("--time ts --label-delay 7", "number and a unit"),
        ("--time ts --label-delay 1h --label-time known", "Choose one"),
        ("--time ts --label-time ts", "both --time and --label-time"),
        ("--time ts --label-delay 31d", "longer than --maturity"),
        ("--time ts --label-delay 0s --maturity 0s", "longer than 0"),
        ("--maturity 1d", "--maturity would be ignored"),
        ("--missing ignore", "--missing would be ignored"),
        ("--objective savings --amount amount", "needs --amount and --review-cost"),
        ("--review-cost 5", "needs --amount"),
        ("--amount amount --review-cost nan", "--review-cost must be"),
        ("--amount amount --review-cost 5 --false-block 9", "--false-block would be ignored"),
        ("--max-alert-rate 5", "It is a share"),
    ],
)
def test_flags_that_dont_fit_are_refused(evaluate, flags, fault):
    assert fault in evaluate(*flags.split(), status=2).err


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ('time = "ts"', "needs [labels]"),
        ('[labels]\nmissing = "ignore"', "needs a time column"),
        ('time = "ts"\n[labels]\nmissing = "ignore"\nmaturity = "1m"', "than labels.maturity"),
    ],
)
def test_replay_refuses_late_labels_that_the_service_would_lose(csarf, topics, settings, fault):
    ROWS.write_csv("rows.csv")
    Path("csarf.toml").write_text(f'[schema]\nnumeric = ["amount"]\n{settings}')

    assert fault in csarf("replay", "rows.csv", "--label-delay", "1h", status=2).err


def test_an_amount_that_would_swallow_the_money_figures_is_refused(evaluate):
    rows = changed("amount", ROW == 5, pl.lit(1.7e308))

    assert "data row 6, column 'amount'" in evaluate("--amount", "amount", rows=rows, status=2).err
