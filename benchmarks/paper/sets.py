"""The paper's data sets, by its short names."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from csarf.engine.layout import Labels
from csarf.errors import InputError
from csarf.evaluation.generators import Sample, agrawal, sea
from csarf.inputs.encoding import encode_table
from csarf.inputs.features import Rows
from csarf.tables import ColumnChoices, infer_table

SYNTHETIC_ROWS = 1_000_000

REAL = {
    "pozzl": ("creditcard.csv.gz", ColumnChoices("Class")),
    "credt": ("give_me_some_credit.csv.gz", ColumnChoices("SeriousDlqin2yrs")),
    "santd": ("santander.csv.gz", ColumnChoices("TARGET", ignore=("ID",))),
    "elect": ("electricity.csv.gz", ColumnChoices("class", positive="UP", categorical=("day",))),
}
SYNTHETIC: dict[str, Callable[..., Sample]] = {
    f"{name}{majority}": partial(generator, positive_share=(100 - majority) / 100)
    for name, generator in (("agrwl", agrawal), ("sea", sea))
    for majority in (90, 95, 99)
}
NAMES = (*REAL, *SYNTHETIC)


class Stream(NamedTuple):
    """Encoded once for all the models."""

    rows: Rows
    labels: Labels


def choose(names: list[str] | None, folder: Path | None) -> list[str]:
    """The sets to run. A missing file is reported now, and not minutes into the run."""
    chosen = list(dict.fromkeys(names or (NAMES if folder else SYNTHETIC)))
    for name in filter(REAL.__contains__, chosen):
        file_name, _ = REAL[name]
        if folder is None:
            raise InputError(f"{name} needs --data, the folder that holds {file_name}.")
        if not (folder / file_name).is_file():
            raise InputError(f"{folder / file_name} is missing. Add it, or choose with --sets.")
    return chosen


def read(name: str, folder: Path, n_rows: int | None) -> Stream:
    file_name, choices = REAL[name]
    batches = list(infer_table(folder / file_name, choices).batches())
    features = pl.concat(batch.features for batch in batches)[:n_rows]
    labels = np.concatenate([batch.labels for batch in batches])[:n_rows]
    return Stream(encode_table(features, {}), labels)


def generate(name: str, seed: int, n_rows: int | None) -> Stream:
    sample = SYNTHETIC[name](min(n_rows or SYNTHETIC_ROWS, SYNTHETIC_ROWS), seed=seed)
    return Stream(encode_table(sample.features, {}), sample.is_positive.astype(np.int8))
