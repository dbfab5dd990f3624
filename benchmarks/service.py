"""The whole service, with its defaults: Kafka in to scores out, requests, and its start.

Checkpoints are on. librdkafka's mock broker, the feeder and the caller share the service's cores.
The caller keeps its connections busy, and requests that arrive together are scored as one batch.
The empty route takes the same body as a dict, and is called in turns with the service.
"""

import statistics
import subprocess
import sys
from collections import defaultdict
from functools import partial
from time import perf_counter

from benchmarks.contenders import river_arf
from benchmarks.report import Ratio, progress
from benchmarks.rig import processes
from benchmarks.rig.caller import call
from benchmarks.rig.feeder import Feeder
from benchmarks.streams import Stream

CALL_SECONDS = 8
_N_BODIES, _TURNS = 5000, 4


def compare(stream: Stream, repeats: int) -> list[Ratio]:
    warm_up = Feeder.of(stream.head(1))
    with processes.csarf(warm_up.settings):
        pass  # compiles the kernels, if they aren't cached
    figures: dict[str, list[float]] = defaultdict(list)
    for _ in range(repeats):
        for name, figure in _measure(stream).items():
            progress.print(f"{name}: {figure:,.2f}")
            figures[name].append(figure)
    return [
        Ratio(title, unit, figures[ours], figures[theirs])
        for title, unit, ours, theirs in [
            ("Kafka in to scores out, against River's loop", "rows/s", "service", "River"),
            ("/v1/score, against an empty route", "requests/s", "requests", "empty route"),
            ("p99 at half the learner's ceiling, against idle", "ms", "p99 at half", "p99 idle"),
            ("p99 flat out, against idle", "ms", "p99 flat out", "p99 idle"),
            ("Start to ready, against importing river.forest", "s", "start", "import"),
        ]
    ]


def _measure(stream: Stream) -> dict[str, float]:
    feeder, figures = Feeder.of(stream), {}
    bodies = stream.head(_N_BODIES).frame().drop("label").write_ndjson().encode().splitlines()
    figures["River"] = len(stream) / river_arf.run(stream).seconds
    start = perf_counter()
    subprocess.run([sys.executable, "-c", "import river.forest"], check=True)
    figures["import"], start = perf_counter() - start, perf_counter()
    with processes.csarf(feeder.settings) as port:
        figures["start"] = perf_counter() - start
        ceiling = len(stream) / feeder.feed(feeder.transactions(), feeder.count_scores)
        figures["service"] = ceiling
        figures["requests"], figures["empty route"] = _request_rates(port, bodies)
        figures["p99 idle"] = call(port, bodies, CALL_SECONDS).p99_ms
        for name, rate in [("p99 at half", ceiling / 2), ("p99 flat out", 0)]:
            # Requests add scores too, so those no longer tell how far the learner is.
            with feeder.feeding(partial(processes.count_consumed, port), rate):
                figures[name] = call(port, bodies, CALL_SECONDS).p99_ms
    return figures


def _request_rates(port: int, bodies: list[bytes]) -> list[float]:
    """The service's and the empty route's, in short turns, since a machine's speed drifts."""
    with processes.server("benchmarks.rig.empty_route") as empty:
        turns = [
            [call(each, bodies, CALL_SECONDS / _TURNS).rate for each in (port, empty)]
            for _ in range(_TURNS)
        ]
    return [statistics.mean(rates) for rates in zip(*turns, strict=True)]
