"""What the ledger needs of a disk: the parts of its rows that are written once and seldom read."""

from collections.abc import Sequence

import numpy as np

from csarf.engine.join.index import Keys
from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf_service.core.batch import SERVED

THIN_ROW = np.dtype([("key", "<u8"), ("amount", "<f8"), *SERVED.descr])
REASONS_FOLLOW = b"\xff"  # in a row's text, after its id; UTF-8 never has this byte


class RowStore:
    """Its rows have the positions of the ledger's entries. This one keeps nothing of them."""

    n_rows = n_with_features = 0

    def load_entries(self, entries: Records) -> None:
        """Fill in the entries as they were last committed."""

    def append(
        self, rows: Records, texts: Sequence[bytes], has_features: Flags, features: Floats
    ) -> None:
        """`features` has a row for each that has them."""
        self.n_rows += len(rows)

    def read(self, positions: Indices, keys: Keys, with_features: Flags) -> tuple[Records, Floats]:
        """Thin rows, and the features of those `with_features`. The keys tell a damaged row."""
        return np.zeros(len(positions), THIN_ROW), np.zeros((with_features.sum(), 1))

    def read_text(self, position: int) -> bytes:
        return b""

    def compact(self, is_live: Flags, has_features: Flags) -> Flags:
        """Drop what is no longer needed, where that is worth it. Returns which rows it kept."""
        return np.ones(len(is_live), np.bool_)
