"""Compiling the learner's kernels, or loading them from the cache, before anyone waits for them."""

from collections.abc import Sequence

import numpy as np

from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf_service.config import Config
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.ledger.store import THIN_ROW
from csarf_service.core.messages import Record
from csarf_service.core.pipeline import LearningPipeline


class _NullStore:
    """It keeps nothing, since an image's temporary folder may be read-only."""

    n_rows, n_with_features = 0, 2**40  # so many that the ledger compacts

    def load_entries(self, entries: Records) -> None: ...

    def append(self, rows: Records, texts: Sequence[bytes], flags: Flags, values: Floats) -> None:
        self.n_rows += len(rows)

    def read(self, positions: Indices, keys: Records, flags: Flags) -> tuple[Records, Floats]:
        return np.zeros(len(positions), THIN_ROW), np.zeros((flags.sum(), 1))

    def read_text(self, position: int) -> bytes:
        return b""

    def compact(self, is_live: Flags, has_features: Flags) -> Flags:
        return np.ones(len(is_live), np.bool_)


def compile_learning(with_ledger: bool = True) -> None:
    records = [Record("transactions", number, 0, 1.0, None, b'{"x": 1}') for number in range(2)]
    for labels in [None, {"missing": "ignore", "max_pending": 1}][: 1 + with_ledger]:
        settings = {"schema": {"numeric": ["x"]}, "model": {"n_models": 1}, "labels": labels}
        pipeline = LearningPipeline(Config.model_validate(settings), store=_NullStore())
        pipeline.process(records)
        if pipeline.ledger:
            pipeline.ledger.status()
            look_up(pipeline.ledger, "")
