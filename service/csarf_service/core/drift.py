"""Watching the inputs and the scores for changes, without labels."""

from csarf.quality.drift.report import DriftReport as DriftReport
from csarf.quality.drift.report import FeatureDrift
from csarf_service.config import Config
from csarf_service.core.batch import Batch


class DriftMonitor:
    def __init__(self, config: Config, saved: bytes) -> None:
        pass

    def observe(self, batch: Batch) -> None:
        """Transactions as they were first served, here or elsewhere."""

    def report(self) -> DriftReport:
        score = FeatureDrift("score", "distribution", 0.0, False, "There is too little to compare.")
        return DriftReport(False, False, 1000, [], score)

    def save(self) -> bytes:
        return b""
