"""The wait for `/v1/score` while the learner fits a booster, against just before."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.report import print_table
from benchmarks.rig import processes
from benchmarks.rig.caller import call_from_here
from benchmarks.rig.feeder import Feeder
from benchmarks.streams import Stream
from csarf import modelfile
from csarf.boosting.background import BackgroundFit
from csarf.boosting.booster import FIRST_FIT, next_fit_after

CALL_SECONDS = 1.0  # with its warm-up, less than a fit takes
FIRST_MEASURED, N_FITS, N_FEATURES = 150_000, 5, 50


def compare() -> None:
    counts = list(_fit_counts())
    feeder = Feeder.of(stream := _stream(counts[-1]))
    bodies = stream.head(5000).frame().drop("label").write_ndjson().encode().splitlines()
    rows, ratios, n_fed = [], [], 0
    with processes.csarf(feeder.settings | {"model": {"name": "csarf-boosted"}}) as port:
        count_learned = partial(processes.count_learned, port)
        for count in counts:
            feeder.feed(feeder.transactions(feeder.lines[n_fed : count - 1]), count_learned)
            assert not processes.get(port, "/v1/model")["booster"]["is_fitting"]
            usual = call_from_here(port, bodies, CALL_SECONDS).p99_ms
            time.sleep(2)  # for the learner to take in those scores
            feeder.feed(feeder.transactions(feeder.lines[count - 1 : count]), count_learned)
            during, n_fed = call_from_here(port, bodies, CALL_SECONDS).p99_ms, count
            ratios.append(during / usual)
            figures = usual, during, ratios[-1], _seconds_of_fit(port)
            rows.append([f"{count:,}", *(f"{figure:.2f}" for figure in figures)])
    headings = "Examples", "Usual p99, ms", "In a fit, ms", "Ratio", "That fit alone, s"
    print_table(f"{stream.name}: a median ratio of {statistics.median(ratios):.2f}", headings, rows)


def _stream(n_rows: int) -> Stream:
    """Wide, and with enough fraud to fill the sample, so that its fits are long."""
    rng = np.random.default_rng(1)
    values, is_fraud = rng.normal(size=(n_rows, N_FEATURES)), rng.random(n_rows) < 0.05
    values[:, :10] += 0.5 * is_fraud[:, None]
    return Stream(f"{N_FEATURES} generated features", values.round(3), is_fraud.astype(np.int8))


def _fit_counts() -> Iterator[int]:
    count = FIRST_FIT
    while count < FIRST_MEASURED:
        count = next_fit_after(count)
    for _ in range(N_FITS):
        yield count
        count = next_fit_after(count)


def _seconds_of_fit(port: int) -> float:
    """Of the pending one, done again here, to show that it outlasted the requests."""
    booster = modelfile.from_bytes(processes.download(port, "/v1/model/export")).booster
    assert booster
    pending = booster.schedule.pending
    assert pending
    start = time.process_time()
    BackgroundFit(booster.sample.training_set(pending.n_rows, pending.n_features), 1).result()
    return time.process_time() - start
