"""The envelope of every stored file: what it is, its format version, and a checksum."""

import hashlib
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from csarf.errors import InputError

Document = TypeVar("Document")

_HEADER = struct.Struct("<8sI32s")  # magic, format version, SHA-256 of the body
_MAX_CAUSE = 300  # it may quote the file
_OWNER_ONLY = 0o600  # a model holds values from the rows that it learned


class Format(NamedTuple):
    """A kind of file, whose body is one MessagePack document."""

    name: str
    magic: bytes
    version: int

    def seal(self, document: object) -> bytes:
        body = msgspec.msgpack.encode(document)
        return _HEADER.pack(self.magic, self.version, hashlib.sha256(body).digest()) + body

    def open(self, data: bytes, kind: type[Document]) -> Document:
        """For a format that has had one version."""
        document: Document = self.open_any(data, {self.version: kind})
        return document

    def open_any(self, data: bytes, kinds: Mapping[int, type]) -> Any:
        """The document, as the type that `kinds` gives for its version."""
        if not data.startswith(self.magic):
            raise InputError(f"This is not a csarf {self.name}.")
        if len(data) < _HEADER.size:
            raise self.damaged("it is cut short")
        _, version, checksum = _HEADER.unpack_from(data)
        if version not in kinds:
            raise InputError(
                f"This {self.name} has format version {version}, and this release reads "
                f"version {self.version}. Upgrade csarf."
            )
        body = memoryview(data)[_HEADER.size :]
        if hashlib.sha256(body).digest() != checksum:
            raise self.damaged("its checksum doesn't match")
        try:
            return msgspec.msgpack.decode(body, type=kinds[version])
        except (ValueError, msgspec.DecodeError, RecursionError, MemoryError) as error:
            raise self.damaged(str(error)) from None

    def damaged(self, cause: str) -> InputError:
        return InputError(f"The {self.name} is damaged: {cause[:_MAX_CAUSE].rstrip('.')}.")


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read.

    After a crash or a full disk, `path` is either as it was or complete.
    """
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)  # someone may hold a leftover one open
    try:
        with open(partial, "xb", opener=_open_private) as file:
            partial.chmod(_OWNER_ONLY)  # a umask may take away even the owner's rights
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """A new or renamed file lasts only once its folder is synced."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, _OWNER_ONLY)
