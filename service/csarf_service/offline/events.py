"""A file's rows as the pipeline's batches, for a backtest and for a bootstrap."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from csarf import tables
from csarf.engine.layout import UNLABELLED
from csarf.forest.model import Model
from csarf.inputs.encoding import encode_table
from csarf.tables.schedule import Schedule
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.offline.sources import row_ids


def events(
    schema: Schema, batches: Iterable[tables.Batch], id_prefix: str, schedule: Schedule | None
) -> Iterator[Batch]:
    """The transactions, among the labels that are due before the last of them.

    Without a `schedule`, each brings its own label. Everything arrives at its own time.
    """
    for rows in batches:
        ids, size = row_ids(rows, id_prefix).to_list(), len(rows.labels)
        values = np.ascontiguousarray(encode_table(rows.features, dict(schema.kinds)).values)
        times = np.full(size, np.nan) if rows.times is None else rows.times
        labels = np.full(size, UNLABELLED) if schedule else rows.labels
        batch = Batch.of(schema, ids, times, np.nan_to_num(times), labels, values)
        for at, name in enumerate(schema.categorical):
            batch.categories[:, at] = rows.features[name].to_numpy()
        for at, name in enumerate(schema.entity_fields):
            assert rows.entities is not None
            batch.entities[:, at] = rows.entities[name].to_numpy()
        if schedule:
            due, order = schedule.mix(rows, pl.Series(batch.keys))
            batch = Batch.concatenate([batch, as_labels(schema, due)]).take(order)
        yield batch


def as_labels(schema: Schema, due: pl.DataFrame) -> Batch:
    """Their keys stand in for their ids."""
    # For read-only arrays, numba would compile the join a second time.
    keys, labels, times = (due[name].to_numpy(writable=True) for name in ("id", "label", "time"))
    return Batch.of(schema, np.full(len(due), "", object), times, times, labels, keys=keys)


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The next batch is read on a thread, while the kernels work on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch


@contextlib.contextmanager
def on_all_cores(*models: Model) -> Iterator[None]:
    """This changes no result."""
    before = [model.parameters for model in models]
    for model in models:
        model.retune(replace(model.parameters, n_jobs=-1))
    yield
    for model, parameters in zip(models, before, strict=True):
        model.retune(parameters)
