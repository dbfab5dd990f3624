"""An opened file, read as batches."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.evaluation.tables.classes import UNLABELLED, read_labels, typed_classes
from csarf.evaluation.tables.column import Column
from csarf.evaluation.tables.layout import Layout
from csarf.evaluation.tables.numbers import (
    NumberStyle,
    is_mostly_numbers,
    number_styles,
    read_numbers,
)
from csarf.evaluation.tables.source import Columns, Source, blaming, read_columns
from csarf.evaluation.tables.times import date_style, read_times
from csarf.labels import Classes

_TOO_MANY_NUMBERS_FOR_CATEGORIES = 50


class Batch(NamedTuple):
    """Consecutive rows of a table."""

    first_row: int  # counted from 0 among the data rows
    features: pl.DataFrame  # `Layout.features`: Float64, finite or null; then String or null
    labels: NDArray[np.int8]  # 1 fraud, 0 legit, -1 no label
    ids: pl.Series | None
    times: NDArray[np.float64] | None  # epoch seconds, NaN where empty
    label_times: NDArray[np.float64] | None = None  # likewise


class Table:
    """A file and its layout. Made by `infer_table` or `open_table`.

    `spelt` maps the layout's names to the file's, and lacks those that the file lacks. `guessed`
    are the features whose kind was inferred from `sample`.
    """

    def __init__(
        self,
        source: Source,
        layout: Layout,
        spelt: Mapping[str, str],
        sample: Columns,
        guessed: Collection[str] = (),
    ) -> None:
        self.layout = layout
        self._source = source
        self._spelt = spelt
        self._guessed = frozenset(guessed)
        self._rows: int | None = None
        sampled = {name: sample[spelt[name]] for name in spelt if spelt[name] in sample}
        self._label_sample = sampled.get(layout.label or "")
        times = [name for name in (layout.time, layout.label_time) if name]
        with_numbers = [sampled[name] for name in (*layout.numeric, *times) if name in sampled]
        self._styles = number_styles(with_numbers, source.separator)
        self._dates = {
            name: date_style(batch[name] for batch in read_columns(source, [name]))
            for name in (spelt[time] for time in times)
        }
        # Faults in the sample are reported now, since not every caller reads on.
        for name in layout.numeric:
            if name in sampled:
                self._numbers(sampled[name])
        for column in (sampled[name] for name in times if name in sampled):
            self._times(column)

    def count_rows(self) -> int:
        """The number of data rows. For CSV, the first call reads the whole file."""
        if self._rows is None:
            with blaming(self._source.path):
                self._rows = self._source.count_rows()
        return self._rows

    def classes(self) -> Classes:
        """The label values, as a program that read the file would pass them to a model."""
        return typed_classes(self._label_sample, self.layout.positive, self.layout.negative)

    def batches(self, with_features: bool = True) -> Iterator[Batch]:
        """Yield every row in file order. A fault raises InputError when its batch is reached."""
        layout = self.layout if with_features else replace(self.layout, numeric=(), categorical=())
        wanted = {layout.label, layout.id, layout.time, layout.label_time, *layout.features}
        names = [column for name, column in self._spelt.items() if name in wanted]
        with blaming(self._source.path):
            for columns in read_columns(self._source, names):
                yield self._convert(columns, layout)

    def _convert(self, raw: Columns, layout: Layout) -> Batch:
        """Turn one batch of the file's columns into values."""
        some = next(iter(raw.values()))
        absent = Column("", pl.Series(dtype=pl.String).extend_constant(None, len(some.cells)), 0)

        def column(name: str) -> Column:
            return raw[self._spelt[name]] if name in self._spelt else absent

        features = {name: self._numbers(column(name)) for name in layout.numeric}
        features |= {name: self._categories(column(name)) for name in layout.categorical}
        if layout.label is None:
            labels = np.full(len(some.cells), UNLABELLED, dtype=np.int8)
        else:
            labels = read_labels(column(layout.label), layout.positive, layout.negative)
        return Batch(
            first_row=some.first_row,
            features=pl.DataFrame(features),
            labels=labels,
            ids=column(layout.id).ids().alias(layout.id) if layout.id else None,
            times=self._times(column(layout.time)) if layout.time else None,
            label_times=self._times(column(layout.label_time)) if layout.label_time else None,
        )

    def _numbers(self, column: Column) -> pl.Series:
        advice = "Correct or empty the cell."
        if column.name in self._guessed:
            advice = "Correct or empty the cell, or name the column in --categorical or --ignore."
        return read_numbers(column, self._styles.get(column.name, NumberStyle()), advice)

    def _categories(self, column: Column) -> pl.Series:
        text = column.categories()
        if (
            column.name in self._guessed
            and text.n_unique() > _TOO_MANY_NUMBERS_FOR_CATEGORIES
            and is_mostly_numbers(text)
        ):
            column.refuse(
                text.str.contains(r"^[\W\d]*\d[\W\d]*$"),
                "is one of many numbers in a column that began as text. "
                "Empty the cells that hold text, or name the column in --categorical or --ignore.",
            )
        return text

    def _times(self, column: Column) -> NDArray[np.float64]:
        numbers = self._styles.get(column.name, NumberStyle())
        return read_times(column, self._dates[column.name], numbers)
