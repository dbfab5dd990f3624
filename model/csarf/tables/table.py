"""An opened file, read as batches."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.decisions.policy import LARGEST_AMOUNT
from csarf.errors import InputError
from csarf.inputs.labels import Classes
from csarf.tables.batch import Batch, RowNumbers
from csarf.tables.classes import UNLABELLED, emptied, read_labels, typed_classes
from csarf.tables.column import Column
from csarf.tables.entities import read_entities, read_ids
from csarf.tables.layout import Layout
from csarf.tables.names import require
from csarf.tables.numbers import (
    NumberStyle,
    holds_only_numbers,
    is_mostly_numbers,
    number_styles,
    read_numbers,
)
from csarf.tables.order import is_oldest_first, reordered, time_order
from csarf.tables.source import Columns, Source, blaming, float_limit, read_columns, sample_columns
from csarf.tables.times import DateStyle, date_style, read_times

_TOO_MANY_NUMBERS_FOR_CATEGORIES = 50
_ISO_DATE = r"^\d{4}-\d\d-\d\d(?:[T ]|$)"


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
        self.path = source.path
        self.layout = layout
        self._source = source
        self._spelt = spelt
        self.guessed = frozenset(guessed)
        self._rows: int | None = None
        sampled = {name: sample[spelt[name]] for name in spelt if spelt[name] in sample}
        self.sample = sampled
        times = [name for name in (layout.time, layout.label_time) if name]
        with_numbers = [sampled[name] for name in (*layout.numeric, *times) if name in sampled]
        self._styles = number_styles(with_numbers, source.separator, partial(read_columns, source))
        self._numeric_codes = {
            spelt[name]
            for name in layout.features  # a numeric one may yet be found to be a category
            if name in sampled and (name in layout.numeric or holds_only_numbers(sampled[name]))
        }
        self._dates = {
            spelt[name]: self._date_style(spelt[name], sampled.get(name)) for name in times
        }
        # Faults in the sample are reported now, since not every caller reads on.
        for name in layout.numeric:
            if name in sampled:
                self.numbers(sampled[name])
        for column in (sampled[name] for name in times if name in sampled):
            self._times(column)
        for name in layout.entity_fields:
            if name in sampled:
                self._entities(name, sampled[name])

    def has(self, name: str) -> bool:
        """Whether the file has this column of the layout."""
        return name in self._spelt

    @property
    def readable_columns(self) -> list[str]:
        """All of the file's that hold single values, whatever their role."""
        return [name for name in self._source.columns if name not in self._source.unreadable]

    def spelling(self, name: str) -> str:
        """The file's name for a column of the layout."""
        return self._spelt.get(name, name)

    def find_column(self, name: str, flag: str) -> str:
        """The file's spelling of any of its columns, whatever its role."""
        with blaming(self.path):
            return require(name, self._source.columns, flag)

    def sample_of(self, column: str) -> Column | None:
        """The first batch that has a value, by the file's name."""
        with blaming(self.path):
            return sample_columns(self._source, [column]).get(column)

    def number_style(self, sample: Column) -> NumberStyle:
        """How a column writes its numbers, even if it isn't a feature."""
        read = partial(read_columns, self._source)
        styles = number_styles([sample], self._source.separator, read) | self._styles
        return styles[sample.name]

    def count_rows(self) -> int:
        """The number of data rows. For CSV, the first call reads the whole file."""
        if self._rows is None:
            with blaming(self._source.path):
                self._rows = self._source.count_rows()
        return self._rows

    def classes(self) -> Classes:
        """The label values, as a program that read the file would pass them to a model."""
        layout = self.layout
        columns = self._column(self._spelt[layout.label]) if layout.label else ()
        labels = (emptied(column, layout.unlabelled) for column in columns)
        with blaming(self.path):
            return typed_classes(labels, layout.positive, layout.negative)

    @cached_property
    def order(self) -> RowNumbers | None:
        """The row numbers in order of time, or None if that is the file's own order."""
        if not self.layout.time:
            return None
        name = self._spelt[self.layout.time]
        with blaming(self.path):
            if is_oldest_first(map(self._times, self._column(name))):
                return None
            return time_order(np.concatenate(list(map(self._times, self._column(name)))))

    def batches(self) -> Iterator[Batch]:
        """Yield every row, oldest first. A file in any other order is read into memory."""
        batches = self.batches_in_file_order(set(self.layout.features))
        return batches if self.order is None else reordered(batches, self.order)

    def batches_in_file_order(self, features: Collection[str]) -> Iterator[Batch]:
        """Yield every row, with the features that are in `features` when its batch is reached.

        A fault raises InputError at that point too.
        """
        layout = self.layout
        wanted = {layout.label, layout.id, layout.time, layout.label_time}
        wanted.update(features, layout.entity_fields, layout.required)
        names = [column for name, column in self._spelt.items() if name in wanted]
        with blaming(self.path):
            for columns in read_columns(self._source, names):
                read = {*features, *layout.required}
                numeric = tuple(name for name in layout.numeric if name in read)
                categorical = tuple(name for name in layout.categorical if name in read)
                narrowed = replace(layout, numeric=numeric, categorical=categorical)
                yield self._convert(columns, narrowed)

    def raw_batches(self, names: Collection[str]) -> Iterator[Columns]:
        """Yield the file's cells as they are, by the file's names."""
        with blaming(self.path):
            yield from read_columns(self._source, names)

    def numbers(self, column: Column) -> pl.Series:
        """Cells of a numeric feature, read in the style that the file writes them."""
        advice = "Correct or empty the cell."
        if column.name in self.guessed:
            advice = "Correct or empty the cell, or name the column in --categorical or --ignore."
        return read_numbers(column, self._styles.get(column.name, NumberStyle()), advice)

    def _date_style(self, name: str, sample: Column | None) -> DateStyle:
        """One of the two time columns may be in ISO 8601, and need no --time-format."""
        try:
            style = date_style(self._column(name), self.layout.time_format)
            if sample is not None:
                read_times(sample, style, self._styles.get(name, NumberStyle()))
        except InputError:
            has_two = self.layout.time and self.layout.label_time
            if not has_two or sample is None or not sample.text().str.contains(_ISO_DATE).all():
                raise
            return date_style(self._column(name))
        return style

    def _column(self, name: str) -> Iterator[Column]:
        return (batch[name] for batch in read_columns(self._source, [name]))

    def _convert(self, raw: Columns, layout: Layout) -> Batch:
        """Turn one batch of the file's columns into values."""
        some = next(iter(raw.values()))
        absent = Column("", pl.Series(dtype=pl.String).extend_constant(None, len(some.cells)), 0)

        def column(name: str) -> Column:
            return raw[self._spelt[name]] if name in self._spelt else absent

        features = {name: self.numbers(column(name)) for name in layout.numeric}
        if layout.amount in features:
            column(layout.amount).refuse(
                features[layout.amount].abs() >= LARGEST_AMOUNT,
                "is too large for an amount. Correct or empty the cell.",
            )
        features |= {name: self._categories(column(name)) for name in layout.categorical}
        if layout.label is None:
            labels = np.full(len(some.cells), UNLABELLED, dtype=np.int8)
        else:
            cells = emptied(column(layout.label), layout.unlabelled)
            labels = read_labels(cells, layout.positive, layout.negative)
        entities = {name: self._entities(name, column(name)) for name in layout.entity_fields}
        batch = Batch(
            rows=some.first_row + np.arange(len(some.cells), dtype=np.int64),
            features=pl.DataFrame(features),
            labels=labels,
            ids=self._ids(column(layout.id)).alias(layout.id) if layout.id else None,
            times=self._times(column(layout.time)) if layout.time else None,
            label_times=self._times(column(layout.label_time)) if layout.label_time else None,
            entities=pl.DataFrame(entities) if entities else None,
        )
        values = features | entities
        if layout.id and batch.ids is not None:
            values[layout.id] = batch.ids
        if layout.time in layout.required:
            values[layout.time] = pl.Series(batch.times, nan_to_null=True)
        for name in layout.required:
            problem = "has no value, which schema.required asks for. Fill it in, or remove the row."
            column(name).refuse(values[name].is_null(), problem, is_private=True)
        return batch

    def _categories(self, column: Column) -> pl.Series:
        text = column.categories(column.name in self._numeric_codes)
        if (
            column.name in self.guessed
            and text.n_unique() > _TOO_MANY_NUMBERS_FOR_CATEGORIES
            and is_mostly_numbers(text)
        ):
            column.refuse(
                text.str.contains(r"^[\W\d]*\d[\W\d]*$"),
                "is one of many numbers in a column that began as text. "
                "Empty the cells that hold text, or name the column in --categorical or --ignore.",
            )
        return text

    def _entities(self, name: str, column: Column) -> pl.Series:
        # A message has one field for an entity that is also a category, so the two must agree.
        na_is_missing = name not in self.layout.categorical or column.name in self._numeric_codes
        return read_entities(column, na_is_missing, float_limit(self._source))

    def _ids(self, column: Column) -> pl.Series:
        return read_ids(column, float_limit(self._source))

    def _times(self, column: Column) -> NDArray[np.float64]:
        numbers = self._styles.get(column.name, NumberStyle())
        return read_times(column, self._dates[column.name], numbers)
