"""Prometheus's view of the service. Every label value comes from the code or the config."""

import time
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.registry import Collector

from csarf import __version__
from csarf_service.api.backend import Backend
from csarf_service.api.metrics import challenger, drift, learning, processes, rules, serving
from csarf_service.api.metrics.families import counter, gauge
from csarf_service.worker.report import ScorerStatus


class ServiceCollector(Collector):
    """Reads one report a scrape, so that the figures agree with each other."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        view, status = report = self._backend.worker.report
        yield gauge("build_info", "1, with the release of csarf.", {__version__: 1}, "version")
        for part in (serving, rules, drift):
            yield from part.collect(self._backend, report)
        if isinstance(status.job, ScorerStatus):
            confirmed_at, n_refused = status.job
            age = confirmed_at and time.time() - confirmed_at
            yield gauge("model_age_seconds", "Time since the model was the learner's latest.", age)
            yield counter("refused_models", "Models that were damaged or didn't fit.", n_refused)
        elif view:
            yield from learning.collect(view, status.counts, status.job)
            yield from challenger.collect(view.challenger)
            n_evicted = status.profiles.n_evicted if status.profiles else 0
            yield counter("evicted_entities", "Profiles dropped to make room.", n_evicted)
        yield from processes.collect(status.pid)
