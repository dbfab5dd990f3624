"""Noticing that a topic was deleted and created again, which the client hides."""

import zlib
from collections.abc import Collection

from csarf_service.core.messages import Position
from csarf_service.kafka.cursor import Cursor
from csarf_service.kafka.topics import Topics

# All that shows of a deletion is the client's pause of half a second after an error.
_SUSPICIOUS_SILENCE_SECONDS = 0.4


class TopicIds:
    """Kafka gives each new topic a new id. Where a broker has none, landmarks tell."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._heard_at: dict[str, float] = {}
        self._seen: dict[str, list[str]] = {}

    def current(self, topic: str) -> str:
        return self._latest(topic, self._topics.id_of(topic))

    def before_taking(self, topic: str, cursors: Collection[Cursor], now: float) -> None:
        """Records have come. After a silence of the whole topic, they may be a new topic's."""
        if now - self._heard_at.get(topic, 0) > _SUSPICIOUS_SILENCE_SECONDS:
            topic_id = self.current(topic)
            for cursor in cursors:
                if cursor.partition[0] == topic and not (topic_id and cursor.position.topic_id):
                    cursor.doubt()
            self.compare(topic, topic_id, cursors)
        self._heard_at[topic] = now

    def compare(self, topic: str, topic_id: str, cursors: Collection[Cursor]) -> None:
        topic_id = self._latest(topic, topic_id)
        for cursor in cursors:
            is_new = topic_id not in ("", cursor.position.topic_id)
            if cursor.partition[0] == topic and is_new and cursor.state != "replaced":
                cursor.state = "unplaced"

    def _latest(self, topic: str, topic_id: str) -> str:
        """A broker that lags may still give an earlier id."""
        seen = self._seen.setdefault(topic, [])
        if topic_id and topic_id not in seen:
            seen.append(topic_id)
        return topic_id and seen[-1]


def counted_incarnation(position: Position, topic_id: str) -> int:
    return position.incarnation + 1


def shared_incarnation(position: Position, topic_id: str) -> int:
    is_new_topic = topic_id and position.topic_id not in ("", topic_id)
    return incarnation_of(topic_id) if is_new_topic else position.incarnation + 1


def incarnation_of(topic_id: str) -> int:
    """One on which scorers agree, though Kafka deletes a group's offsets with their topic."""
    return 1000 + zlib.crc32(topic_id.encode())  # clear of those that were counted
