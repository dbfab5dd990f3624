"""Filling the history from the worker's reports, and saving it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from csarf.modelfile.envelope import write_atomically
from csarf_service.api.backend import Backend
from csarf_service.api.insight import STALE_AFTER_SECONDS
from csarf_service.state.history import (
    HISTORY,
    HISTORY_FILE,
    Event,
    Figures,
    History,
    Point,
    SavedHistory,
    load_history,
)
from csarf_service.worker.report import LearnerStatus

_SAMPLE_SECONDS = 0.25
_SAVE_SECONDS, _SAVED_BYTES_A_SECOND = 5, 25_000  # a longer history is saved less often
_MOST_NAMES = 5
_SILENT = "worker_silent"

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """The counts are since this process started."""

    time: datetime
    generation: int
    transactions: int = 0
    alerts: int = 0
    trees_replaced: int = 0
    reloads: int = 0
    is_paused: bool = False
    is_drifting: bool = False
    drifting: tuple[str, ...] = ()  # the features, the most moved first
    wait: str | None = None


def events_between(before: Reading, now: Reading) -> Iterator[Event]:
    if now.trees_replaced > before.trees_replaced:
        yield Event(now.time, "trees_replaced", now.trees_replaced - before.trees_replaced)
    if now.generation > before.generation:
        yield Event(now.time, "rollback", now.generation - before.generation)
    if now.reloads > before.reloads:
        yield Event(now.time, "reload", now.reloads - before.reloads)
    if now.is_paused != before.is_paused:
        yield Event(now.time, "pause" if now.is_paused else "resume")
    if now.is_drifting and not before.is_drifting:
        yield Event(now.time, "input_drift", names=now.drifting[:_MOST_NAMES])
    if before.is_drifting and not now.is_drifting:
        yield Event(now.time, "input_drift_cleared")
    if now.wait and now.wait != before.wait:
        yield Event(now.time, "wait", names=(now.wait,))
    if before.wait and not now.wait:
        yield Event(now.time, "wait_ended", names=(before.wait,))


class Sampler:
    """It reads what the worker has already sent, and writes on a thread, so no request waits."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._folder = backend, backend.config.state.directory
        self.history = History()
        self._save_due, self._can_save = 0.0, True

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Entered once the worker has reported, and so holds the state folder's lock."""
        self.history, is_stopping = load_history(self._folder), asyncio.Event()
        task = asyncio.create_task(self._run(is_stopping))
        try:
            yield
        finally:
            is_stopping.set()
            await task

    async def _run(self, is_stopping: asyncio.Event) -> None:
        try:
            first = self._read()
            before = Reading(first.time, first.generation, is_paused=first.is_paused)
            self.history.note(Event(first.time, "start"))
            while not is_stopping.is_set():
                before = self._sample(before)
                if time.monotonic() >= self._save_due:
                    await asyncio.to_thread(self._write, self.history.save())
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(is_stopping.wait(), _SAMPLE_SECONDS)
            self._sample(before)
            await asyncio.to_thread(self._write, self.history.save())
        except Exception:
            log.exception("The history has stopped.")

    def _sample(self, before: Reading) -> Reading:
        now, quality = self._read(), self._backend.view.quality
        assert quality
        for event in events_between(before, now):
            self.history.note(event)
            if event.kind != "trees_replaced":
                self._save_due = 0.0
        n, n_alerts = now.transactions - before.transactions, now.alerts - before.alerts
        if n or now.wait != _SILENT:  # old figures would hide the gap
            counts = n, n_alerts, n_alerts / n if n else None
            trees = now.trees_replaced - before.trees_replaced
            figures = Figures.of(quality["recent"]), Figures.of(quality["all"])
            self.history.add(Point(min(before.time, now.time), now.time, *counts, trees, *figures))
        return now

    def _read(self) -> Reading:
        backend = self._backend
        view, status = backend.view, backend.worker.report.status
        assert isinstance(status.job, LearnerStatus)
        decisions = status.counts.served
        if not backend.tells_learner:
            decisions = decisions + backend.pipeline.counts.traffic.decisions
        is_silent = backend.worker.silent_seconds > STALE_AFTER_SECONDS
        cause = status.wait_reason.cause if status.wait_reason else None
        features = view.drift.features if view.drift else ()
        return Reading(
            time=datetime.now(UTC),
            generation=view.model.generation,
            transactions=int(decisions.sum()),
            alerts=int(decisions[1:].sum()),
            trees_replaced=int(status.counts.drifts),
            reloads=backend.reloads,
            is_paused=status.job.is_paused,
            is_drifting=bool(view.drift and view.drift.is_drifting),
            drifting=tuple(feature.name for feature in features if feature.is_drifting),
            wait=_SILENT if is_silent else cause,
        )

    def _write(self, saved: SavedHistory) -> None:
        data = HISTORY.seal(saved)
        self._save_due = time.monotonic() + max(_SAVE_SECONDS, len(data) / _SAVED_BYTES_A_SECOND)
        try:
            write_atomically(self._folder / HISTORY_FILE, data)
        except OSError as error:
            if self._can_save:
                log.warning("The history can't be saved, and is kept in memory: %s.", error)
            self._can_save = False
        else:
            self._can_save = True
