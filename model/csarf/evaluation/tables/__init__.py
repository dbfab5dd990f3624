"""Read CSV, Parquet and JSON Lines files as batches of features, labels, ids and times."""

from csarf.evaluation.tables.batch import Batch
from csarf.evaluation.tables.description import describe
from csarf.evaluation.tables.infer import infer_table
from csarf.evaluation.tables.layout import ColumnChoices, Layout
from csarf.evaluation.tables.match import open_table
from csarf.evaluation.tables.repeats import find_repeats
from csarf.evaluation.tables.suspects import screen_features
from csarf.evaluation.tables.table import Table

__all__ = [
    "Batch",
    "ColumnChoices",
    "Layout",
    "Table",
    "describe",
    "find_repeats",
    "infer_table",
    "open_table",
    "screen_features",
]
