"""The latest ids, so that no retry counts twice. Without [labels], this is the whole join."""

from collections.abc import Iterator

import numpy as np

from csarf.engine.join.index import Keys, build_index
from csarf.engine.join.recent import FINAL, SEEN, Recent, plan
from csarf.engine.join.steps import MOST_STEPS, STEP
from csarf.engine.layout import Indices, Records
from csarf_service.config import Config
from csarf_service.core.batch import Batch
from csarf_service.core.counts import Counts
from csarf_service.core.shadows import SHADOW, blank_shadows
from csarf_service.core.steps import Earlier, Steps

_LATEST_GENERATION = 2**31 - 1


class RecentIds:
    def __init__(
        self, config: Config, counts: Counts, saved: bytes, shadows: Records | None = None
    ) -> None:
        """It keeps shadows only if it is given one for each saved id."""
        self._schema, self._counts, self._steps = config.fields, counts, np.zeros(MOST_STEPS, STEP)
        self._shadows = shadows
        self._start_from(np.frombuffer(saved, SEEN), config.state.dedupe_ids)

    def with_room(self) -> Recent:
        """Room for as many new rows as there can be steps."""
        rows, _, (n_rows,), limit = self._table
        if n_rows + MOST_STEPS > len(rows):
            self._start_from(rows[:n_rows], limit)
        return self._table

    def plan(self, batch: Batch) -> Iterator[Steps]:
        """Call `store` with each before asking for the next."""
        row = 0
        while row < batch.size:
            recent = self.with_room()
            n_stored = recent.n_rows[0]
            row, n_steps, n_repeats = plan(recent, batch.keys, batch.labels, row, self._steps)
            self._counts.repeats += n_repeats
            planned = self._steps[:n_steps]
            stored = np.flatnonzero(~planned["is_serving"] & (planned["position"] < n_stored))
            earlier = Earlier(stored, recent.rows.take(planned["position"][stored]))
            yield Steps.of(planned, batch, self._schema, earlier)

    def store(self, steps: Steps) -> None:
        added, _ = steps.added()
        for name in ("score", "amount", "decision"):
            self._table.rows[name][steps.positions[added]] = steps.grades[name][added]
        if self._shadows is not None and steps.shadows is not None:
            self._shadows[steps.positions[added]] = steps.shadows[added]

    def shadows_at(self, positions: Indices) -> Records:
        if self._shadows is None:
            return blank_shadows(len(positions), _LATEST_GENERATION)
        return self._shadows.take(positions)

    def start_over(self, needed: Keys, wanted: Keys) -> int:
        """With the latest of these, as far as there is room. Returns how many `needed` had none."""
        limit = self._table.limit
        n_wanted = min(max(limit - len(needed), 0), len(wanted))
        keys = np.append(needed, wanted[len(wanted) - n_wanted :])
        seen = np.zeros(min(len(keys), limit), SEEN)
        seen["key"], seen["label"] = keys[len(keys) - len(seen) :], FINAL
        self._start_from(seen, limit)
        return len(keys) - len(seen)

    def forget(self, keys: Keys) -> None:
        """Only the keys stay, so that a retry doesn't bring their transactions back."""
        rows, _, (n_rows,), limit = self._table
        seen, final = rows[max(n_rows - limit, 0) : n_rows], np.zeros(len(keys), SEEN)
        final["key"], final["label"] = keys, FINAL
        self._start_from(np.append(seen.compress(~np.isin(seen["key"], keys)), final), limit)

    def save(self) -> bytes:
        rows, _, (n_rows,), limit = self._table
        return bytes(rows[max(n_rows - limit, 0) : n_rows].view(np.uint8))

    def save_shadows(self) -> bytes:
        _, _, (n_rows,), limit = self._table
        if self._shadows is None:
            return b""
        return bytes(self._shadows[max(n_rows - limit, 0) : n_rows].view(np.uint8))

    def _start_from(self, seen: Records, limit: int) -> None:
        kept = seen[max(len(seen) - limit, 0) :]
        rows = np.zeros(len(kept) + len(kept) // 4 + 4 * MOST_STEPS, SEEN)
        rows[: len(kept)].view(np.uint8)[:] = kept.view(np.uint8)  # far quicker than as records
        self._table = Recent(rows, build_index(rows, len(kept)), np.array([len(kept)]), limit)
        if self._shadows is not None:  # only without a ledger, where rows just leave in order
            shadows, self._shadows = self._shadows, np.zeros(len(rows), SHADOW)
            self._shadows[: len(kept)] = shadows[len(seen) - len(kept) : len(seen)]
