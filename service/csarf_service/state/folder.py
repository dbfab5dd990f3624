"""The learner's state folder, whose checkpoint and ledger are saved and opened as one."""

import contextlib
import logging
import shutil
import sqlite3
import uuid
from collections import deque
from collections.abc import Callable, Iterator

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.config import Config, Role
from csarf_service.core.messages import Positions
from csarf_service.core.pipeline import Pipeline
from csarf_service.state.checkpoints import Checkpoint, Checkpoints
from csarf_service.state.ledger import Mark, SqliteLedger
from csarf_service.waiting import WaitReason

_LEDGER = "pending.sqlite"
_SPARE_BYTES = 32_000_000
_STEPS_BETWEEN_PULSES = 200_000  # SQLite's, of which a transaction takes some dozens

log = logging.getLogger(__name__)


class StateFolder:
    def __init__(
        self, config: Config, role: Role = "all", on_progress: Callable[[], None] | None = None
    ) -> None:
        """`on_progress` is called now and then in long work, such as maturing millions at once."""
        self._on_progress = on_progress
        self._folder = config.state.directory
        self._checkpoints = Checkpoints(self._folder)
        saved = self._checkpoints.latest()
        self.id = saved.state_id if saved else str(uuid.uuid4())
        self.positions = saved.positions if saved else {}
        self._number = saved.number if saved else 0
        mark = saved.ledger if saved else Mark()
        self._marks = deque([Mark(), mark], maxlen=2)  # of the checkpoints that are kept
        self._ledger = self._open_ledger(config, mark) if config.labels else None
        if any(mark.sizes) and not config.labels:
            log.warning(
                "[labels] is off, so %d pending transactions are set aside.", sum(mark.sizes)
            )
        if saved and config.model.initial:
            log.info("Resuming from the state folder, so model.initial is not used.")
        initial = (
            modelfile.load(config.model.initial) if config.model.initial and not saved else None
        )
        self.pipeline = Pipeline(
            config, saved.pipeline if saved else None, initial, self._ledger, role
        )

    def save(self, positions: Positions) -> None:
        self.require_room()
        # 1. The ledger first. Until step 2 is done, opening it undoes this.
        mark = self._ledger.commit(self._marks[0]) if self._ledger else self._marks[-1]
        # 2. One rename makes the model, the grades, the ledger and the positions last together.
        checkpoint = Checkpoint(self.id, self._number + 1, positions, self.pipeline.save(), mark)
        with writing("a checkpoint"):
            self._checkpoints.write(checkpoint)
        self._number, self.positions = checkpoint.number, positions
        self._marks.append(mark)

    def require_room(self) -> None:
        """A checkpoint can be tried again, but a ledger that runs out of room ends the process."""
        if self._ledger:
            with writing("pending transactions"):
                journal = sum(path.stat().st_size for path in self._folder.glob(f"{_LEDGER}-wal"))
                free, needed = shutil.disk_usage(self._folder).free, _SPARE_BYTES + journal
            if free < needed:
                raise WaitReason(
                    "disk",
                    f"The disk of {self._folder} is nearly full: {free / 1e6:.0f} MB are free, and "
                    f"pending transactions need {needed / 1e6:.0f} MB.",
                )

    def _open_ledger(self, config: Config, mark: Mark) -> SqliteLedger:
        path = self._folder / _LEDGER
        try:
            database = sqlite3.connect(path)
            database.set_progress_handler(self._on_progress, _STEPS_BETWEEN_PULSES)
            return SqliteLedger(database, config.fields.kinds, mark)
        except sqlite3.OperationalError as error:
            raise InputError(f"{path} can't be opened: {error}.") from None
        except (InputError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"{path} can't be used. {str(error).rstrip('.').capitalize()}. Restore the state "
                "folder from a backup, or move it away to start afresh."
            ) from None


@contextlib.contextmanager
def writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WaitReason("disk", f"Can't write {what} to the disk: {error}") from None
