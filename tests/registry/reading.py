"""Fetching and decoding, as a worker does them."""

from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.records import decode_records
from csarf_service.kafka.registry import Registry
from tests.service.samples import config, records


class Reading:
    def __init__(self, url, schema=None, client=None, **sections):
        registry = {"url": url, "client": client or {}}
        self.config = config(schema, schema_registry=registry, **sections)
        self.decoder = Decoder(self.config.fields, self.config.label_sources)
        self.registry = Registry(self.config, self.decoder)

    def all(self, messages, topic="transactions", key=None):
        sent = records(messages, topic=topic)
        for record in sent:
            record.key = key
        self.registry.fetch_for(sent)
        return decode_records(self.decoder, self.config.kafka, sent)

    def one(self, message, **options):
        """Its fields by name, with None for a missing one."""
        batch, _, letters, skipped = self.all([message], **options)
        assert (letters, skipped) == ([], [])
        schema = self.config.fields
        found = {"id": batch.ids[0], "label": batch.labels[0], "time": batch.times[0]}
        found |= zip(schema.numeric, batch.values[0].tolist(), strict=False)
        found |= zip(schema.categorical, batch.categories[0].tolist(), strict=False)
        found |= zip(schema.entity_fields, batch.entities[0].tolist(), strict=False)
        return {name: value if value == value else None for name, value in found.items()}

    def refusal(self, message, **options):
        (letter,) = self.all([message], **options).dead_letters
        return f"{letter.fault}: {letter.detail}"
