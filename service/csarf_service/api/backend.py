"""What the routes work with."""

import asyncio
import contextlib
import itertools
import logging
import time
import uuid
from collections.abc import Iterator, Sequence

import msgspec

from csarf.errors import InputError
from csarf_service.api.access import Access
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
        self._arriving: dict[bool, tuple[list[bytes], list[bytes | Exception]]] = {}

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
        """Requests that arrive together make one batch, which costs little more than one does."""
        bodies, replies = self._arriving.setdefault(record, ([], []))
        if not record and self.config.model.max_alert_rate:  # or trials would share the cap
            bodies, replies = [], []
        bodies.append(body)
        at = len(bodies) - 1
        await asyncio.sleep(0)
        if not replies:  # the first to wake answers for all
            if self._arriving.get(record, (None,))[0] is bodies:
                del self._arriving[record]
            batch, errors = self.decode(bodies)
            try:
                scores: Iterator[bytes | Exception] = iter(
                    self.score(batch, record) if batch.size else ()
                )
            except WaitReason as refusal:  # or the next to wake would count them all again
                scores = itertools.repeat(refusal)
            replies += [errors.get(n) or next(scores) for n in range(len(bodies))]
        if isinstance(reply := replies[at], Exception):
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
