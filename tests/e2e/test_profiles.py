"""Profiles in real processes: alone, and with scorers."""

import math
import shutil
import signal
import time

import pytest

from csarf.tables import open_table
from csarf_service.config import load_config
from csarf_service.config.values import DAY
from csarf_service.offline import lateness, sources
from csarf_service.offline.backtest import run_backtest
from tests.e2e.cards import ADMIN, CARD_PREFIX, END, RAW, card, feature, history, look_up, pay
from tests.e2e.roles import Deployment

pytestmark = pytest.mark.brokers("mock")


def assert_ten_payments_count_from_0_to_9(service, learner):
    # The pause lets the learner's changes come between two requests.
    for number, pause, fields in [(500, 0, {}), (501, 0.2, {}), (502, 0.1, {"ts": None})]:
        ids = []
        for _ in range(10):
            ids.append(pay(service, number, **fields))
            time.sleep(pause)
            untraced = pay(service, number, "?record=false", **fields)
            pay(service, number, id=ids[0], **fields)  # a retry

        assert [feature(learner, id_, "card_count_1h") for id_ in ids] == pytest.approx(range(10))
        assert feature(learner, pay(service, number), "card_merchant_count_1h") == pytest.approx(10)
        assert learner.http.get(f"/v1/transactions/{untraced}").status_code == 404


def assert_no_card_is_in_clear(folder, topics):
    """In the processes' state folders and logs, and in all that they wrote to Kafka."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".csv"]
    sent = [(m.key(), m.value()) for role in ("scores", "served") for m in topics.read(role)]
    sent += [m.headers() for m in topics.read("dead_letters")]  # a value is the message as it came
    assert {".log", ".rows", ".changelog"} <= {path.suffix for path in files}
    assert [path for path in files if CARD_PREFIX.encode() in path.read_bytes()] == []
    assert CARD_PREFIX not in repr(sent)


def test_one_process_gives_a_backtests_results_across_a_kill_and_sees_its_own_servings(
    tmp_path, topics, write_config, learner_of, serve
):
    n_rows, labels = 3000, {"missing": "ignore"}
    settings = {"schema": RAW, "labels": labels, "model": {"seed": 1}}
    settings["state"] = {"checkpoint_seconds": 3600}
    config, expected = load_config(write_config(**settings)), []
    history(n_rows).write_csv(path := tmp_path / "history.csv")
    table = open_table(path, sources.layout_of(config.fields, None, None))
    backtest = run_backtest(config, lateness.batches_of(table, DAY), expected.append)
    messages = list(sources.from_file(path, lateness.batches_of(table, DAY), config.fields))

    def send(some):
        topics.send([message.value for message in some if not message.is_label])
        topics.send([message.value for message in some if message.is_label], "labels")

    send(messages[:2500])
    learner = learner_of(**settings)
    learner.until(lambda: learner.status.counts.consumed == 2500).stop()
    send(messages[2500:])
    service = serve(**settings)
    service.until_graded(n_rows)
    topics.scores(n_rows)
    service.stop(signal.SIGKILL)
    service = serve(**settings)
    service.until_graded(n_rows)

    n_after_checkpoint = sum(not message.is_label for message in messages[2500:])
    scores = {(s["id"], s["score"]) for s in topics.scores(n_rows + n_after_checkpoint)}
    assert scores == {(f"t{row}", score) for row, score in enumerate(backtest.run.scores)}
    rows = [row for batch in expected for row in zip(batch.ids, batch.values, strict=True)]
    for id_, values in rows[::30]:
        wanted = dict(zip(config.fields.columns, values, strict=True))
        found = look_up(service, id_)["features"]
        del wanted["country"], found["country"]  # a hash, and its text
        assert found == {name: None if math.isnan(v) else v for name, v in wanted.items()}
    assert found["merchant_frauds_30d"] > 0

    assert_ten_payments_count_from_0_to_9(service, service)
    assert service.stop() == 0
    assert_no_card_is_in_clear(tmp_path, topics)


def test_scorers_follow_the_learners_profiles_and_outlive_it(
    tmp_path, topics, write_config, launch
):
    cluster = Deployment(launch, write_config, session_ms=3000)
    cluster.sections["schema"] = RAW
    keys = {"http": {"admin_keys": ["admin-key"], "api_keys": ["user-key"]}}
    rows = history(500)
    topics.send([*rows.iter_rows(named=True), {"card": card(1), "amount": "much"}])
    a = cluster.start("a", wait=False)
    learner = cluster.start("learner", **keys)
    a.ready()
    learner.until_graded(500)

    # A new scorer's first answer has the card's history.
    b = cluster.start("b")
    times = rows.filter(card=card(7))["ts"]
    n_faded = ((times - END) / (30 * DAY)).exp().sum()
    assert feature(learner, pay(b, 7), "card_count_30d") == pytest.approx(n_faded, rel=1e-5)
    assert_ten_payments_count_from_0_to_9(a, learner)

    # It learns of the other's servings, and of labels.
    own = []

    def count_at_b():
        own.append(pay(b, 600))
        return round(feature(learner, own[-1], "card_count_1h")) - (len(own) - 1)

    stolen = pay(a, 600)
    b.until(lambda: count_at_b() == 1)
    topics.send([{"id": stolen, "label": 1, "ts": END}], "labels")
    b.until(lambda: feature(learner, pay(b, 600), "card_frauds_30d") == pytest.approx(1, abs=1e-3))

    users = [{"Authorization": ""}, {"Authorization": "Bearer user-key"}, ADMIN]
    replies = [learner.http.get("/v1/profiles/changes", headers=user) for user in users]
    assert [reply.status_code for reply in replies] == [401, 403, 200]
    assert CARD_PREFIX.encode() not in replies[-1].content

    # Without the learner it goes on, and starts again only with the profiles in its cache.
    cache, seen_at = tmp_path / "a/cached-profiles/manifest.bin", time.time()
    a.until(lambda: cache.stat().st_mtime > seen_at + 1)
    learner.stop(signal.SIGKILL)
    while_down = [pay(a, 700) for _ in range(3)]
    a.until(lambda: a.metric("csarf_profiles_age_seconds") > 2)
    for scorer in (a, b):
        scorer.stop(signal.SIGKILL)
    shutil.rmtree(tmp_path / "b/cached-profiles")
    b, a = cluster.start("b", wait=False), cluster.start("a")
    from_cache = pay(a, 500)
    assert a.metric("csarf_profiles_age_seconds") > 2
    assert b.listening().http.get("/readyz").status_code == 503
    assert b.http.post("/v1/score", json={"amount": 1}).status_code == 503

    learner = cluster.start("learner", **keys)
    assert [feature(learner, id_, "card_count_1h") for id_ in while_down] == [0, 1, 2]
    assert feature(learner, from_cache, "card_count_1h") == pytest.approx(11)
    assert feature(learner, pay(b.ready(), 501), "card_count_1h") == pytest.approx(11)
    a.until(lambda: a.metric("csarf_profiles_age_seconds") < 2)
    assert topics.read("dead_letters")
    for running in (a, b, learner):
        running.stop(signal.SIGKILL)
    assert_no_card_is_in_clear(tmp_path, topics)
