"""Simulated payments as the messages that the service reads.

They are dated by the real clock. Faster time would have to start in the past, and so would run out,
start again behind the service's clock after a restart, and leave REST requests years ahead.
"""

import math
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from csarf.evaluation import payments
from csarf.tables import Batch
from csarf_service.config import Labels, Schema
from csarf_service.config.sections import ANALYST
from csarf_service.offline.lateness import delayed
from csarf_service.offline.sources import Message, to_messages

_TICK_SECONDS, _MOST_PER_TICK = 0.1, 1000
_DELAY_SECONDS, _MOST_UNLABELLED, _UNPACED_RATE = 2.0, 4000, 20_000
_SLOW_DELAY_SECONDS, _ROWS_PER_SLOW_LABEL = 240.0, 50
_HISTORY_ROWS, _HISTORY_START, _HISTORY_STEP_SECONDS = 20_000, 1_735_689_600, 10

SIMULATOR_SCHEMA: dict[str, Any] = {
    "time": "time",
    "amount": "amount",
    "numeric": payments.NUMERIC,
    "categorical": payments.CATEGORICAL,
    "entities": payments.ENTITIES,
}


def fits(schema: Schema) -> bool:
    """Whether a schema has all of the simulator's features, and no entity that it lacks."""
    has_features = {*payments.NUMERIC, *payments.CATEGORICAL} <= set(schema.features)
    return has_features and set(schema.entity_fields) <= {*payments.ENTITIES, *payments.CATEGORICAL}


def default_label_delay(rate: float) -> float:
    """Shorter at a high rate, or a pattern of fraud would be over before its first label came."""
    return min(_DELAY_SECONDS, _MOST_UNLABELLED / (rate or _UNPACED_RATE))


def slow_label_delay(labels: Labels | None) -> float | None:
    """None unless the service takes an analyst's verdicts. They must come before maturity."""
    if labels and ANALYST in labels.sources:
        return min(_SLOW_DELAY_SECONDS, 0.8 * labels.maturity)
    return None


def example() -> dict[str, Any]:
    """One more try of a card that is tested as the stream begins."""
    frauds = next(payments.simulate_payments()).filter(label=1).drop("label")
    return frauds.row(-1, named=True)


def history() -> pl.DataFrame:
    """Raw payments, one every ten seconds from the start of 2025."""
    rows = payments.first_payments(_HISTORY_ROWS).with_row_index("id")
    ts = _HISTORY_START + _HISTORY_STEP_SECONDS * pl.col("id").cast(pl.Int64)
    return rows.select("id", ts.alias("ts"), "card", "merchant", "amount", "label")


def from_simulator(
    schema: Schema,
    rate: float,
    label_delay: float | None,
    partitions: Sequence[int] = (),
    is_first_run: bool = False,
    slow_delay: float | None = None,
) -> Iterator[Message]:
    """A service may remember an earlier run, so each but a first has cards of its own.

    With `slow_delay`, a few labels take that long, which leaves some alerts to an analyst.
    """
    run = uuid.uuid4().hex[:12]
    frames = payments.simulate_payments(prefix="" if is_first_run else f"{run}-")
    batches = delayed(_as_they_happen(frames, schema, rate), label_delay)
    if slow_delay is not None:
        batches = (_with_slow_labels(batch, slow_delay) for batch in batches)
    return to_messages(batches, run, schema, partitions)


def _with_slow_labels(batch: Batch, delay: float) -> Batch:
    """They do come in the end, since alerts that never get a label make precision undefined."""
    assert batch.times is not None
    assert batch.label_times is not None
    is_slow = batch.rows % _ROWS_PER_SLOW_LABEL == 0
    return batch._replace(label_times=np.where(is_slow, batch.times + delay, batch.label_times))


def _as_they_happen(frames: Iterator[pl.DataFrame], schema: Schema, rate: float) -> Iterator[Batch]:
    """A few at a time, as they are asked for, spread over the time since the last few."""
    n_rows = math.ceil(min(rate * _TICK_SECONDS or _MOST_PER_TICK, _MOST_PER_TICK))
    first_row, now = 0, time.time() - _TICK_SECONDS
    for frame in frames:
        for part in frame.iter_slices(n_rows):
            before, now = now, max(now, time.time())  # the system's clock can be set back
            yield Batch(
                rows=first_row + np.arange(len(part)),
                features=part.select(*payments.NUMERIC, *payments.CATEGORICAL),
                labels=part["label"].to_numpy(),
                ids=None,
                times=np.linspace(before, now, len(part) + 1)[1:],
                entities=part.select(schema.entity_fields) if schema.entities else None,
            )
            first_row += len(part)
