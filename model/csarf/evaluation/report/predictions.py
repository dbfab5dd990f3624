"""A run's answer for every row, as CSV."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from csarf.decisions.policy import APPROVE
from csarf.engine.layout import UNLABELLED
from csarf.evaluation.run import Run
from csarf.tables.batch import RowNumbers

_FORMULA = r"^[=+\-@\t\r]"
_NEGATIVE_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"


def write_predictions(
    path: Path, run: Run, ids: Iterable[pl.Series], order: RowNumbers | None = None
) -> None:
    """Write the rows in the file's order. `order` is the run's, as `Table.order` gives it.

    `ids` come a batch at a time, since all of them could outweigh the run.
    """
    start, places = 0, None if order is None else np.argsort(order)
    rule_names = _defused(pl.Series([None, *run.rule_decisions], dtype=pl.String))
    with path.open("wb") as file:
        for batch in ids:
            stop = start + len(batch)
            rows = slice(start, stop) if places is None else places[start:stop]
            labels = pl.Series(run.labels[rows])
            columns = {
                "id": _defused(batch),
                "label": labels.set(labels == UNLABELLED, None),
                "score": run.scores[rows],
                "predicted": (run.decisions[rows] != APPROVE).astype(np.int8),
            }
            if run.rules is not None:
                columns["rule"] = rule_names.gather(run.rules[rows])
            if run.shadow:
                scores = run.shadow.rows["score"][rows]
                columns["challenger_score"] = pl.Series(scores, nan_to_null=True)
            pl.DataFrame(columns).write_csv(file, include_header=start == 0)
            start = stop


def _defused(cells: pl.Series) -> pl.Series:
    """A leading apostrophe makes a spreadsheet show a formula instead of running it."""
    could_run = cells.str.contains(_FORMULA) & ~cells.str.contains(_NEGATIVE_NUMBER)
    return ("'" + cells).zip_with(could_run, cells)
