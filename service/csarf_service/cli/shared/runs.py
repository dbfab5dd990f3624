"""Running the models of `csarf evaluate` over a file, with instant labels or late ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from csarf.engine.layout import Labels
from csarf.errors import InputError
from csarf.evaluation.report.features import ScoredFeatures
from csarf.evaluation.run import Run
from csarf.tables import Batch, Table
from csarf.tables.coverage import LabelCoverage
from csarf_service.cli.shared import tables
from csarf_service.config import Config
from csarf_service.config import Labels as LabelSettings
from csarf_service.logs import stderr
from csarf_service.offline.backtest import Backtest, run_backtest
from csarf_service.offline.lateness import batches_of, delayed

_WARMUP = 1000


class Setup(NamedTuple):
    """What to run, from flags or from a config."""

    table: Table
    configs: Sequence[Config]  # one for each model, with [labels] only if they come late
    label_delay: float | None
    check_coverage: Callable[[LabelCoverage], None]
    is_from_config: bool = False
    warnings: Sequence[str] = ()

    @property
    def is_late(self) -> bool:
        return self.configs[0].labels is not None

    @property
    def maturity(self) -> str:
        """How the user sets it."""
        return "labels.maturity" if self.is_from_config else "--maturity"

    @property
    def missing_legit(self) -> str:
        return 'labels.missing = "legit"' if self.is_from_config else "--missing legit"


def with_instant_labels(
    setup: Setup, warmup: int | None, features: ScoredFeatures | None = None
) -> list[Run]:
    backtests = _run(setup.configs, setup.table, setup.table.batches, features)
    first, coverage = backtests[0], LabelCoverage()
    coverage.add(first.run.labels[~first.is_repeat])
    setup.check_coverage(coverage)
    return [replace(b.run, warmup=_rows_of(warmup, first)) for b in backtests]


def without_delay(setup: Setup, late: Run) -> list[Run]:
    """The same rows and labels as a run with late labels, each learned at once."""
    table = setup.table
    # Labels reach profiles through the ledger, so with entities it stays, with no delay.
    labels, delay = (LabelSettings(missing="ignore"), 0) if table.layout.entities else (None, None)
    changes = {"labels": labels, "challenger": None}
    instant = [config.model_copy(update=changes) for config in setup.configs]
    backtests = _run(
        instant, table, lambda: delayed(_relabelled(table.batches(), late.labels), delay)
    )
    return [replace(backtest.run, warmup=late.warmup) for backtest in backtests]


def with_late_labels(
    setup: Setup, warmup: int | None, features: ScoredFeatures | None = None
) -> tuple[list[Run], list[str]]:
    """The runs, and what a reader of their figures should know."""
    table = setup.table
    batches = partial(batches_of, table, setup.label_delay)
    coverage = tables.check_all_rows(batches(quickly=True))
    setup.check_coverage(coverage)
    backtests = _run(setup.configs, table, batches, features)
    n_ungraded, n_blind = _rows_of(warmup, backtests[0]), backtests[0].n_blind
    if warmup is None:  # a model that has learned nothing says nothing about the model
        if n_blind == coverage.n_rows:
            raise InputError(
                f"{table.path}: it ends before any label is due, so nothing would be learned. Use "
                f"a longer file or a shorter --label-delay. Under {setup.missing_legit}, a label "
                f"is due only at {setup.maturity}, so lower that."
            )
        n_ungraded = max(n_ungraded, n_blind)
    runs = [replace(backtest.run, warmup=n_ungraded) for backtest in backtests]
    return runs, list(_warnings(setup, backtests[0], n_ungraded))


def _rows_of(warmup: int | None, backtest: Backtest) -> int:
    """How many rows the warm-up takes, since a repeat doesn't count towards it."""
    n_rows = _WARMUP if warmup is None else warmup
    if not backtest.run.n_repeats:
        return n_rows
    return int(np.cumsum(~backtest.is_repeat).searchsorted(n_rows + 1))


def _run(
    configs: Sequence[Config],
    table: Table,
    batches: Callable[[], Iterable[Batch]],
    features: ScoredFeatures | None = None,
) -> list[Backtest]:
    # Counting a CSV's rows reads it all, which only a progress bar is worth.
    n_rows = table.count_rows() if stderr.is_terminal else None
    on_scored = (lambda scored: features.add(scored.values)) if features else None
    return [
        run_backtest(config, tables.tracked(batches(), config.model.name, n_rows), on_scored)
        for config in configs
    ]


def _relabelled(batches: Iterable[Batch], labels: Labels) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(labels=labels[: len(batch.rows)])
        labels = labels[len(batch.rows) :]


def _warnings(setup: Setup, backtest: Backtest, warmup: int) -> Iterator[str]:
    _, counts, _, n_blind, was_suspended, sample_share = backtest
    if n_blind > warmup:
        yield (
            f"The first {n_blind:,} rows were scored before any label had been learned. "
            "Without --warmup, they are left out of the figures."
        )
    if was_suspended:
        yield (
            "Learning was suspended while nearly all labels were fraud. If legitimate rows "
            f"get no label, add {setup.missing_legit}."
        )
    if n_dropped := counts.labels["early"]:
        yield (
            f"Labels that came after their transactions had been dropped, and count for "
            f"nothing: {n_dropped:,}. Raise {setup.maturity} to wait for them."
        )
    if sample_share < 1:
        yield f"So many rows were waiting at once that as few as {sample_share:.0%} were learned."
    if n_evicted := counts.evicted["waiting"]:
        yield f"Rows dropped ungraded, since too many were waiting at once: {n_evicted:,}."
