"""Where the reading of transactions goes on, when it passes between scorers or roles."""

from typing import NamedTuple

from csarf_service.config import Kafka
from csarf_service.core.messages import Partition, Position
from csarf_service.kafka.group import Group
from csarf_service.kafka.spans import Spans
from csarf_service.kafka.topic_ids import incarnation_of
from csarf_service.kafka.topics import Topics


class Starts(NamedTuple):
    committed: dict[Partition, Position]
    new: dict[Partition, Position]  # the partitions that neither group has read


class Handover:
    def __init__(self, kafka: Kafka, topics: Topics, spans: Spans) -> None:
        self._kafka, self._topics, self._spans = kafka, topics, spans
        self._learner = Group(kafka, kafka.group_id)
        self._scorers = Group(kafka, kafka.scorers_group_id)

    def starts(self) -> Starts:
        """For every partition of the transactions."""
        name = self._kafka.transactions_topic
        has_scored = self._has_scored()  # first, since a scorer commits before it scores
        topic = self._topics.look_at([name])[name]
        keys = [(name, number) for number in topic.partitions]
        committed = self._later_positions(keys)
        # Offsets that were read before are gone, so ids made from offsets may have been used.
        is_again = has_scored and topic.id and not committed
        incarnation = incarnation_of(topic.id) if is_again else 0
        incarnation = max([incarnation, *(at.incarnation for at in committed.values())])
        # A partition that was added later holds nothing from before the start.
        starts_at_end = self._kafka.start == "latest" and not committed
        new = {}
        for key in set(keys) - committed.keys():
            first, end = self._spans.of(key)
            new[key] = Position(end if starts_at_end else first, None, incarnation, 0, topic.id)
        return Starts(committed, new)

    def close(self) -> None:
        self._learner.close()
        self._scorers.close()

    def _later_positions(self, keys: list[Partition]) -> dict[Partition, Position]:
        """The scorers' own, or those of a single process if they are later."""
        positions = {key: commit.position for key, commit in self._scorers.commits(keys).items()}
        for key, commit in self._learner.commits(keys).items():
            own, offset = positions.get(key), commit.position.offset
            # One past the end dates from before the topic was replaced.
            if not own or own.offset < offset <= self._spans.of(key)[1]:
                positions[key] = commit.position
        return positions

    def _has_scored(self) -> bool:
        topic = self._kafka.scores_topic
        spans = (self._spans.of((topic, n)) for n in self._topics.partitions(topic))
        return any(end for _, end in spans)
