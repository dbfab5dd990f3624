"""What csarf keeps with a group's offsets, in their metadata."""

from collections.abc import Mapping

import msgspec
from confluent_kafka import TopicPartition
from msgspec import Struct
from msgspec.structs import replace

from csarf_service.core.messages import Partition, Position


class Holder(Struct, frozen=True, omit_defaults=True):
    """The learner that has the group."""

    state_id: str
    epoch: int = 0  # each start raises it
    run: str = ""  # random, for two that start at once
    folder: str = ""  # a digest of where its state is. Empty once it has stopped.
    heartbeat: int = 0

    @property
    def rank(self) -> tuple[int, str]:
        return self.epoch, self.run


class Commit(Struct, omit_defaults=True):
    position: Position
    holder: Holder | None = None


def encode(
    positions: Mapping[Partition, Position], holder: Holder | None = None
) -> list[TopicPartition]:
    return [
        TopicPartition(*key, at.offset, msgspec.json.encode(Commit(at, holder)).decode())
        for key, at in positions.items()
    ]


def decode(found: TopicPartition) -> Commit:
    try:
        commit = msgspec.json.decode(found.metadata or "", type=Commit)
    except msgspec.DecodeError:  # a tool writes nothing, and format 1 is just the state's id
        return Commit(Position(found.offset), Holder(found.metadata) if found.metadata else None)
    if commit.position.offset != found.offset:  # a tool has moved it
        commit.position = replace(commit.position, offset=found.offset, landmark=None)
    return commit
