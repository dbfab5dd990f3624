"""`csarf evaluate` with labels a week late, beside instant labels or another installation.

It runs on the Handbook's first 900,000 rows and every core. Rates are with and without start-up.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from time import perf_counter

import polars as pl

from benchmarks.handbook import COLUMNS
from benchmarks.options import positive
from benchmarks.report import Ratio, describe_machine, print_ratios, progress, results

LATE = "--label-delay", "7d"
START_UP_ROWS = 10_000  # so few that the run is all start-up


def seconds(program: list[str], path: Path, *flags: str) -> float:
    command = [*program, "evaluate", path, "--label", COLUMNS.label, "--id", COLUMNS.id]
    command += ["--time", COLUMNS.time, "--ignore", ",".join(COLUMNS.ignore), "--warmup", "0"]
    start = perf_counter()
    subprocess.run([*command, *flags], check=True, capture_output=True)
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.backtest", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds handbook.parquet")
    add("--rows", type=positive, default=900_000)
    add("--repeats", type=positive, default=3)
    add("--against", metavar="PROGRAM", help="the csarf command of another installation")
    options = parser.parse_args()
    results.print(describe_machine())

    ours = [sys.executable, "-m", "csarf_service"]
    peer = ([options.against], LATE) if options.against else (ours, ())
    taken = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        rows, whole, few = (
            pl.read_parquet(options.data / "handbook.parquet"),
            Path(folder, "whole.parquet"),
            Path(folder, "few.parquet"),
        )
        rows.head(options.rows).write_parquet(whole)
        rows.head(START_UP_ROWS).write_parquet(few)
        contenders = {"ours": (ours, LATE), "peer": peer}
        for program, flags in contenders.values():
            seconds(program, few, *flags)  # compiles the kernels, if they aren't cached
        for _, (name, (program, flags)) in itertools.product(
            range(options.repeats), contenders.items()
        ):
            total, start_up = seconds(program, whole, *flags), seconds(program, few, *flags)
            progress.print(f"{name}: {total:.1f} s, of which {start_up:.1f} to start")
            taken[name, "with"].append(options.rows / total)
            taken[name, "without"].append((options.rows - START_UP_ROWS) / (total - start_up))
    ratios = [
        Ratio(f"Late labels, {how} start-up", "rows/s", taken["ours", how], taken["peer", how])
        for how in ("with", "without")
    ]
    print_ratios(f"Against {options.against or 'instant labels'}", ratios)


if __name__ == "__main__":
    main()
