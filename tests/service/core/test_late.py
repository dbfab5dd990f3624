import pytest

from csarf_service.config.values import DAY
from tests.service.core.driver import PipelineDriver

FLAGS_ALL, FLAGS_NONE = {"threshold": 1e-9}, {"threshold": 1}


def test_under_ignore_a_label_is_graded_and_learned_at_once_and_the_unlabelled_are_dropped():
    driver = PipelineDriver("ignore")
    driver.pay(17, 0)
    driver.pay("other", 0)
    driver.label("17", 2, 1)
    assert driver.graded == driver.learned == (0, 1)
    assert driver.counts.label_delays.total == 2 * DAY

    driver.wait_until(11)
    assert driver.graded == driver.learned == (0, 1)
    assert (driver.counts.expired, driver.pending) == ({"ignored": 1}, {"settled": 1})


def test_under_legit_both_classes_wait_for_maturity():
    driver = PipelineDriver()
    driver.pay("a", 0)
    driver.pay("b", 0)
    driver.label("a", 1, 1)
    driver.wait_until(10)
    assert driver.graded == driver.learned == (0, 0)

    driver.wait_until(10.01)
    assert driver.graded == driver.learned == (1, 1)


def test_an_early_label_waits_for_its_transaction_but_not_past_maturity():
    driver = PipelineDriver("ignore")
    driver.wait_until(0)
    driver.label("never", 0, 1)
    driver.label("soon", 0, 1)
    driver.wait_until(9)
    driver.pay("soon", 9)
    driver.wait_until(11)
    driver.pay("never", 11)

    assert driver.graded == driver.learned == (0, 1)
    assert (driver.counts.labels, driver.counts.expired) == ({"early": 2}, {"unmatched_label": 1})


@pytest.mark.parametrize(
    ("labels", "outcomes", "graded", "learned"),
    [
        ([(1, 1), (2, 1)], {"matched": 1, "duplicate": 1}, (0, 1), (0, 1)),
        ([(1, 1), (2, 0)], {"matched": 1, "replaced": 1}, (1, 0), (1, 0)),
        ([(2, 0), (1, 1)], {"matched": 1, "stale": 1}, (1, 0), (1, 0)),
        ([(1, 1), (5, 1), (3, 0)], {"matched": 1, "duplicate": 1, "stale": 1}, (0, 1), (0, 1)),
        ([(15, 0)], {"duplicate": 1}, (1, 0), (1, 0)),
        ([(15, 1)], {"reversal": 1}, (0, 1), (1, 1)),
        ([(15, 1), (16, 0), (15, 1)], {"reversal": 2, "stale": 1}, (1, 0), (2, 1)),
        ([(31, 1)], {"early": 1}, (1, 0), (1, 0)),
    ],
)
def test_each_series_of_labels_has_its_counted_result(labels, outcomes, graded, learned):
    driver = PipelineDriver()
    driver.pay("a", 0)
    for day, label in labels:
        driver.wait_until(max(day, driver.day))
        driver.label("a", day, label)
    driver.wait_until(32)

    assert (driver.counts.labels, driver.graded, driver.learned) == (outcomes, graded, learned)
    assert driver.counts.regraded == outcomes.get("reversal", 0)


def test_a_chargeback_after_maturity_shows_in_the_delay_the_coverage_and_the_money():
    driver = PipelineDriver(model=FLAGS_NONE)
    driver.pay("a", 0, amount=70)
    driver.wait_until(25)
    driver.label("a", 25, 1)

    assert driver.counts.label_delays.total == 25 * DAY
    assert driver.ledger.status().coverage == 1
    assert driver.pipeline.quality()["recent"].money.fraud_missed == 70


def test_a_stopped_payment_is_learned_only_from_a_verdict():
    driver = PipelineDriver(model=FLAGS_ALL, unverified=["review"])
    driver.pay("a", 0)
    driver.wait_until(11)
    assert (driver.counts.expired, driver.graded, driver.learned) == (
        {"unverified": 1},
        (0, 0),
        (0, 0),
    )

    driver.label("a", 12, 1)
    assert (driver.counts.labels, driver.learned) == ({"late": 1}, (0, 1))
    assert driver.pipeline.quality()["all"].confusion.tp == 1


def test_at_max_rows_the_settled_go_first_and_the_waiting_are_never_matured_early():
    driver = PipelineDriver(max_pending=1, max_rows=3)
    driver.pay("oldest", 0)
    driver.label("unknown", 1, 1)
    driver.pay("settled", 1, label=1)
    evictions = []
    for day in (2, 3, 4):
        driver.pay(f"day {day}", day)
        evictions.append(list(driver.counts.evicted)[-1])

    assert evictions == ["settled", "early_label", "waiting"]
    assert (driver.pending, driver.graded, driver.learned) == ({"waiting": 3}, (0, 1), (0, 1))


