"""The learner's job: read, process, write, and now and then checkpoint, in that order."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from csarf.boosting.background import while_fits_are_overdue
from csarf.forest.summary import summarize
from csarf.profiles.changes import Cursor, Page
from csarf_service.config import Config
from csarf_service.core.challenger.stage import Challenger
from csarf_service.core.ledger.lookup import list_alerts, look_up
from csarf_service.kafka.registry import Registry
from csarf_service.kafka.source import KafkaSource
from csarf_service.kafka.writer import Writer
from csarf_service.state.folder import StateFolder
from csarf_service.state.profile_cache import PAGE
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import (
    Command,
    EmptySpool,
    FetchProfiles,
    FindErasure,
    ListAlerts,
    LookUp,
    Reload,
    Start,
)
from csarf_service.worker.operations import Operations
from csarf_service.worker.publisher import ScorePublisher
from csarf_service.worker.report import LearnerStatus, ModelView, ProfileStatus, Status

_OUTLIER_LOG_SECONDS = 10
_FIT_WAIT_LOG_SECONDS = 0.5
_ROWS_FOR_A_SCORER = 32_768

log = logging.getLogger(__name__)


class LearnerJob:
    title = "Learning"

    def __init__(
        self,
        config: Config,
        state: StateFolder,
        source: KafkaSource,
        writer: Writer,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_progress, self._fit_wait_seconds, self._waited_in_step = on_progress, 0.0, 0.0
        self._config, self._state, self._pipeline = config, state, state.pipeline
        self._source, self._publisher = source, ScorePublisher(config, writer)
        self._operations = Operations(config, self._pipeline, self._save)
        self._checkpoint_due = self._outliers_due = 0.0
        self._checkpointed_at, self._has_saved = time.time(), False
        self._n_jumps_told = self._n_outliers_told = 0
        self._viewed: object = None
        if (challenger := self._pipeline.challenger) and challenger.is_catching_up:
            log.info("Kafka waits while %r learns what the ledger keeps.", challenger.id)

    @classmethod
    def on_kafka(cls, start: Start, on_progress: Callable[[], None] = lambda: None) -> "LearnerJob":
        config, role, take_over = start
        state = StateFolder(config, on_progress)
        prepare = Registry(config, state.pipeline.decoder).fetch_for
        source = KafkaSource(config, role, state.id, state.positions, take_over, prepare)
        return cls(config, state, source, Writer(config.kafka), on_progress)

    def step(self) -> None:
        self._waited_in_step = 0.0
        with while_fits_are_overdue(self._note_fit_wait):
            self._step()

    def obey(self, command: Command) -> object:
        ledger = self._pipeline.ledger
        match command:
            case Reload(config):
                self._pipeline.reconfigure(config)
                self._operations.drop_export()  # scorers take the threshold from it
                self._viewed = None
            case LookUp(id_) if ledger:
                return look_up(ledger, id_)
            case ListAlerts() if ledger:
                return list_alerts(ledger, *command)
            case EmptySpool():
                self._publisher.empty_spool()
            case FindErasure(request):
                return self._state.forgotten.get(request)
            case FetchProfiles(cursor):
                return PAGE.seal(self.changed_profiles(cursor, _ROWS_FOR_A_SCORER))
            case _:
                return self._operations.obey(command)
        return None

    def changed_profiles(self, cursor: Cursor, most_rows: int) -> Page | None:
        enricher = self._pipeline.enricher
        return enricher.feed.page(cursor, most_rows) if enricher else None

    def new_view(self) -> ModelView | None:
        pipeline = self._pipeline
        caught_up_to = pipeline.challenger and pipeline.challenger.next_position
        progress = pipeline.counts.consumed, pipeline.generation, caught_up_to
        if progress == self._viewed:
            return None
        self._viewed = progress
        rules = pipeline.rule_tallies.of(rule.name for rule in pipeline.config.rules)
        records = pipeline.quality(), rules, pipeline.drift.report(), pipeline.comparison()
        return ModelView(pipeline.snapshot(), summarize(pipeline.model), *records)

    def status(self, wait_reason: WaitReason | None) -> Status:
        pipeline, source = self._pipeline, self._source
        ledger = pipeline.ledger.status() if pipeline.ledger else None
        job = LearnerStatus(
            self._checkpointed_at, pipeline.is_paused, ledger, self._fit_wait_seconds
        )
        lag, n_lost = source.lag(pipeline.merger.held()), self._publisher.spool.n_lost
        enricher = pipeline.enricher
        profiles = ProfileStatus.of(enricher.profiles, time.time()) if enricher else None
        return Status(pipeline.counts, lag, source.losses, wait_reason, job, n_lost, profiles)

    def finish(self) -> None:
        if self._source.partitions:
            self._publisher.finish()
            self._checkpoint()
            self._source.close()

    def _catch_up(self, challenger: Challenger) -> None:
        """A little in each step, so that reports, commands and checkpoints go on."""
        challenger.catch_up()
        self._has_saved = False
        if not challenger.is_catching_up:
            n_learned = sum(challenger.model.view().n_learned)
            log.info("%r has learned the ledger's %d examples.", challenger.id, n_learned)
            self._checkpoint_due = 0.0

    def _step(self) -> None:
        if self._source.follow_topics():
            self._checkpoint_due = 0.0  # or a crash would choose "latest" again, and skip
        self._publisher.keep_up()
        if time.monotonic() >= self._checkpoint_due or self._pipeline.erased:
            self._checkpoint()
        if (challenger := self._pipeline.challenger) and challenger.is_catching_up:
            self._catch_up(challenger)
            return
        self._state.require_room()
        records = self._source.read(self._pipeline.merger.held())
        self._publisher.send(self._pipeline.process(records, self._source.unread))
        self._tell_of_the_clock()
        self._source.require_all_readable()

    def _note_fit_wait(self, seconds: float) -> None:
        if self._waited_in_step <= _FIT_WAIT_LOG_SECONDS < self._waited_in_step + seconds:
            log.warning("Learning waits for the booster's fit. REST and scorers go on.")
        self._waited_in_step += seconds
        self._fit_wait_seconds += seconds
        self._on_progress()

    def _checkpoint(self) -> None:
        positions = self._source.positions(self._pipeline.merger.held())
        if not self._has_saved or self._pipeline.erased or positions != self._state.positions:
            self._save()
        self._checkpointed_at = time.time()
        self._operations.keep_version()
        # Kafka hears last, so it never claims more than is saved.
        self._source.commit(self._state.positions)
        self._checkpoint_due = time.monotonic() + self._config.state.checkpoint_seconds

    def _save(self) -> None:
        # No checkpoint may cover an output that the broker hasn't acknowledged.
        self._publisher.drain()
        if self._pipeline.erased:
            self._operations.drop_export()
        self._state.save(self._source.positions(self._pipeline.merger.held()))
        self._has_saved = True

    def _tell_of_the_clock(self) -> None:
        counts, ledger = self._pipeline.counts, self._pipeline.ledger
        n_outliers = counts.time_outliers - self._n_outliers_told
        if ledger and counts.clock_jumps > self._n_jumps_told:
            now = datetime.fromtimestamp(ledger.now, UTC).isoformat(timespec="seconds")
            log.warning("The transactions' times have jumped, and the clock followed to %s.", now)
            self._n_jumps_told = counts.clock_jumps
        if n_outliers and time.monotonic() >= self._outliers_due:
            log.warning(
                "Time outliers, over a day from the clock: %d. They didn't move it.", n_outliers
            )
            self._n_outliers_told = counts.time_outliers
            self._outliers_due = time.monotonic() + _OUTLIER_LOG_SECONDS
