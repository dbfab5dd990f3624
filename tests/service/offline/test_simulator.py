import json
import time
from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from csarf.evaluation.payments import CATEGORICAL, ENTITIES, NUMERIC, PATTERNS, first_payments
from csarf.tables import Batch
from csarf_service.config import Config, Labels, Schema, load_config
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.simulator import (
    SIMULATOR_SCHEMA,
    default_label_delay,
    fits,
    from_simulator,
    slow_label_delay,
)
from tests.deploy.files import CHECKOUT

SCHEMA = Schema(**SIMULATOR_SCHEMA)
RATE, PATTERN_ROWS = 2000, 30_000


def sent(n_messages, schema=SCHEMA, delay=None, **arguments):
    return list(islice(from_simulator(schema, 0, delay, **arguments), n_messages))


def values(messages, name):
    return [json.loads(message.value)[name] for message in messages]


def precision_by_pattern(payments, entities):
    """Average precision in the second half of each pattern's stretch, at the demo's pace."""
    rows, labels = np.arange(len(payments)), payments["label"].to_numpy()
    times = 1.7e9 + rows / RATE
    features, known = payments.select(*NUMERIC, *CATEGORICAL), payments.select(ENTITIES)
    batch = Batch(rows, features, labels, None, times, times + default_label_delay(RATE), known)
    schema = SIMULATOR_SCHEMA | {"entities": entities}
    config = Config.model_validate({"schema": schema, "labels": {"missing": "ignore"}})
    scores = run_backtest(config, map(batch.take, np.array_split(rows, 30))).run.scores
    halves = np.split(rows, 2 * len(PATTERNS))[1::2]
    return np.array([average_precision_score(labels[half], scores[half]) for half in halves])


def test_each_pattern_of_fraud_takes_history_to_see():
    payments = first_payments(len(PATTERNS) * PATTERN_ROWS, rows_per_pattern=PATTERN_ROWS)

    with_history, without = (precision_by_pattern(payments, each) for each in (ENTITIES, ()))

    assert (with_history > 0.8).all()
    assert (with_history > without + 0.25).all()


def test_a_payment_is_raw_and_dated_now_and_its_label_follows():
    start = time.time()
    messages = sent(15_000, delay=0.001)
    payments = [message for message in messages if not message.is_label]
    labels = [message for message in messages if message.is_label]
    times = values(payments, "time")

    assert json.loads(payments[0].value).keys() == {"id", "time", *ENTITIES, *NUMERIC, *CATEGORICAL}
    assert times == sorted(times)
    assert len(set(times)) > len(times) / 2  # or a burst would have no length
    assert start - 1 < times[0] < times[-1] <= time.time()
    assert values(labels, "id") == values(payments, "id")[: len(labels)]
    assert set(values(labels, "label")) == {0, 1}


@pytest.mark.parametrize("name", ["id", *ENTITIES])
def test_a_restart_reuses_nothing_that_the_service_remembers(name):
    assert not set(values(sent(100), name)) & set(values(sent(100), name))


def test_labels_come_sooner_by_default_when_payments_come_faster():
    assert list(map(default_label_delay, [10, 2000, 8000, 0])) == [2, 2, 0.5, 0.2]


def test_one_label_in_50_is_slow_and_still_comes():
    messages = sent(20_000, delay=0.001, slow_delay=0.02)
    paid = [message for message in messages if not message.is_label]
    labels = [message for message in messages if message.is_label]
    known = dict(zip(values(labels, "id"), values(labels, "time"), strict=True))
    first = list(zip(values(paid, "id"), values(paid, "time"), strict=True))[:1000]

    delays = [round(known[id_] - time, 3) for id_, time in first]
    assert (delays.count(0.02), delays.count(0.001)) == (20, 980)


def test_labels_are_slow_only_for_an_analyst_and_never_past_maturity():
    compose = load_config(CHECKOUT / "deploy" / "compose" / "csarf.toml").labels

    assert slow_label_delay(compose) == 240
    assert slow_label_delay(Labels(missing="ignore", sources=["analyst"], maturity="10s")) == 8
    assert slow_label_delay(Labels(missing="ignore")) is None


def test_a_card_keeps_to_one_partition():
    messages = sent(2000, partitions=[0, 1, 2])
    places = set(zip(values(messages, "card"), (m.partition for m in messages), strict=True))

    assert len(places) == len(dict(places)) < 2000
    assert set(dict(places).values()) == {0, 1, 2}


def test_a_schema_with_more_features_and_no_entities_is_fed_too():
    schema = Schema(numeric=[*NUMERIC, "hour", "km_from_home"], categorical=CATEGORICAL)
    (message,) = sent(1, schema)

    assert fits(schema)
    assert json.loads(message.value).keys() == {"id", "label", *NUMERIC, *CATEGORICAL}


@pytest.mark.parametrize("change", [{"numeric": ["amount"]}, {"entities": ["card", "device"]}])
def test_a_schema_for_other_data_does_not_fit(change):
    assert not fits(Schema(**SIMULATOR_SCHEMA | change))


@pytest.mark.parametrize("folder", ["compose", "kubernetes"])
def test_the_shipped_configs_have_the_simulators_schema(folder):
    assert load_config(CHECKOUT / "deploy" / folder / "csarf.toml").fields == SCHEMA
