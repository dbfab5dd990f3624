import random
from datetime import UTC, datetime, timedelta

import pytest

from csarf_service.api.sampler import Reading, events_between
from csarf_service.state.history import (
    EVENTS_OF_A_KIND,
    HISTORY,
    TIERS,
    Event,
    Figures,
    History,
    Point,
    SavedHistory,
    load_history,
)

START = datetime(2026, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def point(start, end, transactions=100, alerts=1):
    figures = Figures(int(end), 0.5, None, None, None, None)
    return Point(at(start), at(end), transactions, alerts, None, 1, figures, figures)


def test_a_merged_point_adds_the_counts_and_keeps_the_last_figures():
    history = History()
    history.add(point(0, 0.5, transactions=10, alerts=10))
    history.add(point(0.5, 1, transactions=90, alerts=0))

    (merged,) = history.points()
    assert (merged.start, merged.time, merged.alert_rate) == (at(0), at(1), 0.1)
    assert (merged.trees_replaced, merged.recent.graded) == (2, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_year_fits_the_bound_with_nothing_lost_and_the_recent_past_in_detail(seed):
    rng, history, now = random.Random(seed), History(), 0.0
    steps = [rng.expovariate(1 / 3000) for _ in range(10_000)] + [2.0] * 300
    for n, step in enumerate(steps):
        history.add(point(now, now := now + step))
        if n == 5000:
            history = History(HISTORY.open(HISTORY.seal(history.save()), SavedHistory))

    points = history.points()
    assert len(points) <= sum(most for _, most in TIERS)
    assert sum(p.transactions for p in points) == 100 * len(steps)
    assert [p.start for p in points] == [START, *(p.time for p in points[:-1])]
    assert {p.transactions for p in points[-299:]} == {100}


def test_past_the_bound_the_oldest_days_go():
    history, bound = History(), sum(most for _, most in TIERS)
    for day in range(bound + 7):
        history.add(point(86_400 * day, 86_400 * day + 1))

    assert (len(history.points()), history.points()[0].start) == (bound, at(7 * 86_400))


def test_a_clock_that_was_wrong_for_a_moment_stops_nothing():
    history = History()
    for second in [0, 10**9, 10, 20]:
        history.add(point(second, second))

    assert [p.time for p in history.points()] == [at(0), at(10), at(20), at(10**9)]


def test_frequent_events_are_merged_and_push_out_only_their_own_kind():
    history = History()
    history.note(Event(START, "rollback"))
    for n in range(1000):
        history.note(Event(at(30 * n), "trees_replaced", 2))

    rollback, *bursts = history.events()
    assert rollback.kind == "rollback"
    assert [burst.count for burst in bursts] == [4] * EVENTS_OF_A_KIND


def test_a_drift_and_a_wait_are_events_when_they_begin_and_end():
    calm = Reading(START, generation=3)
    troubled = calm._replace(is_drifting=True, drifting=("amount",), wait="disk")

    def told(before, now):
        return [(event.kind, *event.names) for event in events_between(before, now)]

    assert told(calm, troubled) == [("input_drift", "amount"), ("wait", "disk")]
    assert told(troubled, troubled) == []
    assert told(troubled, calm) == [("input_drift_cleared",), ("wait_ended", "disk")]


def test_a_later_releases_file_is_set_aside_and_not_overwritten(tmp_path):
    data = HISTORY._replace(version=2).seal({})
    (tmp_path / "history.bin").write_bytes(data)

    assert load_history(tmp_path).points() == []
    assert (tmp_path / "history.bin.unreadable").read_bytes() == data
