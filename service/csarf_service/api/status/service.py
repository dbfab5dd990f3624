"""What the page must know whatever its key: whether the worker is moving, and how labels work.

It needs no key, like `/metrics` and `/openapi.json`, and holds no transaction's values.
"""

import time
from typing import Any

from csarf_service.api.backend import Backend
from csarf_service.api.insight import STALE_AFTER_SECONDS
from csarf_service.core.counts import Histogram

_QUICK_SECONDS, _QUICK_SHARE, _ENOUGH_LABELS = 10, 0.9, 500


def describe_service(backend: Backend) -> dict[str, Any]:
    config, status = backend.config, backend.worker.report.status
    schema, silent_seconds = config.fields, backend.worker.silent_seconds
    legit, fraud = (0, 1) if schema.positive is None else schema.classes.values
    labels = config.labels and {
        "id_field": schema.id,
        "label_field": schema.label,
        "fraud": fraud,
        "legit": legit,
        "sources": config.labels.sources,
        "maturity_seconds": config.labels.maturity,
        "quick_seconds": _quick_seconds(status.counts.label_delays),
    }
    return {
        "time": time.time(),
        "is_scorer": backend.role == "scorer",
        "silent_seconds": silent_seconds,
        "is_stale": silent_seconds > STALE_AFTER_SECONDS,
        "wait": status.wait_reason and status.wait_reason.cause,
        "lag": sum(status.lag.values()),
        "amount": schema.amount,
        "features": schema.features,
        "entities": schema.entities,
        "labels": labels,
    }


def _quick_seconds(delays: Histogram) -> int:
    """Where nearly all labels come within seconds, a younger alert needs no analyst yet."""
    n_all, n_quick = delays.counts.sum(), delays.counts[:-1][delays.bounds <= _QUICK_SECONDS].sum()
    return _QUICK_SECONDS if n_all >= _ENOUGH_LABELS and n_quick >= _QUICK_SHARE * n_all else 0
