"""Files that only grow, so that a checkpoint can name one by its length and checksum.

Bytes can be erased, though. A checkpoint first lists them as holes, with the checksum that the
file will have, so that a crash at any point leaves a file that opens.
"""

import os
import tempfile
import zlib
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from csarf.engine.layout import Indices, Records
from csarf.errors import InputError

RESTORE = "Restore the state folder from a backup, or move it away to start afresh."
_CHUNK_BYTES = 1 << 22
_GAP_BYTES = 2048  # reading past so many costs less than another call
_ZEROS, _ONES = memoryview(bytes(1 << 18)), 0xFFFFFFFF


class SavedFile(Struct):
    name: str
    size: int = 0
    checksum: int = 0  # CRC-32
    holes: list[tuple[int, int]] = []  # the start and length of what must be zeros


class AppendOnlyFile:
    def __init__(self, folder: Path | None, saved: SavedFile) -> None:
        """Without a folder the file has no name, so that even a kill leaves nothing behind."""
        self.name, self.size, self._checksum = saved.name, saved.size, saved.checksum
        self._path, self._n_synced = (folder or Path()) / saved.name, saved.size
        if folder is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        elif saved.size and not self._path.exists():
            raise self.damaged("it is missing")
        else:
            self._file = self._path.open("a+b", buffering=0)
        self._descriptor, checksum = self._file.fileno(), 0
        self._holes = set(saved.holes)
        self.punch_holes()
        for chunk in self.chunks(np.dtype(np.uint8)):
            checksum = zlib.crc32(chunk, checksum)
        if checksum != saved.checksum:
            raise self.damaged("its checksum doesn't match")
        self._file.truncate(saved.size)  # what came after the checkpoint will be written again

    def append(self, data: Any) -> None:
        """A write that fails leaves the file as it was."""
        whole = rest = memoryview(data).cast("B") if len(data) else memoryview(b"")
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            self._file.truncate(self.size)
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        self.size, self._checksum = self.size + len(whole), zlib.crc32(whole, self._checksum)

    def read(self, start: int, n_bytes: int) -> bytes:
        if len(data := os.pread(self._descriptor, n_bytes, start)) < n_bytes:
            raise self.damaged("it is cut short")
        return data

    def chunks(self, dtype: np.dtype[Any]) -> Iterator[Records]:
        step = max(_CHUNK_BYTES // dtype.itemsize, 1) * dtype.itemsize
        for start in range(0, self.size, step):
            yield np.frombuffer(self.read(start, min(step, self.size - start)), dtype)

    def gather(self, dtype: np.dtype[Any], numbers: Indices) -> Records:
        """The records with these numbers. Neighbours are read in one call."""
        if not len(numbers):
            return np.empty(0, dtype)
        wanted, places = np.unique(numbers, return_inverse=True)
        starts_run = np.append(True, np.diff(wanted) * dtype.itemsize > _GAP_BYTES)
        firsts, run = wanted[starts_run], starts_run.cumsum() - 1
        lengths = wanted[np.append(starts_run[1:], True)] - firsts + 1
        spans = (lengths * dtype.itemsize).tolist(), (firsts * dtype.itemsize).tolist()
        data = b"".join(map(os.pread, repeat(self._descriptor), *spans))
        if len(data) < sum(spans[0]):
            raise self.damaged("it is cut short")
        within = wanted + (lengths.cumsum() - lengths - firsts)[run]
        return np.frombuffer(data, dtype).take(within[places])

    def erase(self, starts: Indices, lengths: Indices) -> None:
        """Stretches that don't overlap. They stay as they are until `punch_holes`."""
        holes = sorted({*zip(starts.tolist(), lengths.tolist(), strict=True)} - self._holes)
        # Without its inversions a CRC is linear, so it changes by that of the difference.
        change, at = _ONES, holes[0][0] if holes else self.size
        for start, length in [*holes, (self.size, 0)]:
            for n_left in range(start - at, 0, -len(_ZEROS)):
                change = zlib.crc32(_ZEROS[:n_left], change)
            change, at = zlib.crc32(self.read(start, length), change), start + length
        self._checksum ^= change ^ _ONES
        self._holes.update(holes)

    def punch_holes(self) -> None:
        """Only once a checkpoint lists them."""
        if self._holes:
            with self._path.open("r+b", buffering=0) as file:  # ours can only append
                for start, length in sorted(self._holes):
                    os.pwrite(file.fileno(), bytes(length), start)
                os.fsync(file.fileno())
            self._holes = set()

    def commit(self) -> SavedFile:
        if self._n_synced < self.size:
            os.fsync(self._descriptor)
            self._n_synced = self.size
        return SavedFile(self.name, self.size, self._checksum, sorted(self._holes))

    def close(self) -> None:
        self._file.close()

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self._path} can't be used: {cause}. {RESTORE}")
