"""The ledger on disk: segments of rows, and a changelog of the entries that memory holds.

The sizes in docs/deploy.md come from these bytes a row. In memory: 45, with the index. On disk: 62,
plus the id, 8 for each entity, 29 with a challenger, and an alert's reasons; 39 to 115 of
changelog; and for a row with features, 8 plus 8 for each. Allow an eighth more rows between
compactions, and a second copy of the segments during one.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from csarf.engine.join.entries import BLOCK, ENTRY
from csarf.engine.join.index import Keys
from csarf.engine.layout import Flags, Floats, Indices, Records
from csarf.engine.profiles.stream import Digests
from csarf.inputs.features import Feature
from csarf.modelfile.envelope import sync_folder
from csarf_service.core.ledger.store import THIN_ROW, NewRows
from csarf_service.core.shadows import blank_shadows
from csarf_service.state.files import AppendOnlyFile, SavedFile
from csarf_service.state.segment import SavedSegment, Segment

_CHANGE = np.dtype([("block", "<i8"), ("entries", "u1", BLOCK * ENTRY.itemsize)])
_ENTRY_BYTES_IN_VERSION_2 = 29
_SPARE_BYTES = 32_000_000
_BLOCKS_AT_ONCE = 16_384
_N_SEGMENTS, _LEAST_SEGMENT_ROWS = 32, 4096  # each takes three file descriptors
_WORTH_KEEPING = 0.75  # of a segment's rows, and of its features


class Manifest(Struct):
    """The ledger's files at one checkpoint."""

    segments: list[SavedSegment] = []
    changelog: SavedFile | None = None
    next_number: int = 0
    entry_bytes: int = _ENTRY_BYTES_IN_VERSION_2  # later fields come last, and start at 0

    @property
    def names(self) -> set[str]:
        files = [self.changelog, *(file for segment in self.segments for file in segment.files)]
        return {file.name for file in files if file}


