"""A file played through the service's own pipeline, with labels that come at once or late.

With `--warmup 0` and the same seed, its figures are those of a service to which `csarf replay` has
sent the file beforehand, on one partition, once every label is in and, under "legit", has matured.
"""

import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from csarf import tables
from csarf.engine.layout import UNLABELLED, Flags, Labels, Records
from csarf.errors import InputError
from csarf.evaluation.run import SHADOWED, Run, Shadow, step_after
from csarf.forest.catalog import name_of
from csarf.tables.schedule import Schedule
from csarf_service.config import Config
from csarf_service.core.batch import Batch, amounts_in
from csarf_service.core.counts import Counts
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.core.shadows import NO_MODEL
from csarf_service.offline.events import as_labels, events, on_all_cores, read_ahead
from csarf_service.state.ledger_store import LedgerStore, Manifest


class Backtest(NamedTuple):
    run: Run  # its labels are those that each row was last graded by
    counts: Counts
    is_repeat: Flags  # by row
    n_blind: int  # the first rows, scored before anything had been learned
    was_suspended: bool
    sample_share: float  # the lowest


def run_backtest(
    config: Config,
    batches: Iterable[tables.Batch],
    on_scored: Callable[[Batch], None] | None = None,
) -> Backtest:
    """Under [labels] the batches need label times, as `lateness` gives them."""
    max_rows = config.labels.row_limit if config.labels else 0
    with contextlib.closing(LedgerStore(None, config.fields.kinds, max_rows, Manifest())) as store:
        try:
            return _Player(config, LearningPipeline(config, store=store), on_scored).play(batches)
        except OSError as error:
            raise InputError(
                f"Pending transactions can't be kept in the temporary folder ({error.strerror}). "
                "Set TMPDIR to a folder with more room."
            ) from None


class _Player:
    def __init__(
        self, config: Config, pipeline: LearningPipeline, on_scored: Callable[[Batch], None] | None
    ) -> None:
        self._config, self._pipeline, self._on_scored = config, pipeline, on_scored
        # These grow in place, where joining a list of arrays would need twice the memory.
        self._scores, self._decisions, self._amounts = bytearray(), bytearray(), bytearray()
        self._keys, self._graded_keys, self._grades = bytearray(), bytearray(), bytearray()
        self._rules, self._shadowed = bytearray(), bytearray()
        self._rule_places = {rule.name: place for place, rule in enumerate(config.rules, 1)}
        self._drifts: list[int] = []
        self._n_blind, self._was_suspended, self._sample_share = 0, False, 1.0

    def play(self, batches: Iterable[tables.Batch]) -> Backtest:
        pipeline, config, schema = self._pipeline, self._config, self._config.fields
        schedule = Schedule() if config.labels else None
        with on_all_cores(*pipeline.models):
            # A made id can't be one of the file's, whose ids have no spaces around them.
            for batch in read_ahead(events(schema, batches, " ", schedule)):
                self._feed(batch)

        if (ledger := pipeline.ledger) and config.labels and schedule:
            pipeline.is_paused = True  # what is still due is graded, and not learned
            # No transaction moves the clock now, so those that come too late are put last.
            longest = config.labels.maturity if config.labels.missing == "ignore" else np.inf
            rest, is_in_time = list(schedule.rest()), pl.col("delay") <= longest
            for due in rest:
                self._feed(as_labels(schema, due.filter(is_in_time)))
            ledger.set_clock(ledger.now + config.labels.maturity + 1)
            self._learn(Batch.of(schema))
            for due in rest:
                self._feed(as_labels(schema, due.filter(~is_in_time)))

        labels, is_repeat = self._labels_by_row()
        run = Run(
            name=name_of(pipeline.model.parameters),
            labels=labels,
            scores=np.frombuffer(self._scores, np.float64),
            decisions=np.frombuffer(self._decisions, np.uint8),
            warmup=0,
            drifts=np.array(self._drifts, dtype=np.int64),
            model=pipeline.model,
            amounts=np.frombuffer(self._amounts, np.float64) if schema.amount else None,
            prices=config.prices,
            is_repeat=is_repeat,
            rule_decisions={rule.name: rule.decision for rule in config.rules},
            rules=np.frombuffer(self._rules, np.uint16) if config.rules else None,
            shadow=self._shadow(),
        )
        troubles = self._n_blind, self._was_suspended, self._sample_share
        return Backtest(run, pipeline.counts, is_repeat, *troubles)

    def _feed(self, batch: Batch) -> None:
        pipeline, step = self._pipeline, step_after(len(self._decisions))
        for start in range(0, batch.size, step):
            self._learn(batch.take(slice(start, start + step)))
            self._drifts += [len(self._decisions) - 1] * (
                pipeline.counts.drifts - len(self._drifts)
            )
            if pipeline.ledger and not pipeline.is_paused:
                status = pipeline.ledger.status()
                self._was_suspended |= status.is_suspended
                self._sample_share = min(self._sample_share, status.sample_share)

    def _learn(self, batch: Batch) -> None:
        for scored, grades, shadows in self._pipeline.learn(batch):
            if self._on_scored and scored.size:
                self._on_scored(scored)
            self._scores += scored.served["score"].tobytes()
            self._decisions += scored.served["decision"].tobytes()
            if self._config.fields.amount:
                self._amounts += amounts_in(scored.values, self._config.fields).tobytes()
            if self._rule_places:
                places, hits = np.zeros(scored.size, np.uint16), scored.served["rule"] != 0
                places[hits] = [self._rule_places[name] for name in scored.rules[hits]]
                self._rules += places.tobytes()
            if shadows is not None:
                self._shadowed += _as_shadowed(shadows).tobytes()
            self._keys += scored.keys.tobytes()
            self._n_blind += int(np.count_nonzero(scored.served["model_version"] == 0))
            self._graded_keys += grades["key"].tobytes()
            self._grades += grades["is_fraud"].tobytes()

    def _shadow(self) -> Shadow | None:
        if not (challenger := self._pipeline.challenger):
            return None
        name, rows = name_of(challenger.model.parameters), np.frombuffer(self._shadowed, SHADOWED)
        return Shadow(challenger.id, self._config.model.id, name, rows)

    def _labels_by_row(self) -> tuple[Labels, Flags]:
        """An id's first row has the last label that the id was graded by."""
        keys = np.frombuffer(self._keys, np.uint64)
        distinct, first_rows = np.unique(keys, return_index=True)
        labels, is_repeat = np.full(len(keys), UNLABELLED, np.int8), np.ones(len(keys), np.bool_)
        is_repeat[first_rows] = False
        graded, latest = np.unique(np.frombuffer(self._graded_keys, np.uint64)[::-1], True)
        rows = first_rows[distinct.searchsorted(graded)]
        labels[rows] = np.frombuffer(self._grades, np.int8)[::-1][latest]
        return labels, is_repeat


def _as_shadowed(shadows: Records) -> Records:
    rows = np.empty(len(shadows), SHADOWED)
    rows["score"] = np.where(shadows["model"] == NO_MODEL, np.nan, shadows["score"])
    rows["is_compared"] = shadows["number"] > 0
    for name in ("decision", "champions_decision"):
        rows[name] = shadows[name]
    return rows
