"""Reading messages a column at a time, so that a bad one costs only itself."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from csarf.engine.layout import Floats
from csarf.inputs.times import MILLISECONDS_FROM
from csarf.profiles.names import MAX_LENGTH
from csarf_service.core.batch import Batch
from csarf_service.core.decode import values
from csarf_service.core.decode.fields import Wanted, parse_object, read_fields
from csarf_service.core.decode.flat import FlatReader, Row
from csarf_service.core.decode.forms import Payload
from csarf_service.core.decode.wide import WideReader
from csarf_service.core.messages import InvalidMessage

_AT_ONCE = 128
Errors = dict[int, InvalidMessage]  # by message, the first that was found


class Decoded(NamedTuple):
    batch: Batch  # the messages that have no error
    errors: Errors

    @classmethod
    def of(cls, batch: Batch, errors: Errors) -> "Decoded":
        """From a batch with a row for every message."""
        return cls(batch.take(np.delete(range(batch.size), [*errors])) if errors else batch, errors)


class Fields(NamedTuple):
    numbers: Floats  # (messages, numeric fields)
    others: list[list[Any]]  # a column for each other field, as JSON gave it
    n_unknown: list[int]


class FieldReader:
    def __init__(self, numeric: Sequence[str], others: Sequence[str]) -> None:
        self._numeric, self._others = numeric, others
        self._flat, self._wide = FlatReader(numeric, others), WideReader(numeric, others)
        self.wanted = Wanted([*numeric, *others])
        self._were_wide = False  # most of the last messages, which says what to try first

    def read(self, payloads: Sequence[Payload], errors: Errors) -> Fields:
        """A few at a time, so that their short-lived objects stay in the CPU's cache."""
        starts = range(0, len(payloads), _AT_ONCE)
        if len(starts) <= 1:
            return self._read(payloads, errors, 0)
        parts = [self._read(payloads[at : at + _AT_ONCE], errors, at) for at in starts]
        numbers, others, n_unknown = zip(*parts, strict=True)
        columns = [list(chain(*column)) for column in zip(*others, strict=True)]
        return Fields(np.concatenate(numbers), columns, list(chain(*n_unknown)))

    def _read(self, payloads: Sequence[Payload], errors: Errors, start: int) -> Fields:
        rows: list[Any] = [None] * len(payloads)
        n_unknown, width = [0] * len(rows), len(self._numeric) + len(self._others)
        n_wide = 0
        if not self._were_wide:
            rows = self._flat.read(payloads)
        elif alike := self._wide.read_all(payloads):
            rows, n_unknown, n_wide = alike[0], [alike[1]] * len(rows), len(rows)
        for at in [at for at, row in enumerate(rows) if row is None]:
            try:
                wide = self._wide.read_one(payloads[at])
                rows[at], n_unknown[at] = wide or self._read_slowly(payloads[at])
                n_wide += bool(wide and n_unknown[at])
            except InvalidMessage as error:
                errors[start + at], rows[at] = error, (None,) * width
        self._were_wide = 2 * n_wide > len(rows)

        # Slices of one long list move whole columns without running any Python for a row.
        cells, others = list(chain.from_iterable(rows)), []
        for last in reversed(range(len(self._numeric), width)):
            others.append(cells[last :: last + 1])
            del cells[last :: last + 1]
        matrix = np.fromiter(cells, np.float64, len(cells)).reshape(len(rows), len(self._numeric))
        return Fields(matrix, others[::-1], n_unknown)

    def _read_slowly(self, payload: Payload) -> tuple[Row, int]:
        found, n_unknown = read_fields(message := parse_object(payload), self.wanted)
        numbers = [values.read_number(name, found.get(name)) for name in self._numeric]
        if n_unknown:
            self._wide.expect(message)
        return (*numbers, *map(found.get, self._others)), n_unknown


def convert(read: Callable[[Any], Any], column: Sequence[Any], errors: Errors) -> list[Any]:
    """`read` of each cell, with 0 for those that it refuses."""
    with contextlib.suppress(InvalidMessage):
        return list(map(read, column))
    converted = []
    for at, cell in enumerate(column):
        try:
            converted.append(read(cell))
        except InvalidMessage as error:
            errors.setdefault(at, error)
            converted.append(0)
    return converted


def convert_repeated(read: Callable[[Any], Any], column: list[Any], errors: Errors) -> list[Any]:
    """As `convert`, and reads each distinct cell once."""
    with contextlib.suppress(InvalidMessage, TypeError):  # a list or an object has no hash
        if len(set(map(type, column)) - {str, type(None)}) <= 1:  # or true would pass for 1
            known = {cell: read(cell) for cell in set(column)}
            return list(map(known.__getitem__, column))
    return convert(read, column, errors)


def require(name: str, column: Iterable[Any], errors: Errors) -> None:
    """Of cells that have been read, where a missing one is None, empty or NaN."""
    for at, cell in enumerate(column):
        if cell is None or cell == "" or cell != cell:
            errors.setdefault(at, values.invalid(name, "given, since schema.required lists it"))


def read_ids(name: str, column: list[Any], errors: Errors) -> list[Any]:
    if set(map(type, column)) == {str} and max(map(len, column)) <= values.MAX_ID_LENGTH:
        return column
    return [id_ or "" for id_ in convert(functools.partial(values.read_id, name), column, errors)]


def read_entities(name: str, column: list[Any], errors: Errors) -> list[Any]:
    if set(map(type, column)) == {str} and max(map(len, column)) <= MAX_LENGTH:
        return [text.strip() or None for text in column]
    return convert_repeated(functools.partial(values.read_entity, name), column, errors)


def read_times(name: str, column: list[Any], errors: Errors) -> list[Any]:
    are_numbers = column and set(map(type, column)) <= {int, float}
    if are_numbers and min(column) >= 0 and max(column) <= MILLISECONDS_FROM:
        return column
    return convert(functools.partial(values.read_time, name), column, errors)
