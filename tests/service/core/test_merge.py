import math
import random

import numpy as np
import pytest

from csarf.engine.join.merge import LOOKAHEAD
from csarf_service.config.values import DAY
from csarf_service.core.batch import Batch
from csarf_service.core.merge import Merger
from csarf_service.core.messages import Record
from tests.service.core.simulation.rules import merged
from tests.service.samples import config

A, B, LABELS = ("transactions", 0), ("transactions", 1), ("labels", 0)
SCHEMA = config().fields


def offer(merger, partition, *times, arrivals=None):
    arrivals = arrivals or [9] * len(times)
    ids = [f"{partition[0][0]}{time}" for time in times]
    values = None if partition[0] == "labels" else np.zeros((len(ids), len(SCHEMA.features)))
    times = [math.nan if time is None else time for time in times]
    records = [Record(*partition, n, at, None, b"x" * 100) for n, at in enumerate(arrivals)]
    merger.offer(Batch.of(SCHEMA, ids, times, arrivals, [1] * len(ids), values), records)


def taken(merger, *unread):
    return " ".join(merger.take(set(unread)).ids)


def test_time_orders_partitions_but_never_one_partition_and_transactions_win_ties():
    merger = Merger(SCHEMA)
    offer(merger, LABELS, 2, 5)
    offer(merger, A, 2, 6, 3)
    offer(merger, B, 1, 5)

    assert taken(merger) == "t1 t2 l2 t5 l5 t6 t3"


def test_records_wait_for_a_partition_that_may_hold_earlier_ones():
    merger = Merger(SCHEMA)
    offer(merger, A, 1, 4)
    assert taken(merger, B) == ""

    offer(merger, B, 2, *[5] * (LOOKAHEAD - 1))
    assert taken(merger, B) == ""  # too few follow it to tell whether it is a stray

    offer(merger, B, 5)
    assert taken(merger, B) == "t1 t2"
    assert {key: (held.n_records, held.offset) for key, held in merger.held().items()} == {
        A: (1, 1),
        B: (LOOKAHEAD, 1),
    }
    assert taken(merger) == "t4" + " t5" * LOOKAHEAD


def test_a_partition_alone_holds_nothing_back():
    merger = Merger(SCHEMA)
    offer(merger, A, 4, 1)

    assert taken(merger, A) == "t4 t1"


def test_a_stray_date_goes_at_once_and_a_true_jump_waits_its_turn():
    merger = Merger(SCHEMA)
    offer(merger, A, 900_000, 1, 3, 4, 900_001, 900_002, arrivals=[10**6] * 6)
    offer(merger, B, 2, 5)

    assert taken(merger) == "t900000 t1 t2 t3 t4 t5 t900001 t900002"


def test_a_time_that_is_absent_or_far_ahead_holds_up_nothing():
    merger = Merger(SCHEMA)
    offer(merger, A, 4_000_000_000, None, 1)
    offer(merger, B, 2)

    assert taken(merger) == "t4000000000 tNone t1 t2"


def test_a_label_without_a_time_follows_all_that_arrived_before_it():
    merger = Merger(SCHEMA)
    offer(merger, LABELS, None, 4_000_000_000, arrivals=[3, 5])
    offer(merger, A, 1, 2, 6, arrivals=[1, 4, 6])
    offer(merger, B, 3, 5, arrivals=[3, 5])

    assert taken(merger) == "t1 t2 t3 lNone t5 l4000000000 t6"


def test_a_live_label_does_not_wait_out_a_replay_of_old_history():
    merger = Merger(SCHEMA)
    offer(merger, LABELS, None, 2, arrivals=[1001.5, 1002])
    offer(merger, A, 1, 2, 3, arrivals=[1001, 1002, 1003])

    assert taken(merger) == "t1 lNone t2 l2 t3"


def test_the_bytes_that_wait_are_counted():
    merger = Merger(SCHEMA)
    offer(merger, A, *[5] * (LOOKAHEAD + 1))
    offer(merger, B, 1, 7, 8)

    assert taken(merger, A) == "t1 t5"
    assert merger.held()[B].n_bytes == 200
    merger.take(set())
    offer(merger, B, 8)
    assert merger.held()[B].n_bytes == 100


@pytest.mark.parametrize("seed", range(8))
def test_however_the_partitions_are_read_the_order_is_the_plain_rules(seed):
    rng, partitions = random.Random(seed), {A: [], B: [], LABELS: [], ("labels", 1): []}
    for step in range(600):
        usual = step * 3600 + (step > 300) * 20 * DAY - rng.choice([0, 0, 3600, 2 * DAY])
        time = rng.choices([usual, None, 500 * DAY, 4e9], [30, 1, 1, 1])[0]
        rng.choice([*partitions.values()]).append({"time": time, "arrived": 1e9 + step})
    expected = [said["arrived"] for said in merged(partitions, LOOKAHEAD)]

    merger, order = Merger(SCHEMA), []
    while unread := [key for key in partitions if partitions[key]]:
        key, size = rng.choice(unread), rng.choice([1, 5, 70])
        read, partitions[key] = partitions[key][:size], partitions[key][size:]
        offer(merger, key, *(m["time"] for m in read), arrivals=[m["arrived"] for m in read])
        order += merger.take({key for key in partitions if partitions[key]}).arrivals.tolist()

    assert order == expected
