"""Finding the service's topics on the broker, and creating those that are missing."""

import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import NewTopic, TopicDescription, TopicMetadata  # type: ignore[attr-defined]

from csarf_service.config import Kafka
from csarf_service.kafka import clients, errors
from csarf_service.kafka.clients import REQUEST_SECONDS
from csarf_service.waiting import WaitReason

TOPICS_SECONDS = 5  # between looks for new partitions
_FIRST_TRY_SECONDS = 0.5
_NO_ID = "A" * 22  # zeros, in base64
_CHECK_THE_PROTOCOL = (
    "If a broker is there, check security.protocol in [kafka.client]: it may want TLS or a login."
)

log = logging.getLogger(__name__)


class Topic(NamedTuple):
    partitions: list[int]
    id: str  # empty if the broker doesn't say


class Topics:
    def __init__(self, kafka: Kafka) -> None:
        self._servers = kafka.bootstrap_servers
        self._last_error: KafkaError | None = None
        self._is_error_told = self._has_controller = False
        self._ids_due = 0.0
        self._admin = clients.admin(kafka, self._note)

    def look_at(self, topics: Sequence[str]) -> dict[str, Topic]:
        """Makes those that are missing."""
        found = self.ensure(topics)
        return {name: Topic(found[name], self.id_of(name, REQUEST_SECONDS)) for name in found}

    def id_of(self, topic: str, seconds: float = _FIRST_TRY_SECONDS) -> str:
        """Empty before Kafka 2.8, and while there is no answer."""
        if not self._has_controller or time.monotonic() < self._ids_due:
            return ""
        try:
            id_ = self._details(topic, seconds).topic_id
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:  # reading waited for this
                self._ids_due = time.monotonic() + TOPICS_SECONDS
            return ""
        return "" if str(id_) == _NO_ID else str(id_)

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
        self._describe(topic)
        if not self._has_controller:
            return set()
        with errors.trying_to(f"describe the topic {topic!r}"):
            details = self._details(topic, REQUEST_SECONDS, include_authorized_operations=True)
        return {operation.name for operation in details.authorized_operations or ()}

    def _details(self, topic: str, seconds: float, **options: bool) -> TopicDescription:
        """The client asks the controller, and waits for one if the broker names none."""
        topics = TopicCollection([topic])
        request = self._admin.describe_topics(topics, request_timeout=seconds, **options)
        details: TopicDescription = request[topic].result()
        return details

    def _describe(self, topic: str) -> TopicMetadata:
        """The client retries a refused login until the timeout, so a short try comes first."""
        for seconds in (_FIRST_TRY_SECONDS, REQUEST_SECONDS):
            try:
                cluster = self._admin.list_topics(topic, timeout=seconds)
                self._has_controller = cluster.controller_id in cluster.brokers
                return cluster.topics[topic]
            except KafkaException as timeout:
                self._admin.poll(0)
                error = self._last_error or timeout.args[0]
            if error.code() in errors.LOGIN_ERRORS:
                break
        self._is_error_told = True
        failure = errors.wait_reason(f"reach Kafka at {self._servers}", error)
        # A refused connection has an error of its own, and being hung up on has none.
        if not (self._last_error or self._has_controller):
            raise WaitReason(failure.cause, f"{failure.detail} {_CHECK_THE_PROTOCOL}")
        raise failure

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
