"""Looking at the broker without a trace: no topic made, no group joined, nothing committed."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

from confluent_kafka import KafkaError, TopicPartition
from pydantic import SecretStr

from csarf_service.config import Kafka
from csarf_service.core.messages import Partition, Record
from csarf_service.kafka import clients, errors, offsets
from csarf_service.kafka.group import Group
from csarf_service.kafka.topics import Topics
from csarf_service.waiting import WaitReason

_SAMPLE_SECONDS = 15
_TRIES, _PAUSE_SECONDS = 3, 1

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


def _patiently(
    ask: Callable[_Arguments, _Answer], *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Answer:
    """On a slow link the first try is spent on connecting, and the next finds that done."""
    for _ in range(_TRIES - 1):
        try:
            return ask(*args, **kwargs)
        except WaitReason as wait_reason:
            if wait_reason.cause != "broker_unreachable":
                raise
            time.sleep(_PAUSE_SECONDS)  # a broker that has just started refuses at once
    return ask(*args, **kwargs)


class Inspector:
    """Each method raises a WaitReason that names what is in the way."""

    def __init__(self, kafka: Kafka) -> None:
        client = kafka.client | {"allow.auto.create.topics": SecretStr("false")}
        self._kafka = kafka.model_copy(update={"client": client})
        self._topics = Topics(self._kafka)

    def partitions(self, topic: str, operations: Sequence[str]) -> list[Partition]:
        """Empty if the topic is missing."""
        numbers = _patiently(self._topics.partitions, topic)
        allowed = _patiently(self._topics.allowed_operations, topic) if numbers else None
        if allowed and (denied := [name for name in operations if name not in allowed]):
            raise WaitReason(
                "not_authorized",
                f"This client lacks an ACL to {' and '.join(denied).lower()} the topic {topic!r}.",
            )
        return [(topic, number) for number in numbers]

    def has_offsets(self, group: str, partitions: Sequence[Partition]) -> bool:
        with contextlib.closing(Group(self._kafka, group)) as asked:
            return bool(_patiently(asked.commits, partitions))

    def latest(self, partitions: Sequence[Partition], count: int) -> list[Record]:
        """About `count` records, shared among the partitions that have any."""
        consumer = clients.consumer(self._kafka, self._kafka.group_id)
        try:
            spans = {key: _patiently(offsets.span, consumer, key) for key in partitions}
            ends = {key: end for key, (first, end) in spans.items() if end > first}
            share = -(-count // max(len(ends), 1))
            starts = {key: max(spans[key][0], end - share) for key, end in ends.items()}
            consumer.assign([TopicPartition(*key, start) for key, start in starts.items()])
            outputs = self._kafka.scores_topic, self._kafka.served_topic
            records, deadline = [], time.monotonic() + _SAMPLE_SECONDS
            while ends:
                action = f"read {offsets.name(next(iter(ends)))}"
                if time.monotonic() > deadline:
                    raise WaitReason("broker_unreachable", f"Can't {action}: no answer.")
                for message in consumer.consume(count, offsets.WAIT_SECONDS):
                    key, error = offsets.partition_of(message), message.error()
                    if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                        continue  # reading doesn't need the group
                    if error and error.code() != KafkaError._PARTITION_EOF:
                        raise errors.wait_reason(action, error)
                    if error or (message.offset() or 0) >= ends.get(key, 0):
                        ends.pop(key, None)
                    else:
                        records += next(offsets.runs([message], time.time(), outputs))[1]
            return records
        finally:
            clients.close(consumer)
