"""The records of REST scores, on disk from before their reply until the broker has them.

The API's process appends, and the worker sends. Writes aren't synced: they outlast a kill, and
not a loss of power.

The size in docs/deploy.md is that of one approved transaction with an id of 36 characters and its
served record. Reasons add to it. With `--role all` and no [labels], only the score is kept.
"""

import contextlib
import logging
import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from csarf.errors import InputError
from csarf_service.config import State
from csarf_service.waiting import WaitReason

_MAGIC, _VERSION = b"CSARFSPL", 1
_HEADER = _MAGIC + _VERSION.to_bytes(4, "little")
# Before each `Answers` in MessagePack: its length, its CRC-32, and its length again. Without the
# second length, a damaged one would pass for a write that was cut short, and go uncounted.
_FRAME = struct.Struct("<III")
_FILE_BYTES, _READ_BYTES = 4_000_000, 1_000_000

log = logging.getLogger(__name__)


class Answers(NamedTuple):
    """One request's records, keyed by their ids."""

    ids: list[str]
    scores: list[bytes]
    served: list[bytes]  # empty if no learner needs them


_ENCODE, _DECODE = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Answers).decode


class SpoolWriter:
    def __init__(self, state: State) -> None:
        self._folder, self._max_bytes = state.directory / "spool", state.max_spool_mb * 1e6
        self._descriptor: int | None = None  # each life, and each failure, starts a new file
        self._room, self._retry_at, self._is_empty = 0.0, 0.0, False

    @property
    def n_bytes(self) -> int:
        return sum(_sizes(self._folder).values())

    @property
    def has_backlog(self) -> bool:
        return len(_numbers(self._folder)) > 1

    def require_room(self) -> None:
        if self._room <= 0 and time.monotonic() >= self._retry_at:
            try:
                self._start_file()
            except OSError as error:
                log.error("Can't write to the spool in %s: %s.", self._folder, error.strerror)
            self._retry_at = time.monotonic() + (self._room <= 0)
        if self._room <= 0:
            raise _full()

    def end_file(self) -> None:
        """So that it is deleted once it has been sent, even if it is an earlier life's."""
        if not self._is_empty and (self._descriptor is not None or _numbers(self._folder)):
            self._room = self._retry_at = 0.0
            with contextlib.suppress(WaitReason):
                self.require_room()

    def append(self, answers: Answers) -> None:
        self.require_room()
        assert self._descriptor is not None
        body = _ENCODE(answers)
        frame = _FRAME.pack(len(body), zlib.crc32(body), len(body)) + body
        try:
            is_written = os.write(self._descriptor, frame) == len(frame)
        except OSError:
            is_written = False
        self._room, self._is_empty = self._room - len(frame) if is_written else 0, False
        if not is_written:
            raise _full()

    def _start_file(self) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        sizes = _sizes(self._folder)
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
        # The worker deletes a file only once there is a later one, so that is made even when full.
        number = max(sizes, default=0)
        path = _path(self._folder, number + (sizes.get(number, len(_HEADER) + 1) > len(_HEADER)))
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        if os.write(self._descriptor, _HEADER) == len(_HEADER):
            self._is_empty = True
            self._room = min(
                _FILE_BYTES, self._max_bytes / 8, self._max_bytes - sum(sizes.values())
            )


class SpoolReader:
    def __init__(self, state_folder: Path) -> None:
        self.n_lost = 0  # at least; a damaged file hides how many it held
        self._folder, self._marker = state_folder / "spool", state_folder / "spool" / "sent"
        try:
            self._sent = msgspec.json.decode(self._marker.read_bytes(), type=tuple[int, int])
        except (FileNotFoundError, msgspec.DecodeError):  # sending again does no harm
            self._sent = 0, 0
        number, offset = self._sent
        size = _sizes(self._folder).get(number, 0)  # which a loss of power may have cut
        self._number, self._offset = number if size else 0, min(offset, size)

    @property
    def has_unconfirmed(self) -> bool:
        return (self._number, self._offset) != self._sent

    @property
    def is_on_last_file(self) -> bool:
        return self._number >= max(_numbers(self._folder), default=0)

    def read(self) -> Iterator[Answers]:
        """The next megabyte or so."""
        # Asked first: once there is a later file, this one has all that it will ever have.
        later = [number for number in _numbers(self._folder) if number > self._number]
        stop = self._offset + _READ_BYTES
        if self._number:
            yield from self._read_up_to(stop, is_complete=bool(later))
        if later and self._offset < stop:
            self._number, self._offset = min(later), 0
            yield from self._read_up_to(_READ_BYTES, is_complete=False)

    def confirm(self) -> None:
        """Call it once the broker has all that was read."""
        for number in _numbers(self._folder):
            if number < self._number:
                _path(self._folder, number).unlink()
        self._sent = self._number, self._offset
        self._marker.write_bytes(msgspec.json.encode(self._sent))

    def _read_up_to(self, stop: int, is_complete: bool) -> Iterator[Answers]:
        with (path := _path(self._folder, self._number)).open("rb") as file:
            header = file.read(len(_HEADER))
            if header.startswith(_MAGIC) and len(header) == len(_HEADER) and header != _HEADER:
                raise InputError(f"{path} has a later format version. Upgrade csarf.")
            self._offset = file.seek(max(self._offset, len(_HEADER)))
            while self._offset < stop and len(head := file.read(_FRAME.size)) == _FRAME.size:
                length, checksum, length_again = _FRAME.unpack(head)
                length = length if length == length_again else 0
                if len(body := file.read(length)) < length:
                    return  # still being written, or cut short and never answered
                if not body or zlib.crc32(body) != checksum:
                    if is_complete:
                        self.n_lost += 1
                        log.error("%s is damaged, so its later scores never reach Kafka.", path)
                    return
                self._offset += _FRAME.size + length
                yield _DECODE(body)


def _full() -> WaitReason:
    return WaitReason(
        "disk",
        "The spool of scores for Kafka is full, or can't be written. Restore the broker, free the "
        "disk, or raise state.max_spool_mb. ?record=false still scores.",
    )


def _path(folder: Path, number: int) -> Path:
    return folder / f"{number:012}.spool"


def _numbers(folder: Path) -> list[int]:
    try:
        return [int(name[:12]) for name in os.listdir(folder) if name.endswith(".spool")]  # noqa: PTH208
    except FileNotFoundError:
        return []


def _sizes(folder: Path) -> dict[int, int]:
    sizes = {}
    for number in _numbers(folder):
        try:
            sizes[number] = _path(folder, number).stat().st_size
        except FileNotFoundError:  # the worker has just sent it
            continue
    return sizes
