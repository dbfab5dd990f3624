"""What twenty rules and a list of a million cards cost `/v1/score`, and a reload under load."""

import argparse
import json
import statistics
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.options import positive
from benchmarks.report import describe_machine, print_table, results, spread
from benchmarks.rig import processes
from benchmarks.rig.caller import CONNECTIONS, Calls, call
from benchmarks.rig.feeder import Feeder
from csarf.evaluation.payments import simulate_payments
from csarf_service.offline.simulator import SIMULATOR_SCHEMA

N_CARDS = 1_000_000
_SECONDS, _RELOAD_SECONDS = 2, 10
# Few payments match any, so that nearly every request tries them all.
CONDITIONS = (
    "amount > 5000 AND card_count_30d = 0",
    "score > 0.9 AND amount > 2000",
    "country IN ('KP', 'IR', 'SY', 'CU')",
    "card_count_1h > 100000",
    "merchant_category = 'gambling' AND amount > 500",
    "channel = 'web' AND device_age_days < 1 AND amount > 3000",
    "account_age_days < 2 AND amount BETWEEN 900 AND 999.99",
    "amount % 100 = 0 AND amount >= 1000",
    "card_frauds_30d > 3 OR merchant_frauds_7d > 50",
    "amount / card_previous_amount > 5000",
    "merchant IN ('merchant-x', 'merchant-y') AND NOT channel = 'chip'",
    "card LIKE '400000%'",
    "country IS NULL AND amount > 100",
    "hour_utc BETWEEN 1 AND 4 AND amount > 4000",
    "ABS(card_amount_zscore) > 500",
    "merchant_fraud_share_30d > 0.9 AND merchant_count_30d > 20",
    "country NOT IN ('DE', 'FR', 'US') AND amount > 4500",
    "card_seconds_since_last < 1 AND amount > 6000",
    "(channel = 'app' OR channel = 'web') AND amount - card_previous_amount > 8000",
    "device_age_days > account_age_days + 5000",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules", description=__doc__)
    parser.add_argument("--rounds", type=positive, default=7, help="for each (default: 7)")
    n_rounds = parser.parse_args().rounds
    results.print(describe_machine())
    rows = next(simulate_payments()).with_columns(time=pl.lit(time.time()))
    bodies = rows.drop("label", "time").write_ndjson().encode().splitlines()
    with _service(rows, has_rules=False) as plain, _service(rows, has_rules=True) as ruled:
        calls: dict[int, list[Calls]] = {plain: [], ruled: []}
        for number in range(n_rounds):
            for port in (plain, ruled) if number % 2 else (ruled, plain):
                calls[port].append(call(port, bodies, _SECONDS))
                _wait_until_idle(port)
        reloading, reload_seconds = _call_while_reloading(ruled, bodies)
    table = {"No rules": calls[plain], "Rules": calls[ruled], "Rules, reloading": [reloading]}
    headings = "Service", "Requests a second", "Spread", "p99 (ms)", "Longest (ms)"
    print_table(f"{CONNECTIONS} connections", headings, map(_row, table, table.values()))
    ratios = [a.rate / b.rate for a, b in zip(calls[ruled], calls[plain], strict=True)]
    results.print(f"With rules, it keeps {statistics.median(ratios):.2f} of its rate.")
    results.print(f"A reload took {statistics.median(reload_seconds):.1f} s. No request failed.")


@contextmanager
def _service(rows: pl.DataFrame, has_rules: bool) -> Iterator[int]:
    """Once it has learned the rows."""
    feeder = Feeder(rows, SIMULATOR_SCHEMA)
    with TemporaryDirectory() as folder:
        tables = [(f"[{name}]", keys) for name, keys in feeder.settings.items()]
        if has_rules:
            cards = "".join(f"{5_100_000_000_000_000 + 7 * n}\n" for n in range(N_CARDS))
            Path(folder, "cards.txt").write_text(cards)
            tests = [{"field": "card", "in_file": "cards.txt"}, *({"when": c} for c in CONDITIONS)]
            for number, test in enumerate(tests):
                tables.append(("[[rules]]", {"name": f"r{number}", "decision": "review"} | test))
        config = Path(folder, "csarf.toml")
        config.write_text(
            "".join(
                f"{title}\n" + "".join(f'"{k}" = {json.dumps(v)}\n' for k, v in keys.items())
                for title, keys in tables
            )
        )
        flags = "--config", str(config), "--port", "0"
        with processes.server("csarf_service", "serve", *flags) as port:
            feeder.feed(feeder.transactions(), feeder.count_scores)
            yield port


def _wait_until_idle(port: int) -> None:
    """Or one service's learner would catch up in the other's time."""
    before = None
    while before != (before := processes.count_consumed(port)):
        time.sleep(0.3)


def _call_while_reloading(port: int, bodies: list[bytes]) -> tuple[Calls, list[float]]:
    """`call` raises if any request fails."""
    direct, seconds = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(call, port, bodies, _RELOAD_SECONDS)
        while not calling.done():
            started = time.perf_counter()
            direct.open(f"http://127.0.0.1:{port}/v1/reload", b"", timeout=120).close()
            seconds.append(time.perf_counter() - started)
        return calling.result(), seconds


def _row(name: str, rounds: list[Calls]) -> tuple[str, ...]:
    rates, p99s, longest = zip(*rounds, strict=True)
    rate, p99 = statistics.median(rates), statistics.median(p99s)
    return name, f"{rate:,.0f}", spread(rates), f"{p99:.1f}", f"{max(longest):.0f}"


if __name__ == "__main__":
    main()
