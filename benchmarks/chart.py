"""The README's chart: rows a second for each forest."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.engine import OURS
from benchmarks.timing import Measurement

_CONDITIONS = "csarf takes one batch, with the global strategy. The others take a row at a time."


def draw(measured: Mapping[str, Mapping[str, Measurement]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 0.5 + 1.5 * len(measured)), layout="constrained")
    panels = figure.subplots(len(measured), squeeze=False)[:, 0]
    for axes, (stream, forests) in zip(panels, measured.items(), strict=True):
        rates = [forest.median_rate for forest in forests.values()]
        colours = ["#1f6feb" if name == OURS else "#8b949e" for name in forests]
        bars = axes.barh(list(forests), rates, color=colours, height=0.7)
        axes.bar_label(bars, [f"{float(f'{rate:.3g}'):,.0f}" for rate in rates], padding=4)
        axes.set_title(
            f"Rows scored and learned a second, on one core: {stream}", loc="left", size=10
        )
        axes.invert_yaxis()
        axes.margins(x=0.12)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(_CONDITIONS, size=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "csarf"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
