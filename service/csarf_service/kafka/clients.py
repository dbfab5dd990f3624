"""Building librdkafka's clients with the settings that the guarantees need."""

import logging
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from csarf.errors import InputError
from csarf_service.config import Kafka

Client = TypeVar("Client")

REQUEST_SECONDS = 3
# A topic's max.message.bytes limits a whole batch. Smaller ones would slow a distant broker.
BATCH_BYTES = 100_000
_CLOSE_SECONDS = 2

log = logging.getLogger(__name__)


def consumer(kafka: Kafka, group_id: str) -> Consumer:
    tuning = {
        "fetch.wait.max.ms": 50,
        "fetch.queue.backoff.ms": 10,
        "queued.max.messages.kbytes": 16_384,
        "session.timeout.ms": 10_000,  # how long a killed scorer's partitions wait
    }
    required = {
        "group.id": group_id,
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "error",
        "isolation.level": "read_committed",
        "enable.partition.eof": True,
        "on_commit": _commit_reporter(group_id),
    }
    return _build(Consumer, kafka, tuning, required)


def _commit_reporter(group_id: str) -> Callable[..., None]:
    """Nothing else tells of an asynchronous commit that failed. A run of failures is told once."""
    has_told = False

    def report(error: KafkaError | None, partitions: list[TopicPartition]) -> None:
        nonlocal has_told
        error = error or next((p.error for p in partitions if p.error), None)
        if error and not has_told:
            log.warning("A commit to the group %r failed: %s", group_id, error.str())
        has_told = error is not None

    return report


def close(client: Consumer) -> None:
    """Lets the last commit out, but won't wait for a broker that is gone."""
    closing = threading.Thread(target=client.close, daemon=True)
    closing.start()
    closing.join(_CLOSE_SECONDS)


def producer(kafka: Kafka, on_failure: Callable[..., None] | None, **tuning: Any) -> Producer:
    """`flush` says nothing of failures: without `on_failure`, each message needs `on_delivery`."""
    required: dict[str, Any] = {"enable.idempotence": True}
    if on_failure:
        required |= {"on_delivery": on_failure, "delivery.report.only.error": True}
    defaults = {"partitioner": "murmur2_random", "batch.size": BATCH_BYTES}
    return _build(Producer, kafka, defaults | tuning, required)


def admin(kafka: Kafka, on_error: Callable[..., None], **tuning: Any) -> AdminClient:
    return _build(AdminClient, kafka, tuning, {"error_cb": on_error})


def _build(
    kind: Callable[[dict[str, Any]], Client],
    kafka: Kafka,
    tuning: dict[str, Any],
    required: dict[str, Any],
) -> Client:
    settings = {
        "client.id": "csarf",
        "reconnect.backoff.max.ms": 2000,
        "log_level": 2,  # the service reports outages itself, once and not on every retry
        **tuning,
        **{key: value.get_secret_value() for key, value in kafka.client.items()},
        "bootstrap.servers": kafka.bootstrap_servers,
        "logger": logging.getLogger("librdkafka"),
        **required,
    }
    try:
        return kind(settings)
    except KafkaException as error:
        fault = error.args[0].str()
    except (TypeError, ValueError) as error:  # a setting that takes a Python object
        fault = str(error)
    for secret in kafka.client.values():
        value = re.escape(secret.get_secret_value())
        fault = re.sub(f'(?<=value "){value}(?=")|(?<=: ){value}$', "***", fault)
    raise InputError(f"kafka.client: {fault}")
