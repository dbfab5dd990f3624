"""`csarf check`"""

from collections.abc import Iterator

from typer import Exit

from csarf_service.cli.shared import options
from csarf_service.cli.shared.topic_sample import decoder_for
from csarf_service.config import Config, Role, load_config
from csarf_service.core.decode import diagnosis
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.diagnosis import Finding
from csarf_service.core.messages import Partition
from csarf_service.kafka import acls
from csarf_service.kafka.deployments import other_writers
from csarf_service.kafka.inspector import Inspector
from csarf_service.kafka.registry import Registry
from csarf_service.server import check_start
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Start

_SAMPLE_SIZE = 1000


def check(config: options.ConfigFile = options.DEFAULT_CONFIG, role: options.Role = "all") -> None:
    """Try a config on the live broker and its latest messages, without writing anything.

    Exits with 1 if the broker or the registry is in the way, and with 2 if the config or the
    messages don't fit.
    """
    settings, levels = load_config(config), set()
    check_start(Start(settings, role))
    for level, text in _findings(settings, role):
        print(f"{level:<9}{text}", flush=True)
        levels.add(level)
    raise Exit(1 if "blocked" in levels else 2 if "misfit" in levels else 0)


def _findings(config: Config, role: Role) -> Iterator[Finding]:
    inspector, kafka = Inspector(config.kafka), config.kafka
    if config.schema_registry:
        try:
            Registry(config, Decoder(config.fields)).require_answer()
            yield Finding("ok", "The schema registry answers.")
        except WaitReason as wait_reason:
            yield Finding("blocked", wait_reason.detail)
    inputs: dict[str, list[Partition]] = {}
    for topic, operations in acls.topics(config, role).items():
        try:
            partitions = inspector.partitions(topic, operations)
        except WaitReason as wait_reason:
            yield Finding("blocked", wait_reason.detail)
            if wait_reason.cause != "not_authorized":
                return  # without a connection, the rest would say the same
            continue
        yield _of_topic(topic, len(partitions), is_ours=topic != kafka.transactions_topic)
        if partitions and "READ" in operations:
            inputs[topic] = partitions
    yield from _of_groups(inspector, acls.groups(config, role), inputs)
    yield from _of_messages(inspector, config, inputs)
    for sentence in other_writers(inspector, kafka):
        yield Finding("note", f"{sentence} A new group is refused, unless it takes over.")


def _of_topic(topic: str, n_partitions: int, is_ours: bool) -> Finding:
    if n_partitions:
        plural = "s" * (n_partitions > 1)
        return Finding("ok", f"The topic {topic!r} has {n_partitions} partition{plural}.")
    if is_ours:
        return Finding("note", f"The topic {topic!r} is missing. The service will try to make it.")
    return Finding("blocked", f"The topic {topic!r} is missing. Check kafka.transactions_topic.")


def _of_groups(
    inspector: Inspector, groups: list[str], inputs: dict[str, list[Partition]]
) -> Iterator[Finding]:
    partitions = [key for keys in inputs.values() for key in keys]
    for group in groups:
        if not partitions:
            yield Finding("note", f"The group {group!r} wasn't tried, for lack of a topic to read.")
            continue
        try:
            state = "has offsets" if inspector.has_offsets(group, partitions) else "is new"
            yield Finding("ok", f"The group {group!r} {state}.")
        except WaitReason as wait_reason:
            yield Finding("blocked", wait_reason.detail)


def _of_messages(
    inspector: Inspector, config: Config, inputs: dict[str, list[Partition]]
) -> Iterator[Finding]:
    for topic, partitions in inputs.items():
        if topic == config.kafka.served_topic:
            continue  # only csarf writes there
        try:
            records = inspector.latest(partitions, _SAMPLE_SIZE)
            decoder = decoder_for(config, records)
        except WaitReason as wait_reason:
            yield Finding("blocked", wait_reason.detail)
            continue
        if not records:
            yield Finding("note", f"The topic {topic!r} is empty, so the schema wasn't tried.")
        elif topic == config.kafka.labels_topic:
            yield from diagnosis.of_labels(config, records, decoder)
        else:
            yield from diagnosis.of_transactions(config, records, decoder)
