"""What each role does on the broker, in the terms of Kafka's ACLs."""

from typing import Literal

from csarf_service.config import Config, Role

Operation = Literal["READ", "WRITE"]


def topics(config: Config, role: Role) -> dict[str, list[Operation]]:
    kafka, has_labels = config.kafka, config.labels is not None
    is_read = {
        kafka.transactions_topic: role != "learner",
        kafka.labels_topic: role != "scorer" and has_labels,
        kafka.served_topic: role == "learner" or (role == "all" and has_labels),
    }
    is_written = {
        kafka.labels_topic: has_labels,
        kafka.served_topic: role != "all" or has_labels,
        kafka.scores_topic: True,
        kafka.dead_letters_topic: True,
    }
    needs: dict[str, list[Operation]] = {topic: ["READ"] for topic in is_read if is_read[topic]}
    for topic in filter(is_written.get, is_written):
        needs.setdefault(topic, []).append("WRITE")
    return needs


def groups(config: Config, role: Role) -> list[str]:
    """Scorers start from the offsets of the learner's group, where those are later."""
    kafka = config.kafka
    return [kafka.scorers_group_id, kafka.group_id] if role == "scorer" else [kafka.group_id]
