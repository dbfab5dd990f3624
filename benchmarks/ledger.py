"""The service with a full ledger in steady state, beside the same service with instant labels.

Every row keeps its features and is learned, so that no sampling flatters the rate. Needs Linux.

A third of each ledger waits. The services are fed the card payments in turns, each time for long
enough to hold a compaction. Memory is the peak of both processes, without the system's file cache.
"""

import bisect
import contextlib
import itertools
import re
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.options import make_parser, parse, positive
from benchmarks.report import Ratio, describe_machine, print_ratios, print_table, progress, results
from benchmarks.rig import processes
from benchmarks.rig.feeder import Feeder, Message
from benchmarks.streams import Stream
from csarf.engine.layout import UNLABELLED
from csarf_service.config import build_config
from csarf_service.core.batch import Batch
from csarf_service.state.folder import StateFolder

START, PER_SECOND = 1_600_000_000, 100
LEAST_ROUND, FILL_ROWS = 300_000, 8192


class Run:
    """One service. A third of its ledger waits, and the rest is settled."""

    def __init__(self, stream: Stream, size: int, missing: str | None, folder: Path) -> None:
        self.size, self.rates = size, []
        self._stream, self._missing, self._lag = stream, missing, size // 3
        self._feeder, self._n_rows = Feeder.of(stream), size
        self._bodies = [line[1 : line.rindex(b',"label"')] for line in self._feeder.lines]
        self._labels, self._labelled_after = stream.labels.tolist(), []
        self.settings = self._feeder.settings | {"state": {"directory": str(folder)}}
        self.settings["schema"]["time"] = "ts"
        if missing:
            maturity = self._lag / PER_SECOND * (1 if missing == "legit" else 2)
            self.settings["labels"] = {"missing": missing, "unverified": []} | {
                "maturity": f"{maturity:.0f}s",
                "max_pending": size,
                "max_rows": size,
            }
            self._fill(folder)

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        before, start = _descendants(), perf_counter()
        with processes.csarf(self.settings) as self._port:
            self.start_seconds, self._pids = perf_counter() - start, _descendants() - before
            yield

    def time_round(self) -> None:
        """Long enough to hold a compaction, which comes after each eighth of the rows."""
        rows = range(self._n_rows, self._n_rows + max(self.size // 8, LEAST_ROUND))
        self._n_rows, learned = rows.stop, processes.count_learned(self._port)
        seconds = self._feeder.feed(self._messages(rows), self._count_done)
        if processes.count_learned(self._port) - learned < 0.9 * len(rows):
            raise RuntimeError("The service didn't learn as many rows as it scored.")
        self.rates.append(len(rows) / seconds)

    def peak_mb(self) -> float:
        """The API's peak and the worker's, added."""
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in self._pids)
        return sum(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in statuses) * 1024 / 1e6

    def _messages(self, rows: range) -> Iterator[Message]:
        n_lines = len(self._bodies)
        for row in rows:
            head, body = b'{"id":"t%d","ts":%d,' % (row, _time(row)), self._bodies[row % n_lines]
            if not self._missing:
                yield (
                    "transactions",
                    b'%b%b,"label":%d}' % (head, body, self._labels[row % n_lines]),
                    0,
                )
                continue
            yield "transactions", b"%b%b}" % (head, body), 0
            earlier = row - self._lag // (2 if self._missing == "legit" else 1)
            if (label := self._labels[earlier % n_lines]) or self._missing == "ignore":
                self._labelled_after.append(row)
                yield "labels", b'{"id":"t%d","ts":%d,"label":%d}' % (earlier, _time(row), label), 0

    def _count_done(self) -> int:
        """By the scores, since scraping the service this often would slow it."""
        n_scores = self._feeder.count_scores()
        return n_scores + bisect.bisect_left(self._labelled_after, self.size + n_scores)

    def _fill(self, folder: Path) -> None:
        """As if served elsewhere, and with learning paused, since the model would only slow it."""
        sections = {name: keys for name, keys in self.settings.items() if "kafka" not in name}
        folder.mkdir()
        state = StateFolder(config := build_config(sections))
        state.pipeline.is_paused = True
        for start in range(0, self.size, FILL_ROWS):
            rows = np.arange(start, min(start + FILL_ROWS, self.size))
            lines, times = rows % len(self._stream), _time(rows)
            labels = np.where(rows < self.size - self._lag, self._stream.labels[lines], UNLABELLED)
            ids, values = [f"t{row}" for row in rows.tolist()], self._stream.features[lines]
            batch = Batch.of(config.fields, ids, times, times, labels, values)
            batch.served["score"] = 0.001
            list(state.pipeline.learn(batch))
        state.pipeline.is_paused = False
        state.save({})
        self.disk_mb = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6


def _time(row):
    return START + row // PER_SECOND


def _descendants(pid: int | str = "self") -> set[int]:
    listed = (path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    children = set(map(int, itertools.chain(*listed)))
    return children.union(*map(_descendants, children))


def main() -> None:
    parser = make_parser("ledger", __doc__)
    parser.add_argument(
        "--size", type=positive, default=10_000_000, help="rows of the larger ledger"
    )
    parser.add_argument("--missing", choices=["legit", "ignore"], default="legit")
    parser.add_argument("--repeats", type=positive, default=3)
    options, (stream, *_) = parse(parser)
    results.print(describe_machine())

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        kinds = [(0, None), (options.size // 10, options.missing), (options.size, options.missing)]
        instant, small, large = runs = [
            Run(stream, *kind, Path(folder, str(kind[0]))) for kind in kinds
        ]
        for run in runs:
            stack.enter_context(run.serving())
        for _, run in itertools.product(range(options.repeats), runs):
            run.time_round()
            progress.print(
                f"{run.size:,} rows: {run.rates[-1]:,.0f} a second, {run.peak_mb():.0f} MB"
            )
        rows = [
            [
                f"{run.size:,}",
                f"{statistics.median(run.rates):,.0f}",
                f"{run.peak_mb():.0f}",
                f"{run.start_seconds:.1f}",
                f"{run.disk_mb:,.0f}" if run.size else "-",
            ]
            for run in runs
        ]
    print_table(
        stream.describe(), ["Rows", "Transactions a second", "Peak MB", "Start, s", "Disk MB"], rows
    )
    ratios = [
        Ratio("The larger ledger, against instant labels", "rows/s", large.rates, instant.rates),
        Ratio("The larger ledger, against the smaller", "rows/s", large.rates, small.rates),
    ]
    print_ratios(f'missing = "{options.missing}"', ratios)


if __name__ == "__main__":
    main()
