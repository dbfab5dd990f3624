"""A file played through the service's own core, with labels that arrive late."""

import itertools
import math
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import polars as pl

from csarf.engine.layout import UNLABELLED
from csarf.errors import InputError
from csarf.evaluation.prequential import Run, step_after
from csarf.forest.catalog import name_of
from csarf.forest.model import CHUNK_ROWS
from csarf.inputs.encoding import encode_table
from csarf.tables import Batch
from csarf_service.config import Config
from csarf_service.core.counts import Counts
from csarf_service.core.entries import Entry
from csarf_service.core.late import LateLabels
from csarf_service.core.messages import Event, LateLabel, Transaction
from csarf_service.core.pipeline import Pipeline
from csarf_service.offline.schedule import Schedule
from csarf_service.offline.sources import row_ids
from csarf_service.state.ledger import Mark, SqliteLedger


class Backtest(NamedTuple):
    run: Run  # its labels are those that each row was last graded by
    counts: Counts
    n_blind: int  # the first rows, scored before anything had been learned
    was_suspended: bool


def run_backtest(config: Config, batches: Iterable[Batch]) -> Backtest:
    """`config` needs [labels], and the batches need label times, as `lateness` gives them."""
    # Without a name, SQLite keeps it in the temporary folder, and even a kill leaves nothing.
    with closing(sqlite3.connect("")) as database:
        try:
            ledger = SqliteLedger(database, config.fields.kinds, Mark())
            return _Player(config, Pipeline(config, ledger=ledger)).play(batches)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"Pending transactions can't be kept in the temporary folder ({error}). "
                "Set TMPDIR to a folder with more room."
            ) from None


class _Player:
    def __init__(self, config: Config, pipeline: Pipeline) -> None:
        self._config, self._pipeline = config, pipeline
        self._scores, self._amounts = array("d"), array("d")
        self._decisions, self._labels = array("B"), array("b")
        self._row_of_entry = array("q")  # by the ledger's number
        self._drifts: list[int] = []
        self._n_blind, self._was_suspended = 0, False
        assert isinstance(pipeline.labels, LateLabels)
        self._late = pipeline.labels
        self._store_scores = pipeline.agenda.on_scored
        pipeline.agenda.on_scored, pipeline.agenda.on_graded = self._note_scores, self._note_grades

    def play(self, batches: Iterable[Batch]) -> Backtest:
        pipeline, config = self._pipeline, self._config
        schedule = Schedule[Event](_as_labels)
        for batch in batches:
            # A made id can't be one of the file's, whose ids have no spaces around them.
            named = batch._replace(ids=row_ids(batch, " "))
            self._apply(schedule.mix(named, self._as_transactions(named)))

        # What is still due is graded, and not learned.
        assert config.labels
        all_mature = self._late.state.clock + config.labels.maturity + 1
        pipeline.agenda.is_paused = True
        self._apply(schedule.rest())
        if all_mature > -math.inf:
            self._late.advance(max(all_mature, self._late.state.clock))
        pipeline.agenda.flush()

        run = Run(
            name=name_of(pipeline.model.parameters),
            labels=np.frombuffer(self._labels, np.int8),
            scores=np.frombuffer(self._scores, np.float64),
            decisions=np.frombuffer(self._decisions, np.uint8),
            warmup=0,
            drifts=np.array(self._drifts, dtype=np.int64),
            model=pipeline.model,
            amounts=np.frombuffer(self._amounts, np.float64) if config.fields.amount else None,
            prices=config.prices,
        )
        return Backtest(run, pipeline.counts, self._n_blind, self._was_suspended)

    def _apply(self, events: Iterator[Event]) -> None:
        pipeline = self._pipeline
        while step := list(
            itertools.islice(events, min(step_after(len(self._scores)), CHUNK_ROWS))
        ):
            self._n_blind += sum(score.model_version == 0 for score in pipeline.apply(step))
            self._drifts += [len(self._scores) - 1] * (pipeline.counts.drifts - len(self._drifts))
            self._was_suspended |= self._late.is_suspended and not pipeline.agenda.is_paused

    def _as_transactions(self, batch: Batch) -> Iterator[Transaction]:
        assert batch.ids is not None
        assert batch.times is not None
        values = encode_table(batch.features, dict(self._config.fields.kinds)).values
        for id_, time, row in zip(batch.ids, batch.times.tolist(), values, strict=True):
            yield Transaction(id_, time, time, array("d", row.tobytes()), UNLABELLED)

    def _note_scores(self, entries: Sequence[Entry]) -> None:
        self._store_scores(entries)
        for entry in entries:
            if entry.number >= 0:  # a repeated id has none, and is never graded
                n_missing = entry.number + 1 - len(self._row_of_entry)
                self._row_of_entry.extend([len(self._scores)] * n_missing)
            self._scores.append(entry.score)
            self._decisions.append(entry.decision)
            self._amounts.append(entry.amount)
            self._labels.append(UNLABELLED)

    def _note_grades(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._labels[self._row_of_entry[entry.number]] = entry.label


def _as_labels(labels: pl.DataFrame) -> Iterator[LateLabel]:
    return (LateLabel(id_, time, time, label) for id_, label, time in labels.iter_rows())
