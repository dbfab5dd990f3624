"""What the service would make of a sample of messages, by field name and never by value."""

import contextlib
import difflib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from csarf.engine.layout import UNLABELLED
from csarf_service.config import Config
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.messages import InvalidMessage, Record

Decoded = TypeVar("Decoded")

_MESSAGES_FOR_HINTS = 20


class Finding(NamedTuple):
    level: Literal["ok", "note", "misfit", "blocked"]
    text: str


def of_transactions(config: Config, records: Sequence[Record]) -> Iterator[Finding]:
    schema, decoder = config.fields, Decoder(config.fields)
    read, findings = _decode(records, lambda r: decoder.transaction(r.value, r.timestamp))
    yield from findings
    absent = {
        name: sum(math.isnan(transaction.values[at]) for transaction in read)
        for at, name in enumerate(schema.features)
    }
    absent[schema.id] = sum(not transaction.id for transaction in read)
    needed = set(schema.features)
    if schema.time:
        absent[schema.time] = sum(transaction.time is None for transaction in read)
        needed.add(schema.time)
    if config.labels:  # labels find their transactions by id
        needed.add(schema.id)
    else:
        absent[schema.label] = sum(transaction.label == UNLABELLED for transaction in read)
    others = sorted(_paths_in(records) - absent.keys())
    for name, count in absent.items():
        hint = _hint(name, others) if count == len(read) else ""
        if count:
            yield Finding(
                "misfit" if count == len(read) and name in needed else "note",
                f"The field {name!r} has no value in {count:,} of {len(read):,}.{hint}",
            )
        elif hint:  # all were refused
            yield Finding("note", f"The schema has the field {name!r}.{hint}")


def of_labels(config: Config, records: Sequence[Record]) -> list[Finding]:
    decoder = Decoder(config.fields)
    return _decode(records, lambda r: decoder.late_label(r.value, r.timestamp))[1]


def _decode(
    records: Sequence[Record], decode: Callable[[Record], Decoded]
) -> tuple[list[Decoded], list[Finding]]:
    read = []
    counts: Counter[object] = Counter()
    examples: dict[object, str] = {}
    for record in records:
        try:
            read.append(decode(record))
        except InvalidMessage as refusal:
            counts[kind := (refusal.fault, refusal.path)] += 1
            place = f"partition {record.partition}, offset {record.offset}"
            examples.setdefault(kind, f"{refusal.fault}, such as {place}. {refusal.detail}")
    summary = f"{len(read):,} of the latest {len(records):,} on {records[0].topic!r} can be read."
    return read, [
        Finding("note" if counts else "ok", summary),
        *(
            Finding("misfit", f"{count:,} would be refused as {examples[kind]}")
            for kind, count in counts.most_common()
        ),
    ]


def _paths_in(records: Sequence[Record]) -> set[str]:
    paths: set[str] = set()
    for record in records[-_MESSAGES_FOR_HINTS:]:
        with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
            paths.update(_paths(msgspec.json.decode(record.value or b"", type=dict), ""))
    return paths


def _paths(message: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in message.items():
        if type(value) is dict:
            yield from _paths(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _hint(name: str, others: Sequence[str]) -> str:
    """Only a key much like the schema's is shown, since keys can be data too."""
    by_lower = {other.lower(): other for other in others}
    close = [path for path in by_lower if path.endswith(f".{name.lower()}")]
    close += difflib.get_close_matches(name.lower(), by_lower, cutoff=0.8)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""
