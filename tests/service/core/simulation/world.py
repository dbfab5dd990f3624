"""The real learner and its state folder, with a broker made of memory and seeded bad luck."""

import contextlib
import json
import os
from collections import Counter

from csarf_service.core.messages import Position, Record
from csarf_service.state.checkpoints import Checkpoints
from csarf_service.state.files import AppendOnlyFile
from csarf_service.state.folder import StateFolder
from csarf_service.state.ledger_store import LedgerStore
from csarf_service.state.spool import Answers, SpoolWriter
from csarf_service.waiting import WaitReason
from csarf_service.worker.learner import LearnerJob
from tests.service.core.simulation import scenarios

# The chance of a crash at each effect, higher for those that are rare.
CRASHES = {
    "a write to the broker": 0.004,
    "an acknowledgement": 0.03,
    "a write to the ledger": 0.002,
    "a sync": 0.004,
    "before the checkpoint's rename": 0.04,
    "after the checkpoint's rename": 0.06,
    "the commit to Kafka": 0.05,
    "between steps": 0.03,
}


class Crash(BaseException):
    pass


class FakeSource:
    def __init__(self, world, saved):
        self._world, self.partitions, self.unread = world, [], set()
        self._next = Counter(offsets_in(saved))

    def follow_topics(self):
        known, self.partitions = self.partitions, list(self._world.log)
        return known != self.partitions

    @property
    def behind(self):
        return [key for key, log in self._world.log.items() if self._next[key] < len(log)]

    def read(self, held):
        world, records = self._world, []
        for key in self.behind:
            size = world.rng.choice([0, 1, 1, 2, 4]) if world.is_unlucky else 10**6
            records += (read := world.log[key][self._next[key] :][:size])
            self._next[key] += len(read)
        # Live, a partition can seem to be at its end and then get earlier records.
        self.unread = set(() if world.is_live else self.behind)
        return records

    def positions(self, held):
        positions = {topic: {} for topic, _ in self.partitions}
        for key in self.partitions:
            positions[key[0]][key[1]] = Position(
                held[key].offset if key in held else self._next[key]
            )
        return positions

    def commit(self, positions):
        self._world.effect("the commit to Kafka")
        on_disk = Checkpoints(self._world.folder).latest()
        saved = offsets_in(on_disk.positions if on_disk else {})
        assert all(offset <= saved.get(key, 0) for key, offset in offsets_in(positions).items())
        self._world.committed = offsets_in(positions)

    def require_all_readable(self): ...

    def close(self): ...


class FakeWriter:
    """What it holds is lost with it."""

    def __init__(self, world):
        self._world, self._unacknowledged = world, []

    @property
    def is_drained(self):
        return not self._unacknowledged

    def write(self, topic, keys, values):
        for _, value in zip(keys, values, strict=True):
            self._world.effect("a write to the broker")
            self._unacknowledged.append((topic, value))

    def write_dead_letters(self, letters):
        for record, *_ in letters:
            self._world.effect("a write to the broker")
            self._unacknowledged.append(("dead", (record.topic, record.partition, record.offset)))

    def keep_up(self):
        if self._world.happens("an early acknowledgement", 0.2):
            self._acknowledge(self._world.rng.randint(0, len(self._unacknowledged)))

    def drain(self):
        if self._unacknowledged and self._world.happens("an outage", 0.1):
            raise WaitReason("undelivered_outputs", "The broker is away.")
        self._acknowledge(len(self._unacknowledged))

    def _acknowledge(self, n_records):
        for _ in range(n_records):
            self._world.effect("an acknowledgement")
            self._world.deliver(*self._unacknowledged.pop(0))


