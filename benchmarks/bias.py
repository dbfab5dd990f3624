"""Measure what waiting does to the picture, on simulated payments where only frauds get labels.

Labels held until maturity are set beside labels taken as they come. Each figure is the service's
divided by the true one, so 1 is unbiased.
"""

from contextlib import closing
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.report import print_table
from csarf.engine.join.coverage import LABELS
from csarf.engine.layout import FRAUD, LEGIT, UNLABELLED, Floats
from csarf.engine.vote import cost_ratio
from csarf.evaluation.payments import first_payments
from csarf.inputs.encoding import encode_table
from csarf.quality.metrics import Confusion
from csarf_service.config import Config
from csarf_service.config.values import DAY
from csarf_service.core.batch import Batch
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.offline.simulator import SIMULATOR_SCHEMA
from csarf_service.state.ledger_store import LedgerStore, Manifest

MATURITY = 30 * DAY


class Stream(NamedTuple):
    days: int
    rows_per_day: int = 200
    slowest_chargeback_days: float = 14  # delays are uniform up to this
    seed: int = 1


class Picture(NamedTuple):
    """A service's view at the end of a stream. Each figure is divided by the true one."""

    mean_probability: float  # of the scores served since the first transaction matured
    fraud_cost: float  # of a missed fraud, by the class window
    fraud_share: float  # among all that were graded, like the next two
    precision: float
    recall: float


def picture(stream: Stream, is_corrected: bool) -> Picture:
    """Uncorrected, a chargeback counts as it comes, and a legitimate payment at maturity."""
    held = {"missing": "legit", "unverified": []}
    labels = held if is_corrected else {"missing": "ignore", "maturity": "120d"}
    schema = SIMULATOR_SCHEMA | {"entities": ()}
    config = Config.model_validate(
        {"schema": schema, "labels": labels, "model": {"seed": stream.seed}}
    )
    n_rows = stream.days * stream.rows_per_day
    payments = _payments(n_rows, stream.seed)
    times = np.arange(n_rows) * DAY / stream.rows_per_day
    with closing(LedgerStore(None, config.fields.kinds, n_rows, Manifest())) as store:
        pipeline = LearningPipeline(config, store=store)
        pipeline.ledger._coverage.fading[LABELS] = 1e12  # so that learning is never suspended
        results = pipeline.learn(_events(stream, payments, times, config))
        served = np.concatenate([result.scored.served for result in results])

    is_fraud, is_mature = payments["label"].to_numpy() == FRAUD, times < times[-1] - MATURITY
    scores, is_flagged = served["score"], served["decision"] > 0
    truth = Confusion.of(is_fraud[is_mature], is_flagged[is_mature])
    seen = pipeline.quality()["all"].confusion
    window = is_fraud[is_mature][-config.model.parameters.window_size :]
    return Picture(
        float(scores[times > MATURITY].mean() / is_fraud[times > MATURITY].mean()),
        float(cost_ratio(*pipeline.model.class_counts[0]) * window.sum() / (~window).sum()),
        *(_gauges(seen) / _gauges(truth)).tolist(),
    )


def _payments(n_rows: int, seed: int) -> pl.DataFrame:
    """Frauds are spread evenly, or chance alone would make one month unlike the next."""
    payments = first_payments(n_rows, seed, rows_per_pattern=2 * n_rows)
    place = (pl.int_range(pl.len()).shuffle(seed) + 0.5) / pl.len()
    return payments.sort(place.over("label"), "label")


def _events(stream: Stream, payments: pl.DataFrame, times: Floats, config: Config) -> Batch:
    schema, ids = config.fields, np.array(list(map(str, range(len(times)))), object)
    values = encode_table(payments[list(schema.features)], dict(schema.kinds)).values
    rng = np.random.default_rng(stream.seed)
    delays = rng.uniform(0, stream.slowest_chargeback_days * DAY, len(times))
    is_fraud = payments["label"].to_numpy() == FRAUD

    def with_label(label: int, at: Floats, values: Floats | None = None) -> Batch:
        return Batch.of(schema, ids, at, at, np.full(len(ids), label), values)

    parts = [
        with_label(UNLABELLED, times, values),
        with_label(FRAUD, times + delays).where(is_fraud),
    ]
    if config.labels.missing == "ignore":
        parts.append(with_label(LEGIT, times + MATURITY).where(~is_fraud | (delays > MATURITY)))
    events = Batch.concatenate(parts)
    events = events.take(events.times.argsort(kind="stable"))
    return events.where(events.times <= times[-1])


def _gauges(c: Confusion) -> Floats:
    frauds, alerts = c.tp + c.fn, c.tp + c.fp
    with np.errstate(invalid="ignore"):
        return np.divide([frauds, c.tp, c.tp], [frauds + c.fp + c.tn, alerts, frauds])


def main() -> None:
    streams = {
        "Day 70": Stream(70),
        "Day 150": Stream(150),
        "Day 150, a third after maturity": Stream(150, slowest_chargeback_days=45),
    }
    rows = [
        [f"{name}, {way}", *(f"{ratio:.2f}" for ratio in picture(stream, way == "held"))]
        for name, stream in streams.items()
        for way in ("held", "uncorrected")
    ]
    headings = ["", "Mean probability", "Fraud cost", "Fraud share", "Precision", "Recall"]
    print_table("Each figure over the true one", headings, rows)


if __name__ == "__main__":
    main()
