"""The caller's two label values, and which of them means fraud."""

from typing import Any, NamedTuple

import numpy as np

from csarf.errors import InputError

Label = bool | int | float | str

_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_OPPOSITES = {"1": "0", "1.0": "0.0", "true": "false", "yes": "no"}
_OPPOSITES |= {negative: positive for positive, negative in _OPPOSITES.items()}


def spelling(label: Label) -> str:
    """Return the text under which `1`, `1.0` and `" 1"`, or `"Fraud"` and `"fraud"`, are equal."""
    text = str(label).strip().casefold()
    whole, _, decimals = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not decimals.strip("0") else text


def can_name_a_class(value: object) -> bool:
    """Whether a value is text, a number or a boolean, and neither blank nor NaN."""
    return isinstance(value, Label) and value == value and bool(spelling(value))


def truth(label: Label) -> bool | None:
    """Read true/false, yes/no or 1/0, in any type or letter case. Anything else is None."""
    return _TRUTH.get(spelling(label))


def same(label: Label, other: Label) -> bool:
    """Whether two values name one class."""
    meaning = truth(label)
    return spelling(label) == spelling(other) or (meaning is not None and meaning == truth(other))


def _opposite(label: Label) -> Label:
    """The other class of a true-or-false label, in the same type and style."""
    if not isinstance(label, str):
        return type(label)(not label)
    other = _OPPOSITES.get(label.lower()) or _OPPOSITES[spelling(label)]
    return other.upper() if label.isupper() else other.title() if label.istitle() else other


class Classes(NamedTuple):
    """The label values known so far. None stands for one that is still open."""

    negative: Label | None = None
    positive: Label | None = None

    @property
    def values(self) -> tuple[Label, Label]:
        """What predictions call legit and fraud."""
        if self.positive is None:
            return False, True
        if self.negative is None:
            return self.positive == 0, self.positive
        return self.negative, self.positive

    def read(self, label: Any) -> tuple[bool, "Classes"]:
        """Return whether `label` means fraud, and the classes as known after seeing it."""
        if isinstance(label, np.generic):
            label = label.item()
        if can_name_a_class(label):
            if self.positive is None:
                if (is_fraud := truth(label)) is not None:
                    other = _opposite(label)
                    return is_fraud, Classes(other, label) if is_fraud else Classes(label, other)
            elif same(label, self.positive):
                return True, self
            elif self.negative is None:
                return False, self._replace(negative=label)
            elif same(label, self.negative):
                return False, self
        raise InputError(f"The label {label!r} is not {self._expected()}.")

    def _expected(self) -> str:
        if self.positive is None:
            return "true/false or 1/0. Name other label values with positive= and negative="
        if self.negative is None:
            return "a value that can name a class"
        return f"one of the two classes, {self.negative!r} (legit) and {self.positive!r} (fraud)"
