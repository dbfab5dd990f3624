"""The parent's handle on the worker's process."""

import asyncio
import contextlib
import itertools
import logging
import signal
import threading
import time
from concurrent.futures import Future, InvalidStateError
from typing import Any

from csarf.errors import InputError
from csarf.profiles.changes import Page
from csarf_service.core.enrich import new_replica
from csarf_service.waiting import WorkerFailed
from csarf_service.worker.channel import Channel
from csarf_service.worker.commands import Command, Reply, Request, Start, Stop
from csarf_service.worker.report import Heartbeat, Report
from csarf_service.worker.spawn import spawn

STOP_SECONDS = 15
STALLED_AFTER_SECONDS = 60

log = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(self, start: Start) -> None:
        self._name = "scorer" if start.role == "scorer" else "learner"
        self.replica = new_replica(start.config)  # of the worker's profiles
        self._report: Report | None = None
        self._reported_at = time.monotonic()
        self._refusal: InputError | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._process, ours = spawn("csarf_service.worker")  # it stops when told, after the API
        self._channel = Channel(ours)
        self._channel.send(start)
        self._listener = threading.Thread(target=self._listen, name="worker", daemon=True)
        self._listener.start()

    @property
    def has_reported(self) -> bool:
        return self._report is not None

    @property
    def report(self) -> Report:
        assert self._report, "wait for has_reported"
        return self._report

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    @property
    def silent_seconds(self) -> float:
        """Since its last report, or other sign of progress."""
        return time.monotonic() - self._reported_at

    @property
    def is_healthy(self) -> bool:
        return self.is_running and self.silent_seconds < STALLED_AFTER_SECONDS

    async def ask(self, command: Command) -> Any:
        """Raises the InputError or WaitReason for which the worker didn't do it."""
        number = next(self._numbers)
        reply = self._waiting[number] = Future()
        try:
            # On a thread, since a worker that is frozen lets the socket fill.
            await asyncio.to_thread(self._channel.send, Request(number, command))
            result = await asyncio.wait_for(asyncio.wrap_future(reply), STALLED_AFTER_SECONDS)
        except TimeoutError:
            raise WorkerFailed(f"The {self._name} hasn't answered. It may yet do it.") from None
        except OSError:
            raise WorkerFailed(f"The {self._name} has ended.") from None
        finally:
            del self._waiting[number]
        if isinstance(result, Exception):
            raise result
        return result

    def stop(self) -> None:
        """Let it write a last checkpoint. Raises whatever made it stop earlier."""
        has_failed = not self.is_running
        if self._report:
            with contextlib.suppress(OSError):
                self._channel.send(Stop())
            self._listener.join(STOP_SECONDS)
            if self.is_running:
                log.error("The %s didn't stop within %d seconds.", self._name, STOP_SECONDS)
        if self.is_running or not self._report:
            self._process.kill()
        status = self._process.wait()
        if self._refusal:
            raise self._refusal
        if has_failed or (self._report and status):
            raise WorkerFailed(f"The {self._name} {_ending(status)}.")

    def _listen(self) -> None:
        with contextlib.suppress(EOFError):
            while True:
                match message := self._channel.receive():
                    case Report(view, status):
                        view = view or (self._report.view if self._report else None)
                        self._report, self._reported_at = Report(view, status), time.monotonic()
                    case Page() if self.replica:
                        self.replica.apply(message)
                        self._reported_at = time.monotonic()
                    case Heartbeat():
                        self._reported_at = time.monotonic()
                    case Reply(number, result):
                        with contextlib.suppress(KeyError, InvalidStateError):  # it gave up
                            self._waiting[number].set_result(result)
                    case InputError():
                        self._refusal = message
                    case logging.LogRecord():
                        logging.getLogger(message.name).handle(message)
        for reply in list(self._waiting.values()):
            with contextlib.suppress(InvalidStateError):
                reply.set_result(WorkerFailed(f"The {self._name} has ended. It may have done it."))


def _ending(status: int) -> str:
    names = {-number: number.name for number in signal.Signals}
    return f"was killed by {names[status]}" if status in names else f"ended with status {status}"