class LedgerStore:
    """Opening it drops whatever was written after `saved`. It deletes no file itself."""

    def __init__(
        self,
        folder: Path | None,
        features: Sequence[Feature],
        max_rows: int,
        saved: Manifest,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._folder, self._features, self._on_progress = folder, features, on_progress
        self._segment_rows = max(max_rows // _N_SEGMENTS, _LEAST_SEGMENT_ROWS)
        self._segments = [Segment(folder, segment) for segment in saved.segments]
        self._changelog = AppendOnlyFile(folder, saved.changelog) if saved.changelog else None
        self._next_number, self._saved_entry_bytes = saved.next_number, saved.entry_bytes

    @property
    def n_rows(self) -> int:
        return sum(segment.n_rows for segment in self._segments)

    @property
    def n_with_features(self) -> int:
        return sum(segment.n_with_features for segment in self._segments)

    @property
    def bytes_needed(self) -> int:
        """The free disk that the next batch and commit may take."""
        return _SPARE_BYTES + self.n_rows * _CHANGE.itemsize // BLOCK

    def load_entries(self, entries: Records) -> None:
        width = self._saved_entry_bytes
        change = np.dtype([("block", "<i8"), ("entries", "u1", (BLOCK, width))])
        fields = entries.view(np.uint8).reshape(-1, BLOCK, ENTRY.itemsize)[:, :, :width]
        for changes in self._changelog.chunks(change) if self._changelog else ():
            blocks, latest = np.unique(changes["block"][::-1], return_index=True)
            fields[blocks] = changes["entries"][::-1][latest]
        if width != ENTRY.itemsize:
            self._drop_changelog()

    def append(self, rows: NewRows) -> None:
        if len(rows.thin):
            self._append(self._features, rows)

    def read(self, positions: Indices, keys: Keys, with_features: Flags) -> tuple[Records, Floats]:
        self._on_progress()
        thin = np.empty(len(positions), THIN_ROW)
        features = np.empty((np.count_nonzero(with_features), len(self._features)))
        for segment, is_own, rows in self._read_rows(positions, keys):
            thin[is_own] = rows[list(THIN_ROW.names or ())]
            wanted = rows.compress(with_features[is_own])
            features[is_own[with_features]] = segment.read_features(wanted, self._features)
        return thin, features

    def read_entities(self, positions: Indices, keys: Keys) -> tuple[Floats, Digests]:
        width = max((segment.n_entities for segment in self._segments), default=0)
        times, digests = np.empty(len(positions)), np.zeros((len(positions), width), np.uint64)
        for segment, is_own, rows in self._read_rows(positions, keys):
            times[is_own], digests[is_own, : segment.n_entities] = rows["ts"], rows["digests"]
        return times, digests

    def read_shadows(self, positions: Indices, keys: Keys) -> Records:
        shadows = blank_shadows(len(positions))
        for segment, is_own, rows in self._read_rows(positions, keys):
            if segment.has_shadows:
                shadows[is_own] = rows["shadow"]
            shadows["generation"][is_own] = rows["model_generation"]
        return shadows

    def read_text(self, position: int) -> bytes:
        (owner,), (number,) = self._locate(np.array([position]))
        segment: Segment = self._segments[owner]
        return segment.read_text(number)

    def find_entity(self, digest: np.uint64) -> tuple[Keys, Digests]:
        width = max((segment.n_entities for segment in self._segments), default=0)
        keys, digests = [np.zeros(0, np.uint64)], [np.zeros((0, width), np.uint64)]
        for segment in self._segments:
            for rows in segment.find_entity(digest):
                keys.append(rows["key"])
                digests.append(np.pad(rows["digests"], [(0, 0), (0, width - segment.n_entities)]))
                self._on_progress()
        return np.concatenate(keys), np.concatenate(digests)

    def erase(self, positions: Indices, keys: Keys) -> Floats:
        features, numbers = [np.zeros((0, len(self._features)))], self._locate(positions)[1]
        for segment, is_own, rows in self._read_rows(positions, keys):
            features.append(segment.read_features(rows[rows["features_at"] >= 0], self._features))
            segment.erase(numbers[is_own], rows)
            self._on_progress()
        self._drop_changelog()  # which has their entries' every state
        return np.concatenate(features)

    def punch_holes(self) -> None:
        for file in (file for segment in self._segments for file in segment.files):
            file.punch_holes()

    def compact(self, is_live: Flags, has_features: Flags) -> Flags:
        needed = 2 * self.bytes_needed
        old, self._segments = self._segments, []
        is_kept, stop = np.ones(len(is_live), np.bool_), 0
        for segment in old:
            own, stop = slice(stop, stop + segment.n_rows), stop + segment.n_rows
            # A small one is copied too, so that it joins its neighbours.
            n_rows = max(segment.n_rows, 0 if segment is old[-1] else self._segment_rows // 2)
            # With too little room a segment stays as it is, since old files go only later.
            free = shutil.disk_usage(self._folder or tempfile.gettempdir()).free
            is_too_large = segment.n_bytes > free - needed and is_live[own].any()
            if is_too_large or (
                np.count_nonzero(is_live[own]) >= _WORTH_KEEPING * n_rows
                and np.count_nonzero(has_features[own]) >= _WORTH_KEEPING * segment.n_with_features
            ):
                self._segments.append(segment)
                continue
            for rows in segment.live_rows(is_live[own], has_features[own]):
                self._append(segment.features, rows)
                self._on_progress()
            is_kept[own] = is_live[own]
            for file in segment.files:
                file.close()
        if not is_kept.all():  # positions have moved
            self._drop_changelog()
        return is_kept

    def commit(self, entries: Records, is_changed: Flags) -> Manifest:
        """Make everything last. After an OSError it can be called again."""
        blocks = _as_blocks(entries)[: -(-self.n_rows // BLOCK)]
        if self._changelog and self._changelog.size > 2 * blocks.nbytes + 2**20:
            self._drop_changelog()
        if not self._changelog:
            is_changed.fill(True)
            blank = SavedFile(f"{self._number():09}.changelog")
            self._changelog = AppendOnlyFile(self._folder, blank)
        changed = np.flatnonzero(is_changed[: len(blocks)])
        for start in range(0, len(changed), _BLOCKS_AT_ONCE):
            numbers = changed[start : start + _BLOCKS_AT_ONCE]
            changes = np.empty(len(numbers), _CHANGE)
            changes["block"], changes["entries"] = numbers, blocks[numbers]
            self._changelog.append(changes.view(np.uint8))
            self._on_progress()
        segments = [segment.commit() for segment in self._segments]
        manifest = Manifest(segments, self._changelog.commit(), self._next_number, ENTRY.itemsize)
        assert self._folder
        sync_folder(self._folder)
        is_changed.fill(False)
        return manifest

    def close(self) -> None:
        self._drop_changelog()
        for file in (file for segment in self._segments for file in segment.files):
            file.close()

    def _append(self, features: Sequence[Feature], rows: NewRows) -> None:
        last, n_entities = self._segments[-1] if self._segments else None, rows.digests.shape[1]
        has_shadows = rows.shadows is not None and bool(rows.shadows["model"].any())
        fits = last and last.has_rules and (last.has_shadows or not has_shadows)
        is_open = last and fits and last.n_rows < self._segment_rows
        if not (last and is_open and (last.features, last.n_entities) == (features, n_entities)):
            blank = SavedSegment.blank(self._number(), features, n_entities, has_shadows)
            self._segments.append(Segment(self._folder, blank))
        self._segments[-1].append(rows)

    def _read_rows(
        self, positions: Indices, keys: Keys
    ) -> Iterator[tuple[Segment, Flags, Records]]:
        """A segment at a time, with which of the positions are its own."""
        if len(positions):
            owners, numbers = self._locate(positions)
            for owner in np.unique(owners).tolist():
                segment, is_own = self._segments[owner], owners == owner
                yield segment, is_own, segment.read(numbers[is_own], keys[is_own])

    def _locate(self, positions: Indices) -> tuple[Indices, Indices]:
        """Each one's segment, and its number within that."""
        starts = np.cumsum([0, *(segment.n_rows for segment in self._segments)])
        owners = starts.searchsorted(positions, side="right") - 1
        return owners, positions - starts[owners]

    def _drop_changelog(self) -> None:
        if self._changelog:
            self._changelog.close()
        self._changelog = None

    def _number(self) -> int:
        self._next_number += 1
        return self._next_number


def _as_blocks(entries: Records) -> Records:
    return entries.view(np.uint8).reshape(-1, BLOCK * ENTRY.itemsize)
