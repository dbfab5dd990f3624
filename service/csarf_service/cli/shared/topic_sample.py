"""The latest messages of a live topic, and the schemas that they need."""

from collections.abc import Sequence

from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.registered import framing
from csarf_service.core.messages import Record
from csarf_service.kafka.inspector import Inspector
from csarf_service.kafka.registry import Registry
from csarf_service.waiting import WaitReason

_TRIES = 5  # together they outlast the registry client's timeout


def latest_transactions(config: Config, count: int) -> list[Record]:
    inspector, topic = Inspector(config.kafka), config.kafka.transactions_topic
    if not (partitions := inspector.partitions(topic, ["READ"])):
        raise InputError(f"The topic {topic!r} is missing. Check --topic.")
    if not (records := inspector.latest(partitions, count)):
        raise InputError(f"The topic {topic!r} is empty. Send it some transactions first.")
    return records


def are_framed(payloads: Sequence[bytes | None]) -> bool:
    """Most of them, since a stray zero byte says little."""
    given = list(filter(None, payloads))
    return 2 * sum(framing.schema_id(payload) is not None for payload in given) > len(given)


def decoder_for(config: Config, records: Sequence[Record]) -> Decoder:
    """One that has the schemas of these records."""
    decoder = Decoder(config.fields, config.label_sources)
    registry = Registry(config, decoder)
    for _ in range(_TRIES - 1):
        try:
            registry.fetch_for(records)
            return decoder
        except WaitReason:
            if not registry.is_fetching:
                raise
    registry.fetch_for(records)
    return decoder
