"""The [kafka] section."""

from typing import Any, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from csarf_service.config.client_settings import client_settings
from csarf_service.config.values import Name, Section, Topic, require_distinct

# librdkafka's settings that the service's guarantees rest on, or that it sets from other keys.
_RESERVED_CLIENT_KEYS = {
    "acks": "an output counts only once every replica has it",
    "request.required.acks": "an output counts only once every replica has it",
    "enable.idempotence": "a retry must not reorder the outputs",
    "transactional.id": "outputs are not written in Kafka transactions",
    "enable.auto.commit": "the checkpoint owns the position",
    "auto.commit.enable": "the checkpoint owns the position",
    "enable.auto.offset.store": "the checkpoint owns the position",
    "auto.offset.reset": "a gap must never be silent; use kafka.start",
    "isolation.level": "aborted transactions must not be learned",
    "enable.partition.eof": "the learner needs to know when it has caught up",
    "partition.assignment.strategy": "scorers hand over all their partitions at once",
    "group.protocol": "scorers hand over all their partitions at once",
    "group.id": "use kafka.group_id",
    "bootstrap.servers": "use kafka.bootstrap_servers",
    "metadata.broker.list": "use kafka.bootstrap_servers",
}


class Kafka(Section):
    bootstrap_servers: Name = "localhost:9092"
    group_id: Name = "csarf"
    start: Literal["earliest", "latest"] = "earliest"
    transactions_topic: Topic = "transactions"
    labels_topic: Topic = "labels"
    served_topic: Topic = "served"
    scores_topic: Topic = "scores"
    dead_letters_topic: Topic = "dead-letters"
    client: dict[str, SecretStr] = Field(default_factory=dict)

    @property
    def scorers_group_id(self) -> str:
        return f"{self.group_id}-scorers"

    @field_validator("client", mode="before")
    @classmethod
    def _as_librdkafka_settings(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        settings = client_settings(table)
        for key in settings:
            if reason := _RESERVED_CLIENT_KEYS.get(key.removeprefix("topic.")):
                raise ValueError(f"{key} can't be set: {reason}")
        return settings

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        require_distinct([value for key, value in self if key.endswith("_topic")], "topic")
        return self
