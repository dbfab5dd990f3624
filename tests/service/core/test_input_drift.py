import copy
import struct
import zlib

import numpy as np
import polars as pl
import pytest

from csarf.errors import InputError
from csarf.evaluation import payments
from csarf.quality.drift.state import SavedMonitor
from csarf_service.core.drift import DRIFT, DriftMonitor
from csarf_service.offline.simulator import SIMULATOR_SCHEMA
from tests.service.core.drift_streams import AT, DAY, SCHEMA, SETTINGS, Stream, code
from tests.service.core.driver import learning_pipeline
from tests.service.samples import config, records


def cents(amounts):
    return 100 * amounts


def gone(values):
    return np.full(len(values), np.nan)


def for_a_share(share, change):
    return lambda values: np.where(np.arange(len(values)) % 10 < 10 * share, change(values), values)


@pytest.fixture(scope="module")
def _settled():
    stream = Stream(per_hour=250)
    assert stream.play_days(16) == set()
    return stream


@pytest.fixture
def settled(_settled):
    return copy.deepcopy(_settled)


@pytest.mark.parametrize(
    ("per_hour", "start_hour", "days"),
    [(3000, 8, 7), (1000, 2, 17), (400, 21, 17), (150, 130, 20), (20, 0, 100)],
)
def test_nights_weekends_ids_and_counters_raise_no_alarm(per_hour, start_hour, days):
    stream = Stream(per_hour, start_hour, seed=per_hour)

    assert stream.play_days(days) == set()
    assert stream.monitor.report().is_ready


def test_nothing_is_judged_until_there_is_a_reference():
    stream = Stream()
    stream.play(1000)
    stream.play(999, amount=cents)
    report = stream.monitor.report()

    assert (report.is_ready, report.is_drifting) == (False, False)
    assert {found.summary for found in report.features} == {
        "There are too few values to compare yet."
    }


BREAKS = [
    ("amount", cents, "distribution", "Typical values are about 100 times what they were."),
    ("amount", lambda x: x / 100, "distribution", "were about 100 times what they are now."),
    ("amount", lambda x: -x, "distribution", "100% of its values are negative, against 0% before."),
    ("amount", lambda x: 0 * x, "distribution", "100% of its values are zero, against 0% before."),
    ("amount", gone, "missing", "It is missing from 100% of transactions, against 0% before."),
    ("device_age", gone, "missing", "It is missing from 100% of transactions"),
    ("shop_type", gone, "missing", "It is missing from 100% of transactions"),
    ("ts", gone, "missing", "It is missing from 100% of transactions"),
    ("shop_type", lambda x: x + 1, "unseen", "100% of its values are categories not seen lately"),
]


@pytest.mark.parametrize("n_before", [2000, 3001, 5600, 8950])
@pytest.mark.parametrize(("name", "change", "kind", "summary"), BREAKS)
def test_a_broken_field_is_named_within_2000_rows_on_the_first_day(
    name, change, kind, summary, n_before
):
    stream = Stream(per_hour=100_000)
    stream.play(n_before)

    assert stream.play(2000, **{name: change}) == {name}
    assert (stream.first.name, stream.first.kind) == (name, kind)
    assert summary in stream.first.summary


@pytest.mark.parametrize("change", [cents, gone])
def test_a_release_that_reaches_one_server_in_five_at_a_time_is_named(change):
    stream = Stream(per_hour=100_000)
    stream.play(10_000)
    for share in (0.2, 0.4, 0.6, 0.8, 1):
        stream.play(10_000, amount=for_a_share(share, change))

    assert stream.drifting == ["amount"]


def test_an_odd_hour_of_each_day_joins_the_reference():
    stream, named = Stream(per_hour=1000), set()
    for _ in range(16):
        named |= stream.play(1000, amount=for_a_share(0.2, gone)) if stream.n_rows else set()
        named |= stream.play(23_000)

    assert named | stream.play(1000, amount=for_a_share(0.4, gone)) == set()


def test_cents_are_named_at_night_though_the_day_has_larger_amounts():
    stream = Stream()
    stream.play(19_500)

    assert stream.play(2000, amount=cents) == {"amount"}


def test_thousands_of_merchants_with_new_names_are_unseen():
    stream = Stream(per_hour=100_000)
    stream.play(30_000)

    assert stream.play(2000, merchant=lambda x: code(x + 7)) == {"merchant"}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("amount", lambda x: 8 * x),
        ("amount", for_a_share(0.5, cents)),
        ("shop_type", lambda x: np.full(len(x), code(2))),
        ("weekday", lambda x: x + 1),
        ("score", lambda x: np.full(len(x), 0.9)),
    ],
)
def test_after_two_weeks_smaller_changes_count(settled, name, change):
    assert settled.play(3000, **{name: change}) == {name}


def test_a_change_that_takes_hours_does_not_carry_the_reference_along():
    stream, named = Stream(per_hour=500), set()
    stream.play_days(15.1)
    for step in range(1, 11):
        named |= stream.play(1000, amount=lambda x, step=step: x * 1.6**step)

    assert named == {"amount"}


def test_an_alarm_ends_soon_after_the_fix_and_the_same_fault_is_named_again(settled):
    for _ in range(2):
        settled.play(5000, amount=cents)
        settled.play(2000)
        assert settled.drifting == ["amount"]
        settled.play(1000)
        assert settled.drifting == []
        settled.play_days(1)


