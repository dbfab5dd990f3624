"""Each window of rows against the reference. Windows go by count, so batches change nothing."""

import copy
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from csarf.engine.layout import Flags, Floats, Indices
from csarf.quality.drift import alarms, histograms, reference, summaries
from csarf.quality.drift.categories import SeenCategories
from csarf.quality.drift.clock import DAY_HOURS, Clock
from csarf.quality.drift.columns import Column, Role
from csarf.quality.drift.distances import OF_MISSING, OF_UNSEEN, severities
from csarf.quality.drift.histograms import MISSING, NEW_CATEGORIES, UNSEEN, Window
from csarf.quality.drift.report import FeatureDrift, Kind
from csarf.quality.drift.state import COLUMN, SavedColumn, SavedMonitor, blank_columns

WINDOW_ROWS = 1000  # so a change fills a whole window within 2,000 rows

# Half of the rows are enough, at half the cost. The square of a row's number picks them, because
# every second row could all come from one source.
_SAMPLED = np.sort(np.argsort(np.arange(WINDOW_ROWS) ** 2 * 7919 % 1_000_003)[: WINDOW_ROWS // 2])
_N_SAMPLED_BEFORE = _SAMPLED.searchsorted(np.arange(WINDOW_ROWS + 1)).tolist()
_ROWS_PER_TIME = 143  # seven times to a window
_DERIVED_MARGIN = 1.5
_WORTH_DESCRIBING = 0.25
_KINDS: dict[int, Kind] = {OF_MISSING: "missing", OF_UNSEEN: "unseen"}


class Monitor:
    """A saved column goes on if its name and kind are unchanged. Any other starts afresh."""

    def __init__(self, columns: Sequence[Column], saved: SavedMonitor | None = None) -> None:
        self.columns, self.n_windows = columns, 0  # since it was made
        self._is_category = np.array([column.is_category for column in columns])
        self._is_quantity = np.array([column.is_quantity for column in columns])
        self._is: dict[Role, Flags] = {
            role: np.array([column.role is role for column in columns]) for role in Role
        }
        self._floored = np.flatnonzero([column.floor is not None for column in columns])
        self._floors = np.array([column.floor for column in columns if column.floor is not None])
        self._state = blank_columns(len(columns))
        self._seen = {at: SeenCategories() for at, c in enumerate(columns) if c.is_category}
        self._n_rows, self._clock, self._day_hours, self._period_days = 0, Clock(), 0, 0
        if saved:
            self._restore(saved)

    @property
    def is_ready(self) -> bool:
        return bool(self._state["n_windows"].max() >= reference.FIRST_WINDOWS)

    @property
    def n_rows_left(self) -> int:
        """Until the window ends."""
        return WINDOW_ROWS - self._n_rows

    def observe(self, times: Floats, values_of: Callable[[Indices], Floats]) -> None:
        """Rows with these times, in seconds. `values_of` copies those that are asked for.

        It has a value for each column, where a category is its hash and NaN is missing.
        """
        done = 0
        while done < len(times):
            start, n_rows = self._n_rows, min(len(times) - done, self.n_rows_left)
            sampled = _SAMPLED[_N_SAMPLED_BEFORE[start] : _N_SAMPLED_BEFORE[start + n_rows]]
            self._count(values_of(sampled + (done - start)))
            self._clock.note(times[done + -start % _ROWS_PER_TIME : done + n_rows : _ROWS_PER_TIME])
            self._n_rows += n_rows
            done += n_rows
            if self._n_rows == WINDOW_ROWS:
                self._end_window()

    def findings(self) -> list[FeatureDrift]:
        """The most severe first. What a field drags along is never more severe than the field."""
        state, is_field = self._state, self._is[Role.FIELD]
        severity = state["severity"].astype(np.float64)
        if len(causes := severity[is_field & (severity >= 1)]):
            severity[~is_field] = np.minimum(severity[~is_field], causes.min())
        low, high, recent = reference.reference_of(state, self._is_strict())
        usual, is_judged = np.fmin(np.fmax(recent, low), high), self._is_judged().tolist()
        findings, tests = [], state["test"].tolist()
        for at, rounded in enumerate((np.floor(100 * severity) / 100).tolist()):
            column, test = self.columns[at], tests[at]
            if rounded >= _WORTH_DESCRIBING:
                summary = summaries.summarize(
                    test, column.is_category, usual[at], state["shown"][at]
                )
            else:
                summary = summaries.UNCHANGED if is_judged[at] else summaries.NOT_READY
            kind = _KINDS.get(test, "distribution") if rounded else "distribution"
            is_derived = column.role is not Role.FIELD
            findings.append(
                FeatureDrift(column.name, kind, rounded, rounded >= 1, summary, is_derived)
            )
        return [findings[at] for at in np.lexsort((~is_field, -severity)).tolist()]

    def save(self) -> SavedMonitor:
        columns = [
            SavedColumn(
                column.name,
                zlib.compress(self._state[at : at + 1].tobytes(), 1),
                zlib.compress(self._seen[at].flags.tobytes(), 1) if column.is_category else None,
            )
            for at, column in enumerate(self.columns)
        ]
        clock = copy.deepcopy(self._clock)
        return SavedMonitor(columns, self._n_rows, clock, self._day_hours, self._period_days)

    def _restore(self, saved: SavedMonitor) -> None:
        self._n_rows, self._clock = saved.n_rows, copy.deepcopy(saved.clock)
        self._day_hours, self._period_days = saved.day_hours, saved.period_days
        known = {(column.name, column.categories is not None): column for column in saved.columns}
        for at, column in enumerate(self.columns):
            if old := known.get((column.name, column.is_category)):
                self._state[at] = np.frombuffer(zlib.decompress(old.state), COLUMN)[0]
                if old.categories:
                    self._seen[at].flags[:] = np.frombuffer(zlib.decompress(old.categories), "u1")

    def _count(self, rows: Floats) -> None:
        rows[:, self._floored] = np.maximum(rows[:, self._floored], self._floors)
        counts = histograms.count(rows, self._is_category)
        for at, seen in self._seen.items():
            counts[at, NEW_CATEGORIES] = seen.note(rows[:, at])
        self._state["counts"] += counts.astype(np.int16)

    def _is_strict(self) -> Flags:
        return self._is[Role.FIELD] & reference.is_settled(self._state)

    def _is_judged(self) -> Flags:
        is_early = self._is[Role.PACED] & ~reference.is_settled(self._state)
        has_reference: Flags = self._state["n_windows"] >= reference.FIRST_WINDOWS
        return has_reference & ~is_early

    def _end_window(self) -> None:
        state, hours, is_strict = self._state, self._clock.end_window(), self._is_strict()
        window = Window.of(state["counts"], self._is_category)
        usual, shares = reference.reference_of(state, is_strict), window.shares
        shares[self._is[Role.SCORE], MISSING] = np.nan
        had_no_values = np.isnan(usual.recent[:, 0])
        shares[had_no_values, UNSEEN] = np.nan
        by_test = severities(window, usual, self._is_category, self._is_quantity, is_strict)
        tests, alone = by_test.argmax(axis=1), by_test.max(axis=1) * self._is_judged()
        # What is derived must stand out more, and twice, so that its field is named first.
        alone[~self._is[Role.FIELD]] /= _DERIVED_MARGIN
        severity = np.where(self._is[Role.FIELD], alone, np.minimum(alone, state["last_severity"]))
        has_alarm = (severity >= 1) | (state["severity"] >= 1)
        is_normal = ~has_alarm & (alone < 1)

        for at, seen in self._seen.items():
            is_first = had_no_values[at] or state["n_windows"][at] < reference.FIRST_WINDOWS
            seen.end_window(is_normal[at], is_first)
        # A strict reference leaves out all of today, so it needs no window held back.
        reference.add_window(state, shares, is_normal, alone * ~is_strict, hours)
        state["counts"], state["last_severity"] = 0, alone
        has_values = ~np.isnan(shares[:, [0, MISSING]]).all(axis=1)
        state["n_windows"] += has_values
        state["hours"] += hours * (has_values & is_normal)
        state["episode_hours"] += hours
        for field, latest in (("shown", shares), ("test", tests), ("severity", severity)):
            held = state[field][has_alarm]
            state[field] = latest
            state[field][has_alarm] = held
        for at in np.flatnonzero(has_alarm).tolist():
            column = state[at : at + 1]
            if alarms.follow(column, shares[at], tests[at], severity[at], hours, is_strict[at]):
                self._restart(at)
        self._n_rows = 0
        self.n_windows += 1
        self._pass(hours)

    def _restart(self, at: int) -> None:
        self._state[at] = blank_columns(1)[0]
        if at in self._seen:
            self._seen[at] = SeenCategories()

    def _pass(self, hours: int) -> None:
        self._day_hours += hours
        if self._day_hours < DAY_HOURS:
            return
        self._day_hours -= DAY_HOURS
        reference.end_day(self._state)
        self._period_days = (self._period_days + 1) % reference.PERIOD_DAYS
        if not self._period_days:
            reference.end_period(self._state)
            for seen in self._seen.values():
                seen.end_period()
