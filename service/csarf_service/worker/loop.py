"""The worker's loop: a step of its job, a wait when something is in the way, and a report."""

import logging
import queue
import time
from collections.abc import Callable

from csarf.errors import InputError
from csarf.profiles.changes import Cursor
from csarf_service.core.forget import Forgotten
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import Reload, Reply, Request, RollBack, SetPaused, Stop
from csarf_service.worker.learner import LearnerJob
from csarf_service.worker.report import Report
from csarf_service.worker.scorer import ScorerJob

# After a WaitReason, a job's step can be called again. `new_view` is None if nothing has changed.
Job = LearnerJob | ScorerJob

_RETRY_SECONDS = 0.5
_REPORT_SECONDS = 0.1, 0.7  # at least, and at most
_ROWS_FOR_THE_API = 4096  # a request may wait while one page is applied

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, job: Job, send: Callable[[object], None]) -> None:
        self._job, self._send = job, send
        self._wait_reason: WaitReason | None = None
        self._report_due, self._cursor = 0.0, Cursor()

    def run(self, inbox: "queue.Queue[Request | Stop]") -> None:
        while True:
            self._step()
            # Only after a step, so that by the first report "latest" has its offsets saved.
            if self._wait_reason or time.monotonic() >= self._report_due:
                self._report()
            if self._wait_reason and inbox.empty():
                time.sleep(_RETRY_SECONDS)
            for _ in range(inbox.qsize()):
                request = inbox.get()
                if isinstance(request, Stop):
                    return self._finish()
                self._answer(request)

    def _step(self) -> None:
        before, self._wait_reason = self._wait_reason, None
        try:
            self._job.step()
        except WaitReason as wait_reason:
            self._wait_reason = WaitReason(*wait_reason.args)  # without its traceback's frames
            if not before or before.cause != wait_reason.cause:
                log.error("%s waits. %s", self._job.title, wait_reason.detail)
        if before and not self._wait_reason:
            log.info("%s resumes.", self._job.title)

    def _answer(self, request: Request) -> None:
        try:
            result = self._job.obey(request.command)
        except (InputError, WaitReason) as refusal:
            result = refusal
        if isinstance(request.command, Reload | RollBack | SetPaused) or isinstance(
            result, Forgotten
        ):
            self._report()  # whoever asked must find it done
        self._send(Reply(request.number, result))

    def _report(self) -> None:
        started = time.monotonic()
        report = Report(self._job.new_view(), self._job.status(self._wait_reason))
        # Before the report, so that whoever has a model has its profiles.
        while page := self._job.changed_profiles(self._cursor, _ROWS_FOR_THE_API):
            self._send(page)
            self._cursor = page.cursor
            if page.ends_pass:
                break
        self._send(report)
        # A larger model is copied less often, so that copies take 4% of the time. To stay
        # fresh they may take up to half, but no more, or the work would hardly move.
        seconds = time.monotonic() - started
        pause = min(max(25 * seconds, _REPORT_SECONDS[0]), _REPORT_SECONDS[1])
        self._report_due = started + max(pause, 2 * seconds)

    def _finish(self) -> None:
        try:
            self._job.finish()
        except WaitReason as wait_reason:
            log.warning("The next start repeats some work. %s", wait_reason.detail)
