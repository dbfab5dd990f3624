"""Everything that a worker writes to Kafka: its own outputs, and the spool's."""

import contextlib
import time
from operator import attrgetter

import msgspec

from csarf_service.config import Config
from csarf_service.core.messages import Outputs
from csarf_service.kafka.writer import Writer
from csarf_service.state.spool import SpoolReader
from csarf_service.waiting import WaitReason

_CONFIRM_SECONDS = 1


class ScorePublisher:
    def __init__(self, config: Config, writer: Writer) -> None:
        self._kafka, self._writer = config.kafka, writer
        self.spool, self._confirm_due = SpoolReader(config.state.directory), 0.0
        self._has_outputs_in_flight = False

    def send(self, outputs: Outputs) -> None:
        ids = list(map(attrgetter("id"), outputs.scores))
        scores, served = list(map(msgspec.json.encode, outputs.scores)), outputs.served
        self._writer.write(self._kafka.scores_topic, ids, scores)
        self._writer.write(self._kafka.served_topic, ids[: len(served)], served)
        self._writer.write_dead_letters(outputs.dead_letters)
        self._has_outputs_in_flight |= bool(ids or outputs.dead_letters)

    def keep_up(self) -> None:
        """Send on from the spool. Raises a WaitReason unless there is room for more."""
        if self.spool.has_unconfirmed and time.monotonic() >= self._confirm_due:
            self._drain_all()
        self._writer.keep_up()
        if self._has_outputs_in_flight and self._writer.is_drained:
            self._has_outputs_in_flight = False
        self._send_spooled()

    def drain(self) -> None:
        """Raises a WaitReason unless the broker has all outputs. The spool keeps its own."""
        if self._has_outputs_in_flight:
            self._drain_all()

    def empty_spool(self, seconds: float = 5) -> None:
        """Send and delete the files that have ended, or raise a WaitReason."""
        deadline = time.monotonic() + seconds
        while not self.spool.is_on_last_file:
            if time.monotonic() > deadline:
                raise WaitReason("undelivered_outputs", "REST scores are still waiting for Kafka.")
            self._send_spooled()
            self._writer.keep_up()
        self._drain_all()

    def finish(self, seconds: float = 5) -> None:
        """What is left in the spool after this time waits for the next start."""
        deadline = time.monotonic() + seconds
        try:
            while self._send_spooled() and time.monotonic() < deadline:
                self._writer.keep_up()
            self._drain_all()
        except WaitReason:
            if self._has_outputs_in_flight:
                raise

    def _drain_all(self) -> None:
        self._writer.drain()
        self._has_outputs_in_flight = False
        if self.spool.has_unconfirmed:
            with contextlib.suppress(OSError):  # they would only be sent again
                self.spool.confirm()
            self._confirm_due = time.monotonic() + _CONFIRM_SECONDS

    def _send_spooled(self) -> bool:
        ids: list[str] = []
        scores, served = list[bytes](), list[tuple[str, bytes]]()
        for answers in self.spool.read():
            ids += answers.ids
            scores += answers.scores
            served += zip(answers.ids, answers.served, strict=False)
        self._writer.write(self._kafka.served_topic, [k for k, _ in served], [v for _, v in served])
        self._writer.write(self._kafka.scores_topic, ids, scores)
        return bool(ids)
