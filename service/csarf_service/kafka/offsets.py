"""Asking the broker about offsets, and turning its messages into records."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from csarf_service.core.messages import Partition, Record
from csarf_service.kafka.clients import REQUEST_SECONDS
from csarf_service.kafka.errors import trying_to

GROUP_HEADER, _SCHEMA_HEADER = "group", "__value_schema_id"
BATCH_RECORDS = 2000
WAIT_SECONDS = 0.02  # `consume` waits all of this unless the batch fills


def span(consumer: Consumer, partition: Partition) -> tuple[int, int]:
    """Its first offset, and the one after its last."""
    with trying_to(f"read {name(partition)}"):
        try:
            return consumer.get_watermark_offsets(TopicPartition(*partition), REQUEST_SECONDS)
        except KafkaException as error:
            # Left alone, the client hears of an added partition or a new leader minutes later.
            consumer.list_topics(partition[0], REQUEST_SECONDS)
            if error.args[0].code() == KafkaError._TIMED_OUT:
                raise
        return consumer.get_watermark_offsets(TopicPartition(*partition), REQUEST_SECONDS)


def lag(consumer: Consumer, partition: Partition, offset: int) -> int:
    """As of the broker's last answer."""
    _, end = consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)
    return max(0, end - offset)


def partition_of(message: Message) -> Partition:
    return message.topic() or "", message.partition() or 0


def runs(
    messages: list[Message], now: float, outputs: Collection[str] = ()
) -> Iterator[tuple[Partition, list[Record], list[Message]]]:
    """Each stretch of one partition, as its records or as the messages that tell of errors.

    The writer's group is read only on the topics in `outputs`.
    """
    places = zip(map(Message.topic, messages), map(Message.partition, messages), strict=True)
    kinds, stop = zip(places, map(bool, map(Message.error, messages)), strict=True), 0
    for (_, error), same in groupby(kinds):
        run, stop = messages[stop : (end := stop + len(list(same)))], end
        key = partition_of(run[0])
        records = [] if error else _as_records(key, run, now)
        for record, message in zip(records, run, strict=False):
            if key[0] in outputs:
                record.group = _group_of(message)
            elif record.value and not record.value[0]:
                record.has_schema_header = _SCHEMA_HEADER in dict(message.headers() or ())
        yield key, records, run if error else []


def _group_of(message: Message) -> str | None:
    group = dict(message.headers() or ()).get(GROUP_HEADER)
    return group.decode(errors="replace") if isinstance(group, bytes) else None


def _as_records(partition: Partition, run: list[Message], now: float) -> list[Record]:
    stamps = list(map(itemgetter(1), map(Message.timestamp, run)))
    # Producers choose the timestamp, and may leave it out or get it wrong.
    times = [stamp / 1000 if 0 < stamp < 1000 * now else now for stamp in stamps]
    columns: list[Iterable[Any]] = [*map(repeat, partition), map(Message.offset, run), times]
    columns += map(Message.key, run), map(Message.value, run), repeat(0), stamps
    return list(map(Record, *columns))


def name(partition: Partition) -> str:
    return f"{partition[0]!r} [{partition[1]}]"