def test_a_lasting_change_alarms_for_a_week_and_is_then_normal(settled):
    settled.play_days(6.8, amount=cents)
    assert settled.drifting == ["amount"]
    assert settled.first.severity > 2

    settled.play_days(0.5, amount=cents)
    assert settled.play_days(8, amount=cents) == set()
    assert settled.play(2000) == {"amount"}


def test_what_comes_and_goes_on_three_days_is_taken_for_a_cycle(settled):
    named = []
    for _ in range(5):
        named.append(settled.play(2000, amount=cents))
        settled.play(4000)

    assert named == [{"amount"}] * 3 + [set()] * 2


def test_a_few_wrong_dates_do_not_shorten_an_alarm():
    stream = Stream(per_hour=100_000)
    stream.play(3000)
    for day in range(1, 20):
        stream.play(1000, amount=cents, ts=for_a_share(0.1, lambda ts, day=day: ts + 9 * day * DAY))

    assert stream.drifting == ["amount"]


def test_the_scores_of_a_model_that_is_warming_up_are_left_out():
    stream = Stream(per_hour=100_000)
    for score in (0.001, 0.001, 0.001, 0.9, 0.9, 0.9):
        batch = stream.batch(1000, score=lambda x, score=score: np.full(len(x), score))
        batch.served["warming_up"] = True
        stream.monitor.observe(batch)

    assert stream.drifting == []
    assert stream.play(4000) == set()
    assert stream.play(2000, score=lambda x: 1 - x) == {"score"}


@pytest.mark.parametrize("seed", range(3))
def test_batches_and_restarts_change_nothing(seed):
    stream, rng = Stream(per_hour=30, seed=seed), np.random.default_rng(seed)
    parts = [stream.batch(36_300), stream.batch(3000, amount=cents), stream.batch(1200)]
    whole = type(parts[0]).concatenate(parts)
    stream.monitor.observe(whole)

    monitor, start = DriftMonitor(SETTINGS, b""), 0
    while start < whole.size:
        size = int(rng.choice([0, 1, 7, 333, 2500]))
        monitor.observe(whole.take(slice(start, start + size)))
        start += size
        if rng.random() < 0.3:
            monitor = DriftMonitor(SETTINGS, monitor.save())

    assert stream.drifting == ["amount"]
    assert (monitor.save(), monitor.report()) == (stream.monitor.save(), stream.monitor.report())


def test_after_a_change_of_schema_each_remaining_feature_keeps_its_past():
    stream = Stream(per_hour=100_000)
    stream.play(4500)
    settings = config(SCHEMA | {"numeric": ["new", "shop_type", "amount"], "categorical": []})
    monitor, batch = DriftMonitor(settings, stream.monitor.save()), stream.batch(2000, amount=cents)
    monitor.observe(batch._replace(values=batch.values[:, [AT["centred"], *[AT["amount"]] * 2]]))

    found = {feature.name: feature.is_drifting for feature in monitor.report().features}
    assert found == {"amount": True, "new": False, "shop_type": False, "ts": False}


def test_what_is_saved_holds_no_value_and_stays_small(settled):
    batch = settled.batch(300)
    settled.monitor.observe(batch)
    saved = settled.monitor.save()
    held = b"".join(zlib.decompress(c.state) for c in DRIFT.open(saved, SavedMonitor).columns)

    assert len(saved) < 60_000
    for value in [*batch.values[:, AT["amount"]], *batch.times[1:]]:
        assert struct.pack("<d", value) not in held
        assert struct.pack(">d", value) not in saved


def test_a_later_format_is_refused():
    saved = DRIFT._replace(version=2).seal({})

    with pytest.raises(InputError, match="drift monitor has format version 2"):
        DriftMonitor(SETTINGS, saved)


def test_extreme_values_are_only_values():
    stream = Stream(per_hour=100_000)
    wild = np.array([1e308, -1e308, 5e-324, -0.0, 1e-300, np.nan, 4e9, 1.0, 0.0, 3.0])

    assert stream.play(5000, centred=lambda x: np.resize(wild, len(x))) == set()


@pytest.mark.parametrize(
    ("name", "change"),
    [("amount", 100 * pl.col("amount")), ("amount", pl.lit(None)), ("card", pl.lit(None))],
)
def test_a_field_is_named_ahead_of_what_it_drags_along(name, change):
    frame = payments.first_payments(15_000).with_columns(
        id=pl.int_range(pl.len()), time=1.6e9 + pl.int_range(pl.len()) / 500
    )
    pipeline = learning_pipeline(config(SIMULATOR_SCHEMA, model={"n_models": 3}))
    for part in frame.head(12_500).iter_slices(500):
        pipeline.process(records(part.to_dicts()))
        assert not pipeline.drift.report().is_drifting
    firsts = []
    for part in frame.tail(2500).with_columns(change.alias(name)).iter_slices(100):
        pipeline.process(records(part.to_dicts()))
        if (report := pipeline.drift.report()).is_drifting:
            firsts.append(report.features[0].name)

    assert set(firsts) == {name}
    assert len(firsts) > 5  # so it was named within 2,000 rows
    assert [f for f in report.features if f.is_drifting and f.is_derived]
    severities = [feature.severity for feature in report.features]
    assert severities == sorted(severities, reverse=True)
