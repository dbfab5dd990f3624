"""Reading a share of the transactions, as a member of the scorers' consumer group."""

import logging
import time
from collections.abc import Callable, Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from csarf_service.config import Config
from csarf_service.core.messages import Partition, Position
from csarf_service.kafka import acls, clients, commits, errors, offsets
from csarf_service.kafka.cursor import Cursor
from csarf_service.kafka.handover import Handover
from csarf_service.kafka.periodic import Periodic
from csarf_service.kafka.reader import Prepare, Reader
from csarf_service.kafka.topic_ids import shared_incarnation
from csarf_service.kafka.topics import TOPICS_SECONDS, Topic
from csarf_service.waiting import WaitReason

_MEMBER = {
    # An added partition shows at a refresh, and the others hear of it at their next heartbeat.
    "topic.metadata.refresh.interval.ms": 3000,
    "heartbeat.interval.ms": 1000,
    "session.timeout.ms": 10_000,  # how long a killed scorer's partitions wait
}

log = logging.getLogger(__name__)


class GroupConsumer(Reader):
    """`drain` returns once the broker has the outputs of all that was read, or raises."""

    def __init__(self, config: Config, drain: Callable[[], None], prepare: Prepare) -> None:
        kafka = config.kafka
        self._config, self._drain = config, drain
        consumer = clients.consumer(kafka, kafka.scorers_group_id, **_MEMBER)
        super().__init__(kafka, consumer, shared_incarnation, prepare)
        self._handover = Handover(kafka, self._topics, self._spans)
        self._looks, self._has_joined = Periodic(self._look, TOPICS_SECONDS), False
        self._given: list[Partition] = []  # by the group, and without a cursor yet
        self._committed: dict[Partition, Position] = {}
        self._former: dict[Partition, Cursor] = {}
        self._group_error: KafkaError | None = None
        self._group_error_at = 0.0

    def follow_topics(self) -> None:
        name = self._config.kafka.transactions_topic
        if not self._has_joined:
            self._look()
            self._consumer.subscribe(
                [name], on_assign=self._take_up, on_revoke=self._hand_over, on_lost=self._forget
            )
            self._has_joined = True
        elif topic := self._looks.poll():
            self._ids.compare(name, topic.id, self._cursors.values())
        if self._given:
            self._make_cursors()

    def require_all_readable(self) -> None:
        self._looks.require_an_answer(since=self.heard_at)
        if self._group_error and self._group_error_at > self.heard_at:
            kafka = self._config.kafka
            action = f"read {kafka.transactions_topic!r} in the group {kafka.scorers_group_id!r}"
            raise errors.wait_reason(action, self._group_error)
        super().require_all_readable()

    def idle(self) -> None:
        """While it can't score. A member that doesn't poll holds up each rebalance for minutes."""
        self.pause()
        if self._has_joined:
            for message in self._consumer.consume(offsets.BATCH_RECORDS, 0):
                if message.error():
                    self._handle(message, time.monotonic())

    def commit(self, wait: bool = False) -> None:
        positions = {key: cursor.merged(None) for key, cursor in self._cursors.items()}
        if positions and positions != self._committed:
            self._drain()
            self._send(positions, wait)
            self._committed = positions

    def close(self) -> None:
        """Commits, and leaves the group so that the others needn't wait for a timeout."""
        super().close()
        self._handover.close()

    def _look(self) -> Topic:
        name = self._config.kafka.transactions_topic
        self._topics.ensure([t for t in acls.topics(self._config, "scorer") if t != name])
        return self._topics.look_at([name])[name]

    def _make_cursors(self) -> None:
        committed, new = self._handover.starts()
        if new and not committed and self._config.kafka.start == "latest":
            self._send(new, wait=True)  # or the other members would take theirs for added ones
        for key, position in (new | committed).items():
            former = self._former.get(key)
            if former and key in new and former.is_of_another(position.topic_id):
                position = former.position  # the offsets went with the old topic, and this tells
            if key in self._given:
                self._cursors[key] = Cursor(key, position)
        self._given = [key for key in self._given if key not in self._cursors]  # a broker may lag
        self._former = {key: self._former[key] for key in self._given if key in self._former}
        if new:
            self._send({key: c.position for key, c in self._cursors.items()}, wait=True)

    def _fetch(self, starts: Mapping[Partition, int]) -> None:
        """A member can only replace its whole assignment."""
        fetching = {key: cursor for key, cursor in self._cursors.items() if cursor.is_fetching}
        if starts or fetching.keys() != self._assigned:
            now = time.monotonic()
            self._consumer.assign([TopicPartition(*k, c.start(now)) for k, c in fetching.items()])
            self._assigned = set(fetching)

    def _handle(self, message: Message, now: float) -> None:
        error = message.error()
        assert error
        if error.code() == KafkaError._PARTITION_EOF:
            self._group_error = None
        elif offsets.partition_of(message) not in self._cursors:
            self._group_error, self._group_error_at = error, now
        super()._handle(message, now)

    def _send(self, positions: Mapping[Partition, Position], wait: bool) -> None:
        try:
            self._consumer.commit(offsets=commits.encode(positions), asynchronous=not wait)  # type: ignore[call-overload]
        except KafkaException as error:
            log.warning("No commit, so some may be scored twice: %s", error.args[0].str())

    def _take_up(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # until it is known where to start
        self._given, self._group_error = [(p.topic, p.partition) for p in partitions], None

    def _hand_over(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._committed = {}  # an earlier commit may have failed
        try:
            self.commit(wait=True)
        except WaitReason as wait_reason:
            log.warning("No commit, so some may be scored twice. %s", wait_reason.detail)
        self._forget(consumer, partitions)

    def _forget(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._former |= self._cursors
        self._cursors, self._assigned, self._given = {}, set(), []
