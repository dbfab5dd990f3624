"""Checkpoints: the pipeline's state and its position in Kafka, in one file."""

import logging
from pathlib import Path

from msgspec import Struct

from csarf.errors import InputError
from csarf.modelfile.envelope import Format, write_atomically
from csarf_service.core.messages import Positions
from csarf_service.core.pipeline import SavedPipeline
from csarf_service.state.files import RESTORE
from csarf_service.state.ledger_store import Manifest
from csarf_service.state.profile_store import ProfileManifest
from csarf_service.state.version1 import Checkpoint1

CHECKPOINT = Format("checkpoint", b"CSARFCKP", version=5)

log = logging.getLogger(__name__)


class Checkpoint(Struct):
    state_id: str  # a UUID, the same in all of a state's checkpoints
    number: int
    positions: Positions
    pipeline: SavedPipeline
    ledger: Manifest
    profiles: ProfileManifest | None = None


# The defaults fill in what 2 to 4 lack.
_KINDS = {1: Checkpoint1, 2: Checkpoint, 3: Checkpoint, 4: Checkpoint, 5: Checkpoint}


class Checkpoints:
    """Keeps the latest two, so that a damaged one has one before it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def latest(self) -> Checkpoint | Checkpoint1 | None:
        faults = []
        for path in self._paths():
            try:
                checkpoint: Checkpoint | Checkpoint1 = CHECKPOINT.open_any(
                    path.read_bytes(), _KINDS
                )
            except InputError as error:
                faults.append(f"{path}: {error}")
            except PermissionError:
                raise  # nothing is wrong with the file
            except OSError as error:
                faults.append(f"{path}: {error.strerror}.")
            else:
                for fault in faults:
                    log.error("%s Falling back to %s.", fault, path.name)
                return checkpoint
        if faults:
            raise InputError(f"{' '.join(faults)} No checkpoint is left to fall back to. {RESTORE}")
        return None

    def write(self, checkpoint: Checkpoint) -> None:
        kept = [self._path(checkpoint.number), self._path(checkpoint.number - 1)]
        write_atomically(kept[0], CHECKPOINT.seal(checkpoint))
        for path in set(self._paths()).difference(kept):
            path.unlink()

    def _path(self, number: int) -> Path:
        return self._folder / f"checkpoint-{number:012}.bin"

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("checkpoint-*.bin"), reverse=True)
