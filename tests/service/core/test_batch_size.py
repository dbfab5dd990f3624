"""The size of a batch never changes a result."""

import random

import msgspec
import numpy as np
import pytest

from csarf_service.core.batch import Batch
from csarf_service.core.encode import encode_scores
from csarf_service.core.ledger.lookup import look_up
from tests.service.core.driver import label, learning_pipeline, payment, state_of
from tests.service.samples import config, payments

N_PAYMENTS = 400
LEDGERS = {
    "no labels": None,
    "legit": {"missing": "legit", "unverified": ["block"]},
    "ignore": {"missing": "ignore"},
    "legit, sampled": {"missing": "legit", "unverified": [], "max_pending": 60},
    "ignore, sampled": {"missing": "ignore", "max_pending": 100},
    "legit, full": {"missing": "legit", "unverified": [], "max_pending": 40, "max_rows": 70},
    "ignore, full": {"missing": "ignore", "max_pending": 60, "max_rows": 80},
    "tiny": {"missing": "ignore", "max_pending": 2, "max_rows": 3},
}


def stream(rng, has_labels):
    """Retries, rubbish, strays, jumps, and labels that come early, at once, late and twice."""
    day = 0
    for n, fields in enumerate(payments(N_PAYMENTS, seed=rng.random())):
        day += rng.choices([0.05, 4], [100, 1])[0]
        time = rng.choices([day, None, day + 90], [50, 1, 1])[0]
        is_fraud = fields.pop("label")
        fields |= {"id": n - rng.choice([0] * 9 + [1, 30]), "age": rng.choice([30] * 20 + ["x"])}
        has_own = rng.random() < (0.1 if has_labels else 0.8)
        yield payment(n, time, **fields, label=is_fraud if has_own else None)
        if has_labels and rng.random() < 0.6:
            yield label(n - rng.choice([-2, 0, 0, 1, 9, 50, 250]), time, rng.random() < 0.3)


def ending(settings, sent, sizes):
    pipeline, scores, letters, start = learning_pipeline(settings), [], [], 0
    while start < len(sent):
        batch, start = sent[start : start + (size := sizes())], start + size
        # The merge would sort labels in among the transactions, so its order is given here.
        decoded = [pipeline._decode([record]) for record in batch]
        letters += [letter for part in decoded for letter in part.dead_letters]
        for results in pipeline.learn(Batch.concatenate([part.batch for part in decoded])):
            scores += encode_scores(results.scored)
    counts = vars(pipeline.counts) | vars(pipeline.counts.traffic)
    histograms = [counts.pop(name) for name in ("label_delays", "scores")]
    del counts["traffic"]
    ledger = pipeline.ledger
    saved, rows = state_of(pipeline)
    del saved["ledger"]["categories"]  # it may also know those of rows that have gone
    return {
        "scores": msgspec.json.encode(scores),
        "dead letters": letters,
        "quality": pipeline.quality(),
        "comparison": pipeline.comparison(),
        "counts": {name: np.asarray(count).tolist() for name, count in counts.items()},
        "histograms": [histogram.counts.tolist() for histogram in histograms],
        "saved": saved,
        "rows": rows,
        "status": ledger and ledger.status(),
        "lookups": ledger and [look_up(ledger, str(n)) for n in range(N_PAYMENTS)],
    }


@pytest.mark.parametrize("ledger", LEDGERS)
def test_the_pipeline_ends_the_same_in_batches_of_any_size(ledger):
    rng, labels = random.Random(ledger), LEDGERS[ledger]
    settings = config(
        {"time": "ts"},
        model={"n_models": 2, "objective": "savings", "max_alert_rate": rng.choice([0.1, None])},
        costs={"review": 20, "false_block": 60},
        state={"dedupe_ids": 20},
        quality={"recent": 50},
        labels=labels and labels | {"maturity": "8d", "keep": "12d"},
    )
    sent = list(stream(rng, bool(labels)))
    expected = ending(settings, sent, lambda: 1)

    assert min(expected["counts"][name] for name in ("learned", "repeats")) > 0
    for sizes in (lambda: rng.choice([1, 2, 7, 60]), lambda: len(sent)):
        for name, result in ending(settings, sent, sizes).items():
            assert result == expected[name], name
