"""What the ledger needs of a disk: the parts of its rows that are written once and seldom read."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from csarf.engine.join.index import Keys
from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf.engine.profiles.stream import Digests
from csarf_service.core.batch import SERVED

THIN_ROW = np.dtype([("key", "<u8"), ("amount", "<f8"), *SERVED.descr])
# A row's text is its id, then perhaps its reasons, then perhaps its remarks.
NEXT_PART = b"\xff"  # which UTF-8 never has


class Remarks(NamedTuple):
    rule: str | None = None
    out_of_range: tuple[str, ...] = ()


class NewRows(NamedTuple):
    thin: Records  # THIN_ROW
    digests: Digests
    texts: Sequence[bytes]
    has_features: Flags
    features: Floats  # a row for each that has them
    shadows: Records | None = None  # SHADOW


class RowStore(Protocol):
    """Its rows have the positions of the ledger's entries. Keys tell a damaged row."""

    @property
    def n_rows(self) -> int: ...

    @property
    def n_with_features(self) -> int: ...

    def load_entries(self, entries: Records) -> None:
        """Fill in the entries as they were last committed."""

    def append(self, rows: NewRows) -> None: ...

    def read(self, positions: Indices, keys: Keys, with_features: Flags) -> tuple[Records, Floats]:
        """Thin rows, and the features of those `with_features`."""

    def read_entities(self, positions: Indices, keys: Keys) -> tuple[Floats, Digests]:
        """Each one's time as served, and the digests of the entities that it had then."""

    def read_shadows(self, positions: Indices, keys: Keys) -> Records:
        """Blank for a row that has none, but for the generation that served it."""

    def read_text(self, position: int) -> bytes: ...

    def find_entity(self, digest: np.uint64) -> tuple[Keys, Digests]:
        """The rows that have it, even those that have left the ledger."""

    def erase(self, positions: Indices, keys: Keys) -> Floats:
        """They can't be read again. Returns the features that any of them still had."""

    def compact(self, is_live: Flags, has_features: Flags) -> Flags:
        """Drop what is no longer needed, where that is worth it. Returns which rows it kept."""
