"""Metrics of input drift, which only a learner has. Their labels are names from the schema."""

from collections.abc import Iterator

from prometheus_client import Metric

from csarf_service.api.backend import Backend
from csarf_service.api.metrics.families import gauge
from csarf_service.worker.report import Report


def collect(backend: Backend, report: Report) -> Iterator[Metric]:
    if not (drift := report.view and report.view.drift):
        return
    severities = {
        (f.name, "profile" if f.is_derived else "message"): f.severity for f in drift.features
    }
    yield gauge("input_drift_ready", "1 once there is a reference to compare with.", drift.is_ready)
    yield gauge(
        "input_drift",
        "How far a feature has moved; 1 is an alarm.",
        severities,
        "feature",
        "origin",
    )
    yield gauge(
        "score_drift", "How far the scores have moved; 1 is an alarm.", drift.score.severity
    )
