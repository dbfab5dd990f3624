"""Asking the broker about offsets, and turning its messages into records."""

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from csarf_service.core.messages import Partition, Record
from csarf_service.kafka.clients import REQUEST_SECONDS
from csarf_service.kafka.errors import trying_to

BATCH_RECORDS = 2000
WAIT_SECONDS = 0.02  # `consume` waits all of this unless the batch fills


def span(consumer: Consumer, partition: Partition) -> tuple[int, int]:
    """Its first offset, and the one after its last."""
    with trying_to(f"read {name(partition)}"):
        try:
            return consumer.get_watermark_offsets(TopicPartition(*partition), REQUEST_SECONDS)
        except KafkaException as error:
            if error.args[0].code() != KafkaError._UNKNOWN_PARTITION:
                raise
        # Left alone, the client hears of an added partition only minutes later.
        consumer.list_topics(partition[0], REQUEST_SECONDS)
        return consumer.get_watermark_offsets(TopicPartition(*partition), REQUEST_SECONDS)


def lag(consumer: Consumer, partition: Partition, offset: int) -> int:
    """As of the broker's last answer."""
    _, end = consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)
    return max(0, end - offset)


def partition_of(message: Message) -> Partition:
    return message.topic() or "", message.partition() or 0


def to_record(message: Message, now: float) -> Record:
    _, stamp = message.timestamp()
    # Producers choose the timestamp, and may leave it out or get it wrong.
    timestamp = stamp / 1000 if 0 < stamp < 1000 * now else now
    return Record(
        message.topic() or "",
        message.partition() or 0,
        message.offset() or 0,
        timestamp,
        message.key(),
        message.value(),
        0,
        stamp,
    )


def name(partition: Partition) -> str:
    return f"{partition[0]!r} [{partition[1]}]"
