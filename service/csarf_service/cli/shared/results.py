"""What `csarf evaluate` prints."""

import dataclasses
import json
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from csarf.evaluation.report import figures
from csarf.evaluation.run import Run
from csarf_service.logs import stderr

_MOST_WHOLE_NAMES = 3  # that fit across 80 columns


def print_json(runs: Sequence[Run], beta: float | None) -> None:
    stderr.print(figures.what_was_graded(runs[0]), soft_wrap=True)
    print(json.dumps([dataclasses.asdict(run.quality(beta)) for run in runs], indent=2))


def print_table(runs: Sequence[Run], beta: float | None) -> None:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for run in runs:
        name = (
            run.name if len(runs) <= _MOST_WHOLE_NAMES else run.name.replace("csarf-", "csarf-\n")
        )
        table.add_column(name, justify="right", no_wrap=True)
    for heading, lines in figures.side_by_side([run.quality(beta) for run in runs]).items():
        table.add_row(heading, style="bold")
        for figure, cells in lines.items():
            table.add_row(f"  {figure}", *cells)
    console = Console(markup=False, emoji=False, highlight=False)
    # A line that wraps in a narrow terminal is better than a number cut short.
    console.width = max(console.width, 80)
    console.print("", figures.what_was_graded(runs[0]), "", sep="\n")
    console.print(table)
