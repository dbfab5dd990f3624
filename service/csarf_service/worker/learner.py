"""The learner's job: read, process, write, and now and then checkpoint."""

import contextlib
import time
from collections.abc import Callable

from csarf.forest.summary import summarize
from csarf_service.core.late import LateLabels
from csarf_service.core.messages import Partition
from csarf_service.kafka import clients
from csarf_service.kafka.group import Group
from csarf_service.kafka.lease import LearnerLease
from csarf_service.kafka.reader import Reader
from csarf_service.kafka.topics import TOPICS_SECONDS, Topics
from csarf_service.kafka.writer import Writer
from csarf_service.state.folder import StateFolder
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Command, Start
from csarf_service.worker.operations import Operations
from csarf_service.worker.report import LearnerStatus, ModelView, Status


class Learning:
    title = "Learning"

    def __init__(self, start: Start, on_progress: Callable[[], None] | None = None) -> None:
        self._config, self._role, take_over = start
        kafka = self._config.kafka
        self._state = StateFolder(self._config, self._role, on_progress)
        self._pipeline = self._state.pipeline
        if self._role == "learner":  # the scorers read on from there
            self._state.positions.pop(kafka.transactions_topic, None)
        self._consumer = clients.consumer(kafka, kafka.group_id)
        self._topics, self._writer = Topics(kafka), Writer(kafka)
        self._reader = Reader(self._consumer, self._state.positions)
        self._group = Group(kafka, kafka.group_id)
        self._scorers: Group | None = None  # only while taking over from them
        self._lease = LearnerLease(self._consumer, self._group, self._state.id, take_over)
        self._operations = Operations(self._config, self._pipeline, self._save)
        self._partitions: list[Partition] = []
        self._topics_due = self._checkpoint_due = 0.0
        self._checkpointed_at, self._has_saved = time.time(), False
        self._viewed: object = None

    def step(self) -> None:
        if time.monotonic() >= self._topics_due:
            self._follow_topics()
        if time.monotonic() >= self._checkpoint_due:
            self._checkpoint()
        self._writer.keep_up()
        self._state.require_room()
        records = self._reader.read(self._pipeline.merger.held())
        self._writer.send(self._pipeline.process(records, self._reader.unread))
        self._reader.require_all_readable()

    def obey(self, command: Command) -> object:
        return self._operations.obey(command)

    def new_view(self) -> ModelView | None:
        pipeline = self._pipeline
        progress = pipeline.counts.consumed, pipeline.agenda.generation
        if progress == self._viewed:
            return None
        self._viewed = progress
        return ModelView(pipeline.edition(), summarize(pipeline.model), pipeline.quality())

    def status(self, wait_reason: WaitReason | None) -> Status:
        pipeline = self._pipeline
        labels = pipeline.labels.status() if isinstance(pipeline.labels, LateLabels) else None
        job = LearnerStatus(self._checkpointed_at, pipeline.agenda.is_paused, labels)
        lag = self._reader.lag(pipeline.merger.held())
        return Status(pipeline.counts, lag, self._reader.losses, wait_reason, job)

    def finish(self) -> None:
        if self._partitions:
            self._checkpoint()
            clients.close(self._consumer)
            self._group.close()

    def _follow_topics(self) -> None:
        kafka = self._config.kafka
        inputs = self._topics.ensure(self._input_topics())
        self._topics.ensure([kafka.scores_topic, kafka.dead_letters_topic])
        partitions = [(topic, number) for topic, numbers in inputs.items() for number in numbers]
        self._lease.check(partitions)
        had_scorers = self._reader.knows(kafka.served_topic)
        if self._role == "all" and had_scorers and not self._reader.knows(kafka.transactions_topic):
            theirs = [key for key in partitions if key[0] == kafka.transactions_topic]
            self._scorers = self._scorers or Group(kafka, kafka.scorers_group_id)
            own, scorers = self._group.offsets(theirs), self._scorers.offsets(theirs)
            self._scorers.close()
            self._scorers = None
            self._reader.start_at(
                {key: max(own.get(key, 0), scorers.get(key, 0)) for key in own | scorers}
            )
        for topic, numbers in inputs.items():
            if self._reader.follow(topic, numbers, starts_at_end=kafka.start == "latest"):
                self._checkpoint_due = 0.0  # or a crash would choose "latest" again, and skip
        self._partitions, self._topics_due = partitions, time.monotonic() + TOPICS_SECONDS

    def _input_topics(self) -> list[str]:
        kafka, has_labels = self._config.kafka, self._config.labels is not None
        is_read = {
            kafka.transactions_topic: self._role == "all",
            kafka.served_topic: self._role == "learner"
            or has_labels
            or self._reader.knows(kafka.served_topic),
            kafka.labels_topic: has_labels,
        }
        return [topic for topic in is_read if is_read[topic]]

    def _checkpoint(self) -> None:
        if (
            not self._has_saved
            or self._reader.positions(self._pipeline.merger.held()) != self._state.positions
        ):
            self._save()
        self._checkpointed_at = time.time()
        self._operations.keep_version()
        # Kafka hears last, so it never claims more than is saved.
        with contextlib.suppress(WaitReason):
            self._lease.renew(self._partitions, self._state.positions)
        self._checkpoint_due = time.monotonic() + self._config.state.checkpoint_seconds

    def _save(self) -> None:
        # No checkpoint may cover an output that the broker hasn't acknowledged.
        self._writer.drain()
        self._state.save(self._reader.positions(self._pipeline.merger.held()))
        self._has_saved = True
