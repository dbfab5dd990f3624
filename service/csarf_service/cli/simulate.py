"""`csarf simulate`"""

import logging
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from csarf.errors import InputError
from csarf.evaluation.payments import CATEGORICAL, ENTITIES, NUMERIC
from csarf_service.cli.shared import late_labels, options, outputs
from csarf_service.config import load_config
from csarf_service.kafka.topics import Topics
from csarf_service.offline import sender, simulator

_OUTPUT = "Write a history of 20,000 payments to a new file instead."

log = logging.getLogger(__name__)


def simulate(
    context: Context,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    rate: options.Rate = 2000,
    label_delay: options.LabelDelay = None,
    output: Annotated[Path | None, Option(metavar="CSV", help=_OUTPUT)] = None,
) -> None:
    """Send the demo's simulated payments to the topics, until stopped."""
    if output:
        _write_history(output, options.typed_flags(context))
        return
    settings = load_config(config)
    # Invented labels would poison a model that is meant for real payments.
    if not simulator.fits(settings.fields):
        raise InputError(
            f"The schema in {config} isn't the simulator's, which has numeric = {list(NUMERIC)}, "
            f"categorical = {list(CATEGORICAL)} and entities = {list(ENTITIES)}. "
            "Use `csarf replay` for your own data."
        )
    slow_delay = None
    if label_delay is None and settings.fields.entities:
        label_delay = simulator.default_label_delay(rate)
        slow_delay = simulator.slow_label_delay(settings.labels)
    if label_delay is not None:
        late_labels.check_config("--label-delay", label_delay, settings, config)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's first process needs one
    topic = settings.kafka.transactions_topic
    log.info("Sending simulated payments to %r.", topic)
    partitions = Topics(settings.kafka).ensure([topic])[topic]
    messages = simulator.from_simulator(
        settings.fields, rate, label_delay, partitions, slow_delay=slow_delay
    )
    sender.send(settings.kafka, sender.paced(messages, rate))


def _write_history(path: Path, flags: Iterable[str]) -> None:
    if unused := sorted(set(flags) - {"output"}):
        raise InputError(f"--{unused[0].replace('_', '-')} would be ignored with --output.")
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"--output writes a new CSV file, and {path} exists or isn't named .csv.")
    outputs.check(None, {"--output": path})
    with outputs.draft_of("--output", path) as draft:
        simulator.history().write_csv(draft)
    print(f"Wrote {path}.")
