"""What the routes work with."""

import time
import uuid
from collections.abc import Sequence
from typing import Any, Protocol

from csarf_service.config import Config, Role
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.served import encode_served
from csarf_service.core.messages import Score, Transaction
from csarf_service.core.scoring import Scorer
from csarf_service.kafka.label_publisher import LabelPublisher
from csarf_service.kafka.recorder import Recorder
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Command
from csarf_service.worker.report import ModelView, Report


class Worker(Protocol):
    @property
    def report(self) -> Report: ...

    @property
    def is_healthy(self) -> bool: ...

    async def ask(self, command: Command) -> Any: ...


class Backend:
    def __init__(self, config: Config, role: Role, worker: Worker, recorder: Recorder) -> None:
        self.config, self.role, self.worker, self.recorder = config, role, worker, recorder
        self.decoder, self.scorer = Decoder(config.fields), Scorer(config)
        self.label_publisher = LabelPublisher(config.kafka) if config.labels else None
        self._tells_learner = config.labels is not None or role != "all"

    @property
    def view(self) -> ModelView:
        if view := self.worker.report.view:
            return view
        raise WaitReason("no_model", "This scorer has no model yet.")

    def decode(self, body: bytes) -> Transaction:
        transaction = self.decoder.transaction(body, time.time(), may_have_label=False)
        transaction.id = transaction.id or str(uuid.uuid4())
        return transaction

    def score(self, transactions: Sequence[Transaction], record: bool) -> list[Score]:
        scores = self.scorer.score(self.view.edition, transactions, record)
        if record:
            served = (
                encode_served(self.config.fields, transactions, scores)
                if self._tells_learner
                else ()
            )
            self.recorder.record(scores, served)
        return scores
