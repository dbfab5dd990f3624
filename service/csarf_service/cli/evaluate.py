"""`csarf evaluate`"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
from typer import Option

from csarf import modelfile
from csarf.decisions.policy import SAVINGS
from csarf.errors import InputError
from csarf.evaluation.report.predictions import write_predictions
from csarf.evaluation.run import Run, require_both_classes
from csarf.forest.catalog import DEFAULT_NAME, NAMES
from csarf.forest.parameters import OBJECTIVES
from csarf.tables import Batch, Table
from csarf.tables.source import blaming
from csarf_service.cli.shared import options, outputs, results, tables
from csarf_service.cli.shared.backtest_flags import BacktestFlags, Missing
from csarf_service.cli.shared.runs import with_instant_labels, with_late_labels, without_delay
from csarf_service.logs import stderr
from csarf_service.offline import sources

_RESULTS, _MONEY = "Results", "Money"
_IDS_AT_ONCE = 65_536

Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="NAME",
        help=f"One of {', '.join(NAMES)}. Repeat it to compare several.",
        show_default=DEFAULT_NAME,
    ),
]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]
Warmup = Annotated[
    int | None,
    Option(
        min=0,
        help="The first rows, which are learned but not graded.",
        show_default="1000, or until the first late label is learned",
    ),
]
Objective = Annotated[
    str | None,
    Option(
        help=f"What csarf-calibrated decides for: {', '.join(OBJECTIVES)} or {SAVINGS}.",
        show_default="f1",
    ),
]
MaxAlertRate = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="Flag at most this share of rows, such as 0.005.",
        rich_help_panel=_MONEY,
    ),
]
ReviewCost = Annotated[
    float | None,
    Option(metavar="COST", help="Of one review, in the amount's currency.", rich_help_panel=_MONEY),
]
FalseBlock = Annotated[
    float | None,
    Option(
        metavar="COST",
        help="Of blocking a good customer. Without it, nothing is blocked.",
        rich_help_panel=_MONEY,
    ),
]
Maturity = Annotated[
    float | None,
    Option(
        parser=options.seconds,
        metavar="DURATION",
        help="How long a row waits for its label.",
        show_default="30d",
        rich_help_panel=options.LATE_LABELS,
    ),
]
MissingLabel = Annotated[
    Missing | None,
    Option(
        help="What becomes of a row with no label by then.",
        show_default="ignore",
        rich_help_panel=options.LATE_LABELS,
    ),
]
Beta = Annotated[
    float | None,
    Option(help="Add F-beta; 2 favours recall and 0.5 precision.", rich_help_panel=_RESULTS),
]
AsJson = Annotated[
    bool, Option("--json", help="Print JSON in place of the table.", rich_help_panel=_RESULTS)
]
Predictions = Annotated[
    Path | None,
    Option(metavar="CSV", help="Write one model's answer for each row.", rich_help_panel=_RESULTS),
]
Report = Annotated[
    Path | None, Option(metavar="HTML", help="Write a page of plots.", rich_help_panel=_RESULTS)
]
Save = Annotated[
    Path | None,
    Option(
        metavar="MODEL",
        help="Write one model, for the service to start from.",
        rich_help_panel=_RESULTS,
    ),
]


def evaluate(
    file: options.File,
    label: options.Label,
    names: Models = None,
    seed: Seed = 1,
    warmup: Warmup = None,
    objective: Objective = None,
    max_alert_rate: MaxAlertRate = None,
    review_cost: ReviewCost = None,
    false_block: FalseBlock = None,
    label_delay: options.LabelDelay = None,
    label_time: options.LabelTime = None,
    maturity: Maturity = None,
    missing: MissingLabel = None,
    beta: Beta = None,
    as_json: AsJson = False,
    predictions: Predictions = None,
    report: Report = None,
    save: Save = None,
    positive: options.Positive = None,
    id_: options.Id = None,
    time: options.Time = None,
    amount: options.Amount = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    time_format: options.TimeFormat = None,
) -> None:
    """Grade models on a file, without Kafka: each row is scored, and then learned."""
    models = list(dict.fromkeys(names or [DEFAULT_NAME]))
    flags = BacktestFlags(
        models,
        seed,
        objective,
        max_alert_rate,
        review_cost,
        false_block,
        label_delay,
        label_time,
        maturity,
        missing,
    )
    flags.check(time, amount)
    if beta is not None and not 0.001 <= beta <= 1000:
        raise InputError(f"--beta must be from 0.001 to 1,000, got {beta:g}.")
    if len(models) > 1 and (predictions or save):
        flag = "--predictions" if predictions else "--save"
        raise InputError(f"{flag} takes one model, and --model names {len(models)}. Choose one.")
    outputs.check(file, {"--predictions": predictions, "--report": report, "--save": save})

    columns = positive, id_, time, amount, ignore, categorical, keep, time_format, label_time
    table = tables.infer(file, label, *columns, allow_frauds_only=missing == "legit")
    configs = flags.configs(table.layout)
    warnings: list[str] = []
    if flags.labels:
        runs, warnings = with_late_labels(configs, table, warmup, flags)
        tables.print_warnings(warnings)
    else:
        runs = with_instant_labels(configs, table, warmup, flags)
    with blaming(file):
        require_both_classes(runs[0])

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

        instant = without_delay(configs, table, runs[0]) if flags.labels else []
        layout = replace(table.layout, warnings=(*table.layout.warnings, *warnings))
        html = page.render(file.name, layout, runs, beta, instant)
        with outputs.draft_of("--report", report) as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")
    (results.print_json if as_json else results.print_table)(runs, beta)
    for path in filter(None, (save, predictions, report)):
        stderr.print(f"Wrote {path}.", soft_wrap=True)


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
