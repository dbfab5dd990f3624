"""`csarf evaluate`"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
from typer import Context, Option

from csarf import modelfile
from csarf.errors import InputError
from csarf.evaluation.assessment import assess
from csarf.evaluation.report.features import ScoredFeatures
from csarf.evaluation.report.predictions import write_predictions
from csarf.evaluation.run import Run, require_both_classes
from csarf.tables import Batch, Table
from csarf.tables.source import blaming
from csarf.tables.values import read_entity_digests, read_values
from csarf_service.cli.shared import config_backtest, options, outputs, proposal, results, tables
from csarf_service.cli.shared.backtest_flags import BacktestFlags
from csarf_service.cli.shared.runs import (
    Setup,
    with_instant_labels,
    with_late_labels,
    without_delay,
)
from csarf_service.config import Schema
from csarf_service.logs import stderr
from csarf_service.offline import sources

_IDS_AT_ONCE = 65_536
_result = partial(Option, rich_help_panel="Results")
_WARMUP = "The first rows, which are learned but not graded."
_DEFAULT_WARMUP = "1000, or until the first late label is learned"
_CONFIG = "Take the columns, models, labels, costs and rules from the service's settings."
_SEGMENT = "Break quality down by any column of the file. Repeat it for several."

ConfigFile = Annotated[Path | None, Option(metavar="TOML", help=_CONFIG)]
Segment = Annotated[list[str] | None, _result(metavar="COL", help=_SEGMENT)]
Warmup = Annotated[int | None, Option(min=0, help=_WARMUP, show_default=_DEFAULT_WARMUP)]
Beta = Annotated[float | None, _result(help="Add F-beta; 2 favours recall and 0.5 precision.")]
AsJson = Annotated[bool, _result("--json", help="Print JSON in place of the table.")]
Predictions = Annotated[Path | None, _result(metavar="CSV", help="Write each row's answer.")]
Features = Annotated[Path | None, _result(metavar="PARQUET", help="Write each row's features.")]
Report = Annotated[Path | None, _result(metavar="HTML", help="Write a page of plots.")]
Save = Annotated[Path | None, _result(metavar="MODEL", help="Write the model, for the service.")]


@options.with_flag_groups
def evaluate(
    context: Context,
    file: options.File,
    flags: BacktestFlags,
    columns: options.ColumnFlags,
    label: Annotated[str | None, options.LABEL] = None,
    config: ConfigFile = None,
    warmup: Warmup = None,
    beta: Beta = None,
    segment: Segment = None,
    as_json: AsJson = False,
    predictions: Predictions = None,
    features: Features = None,
    report: Report = None,
    save: Save = None,
) -> None:
    """Grade models on a file, without Kafka: each row is scored, and then learned."""
    models = flags.names
    if not config:
        flags.check(columns)
    if beta is not None and not 0.001 <= beta <= 1000:
        raise InputError(f"--beta must be from 0.001 to 1,000, got {beta:g}.")
    of_one_model = {"--predictions": predictions, "--features": features, "--save": save}
    if len(models) > 1 and (flag := next(filter(of_one_model.get, of_one_model), None)):
        raise InputError(f"{flag} takes one model, and --model names {len(models)}. Choose one.")
    if features and features.suffix.lower() not in (".parquet", ".parq", ".pq"):
        raise InputError(f"--features writes Parquet, so end {features} in .parquet.")
    outputs.check(file, of_one_model | {"--report": report}, config)

    if config:
        setup = config_backtest.set_up(file, config, options.typed_flags(context))
    else:
        setup = _set_up(file, label, flags, columns)
    table, settings = setup.table, setup.configs[0]
    names = dict.fromkeys(table.find_column(name, "--segment") for name in segment or ())
    segments = {name: read_values(table, name) for name in names}
    warnings: list[str] = []
    with _writing_features(features, table, settings.fields) as scored:
        if setup.is_late:
            runs, warnings = with_late_labels(setup, warmup, scored)
            tables.print_warnings(warnings)
        else:
            runs = with_instant_labels(setup, warmup, scored)
        with blaming(file):
            require_both_classes(runs[0])
    entities = read_entity_digests(table)
    beta, seed = beta or settings.quality.beta, settings.model.parameters.seed or 0
    assessments = [assess(run, beta, entities, segments, seed) for run in runs]

    # The files come first, so that a closed pipe on standard output doesn't cost them.
    if save:
        runs[0].model.classes = table.classes()
        with outputs.draft_of("--save", save) as draft:
            modelfile.save(runs[0].model, draft)
    if predictions:
        with outputs.draft_of("--predictions", predictions) as draft:
            write_predictions(draft, runs[0], _ids(file, table, runs[0]), table.order)
    if report:
        logging.getLogger("matplotlib").setLevel(logging.WARNING)
        from csarf.evaluation.report import page  # matplotlib is slow to load, and large

        instant = without_delay(setup, runs[0]) if setup.is_late else []
        layout = replace(
            table.layout, warnings=(*table.layout.warnings, *setup.warnings, *warnings)
        )
        html = page.render(file.name, layout, runs, beta, instant, assessments)
        with outputs.draft_of("--report", report) as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")
    (results.print_json if as_json else results.print_table)(assessments)
    for path in filter(None, (save, predictions, features, report)):
        stderr.print(f"Wrote {path}.", soft_wrap=True)
    if proposal.proposed(table.layout):
        delay = [] if setup.is_late else ["--label-delay", proposal.label_delay(table)]
        proposal.print_proposal(table, delay)


def _set_up(
    file: Path, label: str | None, flags: BacktestFlags, columns: options.ColumnFlags
) -> Setup:
    if label is None:
        raise InputError(
            "Missing option '--label', the column that says which rows are fraud. "
            "Or give --config, to backtest a config."
        )
    table = tables.infer(file, label, columns, flags.label_time, flags.missing == "legit")
    check = partial(flags.check_coverage, table.path)
    return Setup(table, flags.configs(table.layout), flags.label_delay, check)


@contextmanager
def _writing_features(
    path: Path | None, table: Table, schema: Schema
) -> Iterator[ScoredFeatures | None]:
    """Yield what takes a run's features, and write them once the run has gone well."""
    if path is None:
        yield None
        return
    id_name, digest = "id", sources.file_digest(table.path)
    while id_name in schema.columns:
        id_name = f"_{id_name}"
    texts = (
        pl.DataFrame({id_name: sources.row_ids(batch, digest)} | batch.features.to_dict())
        for batch in table.batches_in_file_order(schema.categorical)
    )
    with outputs.draft_of("--features", path) as draft:
        yield (scored := ScoredFeatures(draft.with_name("scratch"), schema.columns))
        scored.write(draft, texts, table.order)


def _ids(file: Path, table: Table, run: Run) -> Iterator[pl.Series]:
    """The ids that `replay` would send. The file is parsed again only if it has its own."""
    if table.layout.id:
        batches = table.batches_in_file_order(features=())
    else:
        n_rows = len(run.labels)
        parts = (
            np.arange(n, min(n + _IDS_AT_ONCE, n_rows)) for n in range(0, n_rows, _IDS_AT_ONCE)
        )
        batches = (Batch(rows, pl.DataFrame(), run.labels[rows], None, None) for rows in parts)
    digest = sources.file_digest(file)
    return (sources.row_ids(batch, digest) for batch in batches)
