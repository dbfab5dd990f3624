"""The learner's state folder, whose checkpoint and ledger are saved and opened as one."""

import contextlib
import logging
import shutil
import uuid
from collections.abc import Callable, Iterator

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.config import Config, Labels
from csarf_service.core.messages import Positions
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state import version1
from csarf_service.state.checkpoints import Checkpoint, Checkpoints
from csarf_service.state.files import RESTORE
from csarf_service.state.ledger_store import LedgerStore, Manifest
from csarf_service.waiting import WaitReason

log = logging.getLogger(__name__)


class StateFolder:
    def __init__(self, config: Config, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called often in long work, such as maturing millions at once."""
        self._folder = config.state.directory
        self._ledger_folder = self._folder / "ledger"
        self._checkpoints = Checkpoints(self._folder)
        max_rows = (config.labels or Labels(missing="ignore")).row_limit
        saved = latest = self._checkpoints.latest()
        if isinstance(saved, version1.Checkpoint1):
            log.info("Moving %d pending transactions to the new format.", sum(saved.ledger.sizes))
            self._ledger_folder.mkdir(exist_ok=True)
            migrated = version1.migrate(saved, self._ledger_folder, max_rows, config)
            saved = Checkpoint(saved.state_id, saved.number, saved.positions, *migrated)
        folder = self._folder
        if not saved and (any(folder.glob("ledger/*.rows")) or version1.holds_rows(folder)):
            raise InputError(f"{folder} holds transactions, whose checkpoints are gone. {RESTORE}")
        self.id = saved.state_id if saved else str(uuid.uuid4())
        self.positions = saved.positions if saved else {}
        self._number = self._opened_number = saved.number if saved else 0
        self._manifest = saved.ledger if saved else Manifest()

        self._store: LedgerStore | None = None
        if config.labels:
            self._ledger_folder.mkdir(exist_ok=True)
            layout = self._ledger_folder, config.fields.kinds, max_rows
            self._store = LedgerStore(*layout, self._manifest, on_progress)
        elif self._manifest.segments:
            log.warning("[labels] is off, so the pending transactions are set aside.")
        if saved and config.model.initial:
            log.info("Resuming from the state folder, so model.initial is not used.")
        path = None if saved else config.model.initial
        initial = modelfile.load(path) if path else None
        self.pipeline = LearningPipeline(
            config, saved.pipeline if saved else None, initial, self._store
        )
        for _ in range(
            2 * (saved is not latest)
        ):  # both kept checkpoints, so that the database can go
            with contextlib.suppress(WaitReason):
                self.save(self.positions)

    def save(self, positions: Positions) -> None:
        self.require_room()
        with writing("a checkpoint"):
            # 1. The ledger's files first. Until step 2 is done, opening them undoes this.
            manifest = self._manifest
            if self._store and (ledger := self.pipeline.ledger):
                manifest = self._store.commit(ledger.entries.rows, ledger.entries.is_changed)
            # 2. One rename makes the model, the grades, the ledger and the positions last together.
            saved = Checkpoint(self.id, self._number + 1, positions, self.pipeline.save(), manifest)
            self._checkpoints.write(saved)
            before, self._manifest = self._manifest, manifest
            self._number, self.positions = saved.number, positions
            # 3. What neither this checkpoint nor the one before it needs can go.
            needed = before.names | manifest.names
            unneeded = [path for path in self._ledger_folder.glob("*") if path.name not in needed]
            if self._number > self._opened_number + 1:  # so neither is of version 1
                unneeded += self._folder.glob(f"{version1.DATABASE}*")
            for path in unneeded:
                path.unlink()

    def require_room(self) -> None:
        """A checkpoint can be tried again, but a ledger that runs out of room ends the process."""
        if self._store:
            with writing("pending transactions"):
                free = shutil.disk_usage(self._folder).free
            if free < (needed := self._store.bytes_needed):
                raise WaitReason(
                    "disk",
                    f"The disk of {self._folder} is nearly full: {free / 1e6:.0f} MB are free, and "
                    f"pending transactions need {needed / 1e6:.0f} MB.",
                )


@contextlib.contextmanager
def writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WaitReason("disk", f"Can't write {what} to the disk: {error}") from None
