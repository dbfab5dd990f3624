"""Critical-difference diagrams: models on an axis of mean rank, joined where they don't differ.

Read the bars only where Friedman's p, in the summary's table of ranks, is under 0.05.
"""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csarf.evaluation.statistics import Comparison

INK, ACCENT = "#222222", "#b3401f"
_LABEL_ROOM = 0.55  # on each side, as a share of the axis


def draw(columns: Mapping[str, Mapping[str, Comparison]], path: Path) -> None:
    """One column of diagrams for each field of models, and one row for each figure."""
    n_rows = len(next(iter(columns.values())))
    figure = Figure(figsize=(5.6 * len(columns), 2.1 * n_rows), layout="constrained")
    grid = figure.subplots(n_rows, len(columns), squeeze=False)
    for column, (field, comparisons) in zip(grid.T, columns.items(), strict=True):
        for axes, (heading, comparison) in zip(column, comparisons.items(), strict=True):
            axes.set_title(f"{heading}, {field}", fontsize=10, fontweight="bold")
            _draw_axis(axes, comparison)
            _draw_models(axes, comparison)
    # A fixed salt and no date, so that the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "csarf", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def _draw_axis(axes: Axes, comparison: Comparison) -> None:
    last, difference = len(comparison.mean_ranks), comparison.critical_difference
    room = _LABEL_ROOM * (last - 1)
    axes.set(xlim=(1 - room, last + room), ylim=(-4.6, 2.6))
    axes.set_axis_off()
    axes.plot([1, last], [0, 0], color=INK, linewidth=1)
    for rank in range(1, last + 1):
        axes.plot([rank, rank], [0, 0.25], color=INK, linewidth=1)
        axes.text(rank, 0.35, str(rank), ha="center", va="bottom", fontsize=9)
    axes.plot([1, 1 + difference], [1.5, 1.5], color=ACCENT, linewidth=1, marker="|")
    axes.text(1, 1.75, f"critical difference {difference:.2f}", fontsize=8, color=ACCENT)


def _draw_models(axes: Axes, comparison: Comparison) -> None:
    ranks, last = comparison.mean_ranks, len(comparison.mean_ranks)
    for place, (model, rank) in enumerate(ranks.items()):
        is_left = place < last / 2
        end, height = 0.9 if is_left else last + 0.1, -2.2 - 0.9 * min(place, last - 1 - place)
        axes.plot([rank, rank, end], [0, height, height], color=INK, linewidth=0.8)
        side = "right" if is_left else "left"
        axes.text(end, height, f" {model} {rank:.2f} ", ha=side, va="center", fontsize=9)
    for level, group in enumerate(comparison.groups()):
        ends = ranks[group[0]], ranks[group[-1]]
        axes.plot(ends, [-0.45 - 0.42 * level] * 2, color=ACCENT, linewidth=3)
