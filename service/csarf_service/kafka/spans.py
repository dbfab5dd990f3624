"""Asking for partitions' first and last offsets, while another client fetches from them."""

import time
from collections.abc import Sequence

from confluent_kafka import KafkaError

from csarf_service.config import Kafka
from csarf_service.core.messages import Partition
from csarf_service.kafka import clients, errors, offsets
from csarf_service.waiting import WaitReason

Span = tuple[int, int]

_NO_LEADER = -1
_SILENT_LEADER_SECONDS = 10  # for which it isn't asked again, since reading waits each time


class Spans:
    """It has its own client. A broker answers a connection in order, and a fetch can wait there."""

    def __init__(self, kafka: Kafka) -> None:
        self.client = clients.consumer(kafka, kafka.group_id)
        self._silent: dict[int, tuple[float, WaitReason]] = {}  # by leader: until when, and why

    def of(self, partition: Partition) -> Span:
        while self.client.poll(0) is not None:  # or its events would pile up
            pass
        return offsets.span(self.client, partition)

    def of_each(self, topic: str, numbers: Sequence[int]) -> list[Span | WaitReason]:
        """A partition that can't be reached holds up no other."""
        with errors.trying_to(f"read {topic!r}"):
            found = self.client.list_topics(topic, clients.REQUEST_SECONDS).topics[topic].partitions
        return [self._ask((topic, n), found[n].leader if n in found else None) for n in numbers]

    def _ask(self, partition: Partition, leader: int | None) -> Span | WaitReason:
        started = time.monotonic()
        if leader == _NO_LEADER:
            error = KafkaError(KafkaError.LEADER_NOT_AVAILABLE)
            return errors.wait_reason(f"read {offsets.name(partition)}", error)
        if leader in self._silent and started < self._silent[leader][0]:
            return self._silent[leader][1]
        try:
            return self.of(partition)
        except WaitReason as raised:
            failure, now = WaitReason(*raised.args), time.monotonic()
        if leader is not None and now - started > 1:
            self._silent[leader] = now + _SILENT_LEADER_SECONDS, failure
        return failure
