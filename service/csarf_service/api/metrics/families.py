"""Shorthand for Prometheus's metric families."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from csarf_service.core.counts import Histogram

# One number, or numbers by their label values: one value, or a tuple of them.
Samples = float | None | Mapping[Any, float | None]


def histogram(
    name: str, about: str, samples: Mapping[tuple[str, ...], Histogram], *labels: str
) -> Metric:
    family = HistogramMetricFamily(f"csarf_{name}", about, labels=labels)
    for key, sample in samples.items():
        bounds, totals = [*map(str, sample.bounds), "+Inf"], sample.counts.cumsum().tolist()
        family.add_metric(key, list(zip(bounds, totals, strict=True)), sample.total)
    return family


def each(kinds: Any, counts: Mapping[Any, int]) -> dict[str, int]:
    """Every value of a Literal, since rate() misses what a series had counted when first seen."""
    return {kind: counts.get(kind, 0) for kind in get_args(kinds)}


def gauge(name: str, about: str, samples: Samples, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"csarf_{name}", about, labels=labels), samples)


def counter(name: str, about: str, samples: Samples, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"csarf_{name}", about, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for key, value in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
        family.add_metric(
            [key] if isinstance(key, str) else key, math.nan if value is None else value
        )
    return family


def bounds_gauge(name: str, about: str, intervals: Mapping[str, Sequence[float] | None]) -> Metric:
    """The two ends of each window's interval."""
    ends = {
        (bound, window): interval[at] if interval else None
        for window, interval in intervals.items()
        for at, bound in enumerate(("low", "high"))
    }
    return gauge(name, about, ends, "bound", "window")
