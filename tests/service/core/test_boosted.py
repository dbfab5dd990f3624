"""A boosted model under late labels."""

import random

from csarf.engine.layout import FRAUD
from tests.service.core.driver import PipelineDriver, label, payment, state_of

BOOSTED = {"name": "csarf-boosted"}


def late_labels(n_rows):
    """Each label comes 30 payments late, and one in twenty is corrected 30 after that."""
    rng, records, labels = random.Random(0), [], []
    for n in range(n_rows):
        labels.append(rng.random() < 0.15)
        records.append(payment(n, n / 1000, amount=rng.gauss(100 + 150 * labels[n], 60)))
        if n >= 30:
            records.append(label(n - 30, n / 1000, labels[n - 30]))
        if n >= 60 and n % 20 == 0:
            records.append(label(n - 60, n / 1000, not labels[n - 60]))
    return records


def test_the_size_of_a_batch_changes_no_score():
    records, endings = late_labels(900), []
    for size in (3, 170, len(records)):
        driver = PipelineDriver("ignore", BOOSTED)
        parts = (records[start : start + size] for start in range(0, len(records), size))
        endings.append(
            ([s for part in parts for s in driver.send(part)], state_of(driver.pipeline))
        )
    assert endings[0] == endings[1] == endings[2]
    assert driver.pipeline.model.booster.schedule.n_fits == 3


def test_a_corrected_label_is_in_the_sample_once_and_as_corrected():
    driver = PipelineDriver("ignore", BOOSTED)
    driver.send([payment("a", 0, amount=7), label("a", 0.1, False), label("a", 0.2, True)])
    sample = driver.pipeline.model.booster.sample
    sample.thin()
    assert sample.examples["label"].tolist() == [FRAUD]
