"""Taking labels from REST to Kafka, and waiting until the broker has them."""

import asyncio
import time
from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Message

from csarf_service.config import Kafka
from csarf_service.kafka import errors
from csarf_service.kafka.producer import RestartingProducer
from csarf_service.waiting import WaitReason

_DELIVERY_SECONDS = 5


class LabelPublisher:
    def __init__(self, kafka: Kafka) -> None:
        self._topic = kafka.labels_topic
        timeout = {"message.timeout.ms": 1000 * _DELIVERY_SECONDS}
        self._producer = RestartingProducer(kafka, None, **timeout)

    async def deliver(self, labels: Sequence[tuple[str, bytes]]) -> None:
        """After a WaitReason some may have arrived. Sending all of them again does no harm."""
        reports: list[KafkaError | None] = []

        def note(error: KafkaError | None, _: Message) -> None:
            reports.append(error)

        action, deadline = f"write to {self._topic!r}", time.monotonic() + 2 * _DELIVERY_SECONDS
        try:
            for id_, value in labels:
                self._producer.produce(self._topic, value, id_, on_delivery=note)
            while len(reports) < len(labels) and time.monotonic() < deadline:
                await asyncio.sleep(0.005)
                self._producer.poll()
        except BufferError:
            raise WaitReason(
                "undelivered_outputs", f"Can't {action}: too many labels wait."
            ) from None
        except KafkaException as error:
            raise errors.wait_reason(action, error.args[0]) from None
        if failure := next(filter(None, reports), None):
            raise errors.wait_reason(action, failure)
        if len(reports) < len(labels):
            raise WaitReason("undelivered_outputs", f"Can't {action}: no answer from the broker.")
