"""Reading a share of the transactions, as a member of the scorers' consumer group."""

import logging
import time
from collections.abc import Callable, Sequence

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from csarf_service.config import Kafka
from csarf_service.core.messages import Partition, Record
from csarf_service.kafka import clients, errors, offsets
from csarf_service.kafka.group import Group
from csarf_service.kafka.losses import Losses
from csarf_service.waiting import WaitReason

log = logging.getLogger(__name__)


class GroupConsumer:
    """`drain` returns once the broker has the outputs of all that was read, or raises."""

    def __init__(self, kafka: Kafka, drain: Callable[[], None]) -> None:
        self.losses = Losses()
        self._kafka, self._drain = kafka, drain
        self._consumer = clients.consumer(kafka, kafka.scorers_group_id)
        self._learner = Group(kafka, kafka.group_id)
        self._scorers = Group(kafka, kafka.scorers_group_id)
        self._numbers: Sequence[int] = ()
        self._next: dict[Partition, int] = {}
        self._has_uncommitted = self._is_unplaced = False
        self._last_error: KafkaError | None = None

    def follow(self, numbers: Sequence[int]) -> None:
        if not self._numbers:
            self._consumer.subscribe(
                [self._kafka.transactions_topic],
                on_assign=self._take_up,
                on_revoke=self._hand_over,
                on_lost=self._forget,
            )
        self._numbers = numbers

    def read(self) -> list[Record]:
        if self._is_unplaced:
            self._place()
        messages = self._consumer.consume(offsets.BATCH_RECORDS, offsets.WAIT_SECONDS)
        # After a rebalance within that call, each partition's owner chooses where to read from.
        ours = set() if self._is_unplaced else self._assigned()
        records = []
        for key, run, failures in offsets.runs(messages, time.time()):
            for error in filter(None, map(Message.error, failures)):
                self._handle(error)
            if run and key in ours:
                records += run
                self._next[key] = run[-1].offset + 1
        if records:
            self._has_uncommitted, self._last_error = True, None
        elif self._last_error:
            kafka = self._kafka
            action = f"read {kafka.transactions_topic!r} in the group {kafka.scorers_group_id!r}"
            raise errors.wait_reason(action, self._last_error)
        return records

    def commit(self, wait: bool = False) -> None:
        if self._has_uncommitted and self._next:
            self._drain()
            self._send(self._next, wait)
        self._has_uncommitted = False

    def lag(self) -> dict[str, int]:
        lag = sum(offsets.lag(self._consumer, key, offset) for key, offset in self._next.items())
        return {self._kafka.transactions_topic: lag}

    def close(self) -> None:
        """Commits, and leaves the group so that the others needn't wait for a timeout."""
        clients.close(self._consumer)
        self._learner.close()
        self._scorers.close()

    def _handle(self, error: KafkaError) -> None:
        if error.fatal():
            raise KafkaException(error)
        if error.code() == KafkaError._PARTITION_EOF:
            self._last_error = None
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:  # no commit yet, or one out of range
            self._is_unplaced = True
        else:
            self._last_error = error

    def _place(self) -> None:
        self.commit()
        ours = self._assigned()
        spans = {key: offsets.span(self._consumer, key) for key in ours}
        starts = self._first_offsets({key: end for key, (_, end) in spans.items()}) | self._next
        for key, (first, end) in spans.items():
            offset = starts.get(key, first)
            if offset < first:
                self.losses.note_gap(key, offset, first)
            elif offset > end:
                self.losses.note_replaced(key, offset)
            self._next[key] = offset if first <= offset <= end else first
        if ours:
            self._consumer.assign([TopicPartition(*key, self._next[key]) for key in ours])
        self._is_unplaced, self._has_uncommitted = False, True

    def _assigned(self) -> set[Partition]:
        return {(p.topic, p.partition) for p in self._consumer.assignment()}

    def _first_offsets(self, ends: dict[Partition, int]) -> dict[Partition, int]:
        """The group's own, or those of the single process that it replaces if they are later."""
        kafka = self._kafka
        partitions = [(kafka.transactions_topic, number) for number in self._numbers]
        starts = self._learner.offsets(partitions)
        if commits := self._scorers.offsets(partitions):
            # One past the end dates from before the topic was replaced.
            starts = {key: offset for key, offset in starts.items() if offset <= ends.get(key, 0)}
            return starts | {key: max(own, starts.get(key, 0)) for key, own in commits.items()}
        if not starts and kafka.start == "latest":
            starts = {key: offsets.span(self._consumer, key)[1] for key in partitions}
        if starts:  # for every partition, or the other members would take theirs for new ones
            self._send(starts, wait=True)
        return starts

    def _send(self, positions: dict[Partition, int], wait: bool) -> None:
        commits = [TopicPartition(*key, offset) for key, offset in positions.items()]
        try:
            self._consumer.commit(offsets=commits, asynchronous=not wait)  # type: ignore[call-overload]
        except KafkaException as error:
            log.warning("No commit, so some may be scored twice: %s", error.args[0].str())

    def _take_up(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._is_unplaced, self._last_error = bool(partitions), None

    def _hand_over(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._has_uncommitted = True  # an earlier commit may have failed
        try:
            self.commit(wait=True)
        except WaitReason as wait_reason:
            log.warning("No commit, so some may be scored twice. %s", wait_reason.detail)
        self._forget(consumer, partitions)

    def _forget(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._next.clear()
