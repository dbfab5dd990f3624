"""What the routes work with."""

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import Sequence
from functools import partial

import msgspec

from csarf.errors import InputError
from csarf_service.api.access import Access
from csarf_service.api.groups import Replies, RequestGroups
from csarf_service.config import Config, Role
from csarf_service.config.reloading import ConfigSource, Reloaded
from csarf_service.core.batch import Batch
from csarf_service.core.decode.columns import Decoded
from csarf_service.core.decode.served import encode_served
from csarf_service.core.encode import encode_scores
from csarf_service.core.pipeline import Pipeline
from csarf_service.kafka.label_publisher import LabelPublisher
from csarf_service.state.spool import Answers, SpoolWriter
from csarf_service.waiting import WaitReason, WorkerFailed
from csarf_service.worker.commands import Reload
from csarf_service.worker.config_reader import reread
from csarf_service.worker.process import WorkerProcess
from csarf_service.worker.report import ModelView

log = logging.getLogger(__name__)


class Backend:
    def __init__(
        self, config: Config, role: Role, worker: WorkerProcess, source: ConfigSource | None = None
    ) -> None:
        self.config, self.role, self.worker = config, role, worker
        self.pipeline, self.spool = Pipeline(config, worker.replica), SpoolWriter(config.state)
        self.label_publisher = LabelPublisher(config.kafka) if config.labels else None
        self.access = Access(config.http)
        self.reloads = 0  # that succeeded
        self._source, self._reloading = source, asyncio.Lock()
        self._undoing: asyncio.Task[None] | None = None  # the loop holds a task only weakly
        self.tells_learner = config.labels is not None or role != "all"
        self._groups = {
            record: RequestGroups(partial(self._score_group, record)) for record in (True, False)
        }

    @property
    def view(self) -> ModelView:
        if view := self.worker.report.view:
            return view
        raise WaitReason("no_model", "This scorer has no model yet.")

    async def reload(self) -> Reloaded:
        """Both processes take the new settings, or neither does. The log says which."""
        try:
            async with self._reloading:
                reloaded = await self._reload()
        except (InputError, WorkerFailed) as error:
            log.error("The reload changed nothing. %s", error)
            raise
        log.info("Reloaded the config. Changed: %s.", ", ".join(reloaded.changed) or "nothing")
        if reloaded.needs_restart:
            log.warning("These changes need a restart: %s.", ", ".join(reloaded.needs_restart))
        return reloaded

    async def _reload(self) -> Reloaded:
        if not self._source:
            raise InputError("The demo has no config file to reload. `csarf serve` has one.")
        reloaded = await reread(self._source, self.config)
        try:
            await self.worker.ask(Reload(reloaded.config))  # first, since it may refuse
        except WorkerFailed:
            self._undoing = asyncio.create_task(self._undo_reload())
            raise WorkerFailed("The worker doesn't answer, so it keeps its settings.") from None
        self.pipeline.reconfigure(reloaded.config)
        self.access.set_keys(reloaded.config.http)
        self.config = reloaded.config
        self.reloads += 1
        return reloaded

    async def _undo_reload(self) -> None:
        """A worker that wakes does what it was asked, in order, and so ends as it was."""
        with contextlib.suppress(WorkerFailed):
            await self.worker.ask(Reload(self.config))

    def decode(self, bodies: Sequence[bytes]) -> Decoded:
        decode, arrivals = self.pipeline.decoder.transactions, [time.time()] * len(bodies)
        return decode(bodies, arrivals, lambda _: str(uuid.uuid4()), is_request=True)

    async def score_one(self, body: bytes, record: bool) -> bytes:
        if record or not self.config.model.max_alert_rate:
            return await self._groups[record].join(body)
        (reply,) = self._score_group(record, [body])  # alone, or trials would share the cap
        if isinstance(reply, Exception):
            raise reply
        return reply

    def score(self, batch: Batch, record: bool) -> list[bytes]:
        """Each transaction's score record, which is in the spool before anyone has seen it."""
        if record:
            self.spool.require_room()
        batch = self.pipeline.serve(self.view.model, batch, record)
        scores = list(map(msgspec.json.encode, encode_scores(batch)))
        if record and scores:
            served = encode_served(self.config.fields, batch) if self.tells_learner else []
            self.spool.append(Answers(batch.ids.tolist(), scores, served))
        return scores

    def _score_group(self, record: bool, bodies: list[bytes]) -> Replies:
        batch, errors = self.decode(bodies)
        try:
            scores: Replies = self.score(batch, record) if batch.size else []
        except WaitReason as refusal:  # an invalid request still gets its own error
            scores = [refusal] * batch.size
        in_order = iter(scores)
        return [errors.get(at) or next(in_order) for at in range(len(bodies))]
