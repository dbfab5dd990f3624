"""Rows a second beside MOA's forest, with the fits on the same core."""

from functools import partial

from benchmarks.contenders import moa_arf, ours
from benchmarks.engine import prepare_moa
from benchmarks.report import print_table, spread
from benchmarks.streams import Stream
from benchmarks.timing import measure, pinned


def compare_rates(stream: Stream, repeats: int) -> None:
    if not (jar := prepare_moa()):
        return
    with pinned(cores=1), moa_arf.warmed_up(stream, jar) as moa:
        forests = {name: partial(ours.run, stream, name) for name in ("boosted", "calibrated")}
        measured = measure(forests | {"MOA": moa}, repeats)
    base = measured["MOA"].median_rate
    rows = [
        (name, f"{each.median_rate:,.0f}", spread(each.rates), f"{each.median_rate / base:.1f}x")
        for name, each in measured.items()
    ]
    headings = "", "Median rows/s", "Range rows/s", "Against MOA"
    print_table(f"{stream.describe()}, on one core with the fits", headings, rows)
