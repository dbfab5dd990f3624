"""What `csarf evaluate` prints."""

import json
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segments
from rich.table import Table

from csarf.evaluation.assessment import Assessment
from csarf.evaluation.report import figures
from csarf.evaluation.report.summaries import TextTable, cautions, summaries
from csarf_service.logs import stderr

_MOST_WHOLE_NAMES = 3  # that fit across 80 columns
_WIDE = 130  # columns, from which every figure fits
_NARROWEST_NAME = _LONGEST_TITLE = 12


def print_json(assessments: Sequence[Assessment]) -> None:
    stderr.print(figures.what_was_graded(assessments[0].run), soft_wrap=True)
    for text in cautions(assessments):
        stderr.print(text, soft_wrap=True)
    print(json.dumps([assessment.as_json() for assessment in assessments], indent=2))


def print_table(assessments: Sequence[Assessment]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    # A line that wraps in a narrow terminal is better than a number cut short.
    console.width = max(console.width, 80)
    console.print("", figures.what_was_graded(assessments[0].run), "", sep="\n")
    console.print(_figures(assessments))
    for title, note, tables in summaries(assessments, is_wide=console.width >= _WIDE):
        console.print(f"\n{title}", style="bold")
        console.print(note)
        for table in tables:
            console.print(f"\n{table.model}" if len(tables) > 1 else "", style="bold")
            _print_summary(console, table)


def _figures(assessments: Sequence[Assessment]) -> Table:
    table = _blank_table()
    table.add_column("")
    for name in (assessment.run.name for assessment in assessments):
        fits = len(assessments) <= _MOST_WHOLE_NAMES
        title = name if fits else name.replace("csarf-", "csarf-\n")
        table.add_column(title, justify="right", no_wrap=True)
    for heading, lines in figures.side_by_side([each.quality for each in assessments]).items():
        table.add_row(heading, style="bold")
        for figure, cells in lines.items():
            table.add_row(f"  {figure}", *cells)
    return table


def _print_summary(console: Console, summary: TextTable) -> None:
    """A long name is folded. A figure is never cut, even if its line must then be too long."""
    table, width = _blank_table(), _NARROWEST_NAME
    table.add_column(summary.header[0], overflow="fold")
    for place, title in enumerate(summary.header[1:], 1):
        widest = max(cell_len(row[place]) for row in summary.rows)
        title = title if len(title) <= max(widest, _LONGEST_TITLE) else title.replace(" ", "\n")
        table.add_column(title, justify="right", no_wrap=True)
        width += max(widest, *map(len, title.splitlines())) + 2
    for row in summary.rows:
        table.add_row(*row)
    lines = console.render(table, console.options.update(width=max(width, console.width)))
    console.print(Segments(lines), crop=False)
    if summary.findings:
        console.print()
    for text, is_warning in summary.findings:
        console.print(text, style="yellow" if is_warning else None)


def _blank_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
