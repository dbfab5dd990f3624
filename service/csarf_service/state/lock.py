"""One process to a state folder, and no other user."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from csarf.errors import InputError

DRAFT = "bootstrap.partial"
_PATIENCE_SECONDS = 3  # for a learner that was just killed to let go
_FOLDERS = ("models", "ledger", "spool", "profiles", "cached-profiles", DRAFT)
_CONTENTS = ("lock", "checkpoint-*", "pending.sqlite*", "cached-model.*", "history.*", *_FOLDERS)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock however the process ends."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        file = (folder / "lock").open("a")
        _make_private(folder)
    except OSError as error:
        raise InputError(f"Can't write to the state folder {folder}: {error.strerror}.") from None
    with file:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise InputError(
                        f"The state folder {folder} is locked: another process is using it."
                    ) from None
                time.sleep(0.1)
        yield


def _make_private(folder: Path) -> None:
    """For a folder that was made or restored with wider rights."""
    ours = {path for pattern in _CONTENTS for path in folder.glob(pattern)}
    if ours.issuperset(folder.iterdir()):  # or it may be /tmp, which others need
        ours.add(folder)
    ours.update(path for name in _FOLDERS for path in folder.glob(f"{name}/*"))
    for path in ours:
        # The root of a mounted volume may be another user's.
        with contextlib.suppress(PermissionError, FileNotFoundError):
            path.chmod(0o700 if path.is_dir() else 0o600)