class World:
    """Without `rng`, nothing goes wrong and everything is read at once."""

    def __init__(self, scenario, folder, rng=None, is_live=False):
        state = scenario.config.state.model_copy(update={"directory": folder})
        self.config, self.folder = scenario.config.model_copy(update={"state": state}), folder
        self.rng, self.is_unlucky, self.is_live = rng, rng is not None, is_live
        self.log = {("served", 0): []} | {key: [*log] for key, log in scenario.log.items()}
        self.meanings = {("served", 0): []} | {k: [*m] for k, m in scenario.meanings.items()}
        self.delivered = {"scores": [], "served": [], "dead": []}
        self.answered, self.committed, self.happened = {}, {}, Counter()
        self.order, self._counts_after = [], {0: Counter()}  # by the length of `order`
        self._seconds, self._crashes_left, self._damaged = 0.0, 4, None
        folder.mkdir()
        self._spool = SpoolWriter(state)

    def run(self, patch):
        """The learner is stopped in good order at the end, and started again if there is more."""
        self._watch(patch)
        while True:
            self._start()
            try:
                self._live()
                n_outages = self.happened["an outage"]
                self._finish()
            except Crash:
                self._damage_the_newest_checkpoint()
                continue
            # What an outage keeps in the spool at the end waits for the next start.
            if not self._source.behind and self.happened["an outage"] == n_outages:
                break
        if self.answered:
            os.close(self._spool._descriptor)
        return self

    def monotonic(self):
        return self._seconds

    time = monotonic

    def happens(self, name, chance):
        if happens := self.is_unlucky and self.rng.random() < chance:
            self.happened[name] += 1
        return happens

    def effect(self, name):
        if self._crashes_left and self.happens(name, CRASHES[name]):
            self._crashes_left -= 1
            raise Crash

    def deliver(self, topic, value):
        self.delivered[topic].append(value)
        if topic == "served" and self.is_live:  # or it lands beyond the part that is replayed
            log, arrived = self.log["served", 0], scenarios.NOW + len(self.delivered[topic])
            log.append(Record("served", 0, len(log), arrived, None, value))
            self.meanings["served", 0].append(self.answered[value] | {"arrived": arrived})

    @property
    def counts(self):
        """Over all its lives, without what was done twice."""
        counts, names = self.pipeline.counts, ("learned", "regraded", "repeats", "clock_jumps")
        totals = self._earlier + Counter({name: getattr(counts, name) for name in names})
        return sum((counts.labels, counts.expired, counts.evicted), totals)

    def _start(self):
        state = StateFolder(self.config)
        self.pipeline, self._source = state.pipeline, FakeSource(self, state.positions)
        self._job = LearnerJob(self.config, state, self._source, FakeWriter(self))
        saved = offsets_in(state.positions)
        n_covered = sum(len([*filter(None, self.meanings[k][:n])]) for k, n in saved.items())
        assert n_covered <= len(self.order)
        self.order, self._earlier = self.order[:n_covered], self._counts_after[n_covered]
        take = self.pipeline.merger.take

        def take_and_note(unread):
            batch = take(unread)
            said = {m["arrived"]: m for log in self.meanings.values() for m in log if m}
            self.order += map(said.get, batch.arrivals.tolist())
            return batch

        self.pipeline.merger.take = take_and_note

    def _live(self):
        while not self._source.partitions or self._source.behind or self.pipeline.merger.held():
            with contextlib.suppress(WaitReason):
                self._job.step()
            self._counts_after[len(self.order)] = self.counts
            if len(self.answered) < 6 and self.happens("a REST answer", 0.25):
                self._answer()
            self.effect("between steps")
            self._seconds += self.rng.choice([0, 1, 4, 10]) if self.rng else 0

    def _finish(self):
        while True:
            with contextlib.suppress(WaitReason):
                return self._job.finish()

    def _answer(self):
        time = next((said["time"] for said in reversed(self.order)), None)
        said = scenarios.served(self.rng, f"rest {len(self.answered)}", time)
        record = scenarios.encode(self.rng, "served", said)
        score = json.dumps({"id": said["id"]}).encode()
        self._spool.append(Answers([said["id"]], [score], [record]))
        self.answered[record] = said

    def _damage_the_newest_checkpoint(self):
        paths = sorted(self.folder.glob("checkpoint-*.bin"))
        are_sound = len(paths) > 1 and self._damaged not in [path.read_bytes() for path in paths]
        if are_sound and self.happens("a damaged checkpoint", 0.3):
            self._damaged = paths[-1].read_bytes()[:-9]
            paths[-1].write_bytes(self._damaged)

    def _watch(self, patch):
        """Make the disk's effects places to crash, and the worker's time this world's."""
        write, append, compact = Checkpoints.write, AppendOnlyFile.append, LedgerStore.compact

        def write_checkpoint(checkpoints, checkpoint):
            self.effect("before the checkpoint's rename")
            write(checkpoints, checkpoint)
            changelog = checkpoint.ledger.changelog
            self.happened["several segments"] += len(checkpoint.ledger.segments) > 1
            self.happened["a new changelog"] += bool(changelog and int(changelog.name[:9]) > 1)
            self.effect("after the checkpoint's rename")

        def append_to_ledger(file, data):
            append(file, data)
            self.effect("a write to the ledger")

        def compact_ledger(store, *flags):
            is_kept = compact(store, *flags)
            self.happened["a compaction"] += not is_kept.all()
            return is_kept

        patch.setattr(Checkpoints, "write", write_checkpoint)
        patch.setattr(AppendOnlyFile, "append", append_to_ledger)
        patch.setattr(LedgerStore, "compact", compact_ledger)
        patch.setattr(os, "fsync", lambda _: self.effect("a sync"))
        patch.setattr("csarf_service.worker.learner.time", self)
        patch.setattr("csarf_service.worker.publisher.time", self)


def offsets_in(positions):
    return {(t, n): at.offset for t, by_number in positions.items() for n, at in by_number.items()}
