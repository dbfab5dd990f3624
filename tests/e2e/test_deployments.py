"""A second deployment, with a group of its own and the first one's output topics."""

import pytest

from csarf.errors import InputError
from csarf_service.core.decode.served import encode_served
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka import deployments
from tests.e2e.learner import unbroken
from tests.service.samples import config, encode, payments

SECOND = {"kafka": {"group_id": "second"}, "state": {"directory": "second"}}
LATE = {"labels": {"missing": "ignore"}}

on_mock = pytest.mark.brokers("mock")


def served(n, first=0):
    settings, messages = config(), [encode(row) for row in payments(n, first=first)]
    scorer = Pipeline(settings)
    batch, _ = scorer.decoder.transactions(messages, [1.7e9] * n, str)
    model = unbroken(settings, payments(10)).snapshot()
    return encode_served(settings.fields, scorer.serve(model, batch))


def test_a_newcomer_is_refused_before_it_writes_unless_it_takes_over(
    topics, learner_of, write_config, csarf
):
    topics.send(payments(20))
    learner_of().until_graded(20).stop()

    with pytest.raises(InputError, match=f"'{topics.group}'.* kafka.scores_topic.* --take-over"):
        learner_of(**SECOND).until_graded(20)
    assert "another deployment" in csarf("check", "--config", write_config(**SECOND)).out
    assert [m.headers() for m in topics.read("scores")] == [[("group", topics.group.encode())]] * 20

    learner_of(take_over=True, **SECOND).until_graded(20).stop()
    for sections in (SECOND, {}):  # a group that has run before can always start again
        learner_of(**sections).until(lambda: True).stop()


@on_mock
def test_scores_of_an_earlier_release_refuse_nobody(topics, learner_of):
    topics.send([{"id": "old"}], "scores")
    topics.send(payments(20))

    learner_of().until_graded(20)


@on_mock
def test_one_that_comes_later_is_kept_out_of_the_model_and_is_told_of(
    topics, learner_of, monkeypatch, caplog
):
    monkeypatch.setattr("csarf_service.kafka.deployments.WATCH_SECONDS", 2)
    learner = learner_of(**LATE)
    learner.until(lambda: not learner.wait_reason)

    topics.send(served(3), "served", headers={"group": "second"})
    topics.send(served(4, first=10), "served", headers={"group": topics.group})
    topics.send(served(5, first=20), "served")
    learner.until_graded(9)

    def is_told():
        topics.send([{"id": "t1"}], "scores", headers={"group": "second"})
        return "its own kafka.scores_topic" in caplog.text

    learner.until(is_told).stop()
    details = [dict(letter.headers())["detail"] for letter in topics.read("dead_letters")]
    assert [b"Another kafka.group_id" in detail for detail in details] == [True] * 3


@on_mock
def test_a_take_over_learns_what_the_old_group_had_served(topics, learner_of):
    topics.send(served(6), "served", headers={"group": "old"})

    learner_of(take_over=True, **LATE).until_graded(6)


@on_mock
def test_looking_for_another_leaves_no_client_behind(topics, learner_of, monkeypatch):
    monkeypatch.setattr("csarf_service.kafka.deployments.WATCH_SECONDS", 0)
    learner, looks = learner_of(), []
    monkeypatch.setattr(deployments, "other_writers", lambda *a: looks.append(a[0]) or [])

    learner.until(lambda: len(looks) > 3)
    assert len(set(looks)) == 1
