"""A file played into a new state folder, from which the service goes on.

Labels that are due after the file's end enter at its last time. The file's decisions stopped no
payment, so none of its rows is `unverified`. Under `missing = "legit"`, a legitimate label whose
own time is within the file counts as a reviewer's verdict.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from csarf import tables
from csarf.engine.join.index import Keys
from csarf.engine.layout import LEGIT, UNLABELLED
from csarf.tables.schedule import Schedule
from csarf_service.config import Config
from csarf_service.core.batch import Batch
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.offline.events import as_labels, events, on_all_cores, read_ahead
from csarf_service.state.folder import StateFolder

_SAVE_EVERY = 2_000_000  # transactions and labels; only a save frees the disk of dropped rows


class History(NamedTuple):
    batches: Iterable[tables.Batch]
    id_prefix: str  # for the rows that have no id
    is_late: bool  # whether the batches have label times, which need [labels]
    has_own_label_times: bool  # from a column, and not from a delay


class Bootstrap(NamedTuple):
    pipeline: LearningPipeline
    n_forgotten_ids: int  # for which neither the ledger nor the recent ids have room


def run_bootstrap(config: Config, history: History) -> Bootstrap:
    """The config's state folder must be empty."""
    with contextlib.closing(StateFolder(_for_history(config))) as state:
        with on_all_cores(*state.pipeline.models):
            keys = _play(state, history)
        if ledger := state.pipeline.ledger:
            n_forgotten = ledger.end_history(keys)
        else:
            n_forgotten = max(len(keys) - config.state.dedupe_ids, 0)
        for _ in range(2):  # or falling back from a damaged checkpoint would lose the history
            state.save({})
        return Bootstrap(state.pipeline, n_forgotten)


def _for_history(config: Config) -> Config:
    """Its decisions stopped no payment. An initial model may have learned these very rows."""
    labels = config.labels and config.labels.model_copy(update={"unverified": ()})
    return config.without_initial_models().model_copy(update={"labels": labels})


def _play(state: StateFolder, history: History) -> Keys:
    """Returns the key of each id, the oldest first."""
    pipeline, keys, n_unsaved, now = state.pipeline, bytearray(), 0, time.time()
    for batch in _in_order(pipeline, history):
        # It arrives now, as a replay does, so that no date in the future moves the clock.
        for scored, *_ in pipeline.learn(batch._replace(arrivals=np.full(batch.size, now))):
            keys += scored.keys.tobytes()
        n_unsaved += batch.size
        if n_unsaved >= _SAVE_EVERY:
            state.save({})
            n_unsaved = 0
    return pl.Series(np.frombuffer(keys, np.uint64)).unique(maintain_order=True).to_numpy()


def _in_order(pipeline: LearningPipeline, history: History) -> Iterator[Batch]:
    """Where only frauds are reported, a legitimate row must mature, as it will in service."""
    schema, labels, batches = pipeline.config.fields, pipeline.config.labels, history.batches
    schedule = Schedule() if history.is_late else None
    reports_only_frauds = history.is_late and labels is not None and labels.missing == "legit"
    if reports_only_frauds and not history.has_own_label_times:
        batches = map(_without_legit_labels, batches)
    yield from read_ahead(events(schema, batches, history.id_prefix, schedule))

    for due in schedule.rest() if schedule else ():
        assert pipeline.ledger
        kept = due.filter(pl.col("label") != LEGIT) if reports_only_frauds else due
        yield as_labels(schema, kept.with_columns(time=pipeline.ledger.now))


def _without_legit_labels(batch: tables.Batch) -> tables.Batch:
    return batch._replace(labels=np.where(batch.labels == LEGIT, UNLABELLED, batch.labels))
