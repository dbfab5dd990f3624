"""What an operator can do to a running learner's model."""

import contextlib
import hashlib
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from csarf import modelfile
from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.core.compatibility import adopt
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state.cache import Export
from csarf_service.state.folder import writing
from csarf_service.state.versions import Version, Versions
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import (
    Command,
    ExportChallenger,
    ExportModel,
    ListVersions,
    RollBack,
    SetPaused,
)

log = logging.getLogger(__name__)


class Operations:
    """`save` writes a checkpoint, or raises a WaitReason."""

    def __init__(
        self, config: Config, pipeline: LearningPipeline, save: Callable[[], None]
    ) -> None:
        self._pipeline, self._save = pipeline, save
        self._versions = Versions(config.state.directory)
        self._kept_hour: int | None = None
        self._export: Export | None = None
        self._exported_version, self._export_due = 0, 0.0

    def obey(self, command: Command) -> object:
        match command:
            case ExportModel(known_etag, with_sample):
                return self._exported(known_etag, with_sample)
            case ExportChallenger():
                if not self._pipeline.challenger:
                    raise InputError("There is no [challenger] in the config.")
                return modelfile.to_bytes(self._pipeline.challenger.model)
            case ListVersions():
                id_in = self._pipeline.roster.id_in
                return [v._replace(model_id=id_in(v.generation)) for v in self._versions.kept()]
            case RollBack(name):
                return self._roll_back(self._find(name))
            case _:
                assert isinstance(command, SetPaused)
                self._change(is_paused=command.is_paused)
                log.warning(
                    "Learning was %s by request.", "paused" if command.is_paused else "resumed"
                )
                return None

    def keep_version(self) -> None:
        """At the start and each hour. Call it only when the model is as checkpointed."""
        if (hour := int(time.time() // 3600)) != self._kept_hour:
            self._keep()
            self._kept_hour = hour

    def drop_export(self) -> None:
        """For a model that has changed without learning."""
        self._export = None

    @property
    def _version(self) -> int:
        return sum(self._pipeline.model.view().n_learned)

    def _keep(self) -> None:
        with writing("a model version"):
            self._versions.keep(self._pipeline.model, self._pipeline.generation, datetime.now(UTC))

    def _exported(self, known_etag: str | None, with_sample: bool) -> Export:
        """Its model is empty if the caller has it already."""
        if with_sample and self._pipeline.model.booster:  # too large to keep, and not polled
            export = self._new_export(with_sample)
        else:
            export = self._shared_export(known_etag)
        return Export(b"", export.generation, export.etag) if known_etag == export.etag else export

    def _new_export(self, with_sample: bool) -> Export:
        model = modelfile.to_bytes(self._pipeline.model, with_sample)
        generation = self._pipeline.generation
        return Export(model, generation, f'"{generation}-{hashlib.sha256(model).hexdigest()[:32]}"')

    def _shared_export(self, known_etag: str | None) -> Export:
        export, started, generation = self._export, time.monotonic(), self._pipeline.generation
        # Scorers that poll share one export, so that making it takes a tenth of the time at most.
        may_be_stale = known_etag is not None and started < self._export_due
        is_current = self._exported_version == self._version
        if not (export and export.generation == generation and (is_current or may_be_stale)):
            export = self._export = self._new_export(with_sample=False)
            self._exported_version = self._version
            self._export_due = started + max(0.5, 10 * (time.monotonic() - started))
        return export

    def _find(self, name: str | None) -> Version:
        kept = self._versions.kept()
        if name is None:
            # Not across generations, where the model before may be the one that was just undone.
            found = [
                v
                for v in kept
                if v.generation == self._pipeline.generation and v.n_learned < self._version
            ]
            fault = "No version of this generation is older than the current model. Name one"
        else:
            found, fault = [v for v in kept if v.name == name], "There is no such version. Name one"
        if not found:
            raise InputError(f"{fault} of those that `csarf model list` shows.")
        roster = self._pipeline.roster
        if (owner := roster.id_in(found[-1].generation)) != roster.champion:
            whose = f"{owner!r}. Promote that model first" if owner else "one that has been deleted"
            raise InputError(
                f"That version isn't of the champion, {roster.champion!r}, but of {whose}."
            )
        return found[-1]

    def _roll_back(self, version: Version) -> Version:
        config = self._pipeline.config  # as last reloaded
        model = adopt(self._versions.load(version), config, f"Version {version.name}")
        self._save()
        self._keep()  # so that the rollback itself can be undone
        self._change(model=model, generation=self._pipeline.generation + 1)
        self._kept_hour = None
        log.warning(
            "Rolled back to version %s, as generation %d.", version.name, self._pipeline.generation
        )
        if challenger := self._pipeline.challenger:
            log.warning(
                "The challenger %r keeps what it has learned. If that includes wrong labels, "
                "correct them and give it a new id.",
                challenger.id,
            )
        return version

    def _change(self, **changes: object) -> None:
        """Either the change is on disk, or it didn't happen."""
        before = {name: getattr(self._pipeline, name) for name in changes}
        vars(self._pipeline).update(changes)
        try:
            self._save()
        except WaitReason:
            vars(self._pipeline).update(before)
            raise
        with contextlib.suppress(WaitReason):
            self._save()  # or falling back from a damaged checkpoint would undo it
