"""Opening a table from the command line, and telling the user how it was read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rich.progress import MofNCompleteColumn, Progress

from csarf.errors import InputError
from csarf.tables import Batch, ColumnChoices, Layout, Table, describe, infer_table, screen_features
from csarf.tables.coverage import LabelCoverage
from csarf.tables.description import UNUSED
from csarf_service.cli.shared.options import ColumnFlags
from csarf_service.logs import stderr

LISTS = ("ignore", "categorical", "keep", "entities")


def infer(
    path: Path,
    label: str,
    flags: ColumnFlags,
    label_time: str | None = None,
    allow_frauds_only: bool = False,
) -> Table:
    table = infer_quietly(path, label, flags, label_time, allow_frauds_only)
    print_layout(table.layout)
    return table


def infer_quietly(
    path: Path,
    label: str,
    flags: ColumnFlags,
    label_time: str | None = None,
    allow_frauds_only: bool = False,
) -> Table:
    if flags.time_format is not None and not (flags.time and flags.time_format):
        raise InputError("--time-format needs a format, and --time, the column that it is for.")
    given: dict[str, Any] = {
        k: split_names(v or []) if k in LISTS else v for k, v in vars(flags).items()
    }
    if flags.entities and not (flags.time and given["entities"]):
        raise InputError("--entities needs columns, and --time: a profile is a history over time.")
    if flags.unlabelled is not None and not flags.unlabelled.strip():
        raise InputError("--unlabelled needs a value. An empty cell has no label already.")
    choices = ColumnChoices(
        label, label_time=label_time, allow_frauds_only=allow_frauds_only, **given
    )
    table = infer_table(path, choices)
    table.layout = screen_features(table)
    return table


def print_layout(layout: Layout) -> None:
    for role, columns in describe(layout).items():
        if role != UNUSED:
            _print_role(role, columns)
    warn(layout)


def warn(layout: Layout) -> None:
    """Say what the user may not expect: the columns left out, and any warnings."""
    if layout.unused:
        _print_role(UNUSED, describe(layout)[UNUSED])
    print_warnings(layout.warnings)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        stderr.print(f"Warning: {warning}", style="yellow", soft_wrap=True)


def progress_bar() -> Progress:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)


def tracked(batches: Iterable[Batch], title: str, total: int | None = None) -> Iterator[Batch]:
    with progress_bar() as progress:
        task = progress.add_task(title, total=total)
        for batch in batches:
            yield batch
            progress.advance(task, len(batch.labels))


def check_all_rows(batches: Iterable[Batch]) -> LabelCoverage:
    """Read the file once, so that a fault in its last row is found before its first is sent."""
    return LabelCoverage.of(tracked(batches, "Checking the file"))


def _print_role(role: str, columns: str) -> None:
    stderr.print(f"{role + ':':<13}{columns}", soft_wrap=True)


def split_names(flags: list[str]) -> tuple[str, ...]:
    return tuple(name.strip() for flag in flags for name in flag.split(",") if name.strip())
