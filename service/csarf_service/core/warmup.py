"""Compiling the learner's kernels, or loading them from the cache, before anyone waits for them."""

from csarf_service.config import Config
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.ledger.store import RowStore
from csarf_service.core.messages import Record
from csarf_service.core.pipeline import LearningPipeline


def compile_learning(with_ledger: bool = True) -> None:
    records = [Record("transactions", number, 0, 1.0, None, b'{"x": 1}') for number in range(2)]
    for labels in [None, {"missing": "ignore", "max_pending": 1}][: 1 + with_ledger]:
        settings = {"schema": {"numeric": ["x"]}, "model": {"n_models": 1}, "labels": labels}
        store = RowStore()
        store.n_with_features = 2**40  # so many that the ledger compacts
        pipeline = LearningPipeline(Config.model_validate(settings), store=store)
        pipeline.process(records)
        if pipeline.ledger:
            pipeline.ledger.status()
            look_up(pipeline.ledger, "")
