"""The fields that a rule may read, and the one spelling in which their values are compared."""

import difflib
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from csarf.errors import InputError
from csarf.inputs.encoding import category_text

Kind = Literal["number", "category", "entity", "id", "score"]

LARGEST_EXACT = 2**53  # past it, a float takes neighbouring whole numbers for one


class Field(NamedTuple):
    name: str
    kind: Kind

    @property
    def is_text(self) -> bool:
        return self.kind not in ("number", "score")


SCORE = Field("score", "score")


def number_text(value: float) -> str:
    return repr(value + 0.0)  # which makes 0 of -0


def spelling_of(field: Field) -> Callable[[str], str | None]:
    """For the text in a rule or a list."""
    return category_text if field.kind == "category" else lambda text: text.strip() or None


def find_field(name: str, fields: Sequence[Field]) -> Field:
    """In any letter case, as a message's fields are found."""
    alike = [field for field in fields if field.name.casefold() == name.casefold()]
    if exact := [field for field in alike if field.name == name]:
        return exact[0]
    if len(alike) == 1:
        return alike[0]
    names = {field.name.casefold(): field.name for field in fields}
    if close := difflib.get_close_matches(name.casefold(), names, n=1):
        advice = f"did you mean {names[close[0]]}"
    else:
        listed = list(names.values())
        advice = f"those are {', '.join(listed[:12])}{', ...' * (len(listed) > 12)}"
    raise InputError(f"{name[:60]!r} is not a field that rules can read ({advice})")
