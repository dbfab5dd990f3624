"""The learner's place in one partition, and whether that partition is still the one it was."""

import logging
import time
from typing import Literal

from confluent_kafka import KafkaError
from msgspec.structs import replace

from csarf_service.core.merge import Held
from csarf_service.core.messages import Partition, Position, Record
from csarf_service.kafka.losses import Losses
from csarf_service.kafka.offsets import name

# The client hides a topic's deletion. All that shows is its pause of half a second after an error.
_SUSPICIOUS_SILENCE_SECONDS = 0.4

log = logging.getLogger(__name__)


State = Literal[
    "unplaced",  # the partition's ends have to be asked for
    "replaced",  # likewise, and the landmark was another record
    "parked",  # not being fetched
    "checking",  # being fetched from its landmark
    "reading",
    "at_end",
]


class Cursor:
    def __init__(self, partition: Partition, position: Position) -> None:
        self.partition, self.position = partition, position
        self.state: State = "unplaced"
        self.heard_at = 0.0
        self.error: KafkaError | None = None  # until a fetch works again
        self._n_skipped = 0

    @property
    def is_fetching(self) -> bool:
        return self.state in ("checking", "reading", "at_end")

    def place(self, first: int, end: int, losses: Losses) -> None:
        """Fit the position to the offsets that the partition has now."""
        position = self.position
        if self.state == "replaced" or position.offset > end:
            losses.note_replaced(self.partition, position.offset)
            last_stamp = position.landmark[1] if position.landmark else position.skips_before
            if last_stamp > 1000 * time.time():  # a producer's mistake, which would skip all
                last_stamp = 0
            self.position = Position(first, None, position.incarnation + 1, last_stamp)
        elif position.offset < first:
            losses.note_gap(self.partition, position.offset, first)
            position.offset, position.landmark = first, None
        elif position.landmark and position.landmark[0] < first:
            position.landmark = None
        self.state = "parked"

    def start(self, now: float) -> int:
        """The offset to fetch from."""
        self.state, self.heard_at = "checking", now
        return self.position.landmark[0] if self.position.landmark else self.position.offset

    def take(self, records: list[Record], now: float) -> list[Record]:
        """Those that come next. The position moves past them."""
        position, first, last = self.position, records[0], records[-1]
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

    def reach_end(self, offset: int, since: float) -> None:
        """`since` is the earliest that the client can have heard of it."""
        if not self.is_fetching:
            return
        if self.state == "checking" and offset < self.position.offset:
            self.state = "unplaced"
            return
        # Transaction markers take offsets too, but are never delivered.
        self.position.offset = max(self.position.offset, offset)
        if self.state != "at_end":  # or a new topic's end would hide the silence before it
            self.heard_at = since
        self.state, self.error = "at_end", None
        self._tell_of_skipped()

    def merged(self, held: Held | None) -> Position:
        """The position before the records that were read and not yet processed."""
        if held:
            return Position(held.offset, (held.offset, held.stamp), held.incarnation)
        return replace(self.position)

    def _admits(self, record: Record, now: float) -> bool:
        position, landmark = self.position, self.position.landmark
        if (
            self.state == "at_end"
            and landmark
            and now - self.heard_at > _SUSPICIOUS_SILENCE_SECONDS
        ):
            self.state = "parked"
        elif (
            self.is_fetching
            and landmark
            and landmark[0] == record.offset
            and landmark[1] != record.stamp
        ):
            self.state = "replaced"
        if not self.is_fetching:
            return False
        self.error = None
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
