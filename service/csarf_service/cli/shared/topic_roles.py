"""Guessing which of a topic's fields are the id, the time, the amount and the label."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from csarf.tables.id_columns import NEARLY_ALL
from csarf_service.cli.shared.proposal import AMOUNT
from csarf_service.core.decode import values
from csarf_service.core.messages import InvalidMessage

Columns = Mapping[str, Sequence[Any]]

_OF_A_PAYMENT = "(?:tx|txn|trans|transaction|payment|transfer|order|event)?"
# Whole names, without separators and in lower case.
_ID = re.compile(f"{_OF_A_PAYMENT}(?:id|uuid|guid)")
_LABEL = re.compile("(?:is)?fraud(?:ulent|flag|label)?|label|class")
_TIME = re.compile(
    f"(?:{_OF_A_PAYMENT}(?:ts|time|timestamp|datetime)|(?:created|occurred|paid|authori[sz]ed)"
    "(?:at|on|time|ts)?)(?:ms|millis|us|micros|utc)?"
)
_SOME_TIME = re.compile(r"(?i:(?:^|[\W_])(?:at|ts|ms|date)|time|timestamp)$|[a-z](?:At|Date)$")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_EVENTS_OF_A_ROW = 10  # on average; more are one card's payments
_YEAR_2000 = 946_684_800
# Last parts of a path that say nothing without the part before.
_VAGUE = {"id", "uuid", "number", "name", "type", "code", "value", "token", "hash", "status"}


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """By path: `card.address.country` is `country`, and `card.id` is `card_id`."""
    names = {}
    for path in paths:
        *parts, last = path.split(".")
        parts += [] if parts and last in values.AVRO_TYPES else [last]
        is_vague = parts[-1].casefold() in _VAGUE
        names[path] = ["_".join(parts[-n:]) for n in (1 + is_vague, 2, len(parts))] + [path]
    for _ in range(3):
        counts = Counter(choices[0].casefold() for choices in names.values())
        for choices in names.values():
            if counts[choices[0].casefold()] > 1:
                del choices[0]
    return {path: choices[0] for path, choices in names.items()}


def find_label(columns: Columns) -> str | None:
    return next(iter(_named(_LABEL, columns)), None)


def find_amount(columns: Columns) -> str | None:
    names = [n for n in columns if AMOUNT.fullmatch(n.removesuffix("_value"))]
    try:
        numbers = [values.read_number("", cell) for name in names for cell in columns[name]]
    except InvalidMessage:
        return None
    return names[0] if len(names) == 1 and any(n == n for n in numbers) else None


def find_id(columns: Columns, keys: Sequence[str], has_envelope: bool) -> str | None:
    """A change event's key is mostly its primary key, and updates repeat it. It may be the card."""
    names = sorted(_named(_ID, columns), key=lambda name: name.casefold().startswith("order"))
    if has_envelope:
        names[:0] = filter(None, [field_in_keys(columns, keys)])
        most = max((_distinct_share(columns[name]) for name in names), default=0)
        names = [name for name in names if _distinct_share(columns[name]) == most]
    fewest = 1 / _MOST_EVENTS_OF_A_ROW if has_envelope else 0.5
    return next((name for name in names if _distinct_share(columns[name]) > fewest), None)


def are_ids(columns: Columns, keys: Sequence[str]) -> bool:
    """A key that repeats a field is more likely a card, which keeps its payments in order."""
    return not field_in_keys(columns, keys) and _distinct_share(keys) >= NEARLY_ALL


def field_in_keys(columns: Columns, keys: Sequence[str]) -> str | None:
    return next((n for n, cells in columns.items() if [*map(str, cells)] == [*keys]), None)


def find_times(columns: Columns, arrivals: Sequence[float]) -> list[str]:
    """The likeliest first: by name, and then by nearness to when Kafka got the message."""
    named, gaps = _named(_TIME, columns), {}
    for name, cells in columns.items():
        first = next((cell for cell in cells if cell is not None), None)
        if name in named or _SOME_TIME.search(name) or _ISO_DATE.match(str(first)):
            try:
                times = [values.read_time(name, cell) for cell in cells]
            except InvalidMessage:
                continue
            pairs = zip(times, arrivals, strict=True)
            recent = [abs(time - arrival) for time, arrival in pairs if time > _YEAR_2000]
            if len(recent) >= NEARLY_ALL * len(cells):
                gaps[name] = statistics.median(recent)
    return sorted(gaps, key=lambda name: (name not in named, gaps[name]))


def _named(pattern: re.Pattern[str], columns: Columns) -> list[str]:
    return [name for name in columns if pattern.fullmatch(re.sub(r"[\W_]", "", name.lower()))]


def _distinct_share(cells: Sequence[Any]) -> float:
    return len({str(cell) for cell in cells if cell not in (None, "")}) / len(cells)
