"""What labels sorted by class, and a burst of one kind of fraud, do to the default model.

In blocks, each 20,000 rows are scored and then learned. Nightly, a day's labels all come at
midnight a week later, through the service's pipeline. The burst is 500 frauds of one dollar among
5,000 legitimate rows of the Handbook; learning then stops, to show what the model still catches.
The rules for clumps and bursts were chosen on these same sets.
"""

import argparse
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks import handbook
from benchmarks.paper import sets
from benchmarks.report import print_table, progress
from csarf.engine.layout import FRAUD, LEGIT, Floats, Indices
from csarf.forest.model import Model
from csarf.forest.parameters import Parameters
from csarf.inputs.encoding import encode_table
from csarf.inputs.features import Rows
from csarf.tables import Batch, infer_table
from csarf_service.config import Config
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.offline.backtest import run_backtest

BLOCK_ROWS = 20_000
ORDERS = {"In order": 0, "Frauds last": 1, "Frauds first": -1}
N_BEFORE_BURST, N_IN_BURST, N_BURST_FRAUDS, N_AFTER_BURST = 400_000, 5500, 500, 45_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labels", description=__doc__)
    add = parser.add_argument
    about = "holds creditcard.csv.gz and handbook.parquet"
    add("--data", type=Path, required=True, metavar="FOLDER", help=about)
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    table = infer_table(options.data / "handbook.parquet", handbook.COLUMNS)
    batches, schema = list(table.batches()), schema_of(table.layout)
    book = sets.Stream(
        encode_table(pl.concat(batch.features for batch in batches), {}),
        np.concatenate([batch.labels for batch in batches]),
    )
    cards = sets.read("pozzl", options.data, None)
    cases = {
        "Card payments, in blocks": (cards, lambda order, seed: in_blocks(cards, order, seed)),
        "Handbook, in blocks": (book, lambda order, seed: in_blocks(book, order, seed)),
        "Handbook, nightly": (book, lambda order, seed: nightly(batches, schema, order, seed)),
    }
    rows = []
    for name, (stream, run) in cases.items():
        rows.append([name])
        for order in ORDERS.values():
            each = [_figures(stream, run(order, seed)) for seed in options.seeds]
            rows[-1].append(
                "{:.3f}, {:.2f}".format(*map(statistics.median, zip(*each, strict=True)))
            )
            progress.print(rows[-1])
    print_table("Average precision, and mean score over the share of fraud", ["", *ORDERS], rows)

    bursts = zip(*(burst(book, seed) for seed in options.seeds), strict=True)
    headings = ["", "Caught without", "Caught after", "False alarms without", "False alarms after"]
    medians = [f"{statistics.median(figures):g}" for figures in bursts]
    print_table("A burst", [*headings, "Second half, caught"], [["Handbook", *medians]])


def in_blocks(stream: sets.Stream, order: int, seed: int) -> Floats:
    """Each block is scored, and then learned."""
    model, scores = Model(Parameters(seed=seed)), []
    for start in range(0, len(stream.labels), BLOCK_ROWS):
        block = np.arange(start, min(start + BLOCK_ROWS, len(stream.labels)))
        scores.append(model.view().score(_rows(stream, block)).score)
        block = block[np.argsort(order * stream.labels[block], kind="stable")]
        model.test_then_train(_rows(stream, block), stream.labels[block])
    return np.concatenate(scores)


def nightly(batches: list[Batch], schema: dict[str, object], order: int, seed: int) -> Floats:
    """Through the service's pipeline. A day's labels all come at midnight, a week later."""

    def labelled_nightly() -> Iterator[Batch]:
        for batch in batches:
            assert batch.times is not None
            midnights = (batch.times // DAY + 7) * DAY
            yield batch._replace(label_times=midnights + order * batch.labels / 10)

    settings = {"schema": schema, "model": {"seed": seed}, "labels": {"missing": "ignore"}}
    return run_backtest(Config.model_validate(settings), labelled_nightly()).run.scores


def burst(stream: sets.Stream, seed: int) -> list[float]:
    """Some legitimate rows become frauds of one dollar. Learning then stops."""
    before = np.arange(N_BEFORE_BURST)
    during = N_BEFORE_BURST + np.flatnonzero(stream.labels[N_BEFORE_BURST:] == LEGIT)[:N_IN_BURST]
    after = during[-1] + 1 + np.arange(N_AFTER_BURST)
    frauds = np.sort(np.random.default_rng(seed).choice(N_IN_BURST, N_BURST_FRAUDS, replace=False))
    is_fraud, caught, false_alarms = stream.labels[after] == FRAUD, [], []
    for has_burst in (False, True):
        model, rows, labels = (
            Model(Parameters(seed=seed)),
            _rows(stream, during),
            stream.labels[during],
        )
        if has_burst:
            amount = [feature.name for feature in rows.features].index(handbook.COLUMNS.amount)
            rows.values[frauds, amount], labels[frauds] = 1.0, FRAUD
        model.test_then_train(_rows(stream, before), stream.labels[before])
        second_half = model.test_then_train(rows, labels).is_fraud[frauds[N_BURST_FRAUDS // 2 :]]
        is_flagged = model.view().score(_rows(stream, after)).is_fraud
        caught.append(is_flagged[is_fraud].sum())
        false_alarms.append(is_flagged[~is_fraud].sum())
    return [*caught, *false_alarms, second_half.mean()]


def _figures(stream: sets.Stream, scores: Floats) -> tuple[float, float]:
    """Without the first block, which nothing has been learned for."""
    labels, scores = stream.labels[BLOCK_ROWS:], scores[BLOCK_ROWS:]
    return average_precision_score(labels, scores), scores.mean() / labels.mean()


def _rows(stream: sets.Stream, rows: Indices) -> Rows:
    return Rows(stream.rows.features, stream.rows.values[rows])


if __name__ == "__main__":
    main()
