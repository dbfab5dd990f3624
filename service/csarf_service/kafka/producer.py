"""A producer that outlasts fatal errors."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer
from pydantic import SecretStr

from csarf_service.config import Kafka
from csarf_service.kafka import clients


class RestartingProducer:
    """librdkafka's gives up for good when the broker loses its sequence, as a new topic can.

    Whatever it still held is then reported as failed, and the next message starts another.
    """

    def __init__(self, kafka: Kafka, on_failure: Callable[..., None] | None, **tuning: Any) -> None:
        self._kafka, self._on_failure, self._tuning = kafka, on_failure, tuning
        self._client: Producer | None = self._build()

    @property
    def batch_bytes(self) -> int:
        given = self._kafka.client.get("batch.size")
        return int(given.get_secret_value()) if given else clients.BATCH_BYTES

    def halve_batches(self) -> None:
        """Only once `flush` has returned 0, since it takes a new client."""
        client = self._kafka.client | {"batch.size": SecretStr(str(max(self.batch_bytes // 2, 1)))}
        self._kafka, self._client = self._kafka.model_copy(update={"client": client}), None

    def produce(
        self, topic: str, value: bytes | None, key: str | bytes | None, **more: Any
    ) -> None:
        if self._client is None:
            self._client = self._build()
        try:
            self._client.produce(topic, value, key, **more)
        except KafkaException as error:
            if error.args[0].code() != KafkaError._FATAL:
                raise
            self._retire(self._client)
            self.produce(topic, value, key, **more)

    def poll(self) -> None:
        """Take in the delivery reports that have come."""
        if self._client is not None:
            try:
                self._client.poll(0)
            except KafkaException:  # always a fatal one
                self._retire(self._client)

    def flush(self, seconds: float) -> int:
        """Returns how many messages have no delivery report yet."""
        # Not the client's own `flush`, which loses the reports that follow a fatal error.
        deadline = time.monotonic() + seconds
        while True:
            self.poll()
            n_waiting = 0 if self._client is None else len(self._client)
            if n_waiting == 0 or time.monotonic() > deadline:
                return n_waiting
            time.sleep(0.002)

    def _build(self) -> Producer:
        return clients.producer(self._kafka, self._on_failure, **self._tuning)

    def _retire(self, client: Producer) -> None:
        """The client has logged the cause."""
        self._client = None
        client.purge()
        while len(client):
            with contextlib.suppress(KafkaException):
                client.poll(0)
