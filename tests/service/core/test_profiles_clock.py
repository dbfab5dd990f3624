"""Wrong dates, and true jumps of the stream."""

import pytest

from tests.model.profiles.twin import DAY, HOUR, Histories, assert_agree
from tests.service.core.driver import NOW, START, learning_pipeline
from tests.service.core.profile_streams import (
    card,
    decoded,
    features_of,
    label,
    payment,
    play,
    settings,
)

CONFIG = settings("ignore", ["card"])
WRONG = {"1970": 0, "last year": START - 400 * DAY, "next week": START + 9 * DAY}
WRONG |= {"next year": START + 400 * DAY, "after its arrival": NOW + 900 * DAY, "absent": None}


def features(sent):
    return features_of(CONFIG, play(learning_pipeline(CONFIG), decoded(CONFIG, sent)))


def payments(times, n_cards=3):
    return [payment(n, ts, card=card(n % n_cards), amount=n % 7) for n, ts in enumerate(times)]


def recounted(sent):
    histories = Histories(["card"])
    for message in sent:
        yield histories.features(message)[0]
        histories.add(message)


@pytest.mark.parametrize("wrong", WRONG)
def test_a_wrong_date_enters_at_the_clocks_time(wrong):
    sent = payments(START + 600 * n for n in range(200))
    sent[100]["ts"] = sent[99]["ts"]
    expected = list(recounted(sent))
    sent[100]["ts"] = WRONG[wrong]

    for ours, theirs in zip(features(sent)[101:], expected[101:], strict=True):
        assert_agree(ours, theirs)


@pytest.mark.parametrize("wrong", WRONG)
@pytest.mark.parametrize("at", [0, 1, 100])
def test_a_wrong_date_blinds_no_card_to_the_payments_and_labels_that_follow(wrong, at):
    sent = payments(START + 60 * n for n in range(200))
    for number, message in enumerate(sent[:150]):
        message["label"] = int(number % 5 == 0)
    end = START + 200 * 60
    sent += [label(0, end, False), label(198, end, True), label(199, end, True)]
    sent += [payment(f"last {n}", end + HOUR, card=card(n)) for n in range(3)]
    expected = features(sent)[-3:]
    sent[at]["ts"] = WRONG[wrong]

    for ours, theirs in zip(features(sent)[-3:], expected, strict=True):
        for name in ("count_1h", "count_30d", "frauds_1d", "frauds_30d", "fraud_share_7d"):
            assert ours[f"card_{name}"] == pytest.approx(theirs[f"card_{name}"], rel=0.15), name
        for name in ("seconds_since_last", "days_since_fraud", "days_fraud_after_legit"):
            assert ours[f"card_{name}"] == pytest.approx(theirs[f"card_{name}"]), name


@pytest.mark.parametrize("wrong", WRONG)
def test_a_wrong_first_date_misleads_only_the_next_payment_of_each_of_two_cards(wrong):
    sent = payments((START + HOUR * n for n in range(60)), n_cards=6)
    expected = list(recounted(sent))
    sent[0]["ts"] = WRONG[wrong]

    for number, (ours, theirs) in enumerate(zip(features(sent), expected, strict=True)):
        if number % 6 > 1:
            assert_agree(ours, theirs)


JUMPS = {
    "quiet weekends": [d * DAY + 400 * n for d in (0, 1, 4, 7, 8) for n in range(70)],
    "slow weekdays": [d * DAY + HOUR * n for d in (0, 1, 2, 5, 6, 9) for n in range(8)],
    "sparse": [2.5 * DAY * n for n in range(40)],
    "sparse bursts": [6 * DAY * (n // 3) + n for n in range(60)],
}


@pytest.mark.parametrize("n_cards", [1, 4])
@pytest.mark.parametrize("stream", JUMPS)
def test_a_true_jump_leaves_every_feature_right(stream, n_cards):
    sent = payments((START + time for time in JUMPS[stream]), n_cards)

    for ours, theirs in zip(features(sent), recounted(sent), strict=True):
        assert_agree(ours, theirs)


def test_features_are_right_again_once_the_clock_has_followed_a_jump_of_months():
    sent = payments(START + 600 * n + 90 * DAY * (n >= 100) for n in range(200))

    for ours, theirs in list(zip(features(sent), recounted(sent), strict=True))[149:]:
        assert_agree(ours, theirs)


def test_a_label_that_came_ahead_of_the_clock_can_be_taken_back():
    monday = START + 3 * DAY
    sent = [payment("friday", START, card=card(1)), payment("accused", monday, label=1)]
    sent += [payment(1, monday + 1), label("accused", monday + 2, False), payment(2, monday + 3)]

    *_, before, after = features(sent)

    assert before["card_frauds_30d"] > 0.9
    assert after["card_frauds_30d"] == 0


@pytest.mark.parametrize("days", [-400, 9, 45])
def test_a_payment_far_from_the_clock_has_its_own_hour_and_weekday(days):
    sent = payments(START + 600 * n for n in range(100))
    sent[-1]["ts"] += days * DAY + 5 * HOUR

    ours, theirs = features(sent)[-1], list(recounted(sent))[-1]

    for name in ("hour_utc", "weekday_utc"):
        assert ours[name] == theirs[name]
