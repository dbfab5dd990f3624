"""Transactions that wait for their labels, and are then kept for reversals.

Nearly every row is written once, read once in order of arrival, and dropped. So what never changes
lies in append-only files, and the little that does lies in memory. Dropping a row only marks its
entry until the next compaction, so limits hold to the row, and a compaction changes no result.

Rows are matched by a 64-bit digest of the id. Among 300 million, one transaction in 60 billion is
taken for a repeat. A lookup also compares the id's text.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, get_args

import msgspec
import numpy as np
from msgspec import Struct, field

from csarf.decisions.policy import DECISIONS
from csarf.engine import clock
from csarf.engine.join import entries, limits, matching
from csarf.engine.join.coverage import Coverage, SavedCoverage, is_frauds_only
from csarf.engine.join.entries import BLOCK, EARLY, ENTRY, GONE, MATURED, WAITING, Entries
from csarf.engine.join.index import Keys, build_index, find
from csarf.engine.join.limits import Eviction
from csarf.engine.join.matching import Expiry, LabelOutcome
from csarf.engine.join.steps import LABEL_EVENT, MOST_STEPS, STEP, UNGRADED_EVENT
from csarf.engine.layout import UNLABELLED, Floats, Indices, Records
from csarf.engine.profiles.stream import Digests
from csarf_service.config import Config
from csarf_service.config.values import DAY
from csarf_service.core.batch import SERVED, Batch
from csarf_service.core.counts import Counts
from csarf_service.core.decode.values import shown
from csarf_service.core.ledger.alerts import AlertIndex
from csarf_service.core.ledger.label_changes import label_changes
from csarf_service.core.ledger.sources import Sources
from csarf_service.core.ledger.store import NEXT_PART, THIN_ROW, NewRows, Remarks, RowStore
from csarf_service.core.recent import RecentIds
from csarf_service.core.shadows import blank_shadows
from csarf_service.core.steps import Earlier, Steps

_MOST_CATEGORIES, _LEAST_FOR_A_FEATURE = 200_000, 1000
_ROWS_AT_ONCE = 32_768


class SavedLedger(Struct):
    clock: bytes = b""  # CLOCK
    coverage: SavedCoverage = field(default_factory=SavedCoverage)
    sample: tuple[float, float] = (1.0, -math.inf)  # the share that it last shrank to, and when
    categories: dict[str, dict[float, str | bool]] = field(default_factory=dict)
    capacity: int = 0  # of the entries, or each restart would put compaction off
    sources: list[str] = []
    counts_ungraded: bool = False  # whether the grades have counted its unverified alerts


class LedgerStatus(NamedTuple):
    pending: dict[Eviction, int]  # by state
    coverage: float | None
    is_suspended: bool
    sample_share: float


class ErasedRows(NamedTuple):
    n_held: int
    amounts: Floats
    times: Floats
    digests: Digests
    features: Floats  # of those that had any


class Ledger:
    def __init__(
        self, config: Config, counts: Counts, recent: RecentIds, store: RowStore, saved: SavedLedger
    ) -> None:
        settings = config.labels
        assert settings
        self.schema, self.rows_on_disk = config.fields, store
        self.categories = saved.categories  # by feature, the text of each hash
        self._counts, self._recent, self._sample = counts, recent, saved.sample
        self._clock = np.frombuffer(bytearray(saved.clock) or clock.new_clock(), clock.CLOCK)
        self._coverage = Coverage.of(saved.coverage, config.model.parameters.window_size)
        self._limits = limits.Limits.of(settings.row_limit, settings.max_pending)
        self._steps, self._delays = np.zeros(MOST_STEPS, STEP), np.zeros(MOST_STEPS)
        self._label_events = np.zeros(MOST_STEPS, LABEL_EVENT)
        self._ungraded_events = np.zeros(MOST_STEPS, UNGRADED_EVENT)
        self._n_rows, self._n_compacted = store.n_rows, 0  # rows with features, after the last time
        rows = np.zeros(saved.capacity or _capacity(self._n_rows), ENTRY)
        store.load_entries(rows)
        self._index(rows, np.zeros(0, np.bool_))
        self.sources = Sources(settings.sources, saved.sources, self.entries)
        self._rules = matching.Rules(
            maturity=settings.maturity,
            keep=settings.kept_seconds,
            holds_labels=settings.missing == "legit",
            unverified=sum({1 << DECISIONS.index(name) for name in settings.unverified or ()}),
            ranks=self.sources.ranks,
            has_own_times=bool(self.schema.time),
        )

    @property
    def now(self) -> float:
        return float(self._clock["now"][0])

    def set_clock(self, now: float) -> None:
        """What is then due matures with the next batch, even an empty one."""
        self._clock["now"] = now

    def end_history(self, keys: Keys) -> int:
        """After transactions that were never served. Returns how many of their keys it forgets."""
        rows = self.entries.rows[: self._n_rows]
        rows["decision"][rows["state"] == WAITING] = 0  # so that none matures as unverified
        if self.now > -math.inf:  # a label dated after the end would outrank its correction
            rows["label_time"] = rows["label_time"].clip(max=self.now)
        self.entries.is_changed.fill(True)
        is_held = np.isin(keys, rows["key"][~np.isin(rows["state"], (GONE, EARLY))])
        return self._recent.start_over(needed=keys[~is_held], wanted=keys[is_held])

    def count_unverified(self) -> int:
        """The alerts that have matured, and still have no label."""
        rows = self.entries.rows
        return int(np.count_nonzero((rows["state"] == MATURED) & (rows["label"] == UNLABELLED)))

    def status(self) -> LedgerStatus:
        n_rows = self.entries.counts.sum(axis=1).tolist()
        pending: dict[Eviction, int] = {"settled": sum(n_rows[MATURED:])}
        pending |= {"early_label": n_rows[EARLY], "waiting": n_rows[WAITING]}
        is_suspended = not self._rules.holds_labels and is_frauds_only(self._coverage)
        share = limits.share_to_learn(self.entries, self._limits)
        shrunk_to, shrunk_at = self._sample
        if self.now - shrunk_at < self._rules.maturity:
            share = min(share, shrunk_to)
        return LedgerStatus(pending, self._coverage.share, is_suspended, share)

    def save(self) -> SavedLedger:
        categories = {name: dict(texts) for name, texts in self.categories.items()}
        progress = self._clock.tobytes(), self._coverage.save(), self._sample
        return SavedLedger(
            *progress, categories, len(self.entries.rows), self.sources.names, counts_ungraded=True
        )

    def plan(self, batch: Batch) -> Iterator[Steps]:
        """Call `store` with each before asking for the next."""
        times, readings = batch.trusted_times(), np.empty(batch.size + 1)
        labels = batch.labels, batch.is_label, self.sources.numbers[batch.sources], batch.is_once
        events = matching.Events(batch.keys, times, *labels, readings)
        votes = np.minimum(times, batch.arrivals + clock.SKEW_SECONDS)
        row = next_vote = 0
        while True:
            stop, target, since = clock.follow(
                self._clock, votes, batch.is_label, next_vote, readings
            )
            is_done = False
            while not is_done:
                row, is_done, *planned = self._plan(events, row, stop)
                yield self._recall(batch, *planned)
            if stop == batch.size:
                break
            before = self.now
            n_ahead = clock.jump(self._clock, target)
            matching.restamp(self.entries, self._n_rows, before, since, self.now, n_ahead)
            if before > -math.inf:
                self._counts.clock_jumps += 1
            else:  # labels that came before there was a clock can be judged now
                is_stray = self.entries.rows["label_time"] > self.now + DAY
                is_stray &= self.entries.rows["state"] == EARLY
                self._counts.time_outliers += int(np.count_nonzero(is_stray))
            readings[stop], next_vote = self.now, stop + 1
        is_behind = (votes < readings[:-1] - DAY) & ~batch.is_label
        is_ahead = (votes > readings[:-1] + DAY) & np.isfinite(readings[:-1])
        self._counts.time_outliers += int(np.count_nonzero(is_behind | is_ahead))
        self._counts.future_times += int(np.count_nonzero(batch.times > batch.arrivals + DAY))

    def store(self, steps: Steps) -> None:
        """Write the rows that these steps added. An early label's row stays blank."""
        start, (added, rows), batch = self.rows_on_disk.n_rows, steps.added(), steps.transactions
        at, new = steps.positions[added] - start, self.entries.rows[start : self._n_rows]
        thin = np.zeros(len(new), THIN_ROW)
        thin["key"], thin["amount"][at] = new["key"], steps.grades["amount"][added]
        for name in SERVED.names or ():
            thin[name][at] = batch.served[name][rows]
        limits.note_decisions(self.entries, self._limits, start, thin["decision"].copy())
        self.alerts.add(start + np.flatnonzero(thin["decision"]))

        texts = np.full(len(new), b"", object)
        texts[at] = np.fromiter(map(str.encode, batch.ids[rows]), object, len(rows))
        has_remarks = (batch.served["rule"][rows] != 0) | batch.out_of_range[rows].astype(np.bool_)
        for n in np.flatnonzero(thin["decision"][at] | has_remarks).tolist():
            texts[at[n]] += NEXT_PART + msgspec.json.encode(batch.reasons[row := rows[n]])
            if has_remarks[n]:
                remarks = Remarks(batch.rules[row], batch.out_of_range[row])
                texts[at[n]] += NEXT_PART + msgspec.json.encode(remarks)
        has_features = new["features"] != entries.NO_FEATURES
        kept = rows[has_features[at]]
        digests = np.zeros((len(new), len(self.schema.entities)), np.uint64)
        digests[at] = batch.digests[rows]
        shadows = None
        if steps.shadows is not None:
            shadows = blank_shadows(len(new))
            shadows[at] = steps.shadows[added]
        self.rows_on_disk.append(
            NewRows(thin, digests, texts.tolist(), has_features, batch.values[kept], shadows)
        )
        self._note_categories(batch, kept)

    def shadows_at(self, positions: Indices) -> Records:
        return self.rows_on_disk.read_shadows(positions, self.entries.rows["key"][positions])

    def stored_positions(self, keys: Keys) -> Indices:
        """Of rows that were stored before the steps in hand, even if those have dropped them."""
        rows, n_stored = self.entries.rows, self.rows_on_disk.n_rows
        positions = np.array([find(rows, self.entries.slots, key) for key in keys], np.int64)
        for at in np.flatnonzero(positions >= n_stored).tolist():  # its id has just come again
            positions[at] = np.flatnonzero(rows["key"][:n_stored] == keys[at])[-1]
        return positions

    def erase(self, keys: Keys) -> ErasedRows:
        """With those that have left, and are still on disk."""
        rows, store = self.entries.rows, self.rows_on_disk
        everywhere = np.flatnonzero(np.isin(rows["key"], keys))  # a compaction leaves stale copies
        positions = everywhere[everywhere < self._n_rows]
        n_held = int(np.count_nonzero(~np.isin(rows["state"][positions], (GONE, EARLY))))
        place = positions, rows["key"][positions]
        thin, _ = store.read(*place, np.zeros(len(positions), np.bool_))
        erased = ErasedRows(
            n_held, thin["amount"], *store.read_entities(*place), store.erase(*place)
        )
        entries.erase(self.entries, everywhere)
        if len(positions):
            self._drop_unused_categories()
        return erased

    def _drop_unused_categories(self) -> None:
        """A text may have been the erased rows' alone, such as an address."""
        unused = {name: set(texts) for name, texts in self.categories.items()}
        columns = {name: self.schema.columns.index(name) for name in self.schema.categorical}
        has_features = self.entries.rows["features"][: self._n_rows] != entries.NO_FEATURES
        for stop in range(self._n_rows, 0, -_ROWS_AT_ONCE):
            if not any(unused.get(name) for name in columns):
                break
            start = max(stop - _ROWS_AT_ONCE, 0)
            at = start + np.flatnonzero(has_features[start:stop])
            _, values = self.rows_on_disk.read(at, self.entries.rows["key"][at], has_features[at])
            for name in columns.keys() & unused.keys():
                unused[name].difference_update(np.unique(values[:, columns[name]]).tolist())
        for name, codes in unused.items():
            for code in codes:
                del self.categories[name][code]

    def _plan(
        self, events: matching.Events, row: int, stop: int
    ) -> tuple[int, bool, Records, Records, Records]:
        if limits.is_overflowing(self.entries, self._limits):
            arrival = float(self.entries.rows["arrival"][self._n_rows - 1])
            self._sample = limits.shrink_sample(self.entries, self._limits), arrival
        n_needed = self.entries.counts[WAITING:, entries.TO_LEARN :].sum()
        is_wasteful = (
            self.rows_on_disk.n_with_features
            > max(2 * n_needed, 1.25 * self._n_compacted) + 4 * MOST_STEPS
        )
        if is_wasteful or self._n_rows + MOST_STEPS > len(self.entries.rows):
            self._compact()
        progress: Records = np.zeros(1, matching.PROGRESS)
        progress["n_stored"] = progress["n_rows"] = self._n_rows
        tables = self.entries, self._recent.with_room(), self._coverage, self._rules, self._limits
        outputs = self._steps, self._delays, self._label_events, self._ungraded_events
        join = matching.Join(*tables, progress, *outputs)
        row, is_done = matching.plan(join, events, row, stop)

        _, self._n_rows, n_steps, n_delays, n_events, n_ungraded, _, repeats, *outcomes = (
            progress.item()
        )
        counts, (labels, expired, evicted) = self._counts, outcomes
        counts.repeats += repeats
        counts.label_delays.extend(self._delays[:n_delays])
        counts.labels += dict(zip(get_args(LabelOutcome), labels.tolist(), strict=True))
        counts.expired += dict(zip(get_args(Expiry), expired.tolist(), strict=True))
        counts.evicted += dict(zip(get_args(Eviction), evicted.tolist(), strict=True))
        ungraded = self._ungraded_events[:n_ungraded].copy()
        return row, is_done, self._steps[:n_steps], self._label_events[:n_events], ungraded

    def _recall(
        self, batch: Batch, planned: Records, label_events: Records, ungraded: Records
    ) -> Steps:
        """Learn what was served: an earlier row's score and features come from the store."""
        is_stored = planned["position"] < self.rows_on_disk.n_rows
        at = np.flatnonzero(is_stored & ~planned["is_serving"])
        positions, keys, is_learned = (planned[n][at] for n in ("position", "key", "is_learned"))
        rows, features = self.rows_on_disk.read(positions, keys, is_learned)
        earlier = Earlier(at, rows, features, rows["rule"])
        steps = Steps.of(planned, batch, self.schema, earlier)._replace(ungraded_events=ungraded)
        if not (self.schema.entities and len(label_events)):
            return steps
        return steps._replace(label_changes=label_changes(label_events, steps, self.rows_on_disk))

    def _note_categories(self, batch: Batch, rows: Records) -> None:
        names = self.schema.categorical
        for column, name in enumerate(names):
            codes = batch.values[rows, len(self.schema.numeric) + column]
            known = self.categories.setdefault(name, {})
            for code, text in zip(codes.tolist(), batch.categories[rows, column], strict=True):
                if code not in known and text is not None and code >= 0:
                    known[code] = shown(text)
            n_extra = len(known) - max(_MOST_CATEGORIES // len(names), _LEAST_FOR_A_FEATURE)
            for code in list(itertools.islice(known, max(n_extra, 0))):
                del known[code]

    def _compact(self) -> None:
        """This moves rows and frees room, and changes no result."""
        rows, is_changed, used = self.entries.rows, self.entries.is_changed, slice(self._n_rows)
        del self.entries, self.alerts  # or two indexes would be in memory at once
        is_live, has_features = (
            rows["state"][used] != GONE,
            rows["features"][used] != entries.NO_FEATURES,
        )
        self._n_rows = entries.squeeze(rows, self.rows_on_disk.compact(is_live, has_features))
        self._n_compacted = self.rows_on_disk.n_with_features
        self._index(entries.resized(rows, _capacity(self._n_rows)), is_changed)

    def _index(self, rows: Records, was_changed: Records) -> None:
        is_changed = np.zeros(len(rows) // BLOCK, np.bool_)
        is_changed[: len(was_changed)] = was_changed[: len(is_changed)]
        tree = np.zeros(2 << len(is_changed).bit_length(), np.uint16)
        counts = np.zeros((entries.LABELLED + 1, entries.TO_REVIEW + 1), np.int64)
        self.entries = Entries(rows, build_index(rows, self._n_rows), tree, is_changed, counts)
        entries.summarize(self.entries)
        self.alerts = AlertIndex(rows)


def _capacity(n_rows: int) -> int:
    return (n_rows + n_rows // 8 + 4 * MOST_STEPS) // BLOCK * BLOCK
