"""Metrics of the rules."""

from collections.abc import Iterator

from prometheus_client import Metric

from csarf_service.api.backend import Backend
from csarf_service.api.metrics.families import counter, gauge
from csarf_service.api.rules import figures, own_hits
from csarf_service.worker.report import Report


def collect(backend: Backend, report: Report) -> Iterator[Metric]:
    counted = own_hits(backend, report)
    hits = {rule.name: counted[rule.name] for rule in backend.config.rules}
    yield counter("rule_hits", "Transactions that a rule decided.", hits, "rule")
    if backend.role != "scorer":
        shares = {rule.name: rule.precision for rule in figures(backend, report)}
        yield gauge("rule_precision", "Frauds among a rule's graded transactions.", shares, "rule")
