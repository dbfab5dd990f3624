"""`csarf bootstrap`"""

import shlex
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from csarf.errors import InputError
from csarf.tables import Batch, Table, open_table
from csarf.tables.names import listing
from csarf_service.cli.shared import label_lists, late_labels, options, tables
from csarf_service.config import Config, load_config
from csarf_service.config.values import DAY
from csarf_service.core.decide import is_warming_up
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.logs import stderr
from csarf_service.offline import lateness, sources
from csarf_service.offline.bootstrap import Bootstrap, History, run_bootstrap
from csarf_service.state.draft import drafting
from csarf_service.state.folder import writing

_LINES_OF_PROGRESS = 10
_FORCE = "Take it even if it looks like a list of labels, or lacks an entity."


def bootstrap(
    file: options.File,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    label_delay: options.LabelDelay = None,
    label_time: options.LabelTime = None,
    time_format: options.TimeFormat = None,
    force: Annotated[bool, Option("--force", help=_FORCE)] = False,
) -> None:
    """Fill an empty state folder from a file of history, so that the service starts trained."""
    settings = load_config(config)
    if settings.fields.entities:
        late_labels.require_for_entities(label_delay, label_time)
    if flag := late_labels.given_flag(label_delay, label_time):
        late_labels.check_config(flag, label_delay, settings, config)
    table = open_table(file, sources.layout_of(settings.fields, label_time, time_format))
    if not force:
        label_lists.check_columns(table)
        _check_entities(table)
    flag, label_delay = late_labels.fit_to_file(table, settings, flag, label_delay)
    tables.warn(table.layout)

    with drafting(folder := settings.state.directory) as draft:
        coverage = tables.check_all_rows(lateness.batches_of(table, label_delay, quickly=True))
        if not force:
            label_lists.check_labels(table, coverage)
        late_labels.check_coverage(file, coverage, flag, settings.labels)
        batches = _tracked(lateness.batches_of(table, label_delay), coverage.n_rows)
        history = History(batches, sources.file_digest(file), bool(flag), bool(label_time))
        state = settings.state.model_copy(update={"directory": draft})
        with writing("the state"):
            made = run_bootstrap(settings.model_copy(update={"state": state}), history)

    tables.print_warnings(_warnings(made, settings))
    print(f"Filled {folder} from {coverage.n_rows:,} transactions.")
    for title, contents in _contents(made.pipeline):
        print(f"  {title + ':':<10}{contents}")
    print(f"Start the service from it with:\n  {_serve_command(config)}")


def _check_entities(table: Table) -> None:
    """A misspelt entity would leave the service with a full folder and no profiles of it."""
    if absent := [name for name in table.layout.entity_fields if not table.has(name)]:
        unused = table.layout.unused
        hint = f" Its columns outside the schema are {listing(list(unused))}." if unused else ""
        raise InputError(
            f"{table.path}: it lacks {listing(absent)}, which schema.entities lists.{hint} "
            "To start such an entity with no history, give --force."
        )


def _tracked(batches: Iterable[Batch], n_rows: int) -> Iterator[Batch]:
    """A bar on a terminal, and a few lines in a log."""
    n_read = n_lines = 0
    for batch in tables.tracked(batches, "Learning", n_rows):
        if not stderr.is_terminal and n_read * _LINES_OF_PROGRESS >= n_lines * n_rows:
            stderr.print(f"Learning: {n_read:,} of {n_rows:,} rows.")
            n_lines = n_read * _LINES_OF_PROGRESS // n_rows + 1
        yield batch
        n_read += len(batch.labels)


def _contents(pipeline: LearningPipeline) -> Iterator[tuple[str, str]]:
    n_legit, n_frauds = pipeline.model.view().n_learned
    yield "Model", f"{n_frauds:,} frauds and {n_legit:,} legitimate transactions learned"
    if challenger := pipeline.challenger:
        yield "Shadow", f"the challenger {challenger.id!r} has learned the same"
    if pipeline.enricher:
        yield "Profiles", f"{pipeline.enricher.profiles.n_rows:,} entities"
    if ledger := pipeline.ledger:
        pending = ledger.status().pending
        yield "Ledger", f"{pending['waiting']:,} waiting, {pending['settled']:,} kept for reversals"
        if ledger.now > 0:
            yield "Up to", f"{datetime.fromtimestamp(ledger.now, UTC):%Y-%m-%d %H:%M} UTC"


def _warnings(made: Bootstrap, config: Config) -> Iterator[str]:
    pipeline, counts, labels = made.pipeline, made.pipeline.counts, config.labels
    if is_warming_up(*pipeline.model.view().n_learned):
        when = " A row is learned only at labels.maturity." * _holds_labels(config)
        yield f"The model has learned too little, and is still warming up.{when} Use a longer file."
    if labels and pipeline.ledger:
        status, idle = pipeline.ledger.status(), time.time() - pipeline.ledger.now
        if labels.maturity < idle < float("inf"):
            yield (
                f"The file ends {idle / DAY:,.0f} days ago. Once live transactions come, its "
                "waiting rows mature, and any profiles have faded by that long."
            )
        if status.is_suspended:
            yield "Learning is suspended, since nearly all of the latest labels are fraud."
        if status.sample_share < 1:
            yield f"Only {status.sample_share:.0%} of waiting rows fit in labels.max_pending."
    if n_dropped := counts.labels["early"]:
        yield (
            f"Labels that came after their transactions had been dropped, and count for nothing: "
            f"{n_dropped:,}. Raise labels.maturity to wait for them."
        )
    if counts.future_times:
        yield f"Dates in the future, which weren't believed: {counts.future_times:,}."
    if made.n_forgotten_ids:
        yield (
            f"The ids of the oldest {made.n_forgotten_ids:,} rows don't fit in state.dedupe_ids. "
            "If Kafka still has those transactions, they will count twice."
        )
    if config.kafka.start == "latest":
        yield 'With kafka.start = "latest", what came between the file and the start is skipped.'
    for model in config.models:
        if model.initial:
            yield f"{model.title}.initial isn't used: the model has learned this file alone."


def _holds_labels(config: Config) -> bool:
    return config.labels is not None and config.labels.missing == "legit"


def _serve_command(config: Path) -> str:
    flags = [] if config == options.DEFAULT_CONFIG else ["--config", str(config)]
    return shlex.join(["csarf", "serve", *flags])
