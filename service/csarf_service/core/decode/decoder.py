"""From messages to batches of transactions or labels, by the configured schema."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
import numpy as np

from csarf.decisions.policy import LARGEST_AMOUNT
from csarf.engine.layout import UNLABELLED
from csarf_service.config import Schema
from csarf_service.core.batch import Batch
from csarf_service.core.decode import columns
from csarf_service.core.decode.columns import Decoded, Errors, FieldReader
from csarf_service.core.decode.debezium import DebeziumReader
from csarf_service.core.decode.forms import Payload
from csarf_service.core.decode.keys import read_key
from csarf_service.core.decode.registered.schemas import Schemas
from csarf_service.core.decode.registered.selection import KEY_FIELDS, Fields, Role
from csarf_service.core.decode.unwrap import Payloads, as_json, unwrap
from csarf_service.core.decode.values import invalid, read_category, read_label
from csarf_service.core.messages import InvalidMessage


class Decoder:
    """Refuses anything that it can't read with certainty."""

    def __init__(self, schema: Schema, sources: Sequence[str] = ()) -> None:
        self.schema, time = schema, [schema.time] if schema.time else []
        self._texts = list(dict.fromkeys(schema.categorical + schema.entity_fields))
        numeric = list(map(schema.path_of, schema.numeric))
        others = list(map(schema.path_of, [schema.id, schema.label, *self._texts, *time]))
        self._transactions = self._requests = FieldReader(numeric, others)
        # Replies and labels call the id `id`, so a request may too, unless that is another field.
        # `csarf init` names the id `_id` where the file's `id` is to be ignored.
        taken = (others[0].lstrip("_"), *numeric, *others)
        if all(name.casefold().split(".")[0] != "id" for name in taken):
            self._requests = FieldReader(numeric, [*others, "id"])
        # A label's fields have the schema's names, or else are plain `id` and `label`.
        names = {name.casefold(): name for name in ["id", "label", schema.id, schema.label, *time]}
        self._sources = sources
        self._options = [name for name in ("source", "once") if name not in names]
        self._label_names = [*names.values(), *self._options]
        self._labels = FieldReader((), self._label_names)
        self._transaction_events = self._label_events = None
        if schema.envelope:
            time_path = schema.time and schema.path_of(schema.time)
            self._transaction_events = DebeziumReader(self._transactions.wanted, numeric, time_path)
            self._label_events = DebeziumReader(self._labels.wanted, (), schema.time)
        self.schemas: Schemas | None = None
        self._transaction_fields = self._label_fields = Fields({})

    def use_registry(self, is_legit_by_default: bool) -> Schemas:
        """Framed messages are read from now on, with the schemas that the caller adds.

        Where transactions without a label mature as legitimate, one whose label may only be
        Protobuf's default can wait like them, and so isn't learned before its chargeback comes.
        """
        schema, has_envelope = self.schema, self.schema.envelope is not None
        roles: dict[str, Role] = dict.fromkeys([schema.id, *self._texts], "text")
        roles |= dict.fromkeys(schema.numeric, "number")
        roles |= {schema.label: "label", **({schema.time: "time"} if schema.time else {})}
        by_path = {schema.path_of(name): role for name, role in roles.items()}
        doubted = schema.classes.values[0] if is_legit_by_default else None
        self._transaction_fields = Fields(by_path, None, has_envelope, doubted)
        of_labels: dict[str, Role] = dict.fromkeys(self._label_names, "text")
        of_labels |= {name: roles[name] for name in (schema.label, schema.time) if name}
        if "label" in of_labels:
            of_labels["label"] = "label"
        self._label_fields = Fields(of_labels, None, has_envelope)
        self.schemas = Schemas()
        return self.schemas

    def unwrap(self, payloads: Payloads, errors: Errors) -> Sequence[Payload]:
        """Transactions from Kafka, without their framing and envelopes."""
        fields, events = self._transaction_fields, self._transaction_events
        return unwrap(payloads, errors, self.schemas, fields, events)

    def transactions(
        self,
        payloads: Payloads,
        arrivals: Sequence[float],
        made_id: Callable[[int], str],
        is_request: bool = False,
        keys: Payloads = (),
    ) -> Decoded:
        """`made_id` names the message at an index, if that has no id of its own."""
        schema, errors = self.schema, Errors()
        reader = self._requests if is_request else self._transactions
        rows = payloads if is_request else self.unwrap(payloads, errors)
        values, (ids, labels, *rest), n_unknown = reader.read(rows, errors)
        if reader is not self._transactions:
            ids = [
                plain if own is None else own for own, plain in zip(ids, rest.pop(), strict=True)
            ]
        if keys:
            in_keys = self._read_keys(keys, errors)
            ids = [in_key or own for in_key, own in zip(in_keys, ids, strict=True)]
        if schema.amount:
            amounts = np.abs(values[:, schema.numeric.index(schema.amount)])
            for at in np.flatnonzero(amounts >= LARGEST_AMOUNT).tolist():
                errors.setdefault(at, invalid(schema.amount, f"under {LARGEST_AMOUNT:.0e} in size"))
        if is_request:
            columns.convert(self._refuse_label, labels, errors)
        texts = dict(zip(self._texts, rest, strict=False))
        categories = {name: texts[name] for name in schema.categorical}
        entities = [columns.read_entities(n, texts[n], errors) for n in schema.entity_fields]
        if categories:
            codes = [
                columns.convert_repeated(partial(read_category, name), column, errors)
                for name, column in categories.items()
            ]
            values = np.concatenate([values, np.array(codes, np.float64).T], axis=1)
        ids = columns.read_ids(schema.id, ids, errors)
        times = columns.read_times(schema.time, rest[-1], errors) if schema.time else arrivals
        if schema.required:
            fields = dict(zip(schema.features, values.T, strict=True))
            fields |= zip(schema.entity_fields, entities, strict=True)
            fields |= {schema.id: ids, schema.time or "": times}
            for name in schema.required:
                columns.require(name, fields[name], errors)
        if np.count_nonzero(np.isnan(values[:, 0])):
            for at in np.flatnonzero(np.isnan(values).all(axis=1)).tolist():
                errors.setdefault(at, self._no_features())
        if not all(ids):
            ids = [id_ or made_id(at) for at, id_ in enumerate(ids)]
        labels = columns.convert_repeated(partial(read_label, schema), labels, errors)

        batch = Batch.of(schema, ids, times, arrivals, labels, values)
        batch.n_unknown_fields[:] = n_unknown
        for at, column in enumerate(categories.values()):
            batch.categories[:, at] = np.fromiter(column, object, len(column))
        for at, column in enumerate(entities):
            batch.entities[:, at] = column
        return Decoded.of(batch, errors)

    def labels(self, payloads: Payloads, arrivals: Sequence[float], keys: Payloads = ()) -> Decoded:
        schema, errors = self.schema, Errors()
        rows = unwrap(payloads, errors, self.schemas, self._label_fields, self._label_events)
        found = dict(zip(self._label_names, self._labels.read(rows, errors).others, strict=True))

        def either(name: str, plain: str) -> list[Any]:
            if plain not in found or None not in found[name]:
                return found[name]
            return [b if a is None else a for a, b in zip(found[name], found[plain], strict=True)]

        ids = columns.read_ids(schema.id, either(schema.id, "id"), errors)
        if keys:  # a label's own id comes first, since its key may be a chargeback's number
            needed = [None if id_ else key for id_, key in zip(ids, keys, strict=True)]
            in_keys = self._read_keys(needed, errors)
            ids = [own or in_key or "" for own, in_key in zip(ids, in_keys, strict=True)]
        read = partial(read_label, schema)
        labels = columns.convert_repeated(read, either(schema.label, "label"), errors)
        if not all(ids) or UNLABELLED in labels:
            for at, (id_, label) in enumerate(zip(ids, labels, strict=True)):
                if not id_ or label == UNLABELLED:
                    errors.setdefault(at, invalid(schema.label if id_ else schema.id, "given"))
        time = schema.time
        times = columns.read_times(time, found[time], errors) if time else arrivals
        batch = Batch.of(schema, ids, times, arrivals, labels)
        if self._sources:
            batch.sources[:] = columns.convert_repeated(self._read_source, found["source"], errors)
        if "once" in self._options:
            batch.is_once[:] = columns.convert_repeated(_read_once, found["once"], errors)
        return Decoded.of(batch, errors)

    def label_messages(self, batch: Batch) -> list[tuple[str, bytes]]:
        """The keys and values that `labels` reads back as this batch."""
        schema, messages = self.schema, []
        said = batch.ids, batch.labels, batch.times.tolist(), batch.sources, batch.is_once
        for id_, label, time, source, is_once in zip(*said, strict=True):
            fields = {schema.id: id_, schema.label: schema.classes.values[label]}
            if schema.time and not math.isnan(time):
                fields[schema.time] = datetime.fromtimestamp(time, UTC).isoformat()
            if source:
                fields["source"] = self._sources[source - 1]
            if is_once:
                fields["once"] = True
            messages.append((id_, msgspec.json.encode(fields)))
        return messages

    def _read_keys(self, keys: Payloads, errors: Errors) -> list[Any]:
        faults = Errors()
        keys = as_json(unwrap(keys, faults, self.schemas, KEY_FIELDS)) if self.schemas else keys
        for at, fault in faults.items():
            errors.setdefault(at, InvalidMessage(fault.fault, f"In its key: {fault.detail}", "key"))
        return columns.convert(read_key, keys, errors)

    def _read_source(self, source: Any) -> int:
        if source is None or source == "":
            return 0
        if source not in self._sources:
            allowed = ", ".join(map(repr, self._sources))
            raise invalid("source", f"one of labels.sources ({allowed}), or left out")
        return self._sources.index(source) + 1

    def _refuse_label(self, label: Any) -> None:
        if label is not None:
            raise invalid(self.schema.label, "left out, since this route scores and doesn't learn")

    def _no_features(self) -> InvalidMessage:
        features = list(map(self.schema.path_of, self.schema.features))
        expected = ", ".join(features[:20]) + ", ..." * (len(features) > 20)
        detail = f"None of the expected features has a value: {expected}."
        return InvalidMessage("no_features", detail)


def _read_once(value: Any) -> bool:
    if value is not None and type(value) is not bool:
        raise invalid("once", "true or false")
    return bool(value)
