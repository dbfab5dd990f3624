"""The learner's real job on a real broker, stepped by the test, which saves starting a process."""

import contextlib
import time

from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state.ledger_store import LedgerStore, Manifest
from csarf_service.waiting import WaitReason
from csarf_service.worker.commands import ExportModel, Start
from csarf_service.worker.learner import LearnerJob
from tests.service.samples import records
from tests.waiting import eventually

PATIENCE_SECONDS = 90


class Learner:
    """To crash it, step it no more: it does nothing by itself."""

    def __init__(self, config, take_over=False):
        config.state.directory.mkdir(exist_ok=True)
        self.job, self.wait_reason = LearnerJob.on_kafka(Start(config, "all", take_over)), None
        self.obey, self._view = self.job.obey, None

    @property
    def status(self):
        return self.job.status(self.wait_reason)

    @property
    def view(self):
        self._view = self.job.new_view() or self._view
        return self._view

    @property
    def graded(self):
        return self.view.quality["all"].graded

    @property
    def model(self):
        return self.obey(ExportModel(None)).model

    def step(self):
        self.wait_reason = None
        try:
            self.job.step()
        except WaitReason as wait_reason:
            self.wait_reason = wait_reason
            time.sleep(0.05)

    def stop(self):
        """On a busy machine, the broker can miss the job's short timeouts."""

        def has_finished():
            with contextlib.suppress(WaitReason):
                self.job.finish()
                return True

        eventually(has_finished, PATIENCE_SECONDS)

    def until(self, check):
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.step()
        while not check():
            assert time.monotonic() < deadline, (self.graded, self.status)
            self.step()
        return self

    def until_graded(self, count):
        self.until(lambda: self.graded >= count and not any(self.status.lag.values()))
        assert self.graded == count
        return self

    def until_waiting(self, cause):
        self.until(lambda: self.wait_reason and self.wait_reason.cause == cause)
        return self.wait_reason.detail


def unbroken(config, messages):
    """The core after these messages, with no broker, disk or crash in between."""
    store = config.labels and LedgerStore(
        None, config.fields.kinds, config.labels.row_limit, Manifest()
    )
    pipeline = LearningPipeline(config, store=store)
    pipeline.process(records(messages, topic=config.kafka.transactions_topic))
    return pipeline
