"""Parquet, with structs flattened to dotted names."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from csarf.tables.limits import batch_rows, check_nesting, check_width
from csarf.tables.names import header_names

_READABLE = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Datetime, pl.Null)
_BATCHES_PER_READ = 8  # each read decodes its row groups afresh


class _Leaf(NamedTuple):
    name: str
    values: pl.Expr
    dtype: pl.DataType


class Parquet:
    """A Parquet file. Columns keep their types."""

    separator = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        schema = self._scan.collect_schema()
        leaves = [
            leaf
            for index, (name, dtype) in enumerate(schema.items())
            for leaf in _flatten(_Leaf(name, pl.nth(index), dtype))
        ]
        check_width(len(leaves))
        self.columns = header_names([leaf.name for leaf in leaves])
        self._leaves = dict(zip(self.columns, leaves, strict=True))
        self.unreadable = {
            name: "lists" if leaf.dtype.is_nested() else f"{leaf.dtype.base_type()} values"
            for name, leaf in self._leaves.items()
            if not (leaf.dtype.is_numeric() or isinstance(leaf.dtype, _READABLE))
        }

    def count_rows(self) -> int:
        return int(self._scan.select(pl.len()).collect().item())

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        selected = self._scan.select(self._leaves[name].values.alias(name) for name in columns)
        size = batch_rows(len(columns))
        for start in range(0, self.count_rows(), size * _BATCHES_PER_READ):
            yield from selected.slice(start, size * _BATCHES_PER_READ).collect().iter_slices(size)


def _flatten(column: _Leaf, depth: int = 1) -> Iterator[_Leaf]:
    check_nesting(depth)
    if not isinstance(column.dtype, pl.Struct):
        yield column
        return
    for index, (name, dtype) in enumerate(pl.Schema(column.dtype.to_schema()).items()):
        field = _Leaf(f"{column.name.strip()}.{name}", column.values.struct[index], dtype)
        yield from _flatten(field, depth + 1)
