"""The profiles of a stream's entities, in memory."""

import math
import secrets
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from csarf.engine.clock import CLOCK, VOTERS, new_clock
from csarf.engine.jit import unchecked
from csarf.engine.layout import Floats, Indices, Records
from csarf.engine.profiles import stream, table
from csarf.engine.profiles.stream import (
    NO_LABELS,
    PROVISIONAL,
    Digests,
    LabelChanges,
    Stream,
    Transactions,
)
from csarf.engine.profiles.table import BLOCK, HEADER, PROFILE, Table
from csarf.profiles.digests import SECRET_BYTES
from csarf.profiles.names import DEFAULT_MAX_ENTITIES, feature_names

_GROWTH_ROWS = 16_384
_LAST_VERSION = 2**32 - 1
_play = unchecked(stream.play)


class SavedProfiles(Struct):
    """All but the rows."""

    secret: bytes
    clock: bytes  # CLOCK
    provisional: bytes  # PROVISIONAL
    n_rows: int


_Pickled = tuple[tuple[str, ...], int, SavedProfiles, bytes]


class Profiles:
    def __init__(
        self,
        entities: Sequence[str],
        max_entities: int = DEFAULT_MAX_ENTITIES,
        secret: bytes | None = None,
    ) -> None:
        self.entities, self.secret = tuple(entities), secret or secrets.token_bytes(SECRET_BYTES)
        self.n_features = len(feature_names(entities))
        self.epoch = secrets.randbits(62) + 1  # versions of different epochs can't be compared
        self._header: Records = np.array([(0, max_entities, 0, 1)], HEADER)
        numbers = (np.zeros(1, np.uint32) for _ in range(3))
        blank = Table._make([self._header, np.zeros(1, PROFILE), *numbers, np.zeros(0)])
        provisional = np.zeros((VOTERS, len(entities)), PROVISIONAL)
        self.stream = Stream(blank, new_clock(), provisional, np.zeros(1, PROFILE))
        self._room = 0  # for new rows, at the least

    @property
    def n_rows(self) -> int:
        return int(self._header["n_rows"][0])

    @property
    def n_evicted(self) -> int:
        return int(self._header["n_evicted"][0])

    @property
    def now(self) -> float:
        return float(self.stream.clock["now"][0])

    def play(self, rows: Transactions, labels: LabelChanges = NO_LABELS) -> Floats:
        """Each transaction's features, in natural units. All arrays must be in C order."""
        return self.play_timed(rows, labels)[0]

    def play_timed(
        self, rows: Transactions, labels: LabelChanges = NO_LABELS
    ) -> tuple[Floats, Floats]:
        """As `play`, with the time at which each one entered."""
        features, entered = self.prepare(rows)
        _play(self.stream, rows, labels, features, entered)
        return features, entered

    def prepare(self, rows: Transactions) -> tuple[Floats, Floats]:
        """Make room for them, and arrays for their features and times of entry."""
        self.reserve(rows.digests.size)
        return np.empty((len(rows.times), self.n_features)), np.empty(len(rows.times))

    def reserve(self, n_new: int) -> None:
        """Call it before each kernel that may add rows."""
        if n_new > self._room:
            limit, n_rows = int(self._header["limit"][0]), self.n_rows
            size = min(n_rows + n_new + min(n_rows, _GROWTH_ROWS), limit)
            self._grow(size, is_last=size == limit)
            self._room = 2**62 if size == limit else size - n_rows
        self._room -= n_new

    def overwrite(self, rows: Records) -> None:
        self.reserve(len(rows))
        table.overwrite(self.stream.table, rows)

    def forget(self, entities: Digests, others: Digests, times: Floats, amounts: Floats) -> int:
        """Blank these entities, so that they read as new. Returns how many profiles that took.

        `others` only lost transactions, of these times and amounts. Their sums stay, but for what
        would give one back: a previous amount, or the whole profile if it has had no other.
        """
        rows, notes = self.stream.table.rows[: self.n_rows], self.stream.provisional
        digests = np.append(entities, others)
        found = rows[np.isin(rows["digest"], digests) & (rows["last"] > -math.inf)]
        # One without a believable time entered at another.
        was_last = np.isin(found["last"], times)
        was_last |= np.isin(found["previous_amount"], amounts.clip(max=1e30).astype(np.float32))
        found["previous_amount"][was_last] = math.nan
        was_only = was_last & (found["first"] == found["last"]) & (found["counts"][:, -1] < 1.5)
        is_blank = was_only | np.isin(found["digest"], entities)
        blank = np.zeros(np.count_nonzero(is_blank), PROFILE)
        blank["digest"], blank["first"] = found["digest"][is_blank], math.inf
        blank["last"] = -math.inf
        found[is_blank] = blank
        self.overwrite(found)
        notes[np.isin(notes["digest"], digests) | (notes["digest"] == 0)] = 0
        return len(blank)

    def end_version(self) -> int:
        """Rows that change from now on have a higher version than the one returned."""
        if self._header["version"][0] == _LAST_VERSION:
            self.stream.table.versions[:] = self._header["version"] = 1
            self.epoch += 1
        self._header["version"] += 1
        return int(self._header["version"][0]) - 1

    def changed_since(self, version: int, start: int = 0, stop: int | None = None) -> Indices:
        return start + np.flatnonzero(
            self.stream.table.versions[: self.n_rows][start:stop] > version
        )

    def rows_at(self, positions: Indices) -> Records:
        return self.stream.table.rows.take(positions)

    def save(self) -> SavedProfiles:
        clock, provisional = self.stream.clock, self.stream.provisional
        return SavedProfiles(self.secret, clock.tobytes(), provisional.tobytes(), self.n_rows)

    def restore(self, saved: SavedProfiles, load_rows: Callable[[Records], None]) -> None:
        """`load_rows` fills them in. Past the limit the longest idle go, and the others move."""
        self.secret, n_rows = saved.secret, min(saved.n_rows, int(self._header["limit"][0]))
        self.reserve(n_rows)
        rows = self.stream.table.rows[:n_rows]
        if n_rows == saved.n_rows:
            load_rows(rows)
        else:
            load_rows(every := np.zeros(saved.n_rows, PROFILE))
            rows[:] = every[np.sort(every["last"].argsort(kind="stable")[-n_rows:])]
            self._header["n_evicted"] = saved.n_rows - n_rows
        table.index_rows(self.stream.table, n_rows)
        self.stream.table.versions[:n_rows] = self.end_version()
        self.stream.clock[:] = np.frombuffer(saved.clock, CLOCK)
        provisional = np.frombuffer(saved.provisional, PROVISIONAL).reshape(VOTERS, -1)
        if provisional.shape == self.stream.provisional.shape:
            self.stream.provisional[:] = provisional

    def __getstate__(self) -> _Pickled:
        # Pickles hold what a checkpoint does, so that they too outlive the table's memory layout.
        rows = self.stream.table.rows[: self.n_rows].tobytes()
        return self.entities, int(self._header["limit"][0]), self.save(), rows

    def __setstate__(self, state: _Pickled) -> None:
        entities, max_entities, saved, rows = state
        Profiles.__init__(self, entities, max_entities)
        self.restore(saved, lambda blank: np.copyto(blank, np.frombuffer(rows, PROFILE)))

    def _grow(self, size: int, is_last: bool) -> None:
        header, *columns, idle_since = self.stream.table
        for column in columns:
            column.resize(max(size, len(column)), refcheck=False)  # in place, so without a pause
        if is_last:
            idle_since = np.full(2 << (size // BLOCK).bit_length(), -math.inf)
        self.stream = self.stream._replace(table=Table._make([header, *columns, idle_since]))
