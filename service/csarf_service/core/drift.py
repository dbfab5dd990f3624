"""Watching the inputs and the scores for changes, without labels."""

from typing import NamedTuple

from csarf_service.config import Config
from csarf_service.core.batch import Batch


class DriftReport(NamedTuple):
    pass


class DriftMonitor:
    def __init__(self, config: Config, saved: bytes) -> None:
        pass

    def observe(self, batch: Batch) -> None:
        """Transactions as they were first served, here or elsewhere."""

    def report(self) -> DriftReport:
        return DriftReport()

    def save(self) -> bytes:
        return b""
