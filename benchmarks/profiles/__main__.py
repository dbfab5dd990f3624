"""What profiles cost in speed and memory, and how well scorers keep up with them.

The data is Sparkov, with cards and merchants as entities. csarf makes all 48 features and hashes
each value, while River makes 18: each span's count and mean amount, and one variance. The scorers
get 5,000 transactions a second, keyed by card, with labels 7 days late in the data's time.
"""

import argparse
from pathlib import Path

from benchmarks.options import positive
from benchmarks.profiles import scorers, service, updates
from benchmarks.raw import SETS
from benchmarks.report import describe_machine, print_ratios, results

PARTS = ("updates", "requests", "million", "scorers")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.profiles", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds sparkov.parquet")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--repeats", type=positive, default=3)
    add("--rate", type=positive, default=5000, help="transactions a second for the scorers")
    options = parser.parse_args()
    payments = SETS["sparkov"].read(options.data)
    results.print(describe_machine())
    ratios = []
    for part, compare in zip(
        PARTS, (updates.compare, service.requests, service.million), strict=False
    ):
        if part in options.only:
            ratios += compare(payments, options.repeats)
    if "scorers" in options.only:
        ratios += scorers.compare(payments, options.repeats, options.rate)
    print_ratios("Profiles of cards and merchants", ratios)


if __name__ == "__main__":
    main()
