"""Metrics of the rules."""

from collections.abc import Iterator

from prometheus_client import Metric

from csarf_service.api.backend import Backend
from csarf_service.worker.report import Report


def collect(backend: Backend, report: Report) -> Iterator[Metric]:
    yield from ()
