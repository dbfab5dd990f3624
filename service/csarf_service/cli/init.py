"""`csarf init`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from csarf.errors import InputError
from csarf.tables.coverage import labels_only_frauds
from csarf_service.cli.shared import options, tables
from csarf_service.config.template import render


@options.with_flag_groups
def init(
    file: options.File,
    label: options.Label,
    columns: options.ColumnFlags,
    output: Annotated[Path, Option(help="Where to write the config.")] = options.DEFAULT_CONFIG,
) -> None:
    """Write a commented config, with the schema inferred from a sample of your data."""
    if output.exists():
        raise InputError(f"{output} already exists. Delete it, or name another file with --output.")
    table = tables.infer(file, label, columns, allow_frauds_only=True)
    frauds_only = labels_only_frauds(table)
    output.write_text(render(table.layout, frauds_only), encoding="utf-8")

    config = [] if output == options.DEFAULT_CONFIG else ["--config", str(output)]
    replay = ["csarf", "replay", str(file), *config]
    notes = []
    if columns.time_format:
        replay += ["--time-format", columns.time_format]
        notes.append(
            "Your own messages must give the time as ISO 8601 or epoch seconds, as replay does."
        )
    if frauds_only:
        replay += ["--label-delay", "0s"]  # so that frauds wait for maturity, as other rows do
        notes.append(
            'Legitimate rows lack labels, so [labels] has missing = "legit". Please check it.'
        )
    tables.print_warnings(notes)
    can_replay = columns.time or not frauds_only
    run = "these in two terminals" if can_replay else "this (to replay the file, it needs --time)"
    print(f"Wrote {output}. Check its schema and its broker, then run {run}:")
    print(" ", shlex.join(["csarf", "serve", *config]))
    if can_replay:
        print(" ", shlex.join(replay))
