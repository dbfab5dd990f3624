"""The [kafka] section."""

from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from csarf_service.config.client_settings import client_settings
from csarf_service.config.values import Name, Section, Topic, require_distinct

# librdkafka's settings that the service's guarantees rest on. Defaults too, since those can change.
PRODUCER_SETTINGS = {"acks": "all", "enable.idempotence": "true"}
CONSUMER_SETTINGS = {
    "enable.auto.commit": "false",
    "enable.auto.offset.store": "false",
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "enable.partition.eof": "true",
    "partition.assignment.strategy": "range,roundrobin",
    "group.protocol": "classic",
}
_ALIASES = {
    "request.required.acks": "acks",
    "auto.commit.enable": "enable.auto.commit",
    "metadata.broker.list": "bootstrap.servers",
    "log.level": "log_level",  # as a variable's name is read
}
_RESERVED_CLIENT_KEYS = {
    "acks": "an output counts only once every replica has it",
    "enable.idempotence": "a retry must not reorder the outputs",
    "transactional.id": "outputs are not written in Kafka transactions",
    "enable.auto.commit": "the checkpoint owns the position",
    "enable.auto.offset.store": "the checkpoint owns the position",
    "auto.offset.reset": "a gap must never be silent; use kafka.start",
    "isolation.level": "aborted transactions must not be learned",
    "enable.partition.eof": "the learner needs to know when it has caught up",
    "partition.assignment.strategy": "scorers hand over all their partitions at once",
    "group.protocol": "scorers hand over all their partitions at once",
    "group.id": "use kafka.group_id",
    "bootstrap.servers": "use kafka.bootstrap_servers",
}


class Kafka(Section):
    bootstrap_servers: Name = Field(
        default="localhost:9092", description="The brokers, with commas between them."
    )
    group_id: Name = Field(
        default="csarf",
        description="The learner's group. Scorers use `<group_id>-scorers`. Each deployment "
        "needs its own.",
    )
    start: Literal["earliest", "latest"] = Field(
        default="earliest", description="Where to start reading when there is no saved position."
    )
    transactions_topic: Topic = Field(default="transactions", description="Transactions to score.")
    labels_topic: Topic = Field(default="labels", description="Late labels.")
    served_topic: Topic = Field(
        default="served", description="What REST and scorers served, for the learner."
    )
    scores_topic: Topic = Field(default="scores", description="A score for each transaction.")
    dead_letters_topic: Topic = Field(
        default="dead-letters", description="Messages that were refused."
    )
    client: dict[str, SecretStr] = Field(
        default_factory=dict,
        description="A table of [librdkafka's settings](kafka.md). Keys that would break a "
        "guarantee are refused.",
    )

    @property
    def scorers_group_id(self) -> str:
        return f"{self.group_id}-scorers"

    @field_validator("client", mode="before")
    @classmethod
    def _as_librdkafka_settings(cls, table: Any, info: ValidationInfo) -> Any:
        """A reserved key may only repeat csarf's value, as a team's shared settings often do."""
        if not isinstance(table, dict):
            return table
        ours = PRODUCER_SETTINGS | CONSUMER_SETTINGS
        ours["group.id"] = info.data.get("group_id", "")
        ours["bootstrap.servers"] = info.data.get("bootstrap_servers", "")
        settings = {}
        for key, value in client_settings(table).items():
            plain = key.removeprefix("topic.")
            name = _ALIASES.get(plain, plain)
            if name not in _RESERVED_CLIENT_KEYS:
                settings[_ALIASES.get(key, key)] = value
            elif value != ours.get(name) and (name, value) != ("acks", "-1"):
                raise ValueError(f"{key} can't be set: {_RESERVED_CLIENT_KEYS[name]}")
        return settings

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        require_distinct([value for key, value in self if key.endswith("_topic")], "topic")
        return self
