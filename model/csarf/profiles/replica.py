"""A copy of the learner's profiles, which also holds what its own process has just served.

It adds what it serves at once, and lists those transactions as pending. Each page of changes names
the ids that the learner has taken, which leave the list. The rest are added again to the rows that
the page overwrote, so each counts once, whichever comes first.
"""

import threading
from collections.abc import Sequence

import numpy as np

from csarf.engine.clock import CLOCK, DAY, QUORUM
from csarf.engine.jit import unchecked
from csarf.engine.join.index import Keys
from csarf.engine.layout import Floats, Record
from csarf.engine.profiles import overlay
from csarf.engine.profiles.overlay import PENDING, Overlay
from csarf.engine.profiles.stream import NO_LABELS, Transactions, enter_again
from csarf.engine.profiles.table import PROFILE
from csarf.profiles.changes import RECENT_KEYS, ChangeFeed, Page
from csarf.profiles.digests import Digester
from csarf.profiles.store import Profiles

MOST_PENDING = 1 << 18
_serve = unchecked(overlay.serve)


class Replica:
    """Pages may come on another thread, so hold `lock` for anything but `apply`."""

    def __init__(self, entities: Sequence[str], max_entities: int) -> None:
        self._entities, self._max_entities = entities, max_entities
        self.lock = threading.Lock()
        self.reset(None)

    def reset(self, secret: bytes | None) -> None:
        self.profiles = profiles = Profiles(self._entities, self._max_entities, secret)
        self.digester, self.feed = Digester(self._entities, profiles.secret), ChangeFeed(profiles)
        self._overlay = Overlay(np.zeros(MOST_PENDING, PENDING), np.zeros(RECENT_KEYS, np.uint64))
        self._n_pending, self.has_forgotten = 0, False

    def serve(self, rows: Transactions, keys: Keys) -> Floats:
        """As `Profiles.play`. It clears `rows.enters` where an id is a repeat."""
        if self._n_pending + rows.digests.size > len(self._overlay.pending):
            self._drop_oldest(rows.digests.size)
        features, entered = self.profiles.prepare(rows)
        own = self.profiles.stream, self._overlay, self._n_pending
        self._n_pending = _serve(*own, rows, keys, NO_LABELS, features, entered)
        return features

    def apply(self, page: Page) -> None:
        rows, keys = np.frombuffer(page.rows, PROFILE), np.frombuffer(page.keys, "<u8")
        (theirs,) = np.frombuffer(page.clock, CLOCK)
        with self.lock:
            if page.secret != self.profiles.secret:  # the learner has another state
                self.reset(page.secret)
            profiles, pending = self.profiles, self._overlay.pending[: self._n_pending]
            if page.lacks_keys:
                pending["may_be_merged"] = True
            if len(keys):
                self._drop_merged(keys, theirs["now"])
            self.feed.add_keys(keys, page.lacks_keys)

            self._follow(theirs)
            if len(rows):
                profiles.end_version()
                profiles.overwrite(rows)
                self.has_forgotten |= bool(np.isneginf(rows["last"]).any())
                overlay.enter_pending(profiles.stream, pending[: self._n_pending])

    def _drop_merged(self, keys: Keys, their_now: float) -> None:
        """Those that lead a jump stay until the learner follows it, as our clock may be first."""
        pending = self._overlay.pending[: self._n_pending]
        pending["is_merged"] |= np.isin(pending["key"], keys)
        leads = (pending["time"] > their_now + DAY) & (abs(pending["entered"] - their_now) <= DAY)
        kept = pending.compress(~pending["is_merged"] | leads)
        pending[: len(kept)], self._n_pending = kept, len(kept)
        self._overlay.seen[keys % RECENT_KEYS] = keys

    def _follow(self, theirs: Record) -> None:
        """The learner's clock, if it is ahead, or if ours is young and may have begun wrong."""
        (ours,), notes = self.profiles.stream.clock, self.profiles.stream.provisional
        if theirs["now"] > ours["now"] or ours["n_followed"] < QUORUM <= theirs["n_followed"]:
            for name in ("now", "n_followed", "followed"):
                ours[name] = theirs[name]
            # The learner has moved those that it has to their own times, or will never need to.
            is_pending = np.isin(notes["time"], self._overlay.pending["time"][: self._n_pending])
            notes["digest"][(notes["time"] <= theirs["now"] + DAY) & ~is_pending] = 0
            enter_again(self.profiles.stream)

    def _drop_oldest(self, n_needed: int) -> None:
        """They stay in the profiles, until a page without them overwrites those."""
        kept = self._overlay.pending[: self._n_pending][-MOST_PENDING // 2 :]
        pending = np.zeros(max(MOST_PENDING, len(kept) + n_needed), PENDING)
        pending[: len(kept)], self._n_pending = kept, len(kept)
        self._overlay = self._overlay._replace(pending=pending)
