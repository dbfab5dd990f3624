"""Test-then-train rows a second on one core, beside MOA's and River's adaptive random forests.

The core is pinned, and loading and warming up are not timed. csarf takes the rows as a batch, with
the `global` strategy; the others have only calls for one row. A speed-up is of the medians. Average
precision is from one seed, so it doesn't show that any forest ranks better.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.contenders import moa_arf, ours, river_arf
from benchmarks.grading import QUALITY_HEADINGS, UNGRADED_ROWS, grade
from benchmarks.report import percent, print_table, results, spread
from benchmarks.streams import Stream
from benchmarks.timing import CAN_PIN, Measurement, Run, measure, pinned

OURS = "csarf"
HEADINGS = ("Forest", "Median rows/s", "Range rows/s", "Our speed-up", *QUALITY_HEADINGS)


def compare(streams: list[Stream], repeats: int) -> dict[str, dict[str, Measurement]]:
    """Prints a table for each stream. Returns the measurements by stream and forest."""
    moa_jar, measured = prepare_moa(), {}
    for stream in streams:
        measured[stream.name] = measure_forests(stream, moa_jar, repeats)
        print_comparison(stream, measured[stream.name])

    results.print(
        f"Runs of each: {repeats}, with one seed, "
        f"{'pinned to one core' if CAN_PIN else 'NOT pinned: this system has no CPU affinity'}. "
        "Loading rows and warming up are not timed. csarf takes the rows as a batch; MOA and River "
        "have only a call to predict and a call to learn for each row. "
        f"Quality is in percent, after the first {UNGRADED_ROWS:,} rows. csarf uses the global "
        "strategy, whose costs trade F1 for recall; the others have no costs."
    )
    return measured


def prepare_moa() -> Path | None:
    """Return MOA's jar, or say why MOA can't run."""
    try:
        java = moa_arf.java_version()
        jar = moa_arf.fetch_jar()
    except moa_arf.MoaUnavailableError as error:
        results.print(f"MOA is left out: {error}", style="bold yellow")
        return None
    results.print(f"MOA from {moa_arf.WHEEL}, on {java}")
    return jar


def measure_forests(stream: Stream, moa_jar: Path | None, repeats: int) -> dict[str, Measurement]:
    with pinned(cores=1), ExitStack() as stack:
        contenders: dict[str, Callable[[], Run]] = {OURS: partial(ours.run, stream)}
        if moa_jar:
            contenders["MOA"] = stack.enter_context(moa_arf.warmed_up(stream, moa_jar))
        contenders["River"] = partial(river_arf.run, stream)
        return measure(contenders, repeats)


def print_comparison(stream: Stream, measurements: dict[str, Measurement]) -> None:
    our_rate = measurements[OURS].median_rate
    rows = [
        (
            name,
            f"{measurement.median_rate:,.0f}",
            spread(measurement.rates),
            "" if name == OURS else f"{our_rate / measurement.median_rate:,.1f}x",
            *map(percent, grade(stream.labels, measurement.runs[0])),
        )
        for name, measurement in measurements.items()
    ]
    print_table(stream.describe(), HEADINGS, rows)
