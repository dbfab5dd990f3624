"""Compiling the kernels, or loading them from the cache, before anyone waits for them."""

import numpy as np

from csarf.engine.join.index import Keys
from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf.engine.profiles.stream import Digests, enter_again
from csarf.forest.model import Model
from csarf.forest.warmup import compile_sampling
from csarf.profiles.changes import Cursor
from csarf.profiles.replica import Replica
from csarf_service.config import Config
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.ledger.store import THIN_ROW, NewRows
from csarf_service.core.messages import Erasure, Record
from csarf_service.core.pipeline import LearningPipeline, Pipeline
from csarf_service.core.score import ModelSnapshot
from csarf_service.core.shadows import blank_shadows

_RECORDS = [Record("transactions", n, 0, 1.0, None, b'{"x": 1, "card": 1}') for n in range(2)]


def compile_learning(with_ledger: bool = True, with_profiles: bool = True) -> None:
    LearningPipeline(_config()).process(_RECORDS)
    compile_sampling()
    if with_ledger:
        config = _config({"missing": "ignore", "max_pending": 1}, ["card"] * with_profiles)
        pipeline = LearningPipeline(config, store=_EmptyStore(len(config.fields.columns)))
        pipeline.process(_RECORDS)
        assert pipeline.ledger
        pipeline.ledger.status()
        look_up(pipeline.ledger, "")
        pipeline.forget(
            Erasure("", config.kafka.group_id, pipeline.ledger.entries.rows["key"][:1].tolist()),
            0.0,
        )
    if with_profiles:
        compile_replica()


def compile_replica() -> None:
    config, replica = _config(entities=["card"]), Replica(["card"], 2)
    model = ModelSnapshot(Model(config.model.parameters).snapshot(), 0)
    Pipeline(config, replica).serve_records(model, _RECORDS)
    replica.apply(replica.feed.page(Cursor(), 1))
    enter_again(replica.profiles.stream)


def _config(labels: dict[str, object] | None = None, entities: list[str] | None = None) -> Config:
    schema = {"numeric": ["x"], "entities": entities or []}
    return Config.model_validate({"schema": schema, "model": {"n_models": 1}, "labels": labels})


class _EmptyStore:
    n_rows, n_with_features = 0, 2**40  # so many that the ledger compacts

    def __init__(self, width: int) -> None:
        self._width = width

    def load_entries(self, entries: Records) -> None:
        pass

    def append(self, rows: NewRows) -> None:
        self.n_rows += len(rows.thin)

    def read(self, positions: Indices, keys: Keys, with_features: Flags) -> tuple[Records, Floats]:
        return np.zeros(len(positions), THIN_ROW), np.zeros((with_features.sum(), self._width))

    def read_entities(self, positions: Indices, keys: Keys) -> tuple[Floats, Digests]:
        return np.zeros(len(positions)), np.zeros((len(positions), 0), np.uint64)

    def read_shadows(self, positions: Indices, keys: Keys) -> Records:
        return blank_shadows(len(positions))

    def read_text(self, position: int) -> bytes:
        return b""

    def find_entity(self, digest: np.uint64) -> tuple[Keys, Digests]:
        return np.zeros(0, np.uint64), np.zeros((0, 0), np.uint64)

    def erase(self, positions: Indices, keys: Keys) -> Floats:
        return np.zeros((0, self._width))

    def compact(self, is_live: Flags, has_features: Flags) -> Flags:
        return np.ones(len(is_live), np.bool_)