def test_learning_is_suspended_while_only_frauds_get_labels(tmp_path):
    driver = PipelineDriver("ignore", folder=tmp_path)
    for number in range(240):
        driver.pay(number, 0)
    for number in range(60):
        driver.label(number, 1, 1)
    driver.restart()
    assert driver.ledger.status().is_suspended
    assert (driver.graded, driver.learned) == ((0, 60), (0, 49))

    for number in range(60, 80):
        driver.label(number, 2, 0)
    assert not driver.ledger.status().is_suspended
    assert driver.learned == (14, 49)  # from the seventh, frauds are under 90%


def test_after_healthy_labels_learning_is_suspended_as_the_class_window_passes_90_percent():
    driver = PipelineDriver("ignore", model={"window_size": 100})
    for number in range(1000):
        driver.pay(number, 0)
    for number in range(400):
        driver.label(number, 1, int(number >= 300))

    assert (driver.graded, driver.learned) == ((300, 100), (300, 90))


@pytest.mark.parametrize("limit", [{"keep": "10d"}, {"max_pending": 1, "max_rows": 1}])
def test_a_retry_is_not_learned_again_after_the_ledger_has_let_it_go(limit, tmp_path):
    driver = PipelineDriver("ignore", folder=tmp_path, **limit)
    driver.pay("a", 0, label=1)
    driver.wait_until(11)
    driver.pay("b", 11)
    assert driver.pending == {"waiting": 1}
    driver.restart()
    driver.pay("a", 0, label=1)

    assert (driver.counts.repeats, driver.graded, driver.learned) == (1, (0, 1), (0, 1))


def test_by_default_a_long_maturity_still_leaves_time_for_reversals():
    driver = PipelineDriver(maturity="180d", keep=None)
    driver.pay("a", 0)
    driver.wait_until(200)
    driver.label("a", 200, 1)

    assert (driver.counts.labels, driver.graded) == ({"reversal": 1}, (0, 1))


@pytest.mark.parametrize("day", [29_000, None])
def test_a_record_dated_2099_or_not_at_all_takes_the_clock_and_matures_nothing(day):
    driver = PipelineDriver()
    driver.pay("a", 0)
    driver.wait_until(4)
    driver.pay("b", 4)
    driver.pay("odd", day)
    driver.label("unknown", day, 1)
    assert driver.graded == (0, 0)
    assert driver.counts.future_times == (2 if day else 0)

    driver.wait_until(13.9)
    assert driver.graded == (1, 0)
    driver.wait_until(14.1)
    assert driver.graded == (3, 0)


def test_labels_move_no_clock_and_one_without_a_time_is_still_the_latest():
    driver = PipelineDriver()
    driver.pay("a", 0)
    driver.label("a", 20, 1)
    driver.label("a", None, 0)
    assert driver.graded == (0, 0)

    driver.wait_until(11)
    assert (driver.counts.labels, driver.graded) == ({"matched": 1, "replaced": 1}, (1, 0))


def test_a_copy_that_carries_a_label_labels_the_first_serving():
    driver = PipelineDriver("ignore", model=FLAGS_NONE)
    driver.pay("a", 0, amount=70)
    driver.pay("a", 1, amount=999, label=1)
    driver.pay("a", 1, amount=999, label=1)

    assert (driver.counts.repeats, driver.learned) == (2, (0, 1))
    assert driver.pipeline.quality()["all"].money.fraud_missed == 70


def test_an_early_label_replaces_the_transactions_own():
    driver = PipelineDriver()
    driver.label("a", 0, 1)
    driver.pay("a", 1, label=0)

    assert (driver.graded, driver.learned, driver.counts.regraded) == ((0, 1), (0, 1), 0)


def test_pending_transactions_keep_their_features_when_the_schema_changes(tmp_path):
    driver = PipelineDriver("ignore", folder=tmp_path)
    driver.pay("a", 0, amount=70, age=30)
    driver.restart(numeric=["new", "age", "amount"])
    driver.label("a", 1, 1)

    assert driver.look_up("a")["features"] == {
        "new": None,
        "age": 30,
        "amount": 70,
        "country": None,
    }
    assert set(driver.pipeline.model.features.index) == {"age", "amount"}


def test_while_paused_labels_are_graded_in_bounded_batches_and_never_learned(monkeypatch, tmp_path):
    monkeypatch.setattr("csarf_service.core.ledger.ledger.MOST_STEPS", 5)
    driver = PipelineDriver(folder=tmp_path)
    for number in range(10):
        driver.pay(number, 0)
    driver.pipeline.is_paused = True
    driver.restart()
    sizes = [len(results.grades) for results in driver.wait_until(11)]
    driver.label(0, 11, 1)
    assert (driver.graded, driver.learned, sizes) == ((9, 1), (0, 0), [4, 4, 2])

    driver.pipeline.is_paused = False
    driver.pay("next", 12, label=0)
    assert driver.learned == (1, 0)
