"""Writing what REST served to Kafka, in the background and without ever holding up a request."""

import logging
import time
from collections.abc import Sequence

import msgspec
from confluent_kafka import KafkaError, KafkaException

from csarf_service.config import Kafka
from csarf_service.core.messages import Score
from csarf_service.kafka.producer import RestartingProducer

_BUFFER = {
    "queue.buffering.max.messages": 100_000,
    "queue.buffering.max.kbytes": 65_536,
    "message.timeout.ms": 0,
}
_WARNING_SECONDS = 60

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, kafka: Kafka) -> None:
        self.n_dropped = 0
        self._kafka = kafka
        self._producer = RestartingProducer(kafka, self._on_failure, **_BUFFER)
        self._warning_due = 0.0

    def record(self, scores: Sequence[Score], served: Sequence[tuple[str, bytes]]) -> None:
        for id_, value in served:
            self._produce(self._kafka.served_topic, value, id_)
        for score in scores:
            self._produce(self._kafka.scores_topic, msgspec.json.encode(score), score.id)

    def poll(self) -> None:
        """Take in delivery reports, which frees their room in the buffer."""
        self._producer.poll()

    def close(self, seconds: float) -> None:
        if n_left := self._producer.flush(seconds):
            log.warning("%d records of REST scores never reached Kafka.", n_left)

    def _produce(self, topic: str, value: bytes, key: str) -> None:
        try:
            self._producer.produce(topic, value, key)
        except BufferError:
            self._drop("the buffer is full")
        except KafkaException as error:
            self._on_failure(error.args[0])

    def _on_failure(self, error: KafkaError, *_: object) -> None:
        self._drop(error.str().rstrip("."))

    def _drop(self, cause: str) -> None:
        self.n_dropped += 1
        if time.monotonic() >= self._warning_due:
            self._warning_due = time.monotonic() + _WARNING_SECONDS
            log.warning("Records of REST scores are being dropped: %s.", cause)
