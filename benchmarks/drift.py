"""Input drift: the alarms on unchanged data, how soon a broken field is named, and the cost.

The amount is broken at N_TRIALS places in each set, and the table has the worst. Sparkov's alarms
are true: its `category` is 99% `gas_transport` in January 2023, and 87% `travel` in a later window.
"""

import argparse
import dataclasses
import math
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.handbook import COLUMNS as HANDBOOK
from benchmarks.raw import SETS as RAW
from benchmarks.report import describe_machine, percent, print_table, progress, results
from csarf.evaluation import payments
from csarf.quality.drift.monitor import WINDOW_ROWS
from csarf.tables import ColumnChoices, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.core.batch import Batch
from csarf_service.core.drift import DriftMonitor
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.lateness import batches_of

N_TRIALS, TRIAL_ROWS, STEP_ROWS = 20, 3000, 50
BREAKS = {"To cents": 100, "From cents": 0.01, "Vanished": math.nan}


class DataSet(NamedTuple):
    read: Callable[[Path], pl.DataFrame]
    columns: ColumnChoices
    label_delay: float | None


def _simulated(_: Path) -> pl.DataFrame:
    """At 500 payments a second."""
    return payments.first_payments(300_000).with_columns(time=1.7e9 + pl.int_range(pl.len()) / 500)


_SPARKOV = RAW["sparkov"]
_OWN_FIELDS = dataclasses.replace(_SPARKOV.columns, entities=(), ignore=("card", "merchant"))
SETS = {
    "sparkov": DataSet(_SPARKOV.read, _OWN_FIELDS, 7 * DAY),
    "sparkov-profiles": DataSet(_SPARKOV.read, _SPARKOV.columns, 7 * DAY),
    "handbook": DataSet(lambda at: pl.read_parquet(at / "handbook.parquet"), HANDBOOK, 7 * DAY),
    "handbook-profiles": DataSet(RAW["handbook"].read, RAW["handbook"].columns, 7 * DAY),
    "creditcard": DataSet(
        lambda at: pl.read_csv(at / "creditcard.csv.gz", infer_schema_length=None),
        ColumnChoices(label="Class", time="Time", amount="Amount"),
        None,
    ),
    "santander": DataSet(
        lambda at: pl.read_csv(at / "santander.csv.gz", infer_schema_length=None),
        ColumnChoices(label="TARGET", id="ID", amount="var38"),
        None,
    ),
    "simulator": DataSet(
        _simulated,
        ColumnChoices(label="label", time="time", amount="amount", entities=payments.ENTITIES),
        2.0,
    ),
}


class Watcher:
    """A second monitor beside the backtest's own, which is asked after every window."""

    def __init__(self, config: Config, trial_rows: list[int]) -> None:
        self.config, self.monitor = config, DriftMonitor(config, b"")
        self.n_rows, self.n_out_of_range = 0, 0
        self.seconds = self.monitor_seconds = 0.0
        self.alarms: dict[str, list[int]] = defaultdict(list)  # the rows at which windows ended
        self.first: dict[int, str] = {}  # likewise, the feature that was named first
        self.highest: Counter[str] = Counter()  # in hundredths
        self.trials: dict[int, tuple[bytes, list[Batch]]] = {}
        self._trial_rows = trial_rows

    def take(self, batch: Batch) -> None:
        start = process_time()
        self.n_out_of_range += sum(map(bool, batch.out_of_range))
        while batch.size:
            stops = [row - self.n_rows for row in self._trial_rows if row > self.n_rows]
            size = min(WINDOW_ROWS - self.n_rows % WINDOW_ROWS, *stops, batch.size)
            self._observe(batch.take(slice(size)))
            batch = batch.take(slice(size, None))
        self.seconds += process_time() - start

    def _observe(self, part: Batch) -> None:
        if self.n_rows in self._trial_rows:
            self.trials[self.n_rows] = self.monitor.save(), []
        for row, (_, parts) in self.trials.items():
            if self.n_rows < row + TRIAL_ROWS:
                parts.append(part.take(np.arange(part.size)))
        start = process_time()
        self.monitor.observe(part)
        self.monitor_seconds += process_time() - start
        self.n_rows += part.size
        if not self.n_rows % WINDOW_ROWS:
            report = self.monitor.report()
            for found in [*report.features, report.score]:
                if found.is_drifting:
                    self.alarms[found.name].append(self.n_rows)
                    self.first.setdefault(self.n_rows, found.name)
                self.highest |= {found.name: round(100 * found.severity)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.drift", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="holds the sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, metavar="NAME")
    options = parser.parse_args()
    results.print(describe_machine())
    unchanged, broken, shifts = [], [], []
    for name in options.sets:
        frame, chosen = SETS[name].read(options.data), SETS[name]
        progress.print(name)
        starts = np.geomspace(3300, len(frame) - TRIAL_ROWS, N_TRIALS).astype(int).tolist()
        watcher, seconds = backtest(frame, chosen, starts)
        unchanged.append([name, *describe(watcher, seconds)])
        delays = [rows_to_name(watcher, factor) for factor in BREAKS.values()]
        broken.append([name, *delays, through_the_pipeline(frame, chosen)])
        for column in watcher.config.fields.categorical:
            if column in watcher.alarms:
                shifts.append(
                    [f"{name}: {column}", *evidence(frame[column], watcher.alarms[column])]
                )
    headings = ["", "Windows", "In alarm", "Highest other", "Out of range", "CPU share"]
    print_table("Unchanged", headings, unchanged)
    title = f"Rows until the amount is named: median (worst), over {N_TRIALS} starts"
    print_table(title, ["", *BREAKS, "Named first"], broken)
    headings = ["", "Alarms", "Least change", "Median change", "Median elsewhere"]
    print_table("Percent of rows that changed category within six windows", headings, shifts)


