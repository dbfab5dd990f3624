"""The learner's state folder, whose checkpoint, ledger and profiles are saved and opened as one."""

import contextlib
import logging
import shutil
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from csarf import modelfile
from csarf.engine.join.index import Keys
from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.inputs.features import Rows
from csarf.profiles.store import Profiles
from csarf_service.config import Config, Labels
from csarf_service.core.decide import is_warming_up
from csarf_service.core.forget import Forgotten, drop_examples
from csarf_service.core.messages import Positions
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state import version1
from csarf_service.state.checkpoints import Checkpoint, Checkpoints
from csarf_service.state.draft import refuse_unfinished
from csarf_service.state.files import RESTORE
from csarf_service.state.ledger_store import LedgerStore, Manifest
from csarf_service.state.profile_store import ProfileStore
from csarf_service.state.set_aside import SetAside
from csarf_service.state.versions import Versions
from csarf_service.waiting import WaitReason

_MOST_REQUESTS = 1000

log = logging.getLogger(__name__)


class StateFolder:
    def __init__(self, config: Config, on_progress: Callable[[], None] = lambda: None) -> None:
        """`on_progress` is called often in long work, such as maturing millions at once."""
        self._folder, self._on_progress = config.state.directory, on_progress
        self._ledger_folder, self._profile_folder = (
            self._folder / "ledger",
            self._folder / "profiles",
        )
        refuse_unfinished(self._folder)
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
        self.forgotten: dict[str, Forgotten] = {}  # by request, once the files have followed

        self._set_aside = SetAside(folder)
        self._set_aside_paths = self._set_aside.paths_of(saved.pipeline.roster) if saved else set()
        arranged = self._set_aside.arrange(saved.pipeline, config) if saved else None

        self._store: LedgerStore | None = None
        if config.labels:
            self._ledger_folder.mkdir(exist_ok=True)
            layout = self._ledger_folder, config.fields.kinds, max_rows
            self._store = LedgerStore(*layout, self._manifest, on_progress)
        elif self._manifest.segments:
            log.warning("[labels] is off, so the pending transactions are set aside.")
        self._profile_manifest = saved.profiles if saved else None
        self._profile_store = self._open_profiles(config, on_progress)
        if saved and config.model.initial:
            log.info("Resuming from the state folder, so model.initial is not used.")
        path = None if saved else config.model.initial
        initial = modelfile.load(path) if path else None
        profiles = self._profile_store.profiles if self._profile_store else None
        is_new = not (arranged and arranged.saved.challenger)
        path = config.challenger.initial if config.challenger and is_new else None
        self.pipeline = LearningPipeline(
            config,
            arranged.saved if arranged else None,
            initial,
            self._store,
            profiles,
            initial_challenger=modelfile.load(path) if path else None,
        )
        if arranged:
            self._set_aside.write(arranged.leaving)
            for note in arranged.notes:
                log.warning("%s", note)
            is_promoted = saved and self.pipeline.generation > saved.pipeline.generation
            if is_promoted and is_warming_up(*self.pipeline.model.view().n_learned):
                log.warning("The new champion is still warming up, so don't trust its decisions.")
        if initial and profiles is not None:
            log.warning(
                "model.initial brings no profiles, so every entity is new to it. "
                "`csarf bootstrap` makes the two together."
            )
        # Both kept checkpoints must do without version 1's database, and hold a new secret, which
        # REST may use before the broker is reached. The same goes for the models' new roles.
        has_new_secret = profiles is not None and not self._profile_manifest
        if saved is not latest or has_new_secret or (arranged and arranged.notes):
            for _ in range(2):
                with contextlib.suppress(WaitReason):
                    self.save(self.positions)

    def save(self, positions: Positions) -> None:
        """Afterwards no file has what the pipeline has erased."""
        if not (erased := self.pipeline.erased):
            self._save(positions)
            return
        assert self._store
        examples = Rows(erased[0].examples.features, np.vstack([e.examples.values for e in erased]))
        if len(keys := np.concatenate([e.keys for e in erased])):
            with writing("a model version"):
                for models in (Versions(self._folder), self._set_aside):
                    models.rewrite(partial(self._drop_examples, keys, examples))
        if self._profile_store:  # its changelog has every state of each profile
            self._profile_store.start_over(self._profile_store.profiles)
        for _ in range(2):  # both kept checkpoints
            self._save(positions)
        with writing("the ledger"):
            self._store.punch_holes()
        self.forgotten |= {e.request: e.forgotten for e in erased}
        self.forgotten = dict(list(self.forgotten.items())[-_MOST_REQUESTS:])
        erased.clear()

    def _drop_examples(self, keys: Keys, examples: Rows, model: Model) -> bool:
        self._on_progress()  # dozens of boosted models take many seconds
        return drop_examples(model, keys, examples)

    def _save(self, positions: Positions) -> None:
        self.require_room()
        with writing("a checkpoint"):
            # 1. The growing files first. Until step 2 is done, opening them undoes this.
            manifest = self._manifest
            if self._store and (ledger := self.pipeline.ledger):
                manifest = self._store.commit(ledger.entries.rows, ledger.entries.is_changed)
            profiles = (
                self._profile_store.commit() if self._profile_store else self._profile_manifest
            )
            # 2. One rename makes them last, with the model, the grades and the positions.
            parts = self.pipeline.save(), manifest, profiles
            saved = Checkpoint(self.id, self._number + 1, positions, *parts)
            self._checkpoints.write(saved)
            before = self._listed_files()
            self._manifest, self._profile_manifest = manifest, profiles
            self._set_aside_paths = self._set_aside.paths_of(self.pipeline.roster)
            self._number, self.positions = saved.number, positions
            # 3. What neither this checkpoint nor the one before it needs can go.
            folders = self._ledger_folder, self._profile_folder, self._set_aside.folder
            found = {path for folder in folders for path in folder.glob("*")}
            unneeded = list(found - before - self._listed_files())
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

    def close(self) -> None:
        for store in (self._store, self._profile_store):
            if store:
                store.close()

    def _open_profiles(
        self, config: Config, on_progress: Callable[[], None]
    ) -> ProfileStore | None:
        if not config.fields.entities:
            return None
        profiles = Profiles(config.fields.entities, config.profiles.max_entities)
        return ProfileStore(self._profile_folder, profiles, self._profile_manifest, on_progress)

    def _listed_files(self) -> set[Path]:
        profiles = self._profile_manifest.names if self._profile_manifest else ()
        paths = {self._ledger_folder / name for name in self._manifest.names}
        return paths | {self._profile_folder / name for name in profiles} | self._set_aside_paths


@contextlib.contextmanager
def writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WaitReason("disk", f"Can't write {what} to the disk: {error}") from None
