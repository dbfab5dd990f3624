"""What the service would make of a sample of messages, by field name and never by value."""

import contextlib
import difflib
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from csarf.engine.layout import UNLABELLED
from csarf_service.config import Config, Schema
from csarf_service.core.batch import Batch
from csarf_service.core.decode import debezium
from csarf_service.core.decode.columns import Errors
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.records import decode_labels, id_keys
from csarf_service.core.decode.registered.schemas import Schemas
from csarf_service.core.decode.registered.selection import Fields, Role
from csarf_service.core.decode.sampling import read_sample
from csarf_service.core.decode.unwrap import Payloads, as_json, unwrap
from csarf_service.core.messages import Record, SkippedMessage, payloads_of

_MESSAGES_FOR_HINTS = 20


class Finding(NamedTuple):
    level: Literal["ok", "note", "misfit", "blocked"]
    text: str


def of_transactions(
    config: Config, records: Sequence[Record], decoder: Decoder | None = None
) -> Iterator[Finding]:
    """With a registry, it needs a decoder that has the records' schemas."""
    schema, (payloads, arrivals) = config.fields, _columns(records)
    decoder, keys = decoder or Decoder(schema), id_keys(schema, records)
    read, errors = decoder.transactions(payloads, arrivals, lambda _: "", keys=keys)
    yield from _findings(records, errors)
    yield from _of_values(schema, read)
    absent = dict(zip(schema.features, np.isnan(read.values).sum(axis=0).tolist(), strict=False))
    for name, texts in zip(schema.entity_fields, read.entities.T.tolist(), strict=True):
        absent[name] = texts.count(None)
    absent[schema.id] = read.ids.tolist().count("")
    needed = {*schema.features, *schema.entity_fields}
    if schema.time:
        absent[schema.time] = int(np.isnan(read.times).sum())
        needed.add(schema.time)
    if config.labels:  # labels find their transactions by id
        needed.add(schema.id)
    else:
        absent[schema.label] = read.labels.tolist().count(UNLABELLED)
    # In a wrong format, the remedy is a setting and not another name.
    misfits = {at for at, error in errors.items() if error.fault == "wrong_format"}
    latest = [r for at, r in enumerate(records) if at not in misfits][-_MESSAGES_FOR_HINTS:]
    paths = _paths_in(as_json(decoder.unwrap(payloads_of(latest), {})))
    if decoder.schemas:  # which leave out what the schema doesn't name
        paths.update(*read_sample(latest, decoder.schemas).rows)
    others = sorted(paths - set(map(schema.path_of, absent)))
    for name, count in absent.items():
        hint = _hint(schema.path_of(name), others) if count == read.size else ""
        if count:
            yield Finding(
                "misfit" if count == read.size and name in needed else "note",
                f"The field {name!r} has no value in {count:,} of {read.size:,}.{hint}",
            )
        elif hint:  # all were refused
            yield Finding("note", f"The schema has the field {name!r}.{hint}")
    if decoder.schemas and (n_defaults := _count_default_labels(config, decoder.schemas, payloads)):
        is_doubted = config.labels and config.labels.missing == "legit"
        fate = "wait for maturity" if is_doubted else "are learned as legitimate at once"
        yield Finding(
            "note",
            f"In {n_defaults:,}, the label {schema.label!r} is Protobuf's default, which may mean "
            f"that it was never set. They {fate}. To tell the two apart, declare it `optional`.",
        )


def _of_values(schema: Schema, read: Batch) -> Iterator[Finding]:
    """What can be read, and is probably not what was meant."""
    ids = list(filter(None, read.ids.tolist()))
    texts = {schema.id: ids} | dict(zip(schema.categorical, read.categories.T, strict=True))
    for name, cells in (
        texts | dict(zip(schema.entity_fields, read.entities.T, strict=True))
    ).items():
        if debezium.are_unscaled_decimals(cells):  # no label would match such an id
            level: Literal["misfit", "note"] = "misfit" if name == schema.id else "note"
            yield Finding(level, debezium.unscaled_decimal(name).detail)
    if (n_repeats := len(ids) - len(set(ids))) > len(ids) / 2:
        yield Finding(
            "note",
            f"{n_repeats:,} of {len(ids):,} repeat an id, so they count as copies of one "
            f"transaction. Is {schema.id!r} really a transaction's id, and not a card's?",
        )


def _count_default_labels(config: Config, schemas: Schemas, payloads: Payloads) -> int:
    schema = config.fields
    roles: dict[str, Role] = {schema.path_of(schema.label): "label"}
    taken, doubted = (
        unwrap(payloads, {}, schemas, Fields(roles, None, bool(schema.envelope), label))
        for label in (None, schema.classes.values[0])
    )
    return sum(map(operator.ne, taken, doubted))


def of_labels(
    config: Config, records: Sequence[Record], decoder: Decoder | None = None
) -> Iterator[Finding]:
    decoder = decoder or Decoder(config.fields, config.label_sources)
    keys = id_keys(config.fields, records)
    return _findings(records, decode_labels(decoder, *_columns(records), keys).errors)


def _columns(records: Sequence[Record]) -> tuple[list[bytes | None], list[float]]:
    return payloads_of(records), [record.timestamp for record in records]


def _findings(records: Sequence[Record], errors: Errors) -> Iterator[Finding]:
    counts: Counter[object] = Counter()
    examples: dict[object, str] = {}
    refused = {at: e for at, e in errors.items() if not isinstance(e, SkippedMessage)}
    for at, error in sorted(refused.items()):
        counts[kind := (error.fault, error.path)] += 1
        place = f"partition {records[at].partition}, offset {records[at].offset}"
        examples.setdefault(kind, f"{error.fault}, such as {place}. {error.detail}")
    n_read, topic = len(records) - len(errors), records[0].topic
    summary = f"{n_read:,} of the latest {len(records):,} on {topic!r} can be read."
    yield Finding("note" if counts else "ok", summary)
    if n_skipped := len(errors) - len(refused):
        yield Finding("note", f"{n_skipped:,} would be skipped, as deletes and tombstones are.")
    for fault, count in counts.most_common():
        yield Finding("misfit", f"{count:,} would be refused as {examples[fault]}")


def _paths_in(payloads: Sequence[bytes | None]) -> set[str]:
    paths: set[str] = set()
    for payload in payloads:
        with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
            paths.update(_paths(msgspec.json.decode(payload or b"", type=dict), ""))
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
