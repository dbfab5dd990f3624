"""Writing a config for a live topic, and saying what in it deserves a second look."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from csarf.errors import InputError
from csarf.tables import Table
from csarf_service.cli.shared import outputs, tables, topic_layout, topic_sample
from csarf_service.cli.shared.options import ColumnFlags
from csarf_service.cli.shared.topic_layout import TopicLayout
from csarf_service.config import Config, build_config
from csarf_service.config.template import Origin, render
from csarf_service.core.decode import diagnosis
from csarf_service.core.decode.sampling import Sample, key_ids, read_sample
from csarf_service.core.messages import Record
from csarf_service.logs import stderr

_SAMPLE_SIZE = 5000  # enough for cards and merchants to come again


def write(
    kafka: Mapping[str, str | None],
    registry_url: str | None,
    label: str | None,
    columns: ColumnFlags,
    output: Path,
) -> Table:
    """Variables fill in what the flags leave out. No login is written."""
    if columns.time_format:
        raise InputError("--time-format is for files. A message's time is ISO 8601, or a count.")
    flags = {"kafka": kafka, "schema_registry": {"url": registry_url} if registry_url else None}
    config = build_config({"kafka": {}, "schema": {"numeric": ["amount"]}}, flags, "The flags")
    topic = config.kafka.transactions_topic
    records = topic_sample.latest_transactions(config, _SAMPLE_SIZE)
    sample, keys = _read(config, records)
    try:
        found = topic_layout.infer(sample, keys, label, columns)
    except InputError as error:
        raise InputError(f"The topic {topic!r}: {error}") from None
    origin = Origin(
        config.kafka.bootstrap_servers,
        topic,
        config.schema_registry.url if config.schema_registry else None,
        sample.has_envelope,
        found.id_from_key,
        found.paths,
        has_late_labels=not found.is_labelled,
    )
    text = render(found.table.layout, origin=origin)
    written = build_config(tomllib.loads(text), flags, "The inferred config")
    decoder = topic_sample.decoder_for(written, records)
    findings = list(diagnosis.of_transactions(written, records, decoder))
    with outputs.draft_of("--output", output) as draft:
        draft.write_text(text, encoding="utf-8")

    form = ", ".join(name for name, _ in sample.formats.most_common())
    stderr.print(f"{'Format:':<13}{form}{', from Debezium or Connect' * sample.has_envelope}")
    tables.print_layout(found.table.layout)
    tables.print_warnings(_doubts(found))
    tables.print_warnings(finding.text for finding in findings if finding.level != "ok")
    return found.table


def _read(config: Config, records: Sequence[Record]) -> tuple[Sample, list[str]]:
    """With the id that each row's key would give."""
    topic = config.kafka.transactions_topic
    if not config.schema_registry and topic_sample.are_framed([r.value for r in records]):
        raise InputError(
            f"The messages on {topic!r} are in Schema Registry's framing. Give its URL with "
            "--schema-registry."
        )
    keyed = config.model_copy(
        update={"fields": config.fields.model_copy(update={"id_from_key": True})}
    )
    schemas = topic_sample.decoder_for(keyed, records).schemas
    sample = read_sample(records, schemas)
    if not any(sample.rows):
        causes = [detail for detail, _ in sample.refusals.most_common(1)]
        cause = causes[0] if causes else "They are empty, or deletes."
        raise InputError(f"None of the latest messages on {topic!r} can be read. {cause}")
    return sample, key_ids(sample.records, schemas)


def _doubts(found: TopicLayout) -> Iterator[str]:
    layout = found.table.layout
    if found.id_from_key:
        yield "The keys differ, so they are taken for ids. If they are cards, remove id_from_key."
    elif not layout.id:
        yield "No id was found, so a later label can't find its transaction. Name it with --id."
    if not found.is_labelled:
        yield (
            "Transactions lack labels, so [labels] is on. If only frauds will be reported, use "
            'the section with missing = "legit" in its place.'
        )
    if layout.negative == f"not {layout.positive}":
        yield "No legitimate label was in the sample. Set schema.negative to its value."