def backtest(frame: pl.DataFrame, chosen: DataSet, trial_rows: list[int]) -> tuple[Watcher, float]:
    """Also the backtest's CPU time, without the watcher's."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder, "rows.parquet"))
        table = infer_table(path, chosen.columns)
        labels = {"labels": {"missing": "ignore"}} if chosen.label_delay else {}
        config = Config.model_validate({"schema": schema_of(table.layout)} | labels)
        watcher, start = Watcher(config, trial_rows), process_time()
        run_backtest(config, batches_of(table, chosen.label_delay), watcher.take)
        return watcher, process_time() - start - watcher.seconds


def describe(watcher: Watcher, seconds: float) -> list[str]:
    alarms = ", ".join(f"{name} {len(rows)}" for name, rows in watcher.alarms.items())
    others = [n for name, n in watcher.highest.items() if name not in watcher.alarms]
    return [
        f"{watcher.n_rows // WINDOW_ROWS:,}",
        alarms or "0",
        f"{max(others) / 100:.2f}",
        f"{watcher.n_out_of_range:,}",
        f"{percent(watcher.monitor_seconds / seconds)}%",
    ]


def rows_to_name(watcher: Watcher, factor: float) -> str:
    """The monitor alone, from its state at each start, with the amount broken from there on."""
    schema, delays = watcher.config.fields, []
    for saved, parts in watcher.trials.values():
        monitor, batch = DriftMonitor(watcher.config, saved), Batch.concatenate(parts)
        batch = batch._replace(values=batch.values.copy())
        batch.values[:, schema.columns.index(schema.amount or "")] *= factor
        delay = math.inf
        for start in range(0, TRIAL_ROWS, STEP_ROWS):
            monitor.observe(batch.take(slice(start, start + STEP_ROWS)))
            if any(f.is_drifting and f.name == schema.amount for f in monitor.report().features):
                delay = start + STEP_ROWS
                break
        delays.append(delay)
    return f"{statistics.median(delays):,.0f} ({max(delays):,.0f})"


def through_the_pipeline(frame: pl.DataFrame, chosen: DataSet) -> str:
    """What is named first 2,000 rows after a turn to cents that profiles and scores also feel."""
    start, amount = 30 * WINDOW_ROWS, pl.col(chosen.columns.amount or "")
    factor = pl.when(pl.int_range(pl.len()) >= start).then(100).otherwise(1)
    watcher, _ = backtest(frame.head(start + 2000).with_columns(amount * factor), chosen, [])
    return f"{watcher.first.get(start + 2000)}, of {len(watcher.alarms)}"


def evidence(column: pl.Series, alarm_rows: list[int]) -> list[str]:
    """From the file alone: the total variation distance across the start of each alarm."""
    codes = column.rank("dense").to_numpy().astype(np.int64)
    windows = codes[: len(codes) // WINDOW_ROWS * WINDOW_ROWS].reshape(-1, WINDOW_ROWS)
    mixes = np.array([np.bincount(rows, minlength=codes.max() + 1) for rows in windows])
    in_alarm = {row // WINDOW_ROWS - 1 for row in alarm_rows}
    at_starts, elsewhere = [], []
    for at in range(5, len(mixes) - 1):
        moved = np.abs(mixes[at + 1] - mixes[at - 5]).sum() / 2 / WINDOW_ROWS
        if at in in_alarm and at - 1 not in in_alarm:
            at_starts.append(moved)
        elif in_alarm.isdisjoint(range(at - 5, at + 2)):
            elsewhere.append(moved)
    figures = min(at_starts), statistics.median(at_starts), statistics.median(elsewhere)
    return [str(len(at_starts)), *(percent(figure, 0) for figure in figures)]


if __name__ == "__main__":
    main()
