"""The columns that are watched, and how large a change each may make."""

from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    """Until the reference has settled, only a sudden change can raise an alarm."""

    FIELD = auto()  # once settled, held to what earlier days have shown
    DERIVED = auto()  # it follows the fields and may keep growing, so only sudden changes count
    PACED = auto()  # derived, and it follows the traffic's rate, so it isn't judged until settled
    SCORE = auto()  # derived, and left out where it is NaN


class Column(NamedTuple):
    name: str
    role: Role = Role.FIELD
    is_category: bool = False
    is_quantity: bool = False  # known not to be a flag, an hour or the like
    floor: float | None = None  # smaller values count as this one
