"""A scorer's job: score its share of the transactions, and commit what the broker has."""

import threading
import time

from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka import acls
from csarf_service.kafka.group_consumer import GroupConsumer
from csarf_service.kafka.topics import TOPICS_SECONDS, Topics
from csarf_service.kafka.writer import Writer
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Command
from csarf_service.worker.model_poller import ModelPoller
from csarf_service.worker.publisher import ScorePublisher
from csarf_service.worker.report import ModelView, Status

_COMMIT_SECONDS = 1


class ScorerJob:
    title = "Scoring from Kafka"

    def __init__(self, config: Config) -> None:
        self._config, self._pipeline, self._models = config, Pipeline(config), ModelPoller(config)
        self._topics = Topics(config.kafka)
        self._publisher = ScorePublisher(config, Writer(config.kafka))
        self._consumer = GroupConsumer(config.kafka, self._publisher.drain)
        self._topics_due = self._commit_due = 0.0
        self._viewed: ModelView | None = None
        # On a thread, so that a learner that hangs holds up no transaction.
        self._polling = threading.Thread(target=self._models.poll_forever, daemon=True)
        self._polling.start()

    def step(self) -> None:
        if not self._polling.is_alive():
            raise RuntimeError("The thread that fetches models has died.")
        if not (view := self._models.view):
            raise WaitReason("no_model", "There is no model yet.")
        if time.monotonic() >= self._topics_due:
            self._follow_topics()
        self._publisher.keep_up()
        if time.monotonic() >= self._commit_due:
            self._consumer.commit()
            self._commit_due = time.monotonic() + _COMMIT_SECONDS
        if records := self._consumer.read():
            self._publisher.send(self._pipeline.serve_records(view.model, records))

    def obey(self, command: Command) -> object:
        raise InputError("This is a scorer. Ask the learner.")

    def new_view(self) -> ModelView | None:
        before, self._viewed = self._viewed, self._models.view
        return None if self._viewed is before else self._viewed

    def status(self, wait_reason: WaitReason | None) -> Status:
        consumer = self._consumer
        return Status(
            self._pipeline.counts,
            consumer.lag(),
            consumer.losses,
            wait_reason,
            self._models.status,
            self._publisher.spool.n_lost,
        )

    def finish(self) -> None:
        self._publisher.finish()
        self._consumer.close()

    def _follow_topics(self) -> None:
        kafka = self._config.kafka
        partitions = self._topics.ensure(list(acls.topics(self._config, "scorer")))
        self._consumer.follow(partitions[kafka.transactions_topic])
        self._topics_due = time.monotonic() + TOPICS_SECONDS
