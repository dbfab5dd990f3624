"""The transactions that wait for labels, in SQLite.

The database is committed just before each checkpoint, which notes its `Mark`. Triggers keep what
has changed since the last two marks, so that on opening it goes back to whichever one is loaded.
"""

import hashlib
import json
import math
import sqlite3
from array import array
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from csarf.errors import InputError
from csarf.inputs.features import Feature
from csarf_service.core.entries import EARLY, SETTLED, WAITING, Entry

FORMAT_VERSION = 1
_CACHE_KIB = 262_144  # holds the index of ten million ids

_ENTRY = (
    "id, features, number, time, state, score, decision, amount, label, label_time, grade, layout"
)
_COLUMNS = f"{_ENTRY}, key"
_BY_ID = f"SELECT {_ENTRY} FROM entries WHERE key = ? AND id = ?"
_OLDEST = f"SELECT {_ENTRY} FROM entries WHERE state = ? ORDER BY time, number LIMIT 1"
_RELABEL = "UPDATE entries SET label = ?, label_time = ?, grade = ? WHERE number = ?"
_MOVE = "UPDATE entries SET state = ?, label = ?, label_time = ?, grade = ? WHERE number = ?"
_KEEP_OLD = f"""
    WHEN old.number < (SELECT next_number FROM progress)
    BEGIN
        INSERT INTO undo SELECT epoch, {", ".join(f"old.{name}" for name in _COLUMNS.split(", "))}
        FROM progress;
    END;
"""
_TABLES = f"""
    BEGIN;
    CREATE TABLE entries (
        id TEXT, features BLOB, number INTEGER PRIMARY KEY, time REAL, state INT, score,
        decision INT, amount REAL, label INT, label_time REAL, grade INT, layout INT, key INT
    );
    CREATE INDEX by_key ON entries (key);
    CREATE INDEX by_age ON entries (state, time);
    CREATE TABLE layouts (layout INTEGER PRIMARY KEY, features TEXT UNIQUE);
    CREATE TABLE progress (epoch INT, next_number INT);
    INSERT INTO progress VALUES (0, 0);
    CREATE TABLE undo (epoch INT, {_COLUMNS});
    CREATE TRIGGER keep_updated AFTER UPDATE OF label ON entries {_KEEP_OLD}
    CREATE TRIGGER keep_deleted AFTER DELETE ON entries {_KEEP_OLD}
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class Mark(Struct):
    """The ledger at one checkpoint. Later changes are in `undo` from this epoch on."""

    epoch: int = 0
    next_number: int = 0
    sizes: tuple[int, int, int] = (0, 0, 0)


class SqliteLedger:
    def __init__(
        self, database: sqlite3.Connection, features: Sequence[Feature], mark: Mark
    ) -> None:
        self._database, self._run = database, database.cursor().execute
        self._set_up()
        self._go_back_to(mark)
        self.sizes = list(mark.sizes)
        self._epoch, self._next_number = mark.epoch, mark.next_number
        self._nothing_before = [-math.inf] * 3  # by state; saves asking for the oldest
        self._layout, self._other_layouts = self._read_layouts(features)

    def get(self, id_: str) -> Entry | None:
        return self._entry(self._run(_BY_ID, (_key(id_), id_)).fetchone())

    def add(self, entry: Entry) -> None:
        entry.number = self._next_number
        self._next_number += 1
        _, values, *rest = astuple(entry)
        row = entry.id, values.tobytes(), *rest, self._layout, _key(entry.id)
        self._run("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._entered(entry)

    def update(self, entry: Entry, old_state: int) -> None:
        row = entry.label, entry.label_time, entry.grade, entry.number
        if entry.state == old_state:  # naming the state would rewrite its index
            self._run(_RELABEL, row)
        else:
            self._run(_MOVE, (entry.state, *row))
        self.sizes[old_state] -= 1
        self._entered(entry)

    def set_scores(self, entries: Sequence[Entry]) -> None:
        """Only for entries added since the last commit, so there is nothing to undo."""
        self._database.executemany(
            "UPDATE entries SET score = ?, decision = ? WHERE number = ?",
            [(entry.score, entry.decision, entry.number) for entry in entries],
        )

    def remove(self, entry: Entry) -> None:
        self._run("DELETE FROM entries WHERE number = ?", (entry.number,))
        self.sizes[entry.state] -= 1

    def oldest(self, state: int, before: float = math.inf) -> Entry | None:
        if self._nothing_before[state] >= before:
            return None
        entry = self._entry(self._run(_OLDEST, (state,)).fetchone())
        self._nothing_before[state] = entry.time if entry else math.inf
        return entry if entry and entry.time < before else None

    def commit(self, oldest_needed: Mark) -> Mark:
        """Make everything last, and forget how to go back before `oldest_needed`."""
        self._epoch += 1
        self._run("DELETE FROM undo WHERE epoch < ?", (oldest_needed.epoch,))
        self._run(
            "UPDATE progress SET epoch = ?, next_number = ?", (self._epoch, self._next_number)
        )
        self._database.commit()
        sizes = self.sizes[WAITING], self.sizes[SETTLED], self.sizes[EARLY]
        return Mark(self._epoch, self._next_number, sizes)

    def _set_up(self) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", f"cache_size = -{_CACHE_KIB}"):
            self._run(f"PRAGMA {pragma}").fetchall()
        self._run("PRAGMA journal_size_limit = 67108864").fetchall()
        (version,) = self._run("PRAGMA user_version").fetchone()
        if version == 0:
            self._database.executescript(_TABLES)
        elif version != FORMAT_VERSION:
            raise InputError(f"It has format version {version}, which needs a newer csarf.")

    def _go_back_to(self, mark: Mark) -> None:
        epoch, next_number = self._run("SELECT epoch, next_number FROM progress").fetchone()
        if epoch < mark.epoch:
            raise InputError("It is missing, or older than the checkpoint.")
        if next_number and not mark.epoch:
            raise InputError("It holds transactions, and the checkpoints that go with it are gone.")
        self._run("UPDATE progress SET next_number = 0")  # turns the triggers off
        self._run("DELETE FROM entries WHERE number >= ?", (mark.next_number,))
        self._run(
            f"INSERT OR REPLACE INTO entries SELECT {_COLUMNS} FROM undo "
            "WHERE epoch >= ? AND number < ? ORDER BY rowid DESC",
            (mark.epoch, mark.next_number),
        )
        self._run("DELETE FROM undo WHERE epoch >= ?", (mark.epoch,))
        self._run("UPDATE progress SET epoch = ?, next_number = ?", (mark.epoch, mark.next_number))
        self._database.commit()

    def _read_layouts(self, features: Sequence[Feature]) -> tuple[int, dict[int, list[int]]]:
        """Today's layout, and for each one the columns of today's features in it, or -1."""
        self._run("INSERT OR IGNORE INTO layouts (features) VALUES (?)", (json.dumps(features),))
        self._database.commit()
        layouts = dict(self._run("SELECT features, layout FROM layouts").fetchall())
        current, others = layouts.pop(json.dumps(features)), {}
        for text, layout in layouts.items():
            columns = {Feature(*feature): column for column, feature in enumerate(json.loads(text))}
            others[layout] = [columns.get(feature, -1) for feature in features]
        return current, others

    def _entered(self, entry: Entry) -> None:
        self.sizes[entry.state] += 1
        self._nothing_before[entry.state] = min(self._nothing_before[entry.state], entry.time)

    def _entry(self, row: tuple[Any, ...] | None) -> Entry | None:
        if row is None:
            return None
        id_, features, *rest, layout = row
        values = array("d", features)
        if layout != self._layout and values:
            columns = self._other_layouts[layout]
            values = array("d", [values[at] if at >= 0 else math.nan for at in columns])
        return Entry(id_, values, *rest)


def _key(id_: str) -> int:
    """Six bytes of hash make an index a third the size of one on UUIDs. Ids may share a key."""
    return int.from_bytes(hashlib.blake2s(id_.encode(), digest_size=6).digest(), signed=True)
