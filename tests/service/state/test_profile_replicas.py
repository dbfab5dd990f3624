"""Replicas that serve, while a real learner merges their servings and sends its changes."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from csarf.profiles.changes import Cursor
from csarf_service.core.decode.served import encode_served
from csarf_service.core.enrich import new_replica
from csarf_service.core.pipeline import Pipeline
from csarf_service.state.folder import StateFolder
from csarf_service.state.profile_cache import ProfileCache
from tests.model.profiles.twin import DAY, HOUR
from tests.service.core.driver import START
from tests.service.core.profile_streams import (
    card,
    decoded,
    features_of,
    label,
    payment,
    play,
    record,
    settings,
)

WHOLE = 10_000  # rows, so that one page holds every change


class Learner:
    def __init__(self, folder):
        self.config, self.topic = settings("ignore", ["card"], state={"directory": folder}), []
        self.state = StateFolder(self.config)

    @property
    def feed(self):
        return self.state.pipeline.enricher.feed

    @property
    def profiles(self):
        return self.state.pipeline.enricher.profiles

    def take(self, sent):
        play(self.state.pipeline, decoded(self.config, sent))

    def merge(self, n=None):
        served, self.topic = self.topic[:n], self.topic[n:] if n else []
        assert not self.state.pipeline.process([record(s, "served") for s in served]).dead_letters

    def restart(self):
        self.state.save({})
        self.state = StateFolder(self.config)


class Server:
    """A scorer's worker or an API process, which follows the `source`'s feed."""

    def __init__(self, learner, source=None):
        self._learner, self._source, self._cursor = learner, source or learner, Cursor()
        self.replica, self._model = new_replica(learner.config), learner.state.pipeline.snapshot()
        self._pipeline = Pipeline(learner.config, self.replica)

    @property
    def feed(self):
        return self.replica.feed

    def fetch(self, most_rows=WHOLE):
        page = self._source.feed.page(self._cursor, most_rows)
        self.replica.apply(page)
        self._cursor = page.cursor
        return page

    def serve(self, message, remember=True):
        config = self._learner.config
        batch = self._pipeline.serve(self._model, decoded(config, [message]), remember)
        if remember:
            self._learner.topic += encode_served(config.fields, batch)
        return features_of(config, batch)[0]

    def count(self, message, remember=True, span="30d"):
        return round(self.serve(message, remember)[f"card_count_{span}"])


def rows_by_digest(profiles):
    return np.sort(profiles.rows_at(np.arange(profiles.n_rows)), order="digest").tobytes()


def interleave(rng, learner, servers, page_sizes, tick, restarts=False):
    """Yields each count that a server saw, its own servings of that card, and everyone's."""
    served, own, everyone, now = [], Counter(), Counter(), START
    for number in range(500):
        at = rng.randrange(len(servers))
        server, step = servers[at], rng.random()
        if step < 0.45:
            now += tick
            message = payment(
                number, now, card=card(rng.choice([99, *range(10 * at, 10 * at + 6)]))
            )
            remember, name = rng.random() < 0.8, message["card"]
            yield server.count(message, remember), own[at, name], everyone[name]
            if remember:
                served.append((server, message))
                own[at, name], everyone[name] = own[at, name] + 1, everyone[name] + 1
        elif step < 0.5 and served:
            server, message = rng.choice(served)
            server.serve(message)
        elif step < 0.55 and served:
            learner.take([label(rng.choice(served)[1]["id"], None, rng.random() < 0.5)])
        elif step < 0.7:
            learner.merge(rng.randint(1, 5))
        elif step < 0.99:
            server.fetch(rng.choice(page_sizes[at]))
        elif restarts:
            learner.restart()


def assert_converges(learner, servers):
    learner.merge()
    for server in servers:
        for _ in range(2):  # the first may only end a pass that had begun
            while not server.fetch(3).ends_pass:
                pass
        assert rows_by_digest(server.replica.profiles) == rows_by_digest(learner.profiles)


def started(learner, is_chain):
    first = Server(learner)
    servers = [first, Server(learner, first if is_chain else None)]
    for server in servers:
        server.fetch()
    return servers


@pytest.mark.parametrize(("tick", "restarts"), [(0, False), (1, False), (1, True)])
@pytest.mark.parametrize("is_chain", [False, True])
def test_a_replica_sees_each_of_its_servings_once(tmp_path, is_chain, tick, restarts):
    learner, small = Learner(tmp_path), [1, 2, 5]
    servers, sizes = started(learner, is_chain), [[WHOLE] if is_chain else small, small]

    for seen, own, everyone in interleave(
        random.Random(f"{tick} {is_chain}"), learner, servers, sizes, tick, restarts
    ):
        assert own <= seen <= everyone  # which are equal, but for one shared card
    assert_converges(learner, servers)


@pytest.mark.parametrize("seed", range(2))
def test_where_a_replica_may_miss_a_serving_for_a_while_it_counts_none_twice(tmp_path, seed):
    """That is behind a worker that is itself mid-pass, and for tied times after a restart."""
    learner = Learner(tmp_path)
    servers, sizes = started(learner, is_chain=True), [[1, 2, 5]] * 2

    for seen, _, everyone in interleave(random.Random(seed), learner, servers, sizes, 0, True):
        assert seen <= everyone
    assert_converges(learner, servers)


