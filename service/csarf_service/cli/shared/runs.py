"""Running the models of `csarf evaluate` over a file, with instant labels or late ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from csarf.decisions.alert_cap import AlertCap
from csarf.decisions.policy import Policy
from csarf.engine.layout import Labels
from csarf.errors import InputError
from csarf.evaluation.prequential import Run, run_models
from csarf.forest.model import Model
from csarf.tables import Batch, Table, find_repeats
from csarf.tables.coverage import LabelCoverage
from csarf.tables.repeats import Repeats
from csarf_service.cli.shared import tables
from csarf_service.cli.shared.backtest_flags import BacktestFlags
from csarf_service.config import Config
from csarf_service.logs import stderr
from csarf_service.offline.backtest import Backtest, run_backtest
from csarf_service.offline.lateness import batches_of

_WARMUP = 1000


def with_instant_labels(
    configs: Sequence[Config], table: Table, warmup: int | None, flags: BacktestFlags
) -> list[Run]:
    repeats = find_repeats(table)
    runs = _run(configs, table, _rows_of(warmup, repeats), repeats.learned if repeats else None)
    if repeats:
        n_repeats = int(repeats.is_repeat.sum())
        runs = [replace(run, labels=repeats.graded, n_repeats=n_repeats) for run in runs]
    coverage = LabelCoverage()
    coverage.add(runs[0].labels[~repeats.is_repeat] if repeats else runs[0].labels)
    flags.check_coverage(table.path, coverage)
    return runs


def without_delay(configs: Sequence[Config], table: Table, late: Run) -> list[Run]:
    """The same rows and labels as a run with late labels, each learned at once."""
    return _run(configs, table, late.warmup, late.labels)


def with_late_labels(
    configs: Sequence[Config], table: Table, warmup: int | None, flags: BacktestFlags
) -> tuple[list[Run], list[str]]:
    """The runs, and what a reader of their figures should know."""
    path, delay = table.path, flags.label_delay
    coverage = tables.check_all_rows(batches_of(path, table, delay))
    flags.check_coverage(path, coverage)
    n_ungraded, backtests = _rows_of(warmup, find_repeats(table)), []
    for config in configs:
        batches = tables.tracked(batches_of(path, table, delay), config.model.name, coverage.n_rows)
        backtests.append(run_backtest(config, batches))
        if warmup is None and backtests[0].n_blind == coverage.n_rows:
            raise InputError(
                f"{path}: it ends before any label is due, so nothing would be learned. Use a "
                "longer file or a shorter --label-delay. Under --missing legit, a label is due "
                "only at --maturity, so lower that."
            )
    if warmup is None:  # a model that has learned nothing says nothing about the model
        n_ungraded = max(n_ungraded, backtests[0].n_blind)
    runs = [replace(b.run, warmup=n_ungraded, n_repeats=b.counts.repeats) for b in backtests]
    return runs, list(_warnings(backtests[0], n_ungraded))


def _rows_of(warmup: int | None, repeats: Repeats | None) -> int:
    """How many rows the warm-up takes, since a repeat doesn't count towards it."""
    n_rows = _WARMUP if warmup is None else warmup
    return int(np.cumsum(~repeats.is_repeat).searchsorted(n_rows + 1)) if repeats else n_rows


def _run(configs: Sequence[Config], table: Table, warmup: int, labels: Labels | None) -> list[Run]:
    """`labels` take the place of the file's."""
    # Counting a CSV's rows reads it all, which only a progress bar is worth.
    n_rows = table.count_rows() if stderr.is_terminal else None
    batches = table.batches() if labels is None else _relabelled(table.batches(), labels)
    return run_models(
        [Model(config.model.parameters) for config in configs],
        table.layout,
        tables.tracked(batches, "Evaluating", n_rows),
        warmup,
        [_policy(config) for config in configs],
        configs[0].prices,
    )


def _policy(config: Config) -> Policy:
    rate = config.model.max_alert_rate
    return Policy(config.savings, AlertCap(rate) if rate else None)


def _relabelled(batches: Iterable[Batch], labels: Labels) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(labels=labels[: len(batch.rows)])
        labels = labels[len(batch.rows) :]


def _warnings(backtest: Backtest, warmup: int) -> Iterator[str]:
    _, counts, n_blind, was_suspended = backtest
    if n_blind > warmup:
        yield (
            f"The first {n_blind:,} rows were scored before any label had been learned. "
            "Without --warmup, they are left out of the figures."
        )
    if was_suspended:
        yield (
            "Learning was suspended while nearly all labels were fraud. If legitimate rows "
            "get no label, add --missing legit."
        )
    if n_dropped := counts.labels["early"]:
        yield (
            f"Labels that came after their transactions had been dropped, and count for "
            f"nothing: {n_dropped:,}. Raise --maturity to wait for them."
        )
    if n_evicted := counts.evicted["waiting"]:
        yield f"Rows dropped ungraded, since too many were waiting at once: {n_evicted:,}."
