"""Backtest raw transactions with late labels: by amount, by their own fields, and with profiles.

Figures are the median and range over seeds, on the Handbook's test week and on the second half of
the other sets. Labels are 7 days late, or 1 day in S-FFSD, whose unlabelled rows aren't graded.
"""

import argparse
import dataclasses
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks.handbook import TEST_END, rows_of_test_week
from benchmarks.report import print_table, progress
from csarf.engine.layout import FRAUD, UNLABELLED, Flags
from csarf.evaluation.run import Run
from csarf.tables import ColumnChoices, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.lateness import batches_of


class RawSet(NamedTuple):
    file: str
    columns: ColumnChoices
    delay_days: int
    prepare: Callable[[pl.DataFrame], pl.DataFrame] = lambda frame: frame
    graded: Callable[[Path], Flags] | None = None  # or else the second half

    def read(self, folder: Path) -> pl.DataFrame:
        read = pl.read_parquet if self.file.endswith(".parquet") else pl.read_csv
        return self.prepare(read(folder / self.file))

    def is_graded(self, folder: Path, n_rows: int) -> Flags:
        if self.graded:
            return self.graded(folder / self.file)[:n_rows]
        return np.arange(n_rows) >= n_rows // 2


_HANDBOOK = "TRANSACTION_ID", "TX_DATETIME", "TX_AMOUNT", "TX_FRAUD", "CUSTOMER_ID", "TERMINAL_ID"
SETS = {
    "handbook": RawSet(
        "handbook.parquet",
        ColumnChoices(
            label="TX_FRAUD",
            id="TRANSACTION_ID",
            time="TX_DATETIME",
            amount="TX_AMOUNT",
            entities=("CUSTOMER_ID", "TERMINAL_ID"),
        ),
        7,
        lambda frame: frame.select(_HANDBOOK).filter(pl.col("TX_DATETIME").dt.date() <= TEST_END),
        rows_of_test_week,
    ),
    "sparkov": RawSet(
        "sparkov.parquet",
        ColumnChoices(
            label="is_fraud", id="id", time="ts", amount="amount", entities=("card", "merchant")
        ),
        7,
    ),
    "sffsd": RawSet(
        "sffsd.csv.gz",
        ColumnChoices(
            label="Labels",
            time="Time",
            amount="Amount",
            categorical=("Location", "Type"),
            entities=("Source", "Target"),
        ),
        1,
        # Its time is a count of rows, taken as minutes, and 2 means no label.
        lambda frame: frame.with_columns(pl.col("Time") * 60, pl.col("Labels").replace(2, None)),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.raw", description=__doc__)
    files = ", ".join(raw.file for raw in SETS.values())
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help=f"holds {files}")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, metavar="NAME")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    rows = [[name, *compare(SETS[name], options.data, options.seeds)] for name in options.sets]
    print_table("Average precision", ["", "Rows", "By amount", "Own fields", "Profiles"], rows)


def compare(raw: RawSet, folder: Path, seeds: list[int]) -> list[str]:
    frame, columns = raw.read(folder), raw.columns
    labels = frame[columns.label].fill_null(UNLABELLED).to_numpy()
    is_graded = raw.is_graded(folder, len(frame)) & (labels != UNLABELLED)

    def precision(scores: Any) -> float:
        return float(average_precision_score(labels[is_graded] == FRAUD, scores[is_graded]))

    cells = [f"{is_graded.sum():,}", f"{precision(frame[columns.amount or ''].to_numpy()):.3f}"]
    for choices in (dataclasses.replace(columns, entities=(), ignore=columns.entities), columns):
        each = [precision(backtest(frame, choices, raw.delay_days, seed).scores) for seed in seeds]
        cells.append(f"{statistics.median(each):.3f} ({min(each):.3f} to {max(each):.3f})")
        progress.print(f"{raw.file}: {cells[-1]}")
    return cells


def backtest(frame: pl.DataFrame, columns: ColumnChoices, delay_days: int, seed: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder, "raw.parquet"))
        table = infer_table(path, columns)
        settings = {"schema": schema_of(table.layout), "model": {"seed": seed}}
        config = Config.model_validate(settings | {"labels": {"missing": "ignore"}})
        return run_backtest(config, batches_of(table, delay_days * DAY)).run


if __name__ == "__main__":
    main()
