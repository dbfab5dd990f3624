"""A page of alerts and a lookup over HTTP, on a large ledger beside a small one. Also `forget`.

Two idle services are called in turns. Their ledgers have one alert in 100 rows, and their files are
in the system's cache. About 20 ms of each call is the wait for the worker's read from Kafka to end.
"""

import argparse
import contextlib
import json
import random
import tempfile
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.options import positive
from benchmarks.report import Ratio, describe_machine, print_ratios, print_table, progress, results
from benchmarks.rig import processes
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf_service.config import build_config
from csarf_service.core.batch import Batch
from csarf_service.kafka.embedded import EmbeddedBroker
from csarf_service.state.folder import StateFolder

START, SMALL, FILL_ROWS, N_CARDS = 1_600_000_000, 100_000, 50_000, 100_000
ALERT_EVERY, N_OPEN, N_CALLS = 100, 200, 40
REQUESTS = {
    "An id": [{"ids": [f"t{n}"]} for n in range(100)],
    "A card": [{"entity": "card", "value": 100 + n} for n in range(100)],
}


def settings_for(folder: Path, broker: EmbeddedBroker) -> dict[str, dict[str, Any]]:
    return {
        "kafka": {"bootstrap_servers": broker.address},
        "kafka.client": {"fetch.wait.max.ms": 10},
        "schema": {"numeric": ["amount"], "amount": "amount", "time": "ts", "entities": ["card"]},
        "labels": {"missing": "ignore"},
        "state": {"directory": str(folder)},
    }


def fill(settings: dict[str, dict[str, Any]], size: int) -> None:
    """One row in a hundred is an alert. Only the oldest lack labels, which is a search's worst."""
    config = build_config({key: settings[key] for key in settings if "." not in key})
    state, rng = StateFolder(config), np.random.default_rng(1)
    for start in range(0, size, FILL_ROWS):
        rows = np.arange(start, min(start + FILL_ROWS, size))
        is_alert, times = rows % ALERT_EVERY == 0, START + rows / 100
        labels = np.where(is_alert & (rows >= N_OPEN * ALERT_EVERY), FRAUD, UNLABELLED)
        ids, amounts = [f"t{row}" for row in rows.tolist()], rng.lognormal(4, 1, (len(rows), 1))
        batch = Batch.of(config.fields, ids, times, times, labels, amounts)
        batch.entities[:, 0] = (rows % N_CARDS).astype(str).tolist()
        batch.served["score"], batch.served["ts"], batch.served["decision"] = 0.5, times, is_alert
        for _ in state.pipeline.learn(batch):
            pass
    state.save({})
    state.close()


def milliseconds(port: int, route: Callable[[], str]) -> float:
    times = []
    for _ in range(N_CALLS):
        path, start = route(), perf_counter()
        processes.get(port, path)
        times.append(1000 * (perf_counter() - start))
    return median(times)


def seconds_to_forget(port: int, bodies: Sequence[object]) -> str:
    times, direct = [], urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for body in map(json.dumps, bodies):
        start = perf_counter()
        with direct.open(f"http://127.0.0.1:{port}/v1/forget", body.encode()) as reply:
            if not json.load(reply).get("transactions"):
                raise RuntimeError("Nothing was erased.")
        times.append(perf_counter() - start)
    return f"{median(times):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.review", description=__doc__)
    parser.add_argument("--size", type=positive, default=10_000_000, help="of the large ledger")
    parser.add_argument("--repeats", type=positive, default=5)
    options = parser.parse_args()
    sizes, rng, ports = (options.size, SMALL), random.Random(1), {}
    routes: dict[str, Callable[[int], str]] = {
        "A page of 50 alerts": lambda _: "/v1/alerts",
        "The same, unlabelled": lambda _: "/v1/alerts?unlabelled=true",
        "A lookup": lambda size: f"/v1/transactions/t{rng.randrange(size)}",
    }
    with contextlib.ExitStack() as stack:
        brokers = {size: EmbeddedBroker() for size in sizes}
        for size, broker in brokers.items():
            progress.print(f"Filling a ledger of {size:,} rows.")
            settings = settings_for(
                Path(stack.enter_context(tempfile.TemporaryDirectory())), broker
            )
            fill(settings, size)
            ports[size] = stack.enter_context(processes.csarf(settings))
        times: dict[tuple[str, int], list[float]] = {(n, s): [] for n in routes for s in sizes}
        for _ in range(options.repeats):
            for (name, size), taken in times.items():
                taken.append(milliseconds(ports[size], lambda: routes[name](size)))  # noqa: B023
        forgets = [
            (name, *(seconds_to_forget(ports[size], bodies[: options.repeats]) for size in sizes))
            for name, bodies in REQUESTS.items()
        ]
    results.print(describe_machine())
    ratios = (Ratio(name, "ms", *(times[name, size] for size in sizes)) for name in routes)
    print_ratios(f"With {sizes[0]:,} rows, against {SMALL:,}", ratios)
    print_table("Seconds to forget", ("What", *(f"{size:,} rows" for size in sizes)), forgets)


if __name__ == "__main__":
    main()
