"""Measure the boosted strategy: quality, recovery from a change, speed, and latency in a fit."""

import argparse
from pathlib import Path

from benchmarks.boosted import latency, quality, recovery, speed
from benchmarks.report import describe_machine, print_table, progress
from benchmarks.streams import load_streams

PARTS = "quality", "river", "recovery", "speed", "latency"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.boosted", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds the public sets")
    add("--parts", nargs="+", choices=PARTS, default=PARTS, help="river takes most of the time")
    add("--sets", nargs="+", choices=quality.SETS, default=quality.SETS)
    add("--models", nargs="+", choices=quality.MODELS, default=quality.MODELS)
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    progress.print(describe_machine())
    if {"quality", "river"} & set(options.parts):
        _print_quality(options)
    if "recovery" in options.parts:
        recovery.compare(options.seeds)
    if "speed" in options.parts:
        speed.compare_rates(load_streams(options.data, None, None)[0], len(options.seeds))
    if "latency" in options.parts:
        latency.compare()


def _print_quality(options: argparse.Namespace) -> None:
    models, rows = options.models if "quality" in options.parts else [], []
    for name in options.sets:
        progress.print(name)
        with quality.task_of(name, options.data) as task:
            figures = [quality.ours(task, model, options.seeds) for model in models]
            rows.append([name, *(f"{precision:.4f} ({error:.3f})" for precision, error in figures)])
            if "river" in options.parts:
                rows[-1].append("{:.3f}, {}".format(*quality.rivers_best(task)))
    headings = ["", *models, *["River's best"] * ("river" in options.parts)]
    print_table("Average precision (calibration error)", headings, rows)


if __name__ == "__main__":
    main()
