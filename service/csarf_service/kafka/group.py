"""A consumer group's offsets, without joining it."""

from collections.abc import Iterable, Mapping

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from csarf_service.config import Kafka
from csarf_service.core.messages import Partition, Position
from csarf_service.kafka import clients, commits, errors
from csarf_service.kafka.clients import REQUEST_SECONDS
from csarf_service.kafka.commits import Commit, Holder


class Group:
    """Keep it between tries: on a slow link, a new client spends its timeout on connecting.

    It asks through a consumer, since in librdkafka 2.16 the admin client's request for offsets
    crashes the process when the group's coordinator moves or restarts.
    """

    def __init__(self, kafka: Kafka, name: str) -> None:
        self.name, self._consumer = name, clients.consumer(kafka, name)
        self._refusal: KafkaError | None = None

    def commits(self, partitions: Iterable[Partition]) -> dict[Partition, Commit]:
        """Those of the partitions for which the group has an offset."""
        action = f"read the offsets of the group {self.name!r}"
        asked = [TopicPartition(*key) for key in partitions]
        try:
            found = self._consumer.committed(asked, REQUEST_SECONDS)
        except KafkaException as error:
            self._note_refusal()
            raise errors.wait_reason(action, self._refusal or error.args[0]) from None
        self._note_refusal()
        self._refusal = None
        for commit in found:
            if commit.error:
                raise errors.wait_reason(action, commit.error)
        return {(c.topic, c.partition): commits.decode(c) for c in found if c.offset >= 0}

    def commit(self, positions: Mapping[Partition, Position], holder: Holder) -> None:
        """Kafka wants the right to read each topic too, so a failure names them."""
        offsets = commits.encode(positions, holder)
        try:
            answers = self._consumer.commit(offsets=offsets, asynchronous=False)
            failures = {answer.topic: answer.error for answer in answers if answer.error}
        except KafkaException as error:
            failures = {topic: error.args[0] for topic, _ in positions}
        if failures:
            action = f"commit {' and '.join(map(repr, failures))} to the group {self.name!r}"
            raise errors.wait_reason(action, next(iter(failures.values())))

    def close(self) -> None:
        clients.close(self._consumer)

    def _note_refusal(self) -> None:
        """Without the ACL the request only times out. The reason comes as a message, and once."""
        while (message := self._consumer.poll(0)) is not None:
            if (error := message.error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                self._refusal = error