def test_servings_of_one_second_all_outlast_a_restart_of_the_learner(tmp_path):
    learner = Learner(tmp_path)
    learner.take([payment("first", START)])
    (server := Server(learner)).fetch()
    for number in range(5):
        server.serve(payment(number, START + 1))

    learner.restart()
    server.fetch()

    assert server.count(payment("last", START + 1)) == 6


@pytest.mark.parametrize("quiet_days", [0, 3, 90])
@pytest.mark.parametrize("n_before", [1, 100])
@pytest.mark.parametrize("lag", [0, 3, 100])
def test_requests_in_a_row_count_up_after_any_quiet_time(tmp_path, quiet_days, n_before, lag):
    learner = Learner(tmp_path)
    learner.take([payment(f"old {n}", START - n, card=card(1)) for n in range(n_before)])
    (server := Server(learner)).fetch()

    for number in range(60):
        # A learner that hasn't yet followed the jump sends its share of them at the old time.
        is_unsure = number > lag and learner.profiles.now < server.replica.profiles.now
        seen = server.count(payment(number, START + quiet_days * DAY), span="1h")
        assert seen == number or (is_unsure and seen == lag)
        if number >= lag:
            learner.merge(1)
            server.fetch()
    assert_converges(learner, [server])


def test_a_replica_leaves_a_wrong_first_date_when_the_learner_does(tmp_path):
    learner = Learner(tmp_path)
    learner.take([payment("wrong", START + 400 * DAY, card=card(1))])
    (server := Server(learner)).fetch()
    learner.take([payment(n, START + n, card=card(n)) for n in range(99, -1, -1)])
    server.fetch()

    seen = server.serve(payment("new", START + HOUR), remember=False)

    assert seen["card_seconds_since_last"] == HOUR


def test_a_replica_starts_afresh_when_the_learner_has_another_state(tmp_path):
    learner = Learner(tmp_path)
    (server := Server(learner)).fetch()
    server.serve(payment(1, START))
    (other := tmp_path / "other").mkdir()
    learner.state, learner.topic = Learner(other).state, []
    learner.take([payment(2, START, card=card(1))])

    assert_converges(learner, [server])


@pytest.fixture
def cached(tmp_path):
    """A learner, and a scorer whose cache in `tmp_path` was saved several times."""
    (folder := tmp_path / "learner").mkdir()
    learner, numbers = Learner(folder), itertools.count()
    server = Server(learner)
    cache = ProfileCache(tmp_path, server.replica)
    assert cache.saved_at is None
    for _ in range(3):
        cache.save()  # the first is under a secret of the replica's own
        learner.take(
            [payment(n, START + n, card=card(n % 7)) for n in itertools.islice(numbers, 5)]
        )
        server.fetch()
    cache.save()
    return learner


def test_a_scorer_starts_from_its_cache_without_the_learner(tmp_path, cached):
    server = Server(cached)

    assert ProfileCache(tmp_path, server.replica).saved_at
    assert rows_by_digest(server.replica.profiles) == rows_by_digest(cached.profiles)
    assert server.count(payment("new", START + 20)) == 3
    assert len(list(tmp_path.glob("cached-profiles/*.changelog"))) == 1


@pytest.mark.parametrize("name", ["manifest.bin", "*.changelog"])
@pytest.mark.parametrize("harm", ["flipped", "cut", "emptied", "deleted", "a folder"])
def test_a_damaged_cache_is_dropped_and_made_again(tmp_path, cached, name, harm):
    (path,) = tmp_path.glob(f"cached-profiles/{name}")
    whole = path.read_bytes()
    path.unlink()
    if harm == "a folder":
        path.mkdir()
    elif harm != "deleted":
        flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
        path.write_bytes({"flipped": flipped, "cut": whole[:-1], "emptied": b""}[harm])

    server = Server(cached)
    cache = ProfileCache(tmp_path, server.replica)

    assert (cache.saved_at, server.replica.profiles.n_rows) == (None, 0)
    server.fetch()
    cache.save()
    ProfileCache(tmp_path, replica := new_replica(cached.config))
    assert rows_by_digest(replica.profiles) == rows_by_digest(cached.profiles)


@pytest.mark.parametrize("is_chain", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_server_counts_its_own_across_a_jump_whichever_clock_follows_first(
    tmp_path, seed, is_chain
):
    learner, rng = Learner(tmp_path), random.Random(seed)
    learner.take([payment(f"old-{n}", START - 400 * DAY + n, card=card(1)) for n in range(100)])
    servers = started(learner, is_chain)
    counts = []
    for number in range(80):
        counts.append(servers[1].count(payment(number, START + number, card=card(2))))
        if rng.random() < 0.3 and learner.topic:
            learner.merge(rng.randint(1, 2 * seed + 1))
        for server in servers if rng.random() < 0.3 else ():
            server.fetch()
    assert counts == list(range(80))
    assert_converges(learner, servers)


def test_a_server_counts_its_own_when_other_traffic_makes_the_clock_jump(tmp_path):
    learner = Learner(tmp_path)
    learner.take([payment(f"old-{n}", START - 400 * DAY + n, card=card(1)) for n in range(100)])
    server, _ = started(learner, is_chain=False)
    assert [server.count(payment(n, START + n, card=card(2))) for n in range(3)] == [0, 1, 2]
    learner.take([payment(f"new-{n}", START + n, card=card(1)) for n in range(60)])
    server.fetch()
    assert server.count(payment(3, START + 60, card=card(2))) == 3
    assert_converges(learner, [server])
