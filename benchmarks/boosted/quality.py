"""Average precision and calibration on public data, through the service's own pipeline."""

import contextlib
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import raw
from benchmarks.contenders import river_models
from benchmarks.grading import UNGRADED_ROWS
from benchmarks.report import progress
from csarf.engine.layout import FRAUD, UNLABELLED, Flags, Floats
from csarf.engine.profiles.sums import rescale
from csarf.evaluation.run import Run
from csarf.tables import ColumnChoices, Table, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.core.batch import Batch
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.lateness import batches_of

MODELS = "csarf-boosted", "csarf-calibrated", "lightgbm"
INSTANT = {
    "pozzl": ("creditcard.csv.gz", ColumnChoices(label="Class")),
    "credt": ("give_me_some_credit.csv.gz", ColumnChoices(label="SeriousDlqin2yrs")),
    "santd": ("santander.csv.gz", ColumnChoices(label="TARGET", ignore=("ID",))),
    "elect": (
        "electricity.csv.gz",
        ColumnChoices(label="class", positive="UP", categorical=("day",)),
    ),
    "bank": ("bank_marketing.csv.gz", ColumnChoices(label="y", ignore=("duration",))),
}
SETS = (*INSTANT, *raw.SETS)
_CALIBRATION_BINS = 10


class Task(NamedTuple):
    table: Table
    delay: float | None
    is_graded: Callable[[int], Flags]  # given the count of rows

    def config(self, name: str, seed: int) -> Config:
        settings = {"schema": schema_of(self.table.layout), "model": {"name": name, "seed": seed}}
        labels = {"missing": "ignore"} if self.delay else None
        return Config.model_validate(settings | {"labels": labels})

    def run(self, config: Config, on_scored: Callable[[Batch], None] | None = None) -> Run:
        batches = batches_of(self.table, self.delay) if self.delay else self.table.batches()
        return run_backtest(config, batches, on_scored).run

    def figures(self, run: Run, scores: Floats) -> tuple[float, float]:
        """Average precision, and the expected calibration error over ten equal bins."""
        rows = self.is_graded(len(scores)) & (run.labels != UNLABELLED)
        is_fraud, scores = run.labels[rows] == FRAUD, scores[rows]
        bins = np.minimum(scores * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        error = np.abs(np.bincount(bins, scores - is_fraud)).sum() / len(scores)
        return float(average_precision_score(is_fraud, scores)), float(error)


@contextlib.contextmanager
def task_of(name: str, folder: Path) -> Iterator[Task]:
    if name in INSTANT:
        file, columns = INSTANT[name]
        yield Task(
            infer_table(folder / file, columns), None, lambda n: np.arange(n) >= UNGRADED_ROWS
        )
        return
    data = raw.SETS[name]
    with tempfile.TemporaryDirectory() as scratch:
        data.read(folder).write_parquet(path := Path(scratch, "raw.parquet"))
        table = infer_table(path, data.columns)
        yield Task(table, data.delay_days * DAY, lambda n: data.is_graded(folder, n))


def ours(task: Task, model: str, seeds: list[int]) -> tuple[float, float]:
    """The median of each figure."""
    each = []
    for seed in seeds:
        run = task.run(task.config(model, seed))
        each.append(task.figures(run, run.scores))
        progress.print(f"{model}, seed {seed}: {each[-1][0]:.4f}, error {each[-1][1]:.4f}")
    precision, error = map(statistics.median, zip(*each, strict=True))
    return precision, error


def rivers_best(task: Task) -> tuple[float, str]:
    config, scored = task.config("csarf-calibrated", 1), []
    run = task.run(config, lambda batch: scored.append((batch.values, batch.times)))
    values, times = map(np.concatenate, zip(*scored, strict=True))
    if entities := config.fields.entities:
        rescale(values, len(config.fields.features), len(entities))
    rows = config.fields.kinds, values, run.labels, times if task.delay else np.zeros(len(times))
    first_graded, results = int(task.is_graded(len(times)).argmax()), []
    for name in river_models.MODELS:
        scores = river_models.scores_of(name, *rows, task.delay or 0, first_graded)
        results.append((task.figures(run, scores)[0], name))
        progress.print(f"River's {name}: {results[-1][0]:.4f}")
    return max(results)
