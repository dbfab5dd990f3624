"""Read CSV, Parquet and JSON Lines files as batches of features, labels, ids and times."""

from csarf.tables.batch import Batch
from csarf.tables.description import describe
from csarf.tables.infer import infer_table
from csarf.tables.layout import ColumnChoices, Layout
from csarf.tables.match import open_table
from csarf.tables.suspects import screen_features
from csarf.tables.table import Table

__all__ = [
    "Batch",
    "ColumnChoices",
    "Layout",
    "Table",
    "describe",
    "infer_table",
    "open_table",
    "screen_features",
]
