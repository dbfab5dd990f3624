"""Building librdkafka's clients with the settings that the guarantees need."""

import logging
import re
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from csarf.errors import InputError
from csarf_service.config import Kafka
from csarf_service.config.broker import CONSUMER_SETTINGS, PRODUCER_SETTINGS
from csarf_service.kafka import client_log

Client = TypeVar("Client")

REQUEST_SECONDS = 3
# A topic's max.message.bytes limits a whole batch. Smaller ones would slow a distant broker.
# The reason is that an idempotent producer has only five batches on their way at a time.
BATCH_BYTES = 100_000
_CLOSE_SECONDS = 2

log = logging.getLogger(__name__)


def consumer(kafka: Kafka, group_id: str, **tuning: Any) -> Consumer:
    # fetch.wait.max.ms keeps its 500. Less would cancel reads from tiered storage before Kafka 3.8.
    tuning = {"fetch.queue.backoff.ms": 10, "queued.max.messages.kbytes": 16_384} | tuning
    required = {
        "group.id": group_id,
        **CONSUMER_SETTINGS,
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


def close(*consumers: Consumer) -> None:
    finish_or_abandon(*(client.close for client in consumers))


def finish_or_abandon(*tasks: Callable[[], None]) -> None:
    """Lets the last commit out, but won't wait for a broker that is gone."""
    deadline = time.monotonic() + _CLOSE_SECONDS
    threads = [threading.Thread(target=task, daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def producer(kafka: Kafka, on_failure: Callable[..., None] | None, **tuning: Any) -> Producer:
    """`flush` says nothing of failures: without `on_failure`, each message needs `on_delivery`."""
    required: dict[str, Any] = dict(PRODUCER_SETTINGS)
    if on_failure:
        required |= {"on_delivery": on_failure, "delivery.report.only.error": True}
    defaults = {"partitioner": "murmur2_random", "batch.size": BATCH_BYTES}
    return _build(Producer, kafka, defaults | tuning, required)


def admin(kafka: Kafka, on_error: Callable[..., None]) -> AdminClient:
    # It hangs up on a silent broker after this time, and then asks another.
    tuning = {"socket.timeout.ms": 1000 * REQUEST_SECONDS}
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
        # Azure's load balancers silently drop a connection that is idle for 240 seconds.
        "socket.keepalive.enable": True,
        "connections.max.idle.ms": 180_000,
        "metadata.max.age.ms": 180_000,
        "log_level": 4,  # warnings and errors; `debug` raises it
        **tuning,
        **{key: value.get_secret_value() for key, value in kafka.client.items()},
        "bootstrap.servers": kafka.bootstrap_servers,
        "logger": client_log.logger,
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
