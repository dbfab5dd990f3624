"""What goes into the core, and what comes out. Times are seconds since the epoch."""

from array import array
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from msgspec import UNSET, Struct

from csarf.decisions.policy import Decision
from csarf_service.config.values import DAY

Fault = Literal["empty", "too_large", "malformed", "invalid_field", "no_features"]
FAULTS: tuple[Fault, ...] = get_args(Fault)

Partition = tuple[str, int]
# Doubles in the schema's order; a category is its hash, and NaN is missing. Lists of floats take
# four times the memory, and far longer to turn into a batch.
Values: TypeAlias = "array[float]"


class InvalidMessage(Exception):
    """A message that can't be used. The detail names fields, and never their values."""

    def __init__(self, fault: Fault, detail: str, *path: str | int) -> None:
        super().__init__(detail)
        self.fault, self.detail, self.path = fault, detail, path


class Record(Struct, gc=False):
    """A message as Kafka holds it."""

    topic: str
    partition: int
    offset: int
    timestamp: float
    key: bytes | None
    value: bytes | None
    incarnation: int = 0  # times that its topic has been deleted and created again
    stamp: int = 0  # the timestamp as Kafka has it, in milliseconds, however wrong

    @property
    def made_id(self) -> str:
        made = f"{self.topic}-{self.partition}-{self.offset}"
        return f"{made}~{self.incarnation}" if self.incarnation else made


class Position(Struct):
    offset: int  # the next to read
    # A record's offset and stamp. Offsets start again when a topic is recreated, and this tells.
    landmark: tuple[int, int] | None = None
    incarnation: int = 0
    skips_before: int = 0  # a stamp: leading records older than it are copies of what was read


Positions = dict[str, dict[int, Position]]


class Timed(Struct, gc=False):
    id: str
    time: float | None  # None when the schema's time field is absent
    arrived: float

    @property
    def trusted_time(self) -> float | None:
        """A time far past the arrival is a mistake, which must not order or mature anything."""
        time = self.time
        return time if time is not None and time <= self.arrived + DAY else None


class Transaction(Timed, gc=False):
    values: Values
    label: int  # LEGIT, FRAUD or UNLABELLED
    categories: Sequence[Any] | None = None  # as they came, for reasons
    n_unknown_fields: int = 0
    served: tuple[float, int] | None = None  # the score and decision, if given elsewhere


class LateLabel(Timed, gc=False):
    label: int


Event = Transaction | LateLabel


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


class DeadLetter(NamedTuple):
    record: Record
    fault: Fault
    detail: str


class Outputs(NamedTuple):
    scores: list[Score]
    dead_letters: list[DeadLetter]
    served: Sequence[tuple[str, bytes]] = ()  # ids and records for the served topic
