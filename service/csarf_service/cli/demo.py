"""`csarf demo`"""

import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from csarf.errors import InputError
from csarf.tables import Table
from csarf_service.cli.shared import options, tables
from csarf_service.cli.shared.demo_runner import DemoRunner
from csarf_service.config import build_config
from csarf_service.config.sections import ANALYST
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.kafka.embedded import EmbeddedBroker
from csarf_service.offline import lateness, simulator, sources
from csarf_service.server import Service
from csarf_service.worker.commands import Start

_SIMULATOR_SETTINGS = {
    "quality": {"recent": 10_000},  # short enough to dip when fraud changes its pattern
    "costs": {"review": 5.0},
    "profiles": {"max_entities": 200_000},  # the simulator never stops issuing cards
}
# How long a transaction is kept past its label. A file's time runs far faster than the clock.
_SIMULATOR_GRACE, _FILE_GRACE = 300.0, 30 * DAY


@options.with_flag_groups
def demo(
    columns: options.ColumnFlags,
    data: Annotated[Path | None, Option(help="A file to feed, in place of the simulator.")] = None,
    label: Annotated[str | None, options.LABEL] = None,
    port: options.Port = None,
    rate: options.Rate = 2000,
    label_delay: options.LabelDelay = None,
) -> None:
    """Run the whole service on an embedded broker, fed by a payments simulator or by a file."""
    n_rows: int | None
    has_own_delay = label_delay is not None
    if data and label:
        if label_delay is not None and not columns.time:
            raise InputError("--label-delay with --data needs --time, the file's time column.")
        if label_delay is None and columns.entities:
            raise InputError(
                "--entities needs --label-delay, such as 7d, or 0s if labels really are instant. "
                "Profiles count known frauds, so instant labels would make the figures too good."
            )
        table = tables.infer(data, label, columns)
        schema = schema_of(table.layout)
        coverage = tables.check_all_rows(lateness.batches_of(table, label_delay))
        if coverage.is_skewed_to_fraud:
            raise InputError(f"{data}: {coverage}. Label the legitimate rows too.")
        n_rows, example = coverage.n_rows, _example_of(table)
    elif data:
        raise InputError("--data needs --label, the column that says which rows are fraud.")
    elif label or any(vars(columns).values()):
        raise InputError("--label and the other column flags need --data, the file to read.")
    else:
        schema, n_rows, example = simulator.SIMULATOR_SCHEMA, None, simulator.example()
        if label_delay is None:
            label_delay = simulator.default_label_delay(rate)

    broker = EmbeddedBroker()
    with tempfile.TemporaryDirectory(prefix="csarf-demo-") as state:
        # As flags, these win over variables meant for a real broker and a real state folder.
        fixed = {
            "kafka": {"bootstrap_servers": broker.address, "start": "earliest"},
            "state": {"directory": state},
            "http": {"port": port},
        }
        settings: dict[str, Any] = {
            "kafka": {"client": {"fetch.wait.max.ms": 10}},
            "schema": schema,
        }
        if label_delay is not None:
            wait = f"{label_delay + (_FILE_GRACE if data else _SIMULATOR_GRACE):.0f}s"
            settings["labels"] = {"missing": "ignore", "maturity": wait, "keep": wait}
            settings["labels"]["sources"] = [ANALYST]  # above the feed's labels, which have none
        if data:
            config = build_config(settings, fixed)
            batches = lateness.batches_of(table, label_delay)
            messages = sources.from_file(data, batches, config.fields)
        else:
            config = build_config(settings | _SIMULATOR_SETTINGS, fixed)
            slow_delay = None if has_own_delay else simulator.slow_label_delay(config.labels)
            messages = simulator.from_simulator(
                config.fields, rate, label_delay, is_first_run=True, slow_delay=slow_delay
            )
        with Service(Start(config)) as service, DemoRunner(service, config.kafka, n_rows) as runner:
            service.serve(on_ready=lambda: runner.start(messages, rate, example))


def _example_of(table: Table) -> dict[str, Any]:
    """The file's first row. It is printed, so its card and other entities are made up."""
    first = next(table.batches_in_file_order(table.layout.features))
    return first.features.row(0, named=True) | dict.fromkeys(table.layout.entity_fields, "example")
