"""Files that a command writes: checked before the work, and never left half-written."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from csarf.errors import InputError


def check(
    source: Path | None, outputs: Mapping[str, Path | None], config: Path | None = None
) -> None:
    """`outputs` are by flag. Refuses those that can't be written, or would overwrite too much."""
    inputs = {"the input": source, "the config": config}
    taken = {owner: path for owner, path in inputs.items() if path}
    for flag, path in outputs.items():
        if path is None:
            continue
        with _blaming(flag, path):
            for owner, other in taken.items():
                if _is_same_file(path, other):
                    raise InputError(f"{flag} {path} would overwrite {owner}. Name another file.")
            if path.exists() and not path.is_file():
                raise InputError(f"{flag} {path} is a folder, pipe or device. Name a file.")
            if path.exists() and not os.access(path, os.W_OK):
                raise InputError(f"{flag} {path} is read-only. Name another file.")
            if not (folder := _real(path).parent).is_dir():
                raise InputError(f"{flag} {path}: there is no folder {folder}. Create it first.")
            tempfile.TemporaryFile(dir=folder).close()
        taken[f"the file of {flag}"] = path


@contextmanager
def draft_of(flag: str, path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if nothing goes wrong."""
    target = _real(path)
    with (
        _blaming(flag, path),
        tempfile.TemporaryDirectory(prefix=".csarf-", dir=target.parent) as folder,
    ):
        yield (draft := Path(folder, "draft"))
        draft.replace(target)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links


def _is_same_file(path: Path, other: Path) -> bool:
    return path.samefile(other) if path.exists() and other.exists() else _real(path) == _real(other)


@contextmanager
def _blaming(flag: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{flag} {path} can't be written ({error.strerror or error}).") from None
