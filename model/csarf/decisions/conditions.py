"""A rule's condition as a tree, which is worked out for one row or for whole columns.

There is no NOT: the parser moves it down into the tests. So a test only has to say where it is
true, and none but `IsMissing` is true of a missing value. That gives SQL's three-valued logic.
No node has a repr of its values, since a rule may name a card.
"""

import math
import operator
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from csarf.decisions.fields import Field, number_text
from csarf.decisions.value_list import ValueList
from csarf.engine.layout import Flags, Indices

# By field. A missing number is NaN, and missing text is None.
Row: TypeAlias = Mapping[Field, Any]
Columns: TypeAlias = Mapping[Field, Any]  # an array of floats, or `Texts`


class Texts(NamedTuple):
    """A column of text, in which each distinct value is tested once."""

    distinct: list[str | None]
    indices: Indices

    def where(self, test: Callable[[str | None], bool]) -> Flags:
        return np.fromiter(map(test, self.distinct), np.bool_, len(self.distinct))[self.indices]

    def each(self) -> Any:
        return np.array(self.distinct, object)[self.indices]


def _differ(left: Any, right: Any) -> Any:
    return (left < right) | (left > right)  # != is true of NaN


def _divide(left: float, right: float) -> float:
    return left / right if right else math.nan


def _remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def _divide_columns(left: Any, right: Any) -> Any:
    return np.where(right == 0, math.nan, np.divide(left, right))


def _distance(left: Any, right: Any) -> Any:
    return abs(left - right)


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<>": _differ,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
    "distance": _distance,
}
_COLUMN_ARITHMETIC: dict[str, Any] = {**_ARITHMETIC, "/": _divide_columns, "%": np.fmod}


@dataclass(frozen=True, slots=True, repr=False)
class Constant:
    value: float

    def of_row(self, row: Row) -> Any:
        return self.value

    of_columns = of_row


@dataclass(frozen=True, slots=True, repr=False)
class Variable:
    field: Field

    def of_row(self, row: Row) -> Any:
        return row[self.field]

    of_columns = of_row


@dataclass(frozen=True, slots=True, repr=False)
class Arithmetic:
    """What is divided by zero is missing."""

    symbol: str
    left: "Number"
    right: "Number"

    def of_row(self, row: Row) -> Any:
        return _ARITHMETIC[self.symbol](self.left.of_row(row), self.right.of_row(row))

    def of_columns(self, columns: Columns) -> Any:
        left, right = self.left.of_columns(columns), self.right.of_columns(columns)
        return _COLUMN_ARITHMETIC[self.symbol](left, right)


Number: TypeAlias = Constant | Variable | Arithmetic


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    symbol: str
    left: Number
    right: Number

    def of_row(self, row: Row) -> Any:
        return _COMPARISONS[self.symbol](self.left.of_row(row), self.right.of_row(row))

    def of_columns(self, columns: Columns) -> Any:
        left, right = self.left.of_columns(columns), self.right.of_columns(columns)
        return _COMPARISONS[self.symbol](left, right)


@dataclass(frozen=True, slots=True, repr=False)
class Limit:
    """A field against a constant. Most tests are, and this takes a third of the calls."""

    holds: Callable[[Any, float], Any]
    field: Field
    value: float

    def of_row(self, row: Row) -> Any:
        return self.holds(row[self.field], self.value)

    of_columns = of_row


def compare(symbol: str, left: Number, right: Number) -> Comparison | Limit:
    if isinstance(left, Variable) and isinstance(right, Constant):
        return Limit(_COMPARISONS[symbol], left.field, right.value)
    return Comparison(symbol, left, right)


@dataclass(frozen=True, slots=True, repr=False)
class NumberIn:
    number: Number
    values: frozenset[float]
    is_negated: bool

    def of_row(self, row: Row) -> Any:
        value = self.number.of_row(row)
        return value == value and (value in self.values) != self.is_negated

    def of_columns(self, columns: Columns) -> Any:
        values = self.number.of_columns(columns)
        return np.isin(values, list(self.values), invert=self.is_negated) & ~np.isnan(values)


@dataclass(frozen=True, slots=True, repr=False)
class NumberListed:
    field: Field
    values: ValueList

    def of_row(self, row: Row) -> Any:
        return number_text(row[self.field]) in self.values

    def of_columns(self, columns: Columns) -> Any:
        distinct, indices = np.unique(columns[self.field], return_inverse=True)
        return np.array([number_text(n) in self.values for n in distinct.tolist()], bool)[indices]


@dataclass(frozen=True, slots=True, repr=False)
class Pattern:
    """The texts that a LIKE matches."""

    expression: re.Pattern[str]

    def __contains__(self, text: object) -> bool:
        return self.expression.match(str(text)) is not None


@dataclass(frozen=True, slots=True, repr=False)
class TextIn:
    field: Field
    values: Container[str] | ValueList
    is_negated: bool = False

    def of_row(self, row: Row) -> Any:
        return self._test(row[self.field])

    def of_columns(self, columns: Columns) -> Any:
        return columns[self.field].where(self._test)

    def _test(self, text: str | None) -> bool:
        return text is not None and (text in self.values) != self.is_negated


@dataclass(frozen=True, slots=True, repr=False)
class SameText:
    left: Field
    right: Field
    is_negated: bool

    def of_row(self, row: Row) -> Any:
        left, right = row[self.left], row[self.right]
        return left is not None and right is not None and (left == right) != self.is_negated

    def of_columns(self, columns: Columns) -> Any:
        left, right = columns[self.left], columns[self.right]
        are_given = left.where(bool) & right.where(bool)
        return are_given & ((left.each() == right.each()) != self.is_negated)


@dataclass(frozen=True, slots=True, repr=False)
class IsMissing:
    operand: Number | Field  # a field of text
    is_negated: bool

    def of_row(self, row: Row) -> Any:
        if isinstance(self.operand, Field):
            return (row[self.operand] is None) != self.is_negated
        return math.isnan(self.operand.of_row(row)) != self.is_negated

    def of_columns(self, columns: Columns) -> Any:
        if isinstance(self.operand, Field):
            return columns[self.operand].where(bool) == self.is_negated
        return np.isnan(self.operand.of_columns(columns)) != self.is_negated


@dataclass(frozen=True, slots=True, repr=False)
class AllOf:
    parts: tuple["Condition", ...]

    def of_row(self, row: Row) -> Any:
        for part in self.parts:  # noqa: SIM110 (a generator takes longer than the tests do)
            if not part.of_row(row):
                return False
        return True

    def of_columns(self, columns: Columns) -> Any:
        holds: Any = np.True_
        for part in self.parts:
            holds = holds & part.of_columns(columns)
        return holds


@dataclass(frozen=True, slots=True, repr=False)
class AnyOf:
    parts: tuple["Condition", ...]

    def of_row(self, row: Row) -> Any:
        for part in self.parts:  # noqa: SIM110
            if part.of_row(row):
                return True
        return False

    def of_columns(self, columns: Columns) -> Any:
        holds: Any = np.False_
        for part in self.parts:
            holds = holds | part.of_columns(columns)
        return holds


Condition: TypeAlias = (
    Comparison | Limit | NumberIn | NumberListed | TextIn | SameText | IsMissing | AllOf | AnyOf
)


class Predicate(NamedTuple):
    """A condition, and the fields that it reads."""

    condition: Condition
    fields: frozenset[Field]
