"""Rows that repeat an id, and what becomes of their labels."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.tables.classes import UNLABELLED
from csarf.tables.table import Table


class Repeats(NamedTuple):
    """As in the service, an id's first row is graded, by the last of the id's labels.

    A later row is scored and not graded. It is learned only if it changes the id's label.
    Each array has an entry a row, in order of time.
    """

    is_repeat: NDArray[np.bool_]
    learned: NDArray[np.int8]
    graded: NDArray[np.int8]


def find_repeats(table: Table) -> Repeats | None:
    """None if no id comes twice. An empty id repeats nothing."""
    if not table.layout.id or not len(shared := _shared_hashes(table)):
        return None
    # Only rows whose hash is shared are kept. Their ids then settle which are repeats.
    kept, all_labels = [], []
    for batch in table.batches_in_file_order(features=()):
        assert batch.ids is not None
        frame = pl.DataFrame({"row": batch.rows, "id": batch.ids, "label": batch.labels})
        hashes = batch.ids.hash().to_numpy()
        is_shared = shared.take(shared.searchsorted(hashes), mode="clip") == hashes
        kept.append(frame.filter(is_shared).drop_nulls("id"))
        all_labels.append(batch.labels)
    rows, labels = pl.concat(kept), np.concatenate(all_labels)
    if table.order is not None:
        rows = rows.with_columns(row=np.argsort(table.order)[rows["row"].to_numpy()]).sort("row")
        labels = labels[table.order]

    label, is_first = pl.col("label"), pl.col("id").is_first_distinct()
    so_far = pl.when(label != UNLABELLED).then(label).forward_fill()
    rows = rows.with_columns(
        is_repeat=~is_first,
        learned=pl.when(label.ne_missing(so_far.shift().over("id"))).then(label),
        graded=pl.when(is_first).then(so_far.last().over("id")),
    ).fill_null(UNLABELLED)
    repeats = Repeats(np.zeros(len(labels), np.bool_), labels.copy(), labels)
    for name, values in repeats._asdict().items():
        values[rows["row"].to_numpy()] = rows[name].to_numpy()
    return repeats


def _shared_hashes(table: Table) -> NDArray[np.uint64]:
    """The hashes that several rows have. A hash takes 8 bytes, however long the id."""
    ids = (batch.ids for batch in table.batches_in_file_order(features=()))
    hashes = np.concatenate([i.drop_nulls().hash().to_numpy() for i in ids if i is not None])
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
