"""`csarf serve`"""

import logging
import sys
from typing import Annotated

from typer import Exit, Option

from csarf.errors import InputError
from csarf_service.cli.shared import options
from csarf_service.config import load_config
from csarf_service.config.reloading import ConfigSource
from csarf_service.server import Service
from csarf_service.waiting import WorkerFailed
from csarf_service.worker.commands import Start

TakeOver = Annotated[
    bool,
    Option("--take-over", help="Replace the learner, or the lost state, that holds the group."),
]

log = logging.getLogger(__name__)


def serve(
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    port: options.Port = None,
    role: options.Role = "all",
    take_over: TakeOver = False,
) -> None:
    """Learn from Kafka, and score over HTTP, until stopped."""
    source = ConfigSource(config, {"http": {"port": port}})
    start = Start(load_config(*source), role, take_over)
    try:
        with Service(start, source) as service:
            service.serve(on_ready=lambda: log.info("Serving on %s", service.url))
    except (InputError, WorkerFailed) as error:
        if sys.stderr.isatty():
            raise
        log.error("%s", error)  # whatever collects the log must get its most important line
        raise Exit(2 if isinstance(error, InputError) else 1) from None
    log.info("Stopped.")
