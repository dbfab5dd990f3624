"""`csarf init`"""

import functools
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from csarf.errors import InputError
from csarf.tables import Table
from csarf.tables.coverage import labels_only_frauds
from csarf_service.cli.shared import options, outputs, proposal, tables, topic_config
from csarf_service.config.template import render

_topic = functools.partial(Option, rich_help_panel="A live topic, in place of a file")
_SERVERS = "Its brokers. Logins come from CSARF_KAFKA__CLIENT__ variables."
_REGISTRY = "For Avro, Protobuf or JSON Schema. Logins come from CSARF_SCHEMA_REGISTRY__CLIENT__."


@options.with_flag_groups
def init(
    columns: options.ColumnFlags,
    file: Annotated[Path | None, options.FILE] = None,
    label: Annotated[str | None, options.LABEL] = None,
    topic: Annotated[str | None, _topic(metavar="NAME", help="The topic to sample.")] = None,
    bootstrap_servers: Annotated[str | None, _topic(metavar="ADDRESS", help=_SERVERS)] = None,
    schema_registry: Annotated[str | None, _topic(metavar="URL", help=_REGISTRY)] = None,
    output: Annotated[Path, Option(help="Where to write the config.")] = options.DEFAULT_CONFIG,
    force: Annotated[bool, Option("--force", help="Replace the config, if there is one.")] = False,
) -> None:
    """Write a commented config, with the schema inferred from a sample of a file or a topic."""
    if (file is None) == (topic is None):
        raise InputError("Give either a file and --label, or --topic and --bootstrap-servers.")
    if file and label is None:
        raise InputError("A file needs --label, the column that says which rows are fraud.")
    if file and (bootstrap_servers or schema_registry):
        raise InputError("--bootstrap-servers and --schema-registry go with --topic, not a file.")
    if output.exists() and not force:
        raise InputError(
            f"{output} already exists. Replace it with --force, or name another file with --output."
        )
    outputs.check(file, {"--output": output})
    if file and label is not None:
        table = _from_file(file, label, columns, output)
    else:
        kafka = {"transactions_topic": topic, "bootstrap_servers": bootstrap_servers}
        table = topic_config.write(kafka, schema_registry, label, columns, output)
        print(f"Wrote {output}. Check its schema, then run these in turn:")
        _print_commands([["csarf", name, *_config_flag(output)] for name in ("check", "serve")])
    proposal.print_proposal(table, [] if force else ["--force"])


def _from_file(file: Path, label: str, columns: options.ColumnFlags, output: Path) -> Table:
    table = tables.infer(file, label, columns, allow_frauds_only=True)
    frauds_only = labels_only_frauds(table)
    with outputs.draft_of("--output", output) as draft:
        draft.write_text(render(table.layout, frauds_only), encoding="utf-8")

    config = _config_flag(output)
    serve, reading = ["csarf", "serve", *config], [str(file), *config]
    notes = []
    if columns.time_format:
        reading += ["--time-format", columns.time_format]
        notes.append(
            "Your own messages must give the time as ISO 8601 or epoch seconds, as replay does."
        )
    if frauds_only:
        notes.append(
            'Legitimate rows lack labels, so [labels] has missing = "legit". Please check it.'
        )
    tables.print_warnings(notes)
    if table.layout.entities:
        run = "these in turn, with the time that your labels really take"
        delay = ["--label-delay", proposal.label_delay(table)]
        commands = [["csarf", "bootstrap", *reading, *delay], serve]
    elif frauds_only and not columns.time:
        run, commands = "this (to replay the file, it needs --time)", [serve]
    else:
        # The delay makes frauds wait for maturity, as other rows do.
        delay = ["--label-delay", "0s"] if frauds_only else []
        run, commands = "these in two terminals", [serve, ["csarf", "replay", *reading, *delay]]
    print(f"Wrote {output}. Check its schema and its broker, then run {run}:")
    _print_commands(commands)
    return table


def _config_flag(output: Path) -> list[str]:
    return [] if output == options.DEFAULT_CONFIG else ["--config", str(output)]


def _print_commands(commands: list[list[str]]) -> None:
    for command in commands:
        print(" ", shlex.join(command), flush=True)
