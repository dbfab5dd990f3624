"""Reading partitions from known positions, for the learner and the scorers alike."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from csarf.engine.join.merge import LOOKAHEAD
from csarf_service.config import Kafka
from csarf_service.core.merge import Held
from csarf_service.core.messages import Partition, Record
from csarf_service.kafka import clients, errors, offsets
from csarf_service.kafka.cursor import Cursor, NextIncarnation
from csarf_service.kafka.losses import Losses
from csarf_service.kafka.spans import Spans
from csarf_service.kafka.topic_ids import TopicIds
from csarf_service.kafka.topics import Topics
from csarf_service.waiting import WaitReason

# Called before records are taken. While it raises a WaitReason, the positions stay before them.
Prepare = Callable[[Sequence[Record]], None]

_MOST_HELD_RECORDS = 200_000  # read ahead of other partitions, in all
_MOST_HELD_BYTES = 128 * 2**20
_RETRY_SECONDS = 1
_SILENT_SECONDS = 15
_IDLE_SECONDS = 30  # a fetch that keeps failing looks idle


class Reader:
    def __init__(
        self,
        kafka: Kafka,
        consumer: Consumer,
        incarnation: NextIncarnation,
        prepare: Prepare,
    ) -> None:
        self.losses, self.heard_at = Losses(), 0.0  # when the last record came
        self._consumer, self._topics = consumer, Topics(kafka)
        self._ids, self._outputs = TopicIds(self._topics), [kafka.served_topic]
        self._incarnation, self._prepare = incarnation, prepare
        self._spans = Spans(kafka)
        self._cursors: dict[Partition, Cursor] = {}
        self._assigned: set[Partition] = set()
        self._unprepared: list[Record] = []

    @property
    def unread(self) -> set[Partition]:
        return {key for key, cursor in self._cursors.items() if cursor.state != "at_end"}

    def read(self, held: Mapping[Partition, Held]) -> list[Record]:
        """The next records. Partitions that are far ahead of the rest are left to wait."""
        if self._unprepared:
            self._prepare(self._unprepared)
            self._unprepared = []
        self._steer(held)
        messages = self._consumer.consume(offsets.BATCH_RECORDS, offsets.WAIT_SECONDS)
        runs, now = list(offsets.runs(messages, time.time(), self._outputs)), time.monotonic()
        for topic in {key[0] for key, run, _ in runs if run}:
            self._ids.before_taking(topic, self._cursors.values(), now)
            self.heard_at = now
        fetched = [record for _, run, _ in runs for record in run]
        try:
            self._prepare(fetched)
        except WaitReason:
            self._unprepared = fetched
            self.pause()
            raise
        records = []
        for key, run, failures in runs:
            for message in failures:
                self._handle(message, now)
            if run and (cursor := self._cursors.get(key)):
                records += cursor.take(run, now)
        if len(messages) < offsets.BATCH_RECORDS:  # or an answer may be further back in the queue
            self._note_ends(now)
            self._recheck_the_quiet(now)
        return records

    def pause(self) -> None:
        """Until the next `read`, which fetches again whatever wasn't taken."""
        for cursor in self._cursors.values():
            cursor.park()
        self._fetch({})

    def require_all_readable(self) -> None:
        for cursor in self._cursors.values():
            if cursor.failure and cursor.state != "parked":  # which has records in hand
                raise WaitReason(*cursor.failure.args)

    def lag(self, held: Mapping[Partition, Held]) -> dict[str, int]:
        """Records not processed yet, by topic."""
        lag = dict.fromkeys((topic for topic, _ in self._cursors), 0)
        for key, cursor in self._cursors.items():
            lag[key[0]] += offsets.lag(self._consumer, key, cursor.merged(held.get(key)).offset)
        return lag

    def close(self) -> None:
        clients.close(self._consumer, self._spans.client)

    def _steer(self, held: Mapping[Partition, Held]) -> None:
        n_cursors = max(len(self._cursors), 1)
        most_records = max(offsets.BATCH_RECORDS, _MOST_HELD_RECORDS // n_cursors)
        fullness = {
            key: max(
                waiting.n_records / most_records, waiting.n_bytes * n_cursors / _MOST_HELD_BYTES
            )
            for key, waiting in held.items()
            if waiting.n_records > LOOKAHEAD  # which the merge needs, however large they are
        }
        for key in fullness:
            if fullness[key] > 1 and key in self._cursors:
                self._cursors[key].park()
        self._fetch({})
        unplaced = [c for c in self._cursors.values() if c.state in ("unplaced", "replaced")]
        due = [cursor for cursor in unplaced if time.monotonic() >= cursor.retry_at]
        for topic in {cursor.partition[0] for cursor in due}:
            self._place(topic, [cursor for cursor in due if cursor.partition[0] == topic])
        parked = (key for key, cursor in self._cursors.items() if cursor.state == "parked")
        now = time.monotonic()
        self._fetch({k: self._cursors[k].start(now) for k in parked if fullness.get(k, 0) < 0.5})

    def _place(self, topic: str, cursors: Sequence[Cursor]) -> None:
        topic_id = self._ids.current(topic)
        spans = self._spans.of_each(topic, [cursor.partition[1] for cursor in cursors])
        if not all(isinstance(span, WaitReason) for span in spans):
            # Otherwise the client that fetches hears of a new partition minutes later.
            with errors.trying_to(f"read {topic!r}"):
                self._consumer.list_topics(topic, clients.REQUEST_SECONDS)
        if self._ids.current(topic) not in (topic_id, ""):
            return  # the spans may be of either topic
        for cursor, span in zip(cursors, spans, strict=True):
            if isinstance(span, WaitReason):
                cursor.failure, cursor.retry_at = span, time.monotonic() + _RETRY_SECONDS
            else:
                cursor.place(span, topic_id, self.losses, self._incarnation)

    def _fetch(self, starts: Mapping[Partition, int]) -> None:
        """Start these, and stop those whose cursors no longer fetch.

        The client's `pause` won't do: `resume` can skip what was fetched but never consumed.
        """
        fetching = {key for key, cursor in self._cursors.items() if cursor.is_fetching}
        if stops := self._assigned - fetching:
            self._consumer.incremental_unassign([TopicPartition(*key) for key in stops])
        if starts:
            self._consumer.incremental_assign([TopicPartition(*k, at) for k, at in starts.items()])
        self._assigned = fetching

    def _handle(self, message: Message, now: float) -> None:
        cursor, error = self._cursors.get(offsets.partition_of(message)), message.error()
        assert error
        if error.fatal():
            raise KafkaException(error)
        if not (cursor and cursor.is_fetching):
            return
        if error.code() == KafkaError._PARTITION_EOF:
            cursor.reach_end(message.offset() or 0, now)
            return
        if error.code() in errors.POSITION_ERRORS:  # which `place` will name
            cursor.state = "unplaced"
        else:
            cursor.fail(error)

    def _note_ends(self, now: float) -> None:
        """The client tells of an end only one fetch later, and the merge would wait for that."""
        reading = [TopicPartition(*key) for key, c in self._cursors.items() if c.state == "reading"]
        for place in self._consumer.position(reading) if reading else ():
            cursor = self._cursors[key := (place.topic, place.partition)]
            offset = max(cursor.position.offset, place.offset)  # which is past any marker
            if not offsets.lag(self._consumer, key, offset):
                cursor.reach_end(offset, now)

    def _recheck_the_quiet(self, now: float) -> None:
        idle = None
        for cursor in self._cursors.values():
            silence = now - cursor.heard_at
            if cursor.state == "at_end" and silence > _IDLE_SECONDS:
                idle = cursor
            elif cursor.state in ("checking", "reading") and silence > _SILENT_SECONDS:
                cursor.fail(KafkaError(KafkaError._TIMED_OUT, "no answer"))
        if idle:  # one at a time, since asking can take seconds
            idle.heard_at = now
            with contextlib.suppress(WaitReason):
                if self._spans.of(idle.partition)[1] == idle.position.offset:
                    return
            idle.park()
