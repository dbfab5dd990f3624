"""From a message to a transaction or a label, by the configured schema."""

import contextlib
import math
import re
from array import array
from datetime import UTC, datetime
from typing import Any

import msgspec

from csarf.engine.layout import UNLABELLED
from csarf.errors import InputError
from csarf.inputs.encoding import category_code
from csarf_service.config import Schema
from csarf_service.core.decode.fields import MAX_STRING, Wanted, read_fields
from csarf_service.core.decode.flat import FlatReader
from csarf_service.core.messages import InvalidMessage, LateLabel, Record, Transaction, Values

MAX_ID_LENGTH = 256
_MILLISECONDS_FROM = 1e11
_COMPACT_TIME = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{6})?")
_COMPACT_CLOCK_FROM = 19_000_101_000_000  # as milliseconds, after the year 2500
TIME_RANGE = (
    datetime(1900, 1, 1, tzinfo=UTC).timestamp(),
    datetime(9999, 1, 1, tzinfo=UTC).timestamp(),
)


class Decoder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._others = [schema.id, schema.label, *schema.categorical, *filter(None, [schema.time])]
        self._wanted = Wanted([*schema.numeric, *self._others])
        names = filter(None, ["id", "label", schema.id, schema.label, schema.time])
        self._wanted_of_label = Wanted({name.casefold(): name for name in names}.values())
        self._plain = FlatReader(schema.numeric, self._others)
        # Python's equality already makes 1, 1.0 and true one key.
        self._usual_labels: dict[Any, int] = {None: UNLABELLED, "": UNLABELLED}
        for label, value in enumerate(schema.classes.values):
            self._usual_labels[value] = label

    def transaction(
        self, payload: bytes | None, arrived: float, may_have_label: bool = True
    ) -> Transaction:
        """Refuses anything that it can't read with certainty. The id may be empty."""
        schema = self.schema
        if plain := self._plain.read(payload):
            (values, others), n_unknown = plain, 0
        else:
            values, others, n_unknown = self._read_closely(payload)
        id_, label, categories = others[0], others[1], None
        if not may_have_label and label is not None:
            raise _invalid(schema.label, "left out, since this route scores and doesn't learn")
        if schema.categorical:
            categories = others[2 : 2 + len(schema.categorical)]
            values.extend(map(_category, schema.categorical, categories))
        if math.isnan(values[0]) and all(map(math.isnan, values)):
            expected = ", ".join(schema.features[:20]) + ", ..." * (len(schema.features) > 20)
            raise InvalidMessage(
                "no_features", f"None of the expected features has a value: {expected}."
            )
        return Transaction(
            _id(schema.id, id_),
            _time(schema.time, others[-1]) if schema.time else arrived,
            arrived,
            values,
            self._label(label),
            categories,
            n_unknown,
        )

    def from_record(self, record: Record) -> Transaction:
        transaction = self.transaction(record.value, record.timestamp)
        transaction.id = transaction.id or record.made_id
        return transaction

    def late_label(self, payload: bytes | None, arrived: float) -> LateLabel:
        """Its fields have the schema's names, or else are plain `id` and `label`."""
        schema = self.schema
        fields, _ = read_fields(payload, self._wanted_of_label)
        id_ = _id(schema.id, fields.get(schema.id, fields.get("id")))
        label = self._label(fields.get(schema.label, fields.get("label")))
        if not id_ or label == UNLABELLED:
            raise _invalid(schema.label if id_ else schema.id, "given")
        time = _time(schema.time, fields.get(schema.time)) if schema.time else arrived
        return LateLabel(id_, time, arrived, label)

    def label_message(self, label: LateLabel) -> bytes:
        """What `late_label` reads back as this label."""
        schema = self.schema
        fields = {schema.id: label.id, schema.label: schema.classes.values[label.label]}
        if schema.time and label.time is not None:
            fields[schema.time] = datetime.fromtimestamp(label.time, UTC).isoformat()
        return msgspec.json.encode(fields)

    def _read_closely(self, payload: bytes | None) -> tuple[Values, tuple[Any, ...], int]:
        """As `FlatReader.read`, with the number of unknown fields."""
        fields, n_unknown = read_fields(payload, self._wanted)
        numbers = [
            value if type(value := fields.get(name)) is float else _number(name, value)
            for name in self.schema.numeric
        ]
        return array("d", numbers), tuple(map(fields.get, self._others)), n_unknown

    def _label(self, value: Any) -> int:
        try:
            return self._usual_labels[value]
        except KeyError:
            with contextlib.suppress(InputError):
                return int(self.schema.classes.read(value)[0])
        except TypeError:  # a list or an object
            pass
        legit, fraud = self.schema.classes.values
        expected = (
            "true/false or 1/0" if self.schema.positive is None else f"{fraud!r} or {legit!r}"
        )
        raise _invalid(self.schema.label, expected)


def _invalid(name: str, expected: str) -> InvalidMessage:
    return InvalidMessage("invalid_field", f"The field {name!r} must be {expected}.", name)


def _number(name: str, value: Any) -> float:
    if value is None or value == "":
        return math.nan
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (type(value) is str and len(value) > MAX_STRING):
        raise _invalid(name, "a finite number, or null")
    return number


def _category(name: str, value: Any) -> float:
    if value is None:
        return math.nan
    if type(value) in (dict, list) or (type(value) is str and len(value) > MAX_STRING):
        raise _invalid(name, f"a number, or text of at most {MAX_STRING:,} characters")
    return category_code(value)


def _id(name: str, value: Any) -> str:
    """17 and "17" are one id. An absent one is empty."""
    if type(value) is str and len(value) <= MAX_ID_LENGTH:
        return value
    if value is None:
        return ""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is not int or len(str(value)) > MAX_ID_LENGTH:
        raise _invalid(name, f"a whole number, or text of at most {MAX_ID_LENGTH} characters")
    return str(value)


def _time(name: str, value: Any) -> float | None:
    if value is None or value == "":
        return None
    # The number 20260105 stays seconds: a stream that counts from its own start passes it.
    may_be_compact = type(value) is str or (type(value) is int and value >= _COMPACT_CLOCK_FROM)
    if may_be_compact and (compact := _COMPACT_TIME.fullmatch(str(value))):
        value = f"{compact[1]}T{compact[2] or '00'}"
    seconds = math.nan
    if type(value) in (int, float, str):
        try:
            seconds = float(value)
            seconds /= 1000 if seconds > _MILLISECONDS_FROM else 1
        except (ValueError, OverflowError):
            with contextlib.suppress(TypeError, ValueError):
                moment = datetime.fromisoformat(value)
                seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not TIME_RANGE[0] <= seconds <= TIME_RANGE[1]:
        raise _invalid(name, "an ISO 8601 time, or seconds or milliseconds since the epoch")
    return seconds
