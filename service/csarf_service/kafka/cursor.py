"""A reader's place in one partition, and whether that partition is still the one it was."""

import logging
import time
from collections.abc import Callable
from typing import Literal

from confluent_kafka import KafkaError
from msgspec.structs import replace

from csarf_service.core.merge import Held
from csarf_service.core.messages import Partition, Position, Record
from csarf_service.kafka import errors
from csarf_service.kafka.losses import Losses
from csarf_service.kafka.offsets import name
from csarf_service.waiting import WaitReason

log = logging.getLogger(__name__)


State = Literal[
    "unplaced",  # the partition's ends have to be asked for
    "replaced",  # likewise, and the landmark was another record
    "parked",  # not being fetched
    "checking",  # being fetched from its landmark
    "reading",
    "at_end",
]
# From the old position and the topic's id, which is empty if it isn't known.
NextIncarnation = Callable[[Position, str], int]


class Cursor:
    def __init__(self, partition: Partition, position: Position) -> None:
        self.partition, self.position = partition, position
        self.state: State = "unplaced"
        self.heard_at = self.retry_at = 0.0
        self.failure: WaitReason | None = None  # until a fetch works again
        self._is_in_doubt = False
        self._n_skipped = self._known_end = 0

    @property
    def is_fetching(self) -> bool:
        return self.state in ("checking", "reading", "at_end")

    def is_of_another(self, topic_id: str) -> bool:
        return bool(topic_id) and self.position.topic_id not in ("", topic_id)

    def place(
        self, span: tuple[int, int], topic_id: str, losses: Losses, incarnation: NextIncarnation
    ) -> None:
        """Fit the position to the offsets that the partition has now."""
        position, (first, end) = self.position, span
        if self.state == "replaced" or position.offset > end or self.is_of_another(topic_id):
            if position.offset:
                losses.note_replaced(self.partition, position.offset)
            last_stamp = position.landmark[1] if position.landmark else position.skips_before
            if last_stamp > 1000 * time.time():  # a producer's mistake, which would skip all
                last_stamp = 0
            self.position = Position(first, None, incarnation(position, topic_id), last_stamp)
        elif position.offset < first:
            losses.note_gap(self.partition, position.offset, first)
            position.offset, position.landmark = first, None
        elif position.landmark and position.landmark[0] < first:
            position.landmark = None
        self.position.topic_id = topic_id or self.position.topic_id
        self.state, self._known_end = "parked", min(self._known_end, end)

    def start(self, now: float) -> int:
        """The offset to fetch from."""
        self.state, self.heard_at, self._is_in_doubt = "checking", now, False
        return self.position.landmark[0] if self.position.landmark else self.position.offset

    def doubt(self) -> None:
        """Have it check its landmark before it takes another record."""
        if self.state != "checking" and self.position.landmark:
            self._is_in_doubt = True

    def expect(self, end: int) -> None:
        """The broker has records up to there, though the client may not have heard of them yet."""
        self._known_end = end
        if self.state == "at_end" and end > self.position.offset:
            self.state, self.heard_at = "reading", time.monotonic()

    def fail(self, error: KafkaError) -> None:
        self.state = "unplaced"
        self.failure = errors.wait_reason(f"read {name(self.partition)}", error)

    def park(self) -> None:
        if self.is_fetching:
            self.state = "parked"

    def take(self, records: list[Record], now: float) -> list[Record]:
        """Those that come next. The position moves past them."""
        position, first, last = self.position, records[0], records[-1]
        if self._is_in_doubt:
            self.park()
        is_gapless = last.offset - position.offset + 1 == len(records)
        if not (self.state == "reading" and first.offset == position.offset and is_gapless):
            if len(records) > 1:
                return [taken for record in records for taken in self.take([record], now)]
            if not self._admits(first, now):
                return []
        position.offset, position.landmark = last.offset + 1, (last.offset, last.stamp)
        self.heard_at = now
        for record in records if position.incarnation else ():
            record.incarnation = position.incarnation
        return records

    def reach_end(self, offset: int, now: float) -> None:
        if not self.is_fetching:
            return
        if self.state == "checking" and offset < self.position.offset:
            self.state = "unplaced"
            return
        if offset < self._known_end:
            return
        # Transaction markers take offsets too, but are never delivered.
        self.position.offset = max(self.position.offset, offset)
        self.state, self.heard_at, self.failure = "at_end", now, None
        self._tell_of_skipped()

    def merged(self, held: Held | None) -> Position:
        """The position before the records that were read and not yet processed."""
        if not held:
            return replace(self.position)
        topic_id = self.position.topic_id if held.incarnation == self.position.incarnation else ""
        return Position(held.offset, (held.offset, held.stamp), held.incarnation, 0, topic_id)

    def _admits(self, record: Record, now: float) -> bool:
        position, landmark = self.position, self.position.landmark
        is_at_landmark = self.is_fetching and landmark and landmark[0] == record.offset
        if is_at_landmark and landmark != (record.offset, record.stamp):
            self.state = "replaced"
        if not self.is_fetching:
            return False
        self.failure = None
        if record.offset < position.offset:
            return False
        if 0 < record.stamp < position.skips_before:
            position.offset, self.heard_at = record.offset + 1, now
            self._n_skipped += 1
            return False
        self.state, position.skips_before = "reading", 0
        self._tell_of_skipped()
        return True

    def _tell_of_skipped(self) -> None:
        if self._n_skipped:
            log.warning(
                "Skipped %d records of %s, which are older than the last one that was read.",
                self._n_skipped,
                name(self.partition),
            )
            self._n_skipped = 0
