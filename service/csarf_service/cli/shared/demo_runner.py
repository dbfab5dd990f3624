"""The demo's two background jobs: feeding the service, and saying how it is doing."""

import collections
import json
import shlex
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from rich.live import Live
from rich.text import Text

from csarf_service.config import Kafka
from csarf_service.kafka.embedded import MAX_UNREAD_BYTES
from csarf_service.logs import stderr
from csarf_service.offline import sender
from csarf_service.offline.sources import Message
from csarf_service.server import Service
from csarf_service.worker.report import Report

_RECORD_OVERHEAD_BYTES = 100  # in a batch of its own
_LOG_SECONDS = 10  # between status lines, where one line can't be redrawn

_WELCOME = """
csarf is learning from Kafka at {broker}. Stop it with Ctrl-C.

  Status    {url}/
  API docs  {url}/docs
  Quality   {url}/v1/quality
  Metrics   {url}/metrics

Score a transaction:

  curl {url}/v1/score -H 'Content-Type: application/json' -d {body}
"""


class DemoRunner:
    def __init__(self, service: Service, kafka: Kafka, n_rows: int | None) -> None:
        self._service, self._kafka, self._n_rows = service, kafka, n_rows
        self._threads = ThreadPoolExecutor(2)
        self._jobs: list[Future[object]] = []

    def __enter__(self) -> "DemoRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._service.stop()
        for job in self._jobs:
            job.result()

    def start(
        self, messages: Iterator[Message], rate: float, example: Mapping[str, object]
    ) -> None:
        body, broker = shlex.quote(json.dumps(example)), self._kafka.bootstrap_servers
        print(_WELCOME.format(url=self._service.url, broker=broker, body=body), flush=True)
        feed = sender.paced(self._held_back(messages), rate)
        self._jobs += (
            self._threads.submit(sender.send, self._kafka, feed),
            self._threads.submit(self._tell),
        )
        for job in self._jobs:
            job.add_done_callback(self._stop_after_failure)

    def _stop_after_failure(self, job: Future[object]) -> None:
        if job.exception():
            self._service.stop()

    def _held_back(self, messages: Iterator[Message]) -> Iterator[Message]:
        """Never so far ahead of the learner that the embedded broker would drop records."""
        unread: collections.deque[int] = collections.deque()
        unread_bytes = n_read = 0
        for message in messages:
            unread.append(len(message.key) + len(message.value) + _RECORD_OVERHEAD_BYTES)
            unread_bytes += unread[-1]
            while unread_bytes > MAX_UNREAD_BYTES and not self._service.is_stopping:
                time.sleep(0.005)
                n_new = min(
                    self._service.worker.report.status.counts.consumed - n_read, len(unread) - 1
                )
                unread_bytes -= sum(unread.popleft() for _ in range(n_new))
                n_read += n_new
            if self._service.is_stopping:
                return
            yield message

    def _tell(self) -> None:
        logged, logged_at = "", 0.0
        with Live(console=stderr, auto_refresh=False) as live:
            while not self._service.is_stopping:
                line = _status_line(self._service.worker.report, self._n_rows)
                if stderr.is_terminal:
                    live.update(Text(line, no_wrap=True, overflow="ellipsis"), refresh=True)
                elif line != logged and time.monotonic() > logged_at + _LOG_SECONDS:
                    stderr.print(line, soft_wrap=True)
                    logged, logged_at = line, time.monotonic()
                time.sleep(0.25)


def _status_line(report: Report, n_rows: int | None) -> str:
    assert report.view
    assert report.view.quality
    quality, counts = report.view.quality["recent"], report.status.counts
    figures = {
        "recall": quality.recall.fraud,
        "precision": quality.precision.fraud,
        "F1": quality.f1.fraud,
        "MCC": quality.mcc,
    }
    share = f" ({counts.traffic.decisions.sum() * 100 // n_rows}%)" if n_rows else ""
    parts = [
        f"{name} {'-' if value is None else f'{value:.2f}'}" for name, value in figures.items()
    ]
    return "  ".join([f"learned {counts.learned:,}{share}", *parts, f"drifts {counts.drifts}"])
