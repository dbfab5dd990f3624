"""docs/metrics.md, from what a learner and a scorer serve at /metrics."""

import re
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.parser import text_string_to_metric_families

_INTRODUCTION = """\
# Metrics

Each instance serves these at `/metrics`, for [the dashboard and alerts](monitoring.md). A name that
ends in `_total` is a counter, which starts at zero in each process. The rest are gauges, unless
marked as histograms. An undefined gauge is NaN, never 0. Labels are in braces, and these recur:

- `window` is `recent` (the last `quality.recent` graded transactions) or `all`. Both survive a
  restart.
- `origin` is `message` or `profile`.
- `actual` and `predicted` are `fraud` or `legit`.
- `source` is `kafka` or `rest`.
"""
_EVERYWHERE = """\
## On every instance

A request with `?record=false` counts only in the durations. In a broker outage, the lag stands
still. The spool reaches about 4 MB even when all is sent, and the scores after the damage in one of
its files never reach Kafka. Linux also has the standard `process_*` metrics, whose CPU and memory
include the worker process.
"""
_SCORERS = "## On scorers\n"
_LEARNER = "## On the learner\n"
# The learner's metrics go under the first heading whose pattern is in their names.
_TOPICS = {
    "recall|precision|f1|mcc|confusion|csarf_(un|re)?graded|amount|alert_costs|savings": """\
### Quality

When over a tenth of alerts are ungraded, precision, F1 and MCC are NaN. Money needs
`schema.amount`, and costs and savings need `[costs]`. A corrected label changes the gauges, but not
`csarf_graded_total`.
""",
    "label|pending|expired|evicted$|sample|suspended|time|clock": """\
### Late labels

[The guide](labels.md) explains the outcomes and states. At maturity, a transaction is learned as
`legit`, left `unverified` or `ignored`, and a label that found none is an `unmatched_label`.
""",
    "input_drift|score_drift": """\
### Input drift

[A severity](drift.md) that can't be judged yet is 0.
""",
    "challenger|comparison": """\
### Challenger

These need [a challenger](challenger.md), and are taken before rules and the cap. The verdict is NaN
with too few frauds, or too many ungraded alerts.
""",
    "": "### Model and state\n",
}
# Their values are in the introduction, or depend on the deployment.
_BY_NAME_ALONE = {"window", "actual", "predicted", "source"}
_BY_NAME_ALONE |= {"feature", "origin", "role", "route", "rule", "status", "topic", "version"}


def page(of_learner: str, of_scorer: str) -> Iterator[str]:
    learner, scorer = _lines(of_learner), _lines(of_scorer)
    yield _INTRODUCTION
    yield from [_EVERYWHERE, *(line for name, line in learner.items() if name in scorer), ""]
    yield from [_SCORERS, *(line for name, line in scorer.items() if name not in learner), ""]
    yield _LEARNER
    left = {name: line for name, line in learner.items() if name not in scorer}
    for pattern, heading in _TOPICS.items():
        yield from [heading, *(left.pop(n) for n in list(left) if re.search(pattern, n)), ""]


def _lines(exposition: str) -> dict[str, str]:
    families = text_string_to_metric_families(exposition)
    return {family.name: _line(family) for family in families if family.name.startswith("csarf_")}


def _line(family: Metric) -> str:
    assert family.samples, f"{family.name} has no series here, so its labels would be left out"
    values: dict[str, set[str]] = {}
    for sample in family.samples:
        for label in sample.labels.keys() - {"le"}:
            values.setdefault(label, set()).add(sample.labels[label])
    labels = ",".join(
        label if label in _BY_NAME_ALONE else f"{label}={'|'.join(sorted(values[label]))}"
        for label in sorted(values)
    )
    name = family.name + "_total" * (family.type == "counter") + f"{{{labels}}}" * bool(labels)
    return f"- `{name}`{' (histogram)' * (family.type == 'histogram')}: {family.documentation}"
