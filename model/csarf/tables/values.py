"""Any one column of a file, whatever its role, as values to group rows by."""

import contextlib
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.errors import InputError
from csarf.inputs.times import TIME_RANGE
from csarf.tables.column import Column
from csarf.tables.likely_entities import entity_columns
from csarf.tables.numbers import holds_only_numbers, looks_numeric, read_numbers
from csarf.tables.table import Table

MOST_NAMED_VALUES = 20
_CODE = r"^(?:0[0-9]+|[0-9]{15,})$"  # a postcode or a card number, which is no quantity
_LATEST = 1e11  # in the year 5138


def read_values(table: Table, column: str) -> pl.Series:
    """In the order of a run. `column` is spelt as in the file.

    A column of many different numbers gives Float64, the time column gives the Duration since the
    epoch, and any other gives String.
    """
    layout = table.layout
    if layout.time and column == table.spelling(layout.time):
        times = [batch.times for batch in table.batches_in_file_order(features=())]
        seconds = pl.Series(np.concatenate([part for part in times if part is not None]))
        seconds = seconds.set(~seconds.is_between(TIME_RANGE[0], _LATEST), None)
        return _in_run_order(table, (seconds * 1000).cast(pl.Int64).cast(pl.Duration("ms")))

    sample = table.sample_of(column)
    codes = (*layout.categorical, *layout.entity_fields, *layout.likely_entities, layout.id)
    is_code = column in (table.spelling(name) for name in codes if name)
    is_quantity = sample is not None and not is_code and looks_numeric(sample)
    na_is_missing = is_quantity or (sample is not None and holds_only_numbers(sample))
    values = pl.concat(cells.categories(na_is_missing) for cells in _cells(table, column))
    if sample is not None and is_quantity and values.drop_nulls().n_unique() > MOST_NAMED_VALUES:
        is_feature = column in map(table.spelling, layout.numeric)
        if is_feature or not values.str.contains(_CODE).any():
            with contextlib.suppress(InputError):  # if some cells aren't numbers, all stay text
                style = table.number_style(sample)
                values = pl.concat(read_numbers(c, style, "") for c in _cells(table, column))
    return _in_run_order(table, values)


def read_entity_digests(table: Table) -> list[NDArray[np.uint32]]:
    """For each column of cards or the like, a hash of each value or else 0, in a run's order."""
    parts: dict[str, list[NDArray[np.uint32]]] = {name: [] for name in entity_columns(table)}
    try:
        for batch in table.raw_batches(parts) if parts else ():
            for name, cells in batch.items():
                text = cells.categories()
                hashes = text.hash().to_numpy().astype(np.uint32) | 1
                parts[name].append(hashes * text.is_not_null().to_numpy())
    except InputError:  # a fault in a column that the run doesn't use must not stop it
        return []
    rows = slice(None) if table.order is None else table.order
    return [np.concatenate(digests)[rows] for digests in parts.values()]


def _cells(table: Table, column: str) -> Iterator[Column]:
    return (batch[column] for batch in table.raw_batches([column]))


def _in_run_order(table: Table, values: pl.Series) -> pl.Series:
    return values if table.order is None else values.gather(table.order)
