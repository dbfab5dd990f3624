"""What goes into the core, and what comes out. Times are seconds since the epoch."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct

from csarf.decisions.policy import Decision

Fault = Literal[
    "empty",
    "too_large",
    "malformed",
    "wrong_format",
    "unknown_schema",
    "invalid_field",
    "no_features",
]
SkipReason = Literal["delete", "truncate", "tombstone", "log_message"]

Partition = tuple[str, int]
_Digest = Annotated[int, Meta(ge=0)]


class InvalidMessage(Exception):
    """A message that can't be used. The detail names fields, and never their values."""

    def __init__(self, fault: Fault, detail: str, *path: str | int) -> None:
        super().__init__(detail)
        self.fault, self.detail, self.path = fault, detail, path


class SkippedMessage(InvalidMessage):
    """A change event that carries no row. It is counted, and makes no dead letter."""

    def __init__(self, reason: SkipReason) -> None:
        super().__init__("empty", f"The message is a {reason}, which carries no row.")
        self.reason = reason


class Record(Struct, gc=False):
    """A message as Kafka holds it."""

    topic: str
    partition: int
    offset: int
    timestamp: float
    key: bytes | None
    value: bytes | None
    incarnation: int = 0  # 0 until its topic has been deleted and created again
    stamp: int = 0  # the timestamp as Kafka has it, in milliseconds, however wrong
    group: str | None = None  # of the deployment that wrote it, if it is an output and says so
    has_schema_header: bool = False  # so its value isn't framed, though it starts with a zero byte

    @property
    def made_id(self) -> str:
        made = f"{self.topic}-{self.partition}-{self.offset}"
        return f"{made}~{self.incarnation}" if self.incarnation else made


def payloads_of(records: Sequence[Record]) -> list[bytes | None]:
    """Their values. One that would pass for framed is replaced by bytes that can't."""
    return [b"\x01" if record.has_schema_header else record.value for record in records]


class Position(Struct):
    offset: int  # the next to read
    # A record's offset and stamp. Offsets start again when a topic is recreated, and this tells.
    landmark: tuple[int, int] | None = None
    incarnation: int = 0
    skips_before: int = 0  # a stamp: leading records older than it are copies of what was read
    topic_id: str = ""  # Kafka's, if the broker has given one


Positions = dict[str, dict[int, Position]]


class Reason(Struct, gc=False, kw_only=True):
    feature: str
    value: Any = UNSET
    contribution: float


class Score(Struct, gc=False):
    """A record on the scores topic, and the REST reply."""

    id: str
    ts: datetime
    score: float
    decision: Decision
    warming_up: bool
    model_version: int
    model_generation: int
    reasons: tuple[Reason, ...] = ()
    rule: str | None = None
    capped: bool = False
    out_of_range: tuple[str, ...] = ()


class Erasure(Struct, omit_defaults=True):
    """A request to forget. It holds digests, so that it spreads no id or card number."""

    request: str
    group: str  # of the deployment that was asked; others may share its labels
    keys: list[_Digest] = []  # of ids
    entity: str = ""
    digest: _Digest = 0
    format: Literal[1] = 1


class DeadLetter(NamedTuple):
    record: Record
    fault: Fault
    detail: str


class Outputs(NamedTuple):
    scores: list[Score]
    dead_letters: list[DeadLetter]
    served: Sequence[bytes] = ()  # each score's record for the served topic, if it needs one
