"""Consecutive rows of the ledger, in three files: thin rows, their text, and features."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf.inputs.features import Feature
from csarf_service.core.ledger.store import THIN_ROW, NewRows
from csarf_service.core.shadows import SHADOW
from csarf_service.state.files import AppendOnlyFile, SavedFile

_ROW = [*THIN_ROW.descr, ("text_at", "<i8"), ("text_bytes", "<u4"), ("features_at", "<i4")]
_SINCE_VERSION_4 = "rule", "capped"
_ROWS_AT_ONCE = 8192


class SavedSegment(Struct):
    features: list[tuple[str, bool]]  # each name, and whether it is a category
    files: list[SavedFile]
    n_entities: int = 0
    has_rules: bool = False
    has_shadows: bool = False

    @classmethod
    def blank(
        cls, number: int, features: Sequence[Feature], n_entities: int, has_shadows: bool
    ) -> "SavedSegment":
        files = [SavedFile(f"{number:09}.{kind}") for kind in ("rows", "text", "features")]
        layout = [(str(name), is_category) for name, is_category in features]
        return cls(layout, files, n_entities, has_rules=True, has_shadows=has_shadows)


class Segment:
    def __init__(self, folder: Path | None, saved: SavedSegment) -> None:
        self.features, self._layout = [Feature(*f) for f in saved.features], saved.features
        self.files = [AppendOnlyFile(folder, file) for file in saved.files]
        self._rows, self._text, self._values = self.files
        self.n_entities, self.has_rules = saved.n_entities, saved.has_rules
        self.has_shadows = saved.has_shadows
        fields: list[Any] = [*_ROW, ("digests", "<u8", (self.n_entities,))]
        fields += [("shadow", SHADOW.descr)] if self.has_shadows else []
        self._full_row = np.dtype(fields)
        self._row = np.dtype([f for f in fields if self.has_rules or f[0] not in _SINCE_VERSION_4])
        self._keyed = np.dtype([("key", "<u8"), ("values", "<f8", (len(self.features),))])

    @property
    def n_rows(self) -> int:
        return self._rows.size // self._row.itemsize

    @property
    def n_bytes(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def n_with_features(self) -> int:
        return self._values.size // self._keyed.itemsize

    def append(self, new: NewRows) -> None:
        rows, digests, texts, has_features, features, shadows = new
        stored, keyed = np.empty(len(rows), self._row), np.empty(len(features), self._keyed)
        stored["digests"] = digests
        if self.has_shadows:
            stored["shadow"] = np.zeros(1, SHADOW) if shadows is None else shadows
        for name in THIN_ROW.names or ():
            stored[name] = rows[name]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        stored["text_at"] = self._text.size + lengths.cumsum() - lengths
        stored["text_bytes"] = lengths
        numbers = self.n_with_features + has_features.cumsum() - 1
        stored["features_at"] = np.where(has_features, numbers, -1)
        keyed["key"], keyed["values"] = rows["key"][has_features], features
        self._rows.append(stored.view(np.uint8))
        self._text.append(b"".join(texts))
        self._values.append(keyed.view(np.uint8))

    def read(self, numbers: Indices, keys: Records) -> Records:
        return _checked(self._rows, self._gather(numbers), keys)

    def read_features(self, rows: Records, wanted: Sequence[Feature]) -> Floats:
        """A feature that the schema didn't have then is missing."""
        keyed = self._values.gather(self._keyed, rows["features_at"].astype(np.int64))
        values: Floats = _checked(self._values, keyed, rows["key"])["values"]
        if wanted == self.features:
            return values
        own = {feature: column for column, feature in enumerate(self.features)}
        columns = np.array([own.get(feature, -1) for feature in wanted])
        return np.where(columns >= 0, values[:, columns], np.nan)

    def read_text(self, number: int) -> bytes:
        (row,) = self._rows.gather(self._row, np.array([number]))
        return self._text.read(int(row["text_at"]), int(row["text_bytes"]))

    def live_rows(self, is_live: Flags, has_features: Flags) -> Iterator[NewRows]:
        for start in range(0, self.n_rows, _ROWS_AT_ONCE):
            if len(numbers := start + np.flatnonzero(is_live[start : start + _ROWS_AT_ONCE])):
                rows, flags = self._gather(numbers), has_features[numbers]
                starts = rows["text_at"] - rows["text_at"][0]
                ends = starts + rows["text_bytes"]
                text = self._text.read(int(rows["text_at"][0]), int(ends[-1]))
                texts = list(map(text.__getitem__, map(slice, starts.tolist(), ends.tolist())))
                features = self.read_features(rows[flags], self.features)
                shadows = rows["shadow"] if self.has_shadows else None
                yield NewRows(rows, rows["digests"], texts, flags, features, shadows)

    def find_entity(self, digest: np.uint64) -> Iterator[Records]:
        """Some at a time, and perhaps none."""
        for rows in self._rows.chunks(self._row) if self.n_entities else ():
            yield rows[(rows["digests"] == digest).any(axis=1)]

    def erase(self, numbers: Indices, rows: Records) -> None:
        width, kept = self._keyed.itemsize, rows["features_at"][rows["features_at"] >= 0]
        self._rows.erase(numbers * self._row.itemsize, np.full(len(rows), self._row.itemsize))
        has_text = rows["text_bytes"] > 0  # an early label's row has none
        self._text.erase(rows["text_at"][has_text], rows["text_bytes"][has_text])
        self._values.erase(kept.astype(np.int64) * width, np.full(len(kept), width))

    def commit(self) -> SavedSegment:
        files = [file.commit() for file in self.files]
        return SavedSegment(self._layout, files, self.n_entities, self.has_rules, self.has_shadows)

    def _gather(self, numbers: Indices) -> Records:
        stored = self._rows.gather(self._row, numbers)
        if self.has_rules:
            return stored
        rows = np.zeros(len(stored), self._full_row)
        rows[list(self._row.names or ())] = stored
        return rows


def _checked(file: AppendOnlyFile, records: Records, keys: Records) -> Records:
    """The whole file was checked as it was opened. This notices damage since then."""
    if (records["key"] != keys).any():
        raise file.damaged("a row isn't what was written")
    return records
