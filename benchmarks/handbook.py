"""Backtest each objective on the Fraud Detection Handbook's data, with labels 7 days late.

To build handbook.parquet, join the daily files of the repository
Fraud-Detection-Handbook/simulated-data-transformed, sorted by TX_DATETIME and TRANSACTION_ID,
without TX_TIME_SECONDS and TX_TIME_DAYS. Ours has float32 features.

The model gets the book's 15 ready-made features, and a review costs 5. As in the book, the test
week is 2018-08-08 to 08-14, without the cards known to be compromised: 58,264 rows, with 385
frauds. The book's models were trained once, on 07-25 to 07-31, while csarf has learned since April.
The whole file's figures include its first week, before any label has come.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks.report import describe_machine, percent, print_table, progress
from csarf.decisions.policy import APPROVE
from csarf.engine.layout import FRAUD, Flags
from csarf.errors import InputError
from csarf.evaluation.run import Run
from csarf.tables import ColumnChoices, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.lateness import batches_of

DELAY = timedelta(days=7)
REVIEW_COST = 5.0
TRAINING_START, TEST_START, TEST_END = date(2018, 7, 25), date(2018, 8, 8), date(2018, 8, 14)

COLUMNS = ColumnChoices(
    label="TX_FRAUD",
    id="TRANSACTION_ID",
    time="TX_DATETIME",
    amount="TX_AMOUNT",
    ignore=("TX_FRAUD_SCENARIO", "CUSTOMER_ID", "TERMINAL_ID"),
)
MODELS: dict[str, dict[str, Any]] = {
    "savings": {"objective": "savings"},
    "f1": {"objective": "f1"},
    "macro_f1": {"objective": "macro_f1"},
    "macro_recall": {"objective": "macro_recall"},
    "global": {"name": "csarf-global"},
    "local": {"name": "csarf-local"},
    "savings-capped": {"objective": "savings", "max_alert_rate": 0.005},
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.handbook", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds handbook.parquet")
    add(
        "--models",
        nargs="+",
        choices=MODELS,
        default=MODELS,
        metavar="NAME",
        help=", ".join(MODELS),
    )
    add("--seed", type=int, default=1)
    options = parser.parse_args()
    try:
        path = options.data / "handbook.parquet"
        compare(path, options.models, options.seed)
    except (InputError, OSError) as error:
        parser.error(str(error))


def compare(path: Path, names: list[str], seed: int) -> None:
    progress.print(describe_machine())
    table = infer_table(path, COLUMNS)
    in_week = rows_of_test_week(path)
    week, whole = [], []
    for name in names:
        settings = {
            "schema": schema_of(table.layout),
            "model": MODELS[name] | {"seed": seed},
            "labels": {"missing": "ignore"},
            "costs": {"review": REVIEW_COST},
        }
        start, batches = perf_counter(), batches_of(table, DELAY.total_seconds())
        run = run_backtest(Config.model_validate(settings), batches).run
        week.append([name, *figures(run, in_week)])
        whole.append([name, *figures(run, np.ones_like(in_week))])
        progress.print(
            f"{name} took {perf_counter() - start:.0f} s: {week[-1][1:]} {whole[-1][1:]}"
        )
    headings = ["", "Average precision", "Savings", "Flagged, %", "Fraud precision", "Fraud recall"]
    n_frauds = np.count_nonzero(run.labels[in_week] == FRAUD)
    print_table(f"Test week: {in_week.sum():,} rows, {n_frauds:,} frauds", headings, week)
    print_table(f"Whole file: {len(in_week):,} rows", headings, whole)


def rows_of_test_week(path: Path) -> Flags:
    """As in the book, a card is left out once it is known to be compromised."""
    day = pl.col("TX_DATETIME").dt.date()
    is_recent_fraud = (pl.col("TX_FRAUD") == 1) & (day >= TRAINING_START)
    first_fraud = pl.when(is_recent_fraud).then(day).min().over("CUSTOMER_ID")
    is_known = (day - first_fraud > DELAY).fill_null(False)
    rows = pl.scan_parquet(path).select(day.is_between(TEST_START, TEST_END) & ~is_known)
    return rows.collect().to_series().to_numpy()


def figures(run: Run, rows: Flags) -> list[str]:
    """Worked out here, so that the product doesn't grade itself."""
    assert run.amounts is not None
    is_fraud, is_flagged = run.labels[rows] == FRAUD, run.decisions[rows] != APPROVE
    amounts, n_caught = run.amounts[rows], np.count_nonzero(is_fraud & is_flagged)
    cost = amounts[is_fraud & ~is_flagged].sum() + REVIEW_COST * is_flagged.sum()
    return [
        f"{average_precision_score(is_fraud, run.scores[rows]):.4f}",
        f"{1 - cost / amounts[is_fraud].sum():.4f}",
        percent(float(is_flagged.mean()), 2),
        f"{n_caught / is_flagged.sum():.3f}",
        f"{n_caught / is_fraud.sum():.3f}",
    ]


if __name__ == "__main__":
    main()
