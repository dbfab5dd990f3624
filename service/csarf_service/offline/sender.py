"""Producing messages at a rate, and making sure that they arrived."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka import Message as Delivery

from csarf_service.config import Kafka
from csarf_service.kafka import errors
from csarf_service.kafka.producer import RestartingProducer
from csarf_service.kafka.topics import Topics
from csarf_service.offline.sources import Message
from csarf_service.waiting import WaitReason

_DELIVERY_MS = 30_000


def paced(messages: Iterable[Message], rate: float) -> Iterator[Message]:
    """At most `rate` transactions a second, or all at once for 0. A stall is not made up for."""
    due = time.monotonic()
    for message in messages:
        yield message
        if rate and not message.is_label:
            now = time.monotonic()
            due = max(due, now - 0.1) + 1 / rate
            if due - now > 0.005:
                time.sleep(due - now)


def send(kafka: Kafka, messages: Iterable[Message]) -> Counter[str]:
    """Returns the counts by topic, once the broker has them all. Raises a WaitReason otherwise."""
    failures: list[KafkaError] = []

    def on_failure(error: KafkaError, _: Delivery) -> None:
        failures.append(error)

    topics = Topics(kafka)
    producer = RestartingProducer(kafka, on_failure, **{"message.timeout.ms": _DELIVERY_MS})
    counts: Counter[str] = Counter()
    for message in messages:
        topic = kafka.labels_topic if message.is_label else kafka.transactions_topic
        if topic not in counts:
            topics.ensure([topic])
        counts[topic] += 1
        while not failures:
            try:
                producer.produce(topic, message.value, message.key, partition=message.partition)
                break
            except BufferError:
                time.sleep(0.02)
                producer.poll()
            except KafkaException as error:
                failures.append(error.args[0])
        producer.poll()
        if failures:
            break
    producer.flush(math.inf)  # each message has its own timeout
    if failures:
        raise WaitReason(
            "undelivered_outputs",
            f"{len(failures):,} of the first {counts.total():,} messages didn't reach "
            f"{' or '.join(map(repr, counts))}, and no more were sent: "
            f"{failures[0].str().rstrip('.')}.{errors.remedy(failures[0])}",
        )
    return counts
