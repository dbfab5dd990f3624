"""A scorer's job: score its share of the transactions, and commit what the broker has."""

import time

from csarf.errors import InputError
from csarf.profiles.changes import Cursor, Page
from csarf_service.config import Config
from csarf_service.core.enrich import new_replica
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka.group_consumer import GroupConsumer
from csarf_service.kafka.registry import Registry
from csarf_service.kafka.writer import Writer
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Command, Reload
from csarf_service.worker.model_poller import ModelPoller
from csarf_service.worker.polling import start_polling
from csarf_service.worker.profile_poller import ProfilePoller
from csarf_service.worker.publisher import ScorePublisher
from csarf_service.worker.report import ModelView, Status

_COMMIT_SECONDS = 1


class ScorerJob:
    title = "Scoring from Kafka"

    def __init__(self, config: Config) -> None:
        self._replica = new_replica(config)
        self._pipeline, self._models = Pipeline(config, self._replica), ModelPoller(config)
        self._profiles = ProfilePoller(config, self._replica) if self._replica else None
        self._publisher = ScorePublisher(config, Writer(config.kafka))
        prepare = Registry(config, self._pipeline.decoder).fetch_for
        self._consumer = GroupConsumer(config, self._publisher.drain, prepare)
        self._commit_due = 0.0
        self._viewed: ModelView | None = None
        self._threads = [start_polling(self._models.poll, self._models.seconds, "Models")]
        if profiles := self._profiles:
            self._threads.append(start_polling(profiles.poll, profiles.seconds, "Profiles"))

    def step(self) -> None:
        for thread in self._threads:
            if not thread.is_alive():
                raise RuntimeError(f"The thread that fetches {thread.name} has died.")
        if not (view := self._view()):
            lack = "The profiles haven't come" if self._models.view else "There is no model"
            raise WaitReason("no_model", f"{lack} yet.")
        try:
            self._consumer.follow_topics()
            self._publisher.keep_up()
            if time.monotonic() >= self._commit_due:
                self._consumer.commit()
                self._commit_due = time.monotonic() + _COMMIT_SECONDS
            records = self._consumer.read({})
        except WaitReason:
            self._consumer.idle()
            raise
        if records:
            self._publisher.send(self._pipeline.serve_records(view.model, records))
        else:  # or one partition that can't be read would slow the rest
            self._consumer.require_all_readable()

    def obey(self, command: Command) -> object:
        if not isinstance(command, Reload):
            raise InputError("This is a scorer. Ask the learner.")
        self._pipeline.reconfigure(command.config)
        return None

    def new_view(self) -> ModelView | None:
        before, self._viewed = self._viewed, self._view()
        return None if self._viewed is before else self._viewed

    def changed_profiles(self, cursor: Cursor, most_rows: int) -> Page | None:
        if not self._replica:
            return None
        with self._replica.lock:
            return self._replica.feed.page(cursor, most_rows)

    def status(self, wait_reason: WaitReason | None) -> Status:
        consumer = self._consumer
        return Status(
            self._pipeline.counts,
            consumer.lag({}),
            consumer.losses,
            wait_reason,
            self._models.status,
            self._publisher.spool.n_lost,
            self._profiles.status if self._profiles else None,
        )

    def finish(self) -> None:
        self._publisher.finish()
        self._consumer.close()

    def _view(self) -> ModelView | None:
        """Without its profiles, a model would take every card for a new one."""
        return self._models.view if not self._profiles or self._profiles.is_ready else None
