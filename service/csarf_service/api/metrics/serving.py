"""The metrics of every instance."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client import Metric

from csarf.decisions.policy import DECISIONS
from csarf_service.api.backend import Backend
from csarf_service.api.metrics.families import counter, each, gauge, histogram
from csarf_service.config import Schema
from csarf_service.core.counts import Histogram, Traffic
from csarf_service.core.decide import is_warming_up
from csarf_service.core.messages import Fault, SkipReason
from csarf_service.waiting import Cause
from csarf_service.worker.report import ModelView, ProfileStatus, Report, Status


def collect(backend: Backend, report: Report) -> Iterator[Metric]:
    view, status = report
    yield gauge("role", "1 for this instance's role.", {backend.role: 1}, "role")
    if view:
        yield from _model(view)
    yield from _kafka(status)
    yield from _profiles(status.profiles or ProfileStatus(0, 0, None))
    sources = {"kafka": status.counts.traffic, "rest": backend.pipeline.counts.traffic}
    yield from _traffic(sources, backend.config.fields)
    yield counter("served_dropped", "Damaged files in the spool.", status.n_lost_from_spool)
    yield gauge("spool_bytes", "REST scores on disk, on their way to Kafka.", backend.spool.n_bytes)


def _model(view: ModelView) -> Iterator[Metric]:
    snapshot, generation = view.model
    yield gauge("model_version", "Examples that the model has learned.", sum(snapshot.n_learned))
    yield gauge("model_generation", "Rollbacks and promotions so far.", generation)
    yield gauge("warming_up", "1 until it has seen enough.", is_warming_up(*snapshot.n_learned))


def _profiles(status: ProfileStatus) -> Iterator[Metric]:
    age = status.confirmed_at and time.time() - status.confirmed_at
    yield gauge("entities", "Cards, merchants and the like that have a profile.", status.n_entities)
    yield gauge("profiles_age_seconds", "Time since the profiles were the learner's latest.", age)


def _kafka(status: Status) -> Iterator[Metric]:
    counts, cause = status.counts, status.wait_reason and status.wait_reason.cause
    waiting = each(Cause, {cause: 1})
    yield counter("consumed", "Records read from Kafka.", counts.consumed)
    yield counter("dead_letters", "Records refused.", each(Fault, counts.dead_letters), "reason")
    skipped = each(SkipReason, counts.skipped)
    yield counter("skipped_records", "Change events that carry no row.", skipped, "reason")
    yield counter("lost_records", "Records deleted before they were read.", status.losses.records)
    yield counter(
        "replaced_partitions", "Partitions found recreated or truncated.", status.losses.partitions
    )
    yield gauge("consumer_lag", "Records not read yet.", status.lag, "topic")
    yield gauge("waiting", "1 while the work on Kafka waits for this cause.", waiting, "cause")


def _traffic(sources: Mapping[str, Traffic], schema: Schema) -> Iterator[Metric]:
    decisions: dict[tuple[str, str], int] = {}
    absent: dict[tuple[str, str], int] = {}
    for source, traffic in sources.items():
        decisions |= {
            (source, name): int(n) for name, n in zip(DECISIONS, traffic.decisions, strict=True)
        }
        names, counts = (
            schema.features + schema.entity_fields,
            [*traffic.absent, *traffic.absent_entities],
        )
        absent |= {(source, name): int(n) for name, n in zip(names, counts, strict=True)}
        if schema.time:  # without it the clock stands still, so nothing fades or matures
            absent[source, schema.time] = traffic.absent_times
    unknown = {source: traffic.unknown_fields for source, traffic in sources.items()}
    scores: dict[tuple[str, ...], Histogram] = {
        (source,): traffic.scores for source, traffic in sources.items()
    }
    yield histogram("score", "Scores served.", scores, "source")
    yield counter("decisions", "Transactions scored.", decisions, "source", "decision")
    yield counter("absent_fields", "Features without a value.", absent, "source", "feature")
    yield counter("unknown_fields", "Fields outside the schema.", unknown, "source")
