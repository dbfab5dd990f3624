"""Finding the service's topics on the broker, and creating those that are missing."""

import logging
import time
from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import NewTopic, TopicMetadata  # type: ignore[attr-defined]

from csarf_service.config import Kafka
from csarf_service.kafka import clients, errors
from csarf_service.kafka.clients import REQUEST_SECONDS
from csarf_service.waiting import WaitReason

TOPICS_SECONDS = 5  # between looks for new partitions
_FIRST_TRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Topics:
    def __init__(self, kafka: Kafka, **tuning: object) -> None:
        self._servers = kafka.bootstrap_servers
        self._last_error: KafkaError | None = None
        self._is_error_told = False
        self._admin = clients.admin(kafka, self._note, **tuning)

    def ensure(self, topics: Sequence[str]) -> dict[str, list[int]]:
        """Each topic's partitions. Raises a WaitReason that names what is in the way."""
        return {topic: self.partitions(topic) or self._create(topic) for topic in topics}

    def partitions(self, topic: str) -> list[int]:
        """Asking creates the topic on some brokers, unless `allow.auto.create.topics` is off."""
        found = self._describe(topic)
        self._admin.poll(0)
        self._last_error = None
        if found.error and found.error.code() in errors.ACL_ERRORS:
            raise errors.wait_reason(f"describe the topic {topic!r}", found.error)
        return sorted(found.partitions)

    def allowed_operations(self, topic: str) -> set[str]:
        """What this client's ACLs let it do. Empty if the broker doesn't say."""
        with errors.trying_to(f"describe the topic {topic!r}"):
            cluster = self._admin.list_topics(topic, timeout=REQUEST_SECONDS)
            if cluster.controller_id not in cluster.brokers:  # for which the request would wait
                return set()
            request = self._admin.describe_topics(
                TopicCollection([topic]),
                include_authorized_operations=True,
                request_timeout=REQUEST_SECONDS,
            )
            operations = request[topic].result().authorized_operations
        return {operation.name for operation in operations or ()}

    def _describe(self, topic: str) -> TopicMetadata:
        """The client retries a refused login until the timeout, so a short try comes first."""
        for seconds in (_FIRST_TRY_SECONDS, REQUEST_SECONDS):
            try:
                return self._admin.list_topics(topic, timeout=seconds).topics[topic]
            except KafkaException as timeout:
                self._admin.poll(0)
                error = self._last_error or timeout.args[0]
            if error.code() in errors.LOGIN_ERRORS:
                break
        self._is_error_told = True
        raise errors.wait_reason(f"reach Kafka at {self._servers}", error)

    def _create(self, topic: str) -> list[int]:
        """Partitions and replicas are the broker's defaults."""
        try:
            request = self._admin.create_topics([NewTopic(topic)], request_timeout=REQUEST_SECONDS)
            request[topic].result()
            log.info("Created the topic %r.", topic)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                # A broker that creates topics on first use may have done so by now.
                if partitions := self.partitions(topic):
                    return partitions
                raise WaitReason(
                    "missing_topic",
                    f"The topic {topic!r} is missing, and couldn't be created: "
                    f"{error.args[0].str().rstrip('.')}. Create it, or let this client do so.",
                ) from None
        return self._await_partitions(topic)

    def _await_partitions(self, topic: str) -> list[int]:
        """Brokers hear of a new topic a moment after the controller has made it."""
        deadline = time.monotonic() + REQUEST_SECONDS
        while not (partitions := self.partitions(topic)):
            if time.monotonic() > deadline:
                raise WaitReason("missing_topic", f"The topic {topic!r} has no partitions yet.")
            time.sleep(0.1)
        return partitions

    def _note(self, error: KafkaError) -> None:
        """A broker hangs up after it refuses a login, and that must not hide the refusal."""
        last = self._last_error
        is_untold_refusal = last and last.code() in errors.LOGIN_ERRORS and not self._is_error_told
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not is_untold_refusal:
            self._last_error, self._is_error_told = error, False
