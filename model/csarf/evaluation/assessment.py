"""All that `csarf evaluate` says of a run: intervals, baselines, budgets, rules and segments."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.decisions.policy import APPROVE
from csarf.engine.layout import FRAUD, UNLABELLED, Indices
from csarf.evaluation.baselines import Baseline, baseline
from csarf.evaluation.budgets import Budget, budgets
from csarf.evaluation.comparison import compare_with_shadow
from csarf.evaluation.intervals import N_ENTITY_GROUPS, Estimate, Groups, Interval, Resampler
from csarf.evaluation.run import Run
from csarf.evaluation.segments import SegmentName, split
from csarf.quality.metrics import ByClass, Confusion, Quality, hides_precision, ratio
from csarf.quality.paired import Comparison


@dataclass(frozen=True)
class Segment:
    name: SegmentName
    rows: int  # those without a label too
    alerts: int
    quality: Quality
    intervals: dict[str, Interval | None]


@dataclass(frozen=True)
class RuleOutcome:
    """Of the rows that a rule decided. Its precision is the share of fraud among them."""

    name: str
    decision: str
    hits: int
    graded: int
    frauds: int
    precision: float | None
    precision_interval: Interval | None


@dataclass(frozen=True)
class Assessment:
    run: Run
    quality: Quality
    intervals: dict[str, Interval | None]  # of the fraud class's figures
    run_length: float  # how many frauds tend to come together
    knows_entities: bool
    baselines: dict[str, Baseline]  # "chance", and "amount" if there is one
    budgets: list[Budget]
    rules: list[RuleOutcome]
    segments: dict[str, list[Segment]]  # by column
    comparison: Comparison | None = None  # with the run's challenger

    def as_json(self) -> dict[str, Any]:
        challenger = None
        if (shadow := self.run.shadow) and self.comparison:
            challenger = {"id": shadow.id, "champion_id": shadow.champion_id}
            challenger |= dataclasses.asdict(self.comparison)
        return dataclasses.asdict(self.quality) | {
            "challenger": challenger,
            "intervals": self.intervals,
            "baselines": {
                name: rival.figures
                | {
                    "intervals": rival.intervals,
                    "lead": rival.lead,
                    "lead_interval": rival.lead_interval,
                    "clearly_beaten": rival.is_clearly_beaten,
                }
                for name, rival in self.baselines.items()
            },
            "budgets": list(map(dataclasses.asdict, self.budgets)),
            "rules": list(map(dataclasses.asdict, self.rules)),
            "segments": {
                column: [
                    {
                        "value": None if segment.name.kind == "missing" else segment.name.text,
                        "kind": segment.name.kind,
                        "rows": segment.rows,
                        "alerts": segment.alerts,
                        **dataclasses.asdict(segment.quality),
                        "intervals": segment.intervals,
                    }
                    for segment in segments
                ]
                for column, segments in self.segments.items()
            },
        }


def assess(
    run: Run,
    beta: float | None = None,
    entities: Sequence[NDArray[np.uint32]] = (),
    segments: Mapping[str, pl.Series] | None = None,
    seed: int = 1,
) -> Assessment:
    """The run must have graded both classes.

    `entities` and `segments` have a value for each of its rows, from `csarf.tables.values`.
    """
    counted = run.counted_rows()
    traffic, groups = run.take(counted), [_groups(digests[counted]) for digests in entities]
    quality, resampler = traffic.quality(beta), _resampler(traffic, groups, seed)
    estimates = _estimates(traffic, resampler, beta)
    rivals = {"chance": np.broadcast_to(0.0, quality.graded)}
    if traffic.amounts is not None:
        rivals["amount"] = traffic.amounts[traffic.labels != UNLABELLED]
    n_alerts = quality.confusion.tp + quality.confusion.fp
    return Assessment(
        run=run,
        quality=quality,
        intervals=_intervals(quality, estimates, resampler),
        run_length=resampler.run_length,
        knows_entities=bool(entities),
        baselines={
            name: baseline(resampler, scores, n_alerts, estimates["average_precision"], beta)
            for name, scores in rivals.items()
        },
        budgets=budgets(traffic, resampler),
        rules=_rules(traffic, resampler),
        segments={
            column: _segments(traffic, values[counted], groups, beta, seed)
            for column, values in (segments or {}).items()
        },
        comparison=compare_with_shadow(traffic, groups, beta) if run.shadow else None,
    )


def fraud_figures(quality: Quality) -> dict[str, float | None]:
    """Those that have intervals, under the intervals' names."""
    figures = {
        "average_precision": quality.average_precision,
        "roc_auc": quality.roc_auc,
        "precision": quality.precision.fraud,
        "recall": quality.recall.fraud,
        "f1": quality.f1.fraud,
        **({"fbeta": quality.fbeta.fraud} if quality.fbeta else {}),
        "mcc": quality.mcc,
        "g_mean": quality.g_mean,
    }
    if money := quality.money:
        figures["money_recall"] = ratio(money.fraud_caught, money.fraud_caught + money.fraud_missed)
    return figures


def _groups(digests: NDArray[np.uint32]) -> Groups:
    """Entities are dealt out as they first appear, so how they are spelt changes nothing."""
    frame = pl.DataFrame({"digest": digests}).with_row_index()
    first = pl.col("index").first().over("digest")
    # Rows without an entity have nothing in common.
    places = pl.when(pl.col("digest") == 0).then("index").otherwise(first).rank("dense")
    return frame.select((places % N_ENTITY_GROUPS).cast(pl.UInt8)).to_series().to_numpy()


def _resampler(
    traffic: Run, groups: Sequence[Groups], seed: int, rows: Indices | None = None
) -> Resampler:
    known = traffic.labels != UNLABELLED
    amounts = None if traffic.amounts is None else traffic.amounts[known]
    is_fraud, places = traffic.labels[known] == FRAUD, None if rows is None else rows[known]
    return Resampler(is_fraud, amounts, [g[known] for g in groups], seed, places)


def _estimates(traffic: Run, resampler: Resampler, beta: float | None) -> dict[str, Estimate]:
    graded = traffic.graded()
    has_both = graded.is_fraud.any() and not graded.is_fraud.all()
    ranking = resampler.ranking(graded.scores) if has_both else {}
    return ranking | resampler.decisions(graded.is_flagged, beta)


def _intervals(
    quality: Quality, estimates: dict[str, Estimate], resampler: Resampler
) -> dict[str, Interval | None]:
    return {
        name: None if value is None else resampler.interval(estimates[name])
        for name, value in fraud_figures(quality).items()
    }


def _rules(traffic: Run, resampler: Resampler) -> list[RuleOutcome]:
    outcomes, known = [], traffic.labels != UNLABELLED
    is_fraud = traffic.labels[known] == FRAUD
    for place, (name, decision) in enumerate(traffic.rule_decisions.items(), 1):
        is_hit = np.asarray(traffic.rules == place)
        n_hits, confusion = int(np.count_nonzero(is_hit)), Confusion.of(is_fraud, is_hit[known])
        n_graded, precision, interval = confusion.tp + confusion.fp, None, None
        if n_graded and not hides_precision(confusion, n_hits - n_graded):
            precision = confusion.tp / n_graded
            interval = resampler.interval(resampler.decisions(is_hit[known])["precision"])
        outcomes.append(
            RuleOutcome(name, decision, n_hits, n_graded, confusion.tp, precision, interval)
        )
    return outcomes


def _segments(
    traffic: Run, values: pl.Series, groups: Sequence[Groups], beta: float | None, seed: int
) -> list[Segment]:
    (names, places), segments = split(values), []
    for place, name in enumerate(names):
        rows = np.flatnonzero(places == place)
        part = traffic.take(rows)
        quality = part.quality(beta)
        resampler = _resampler(part, [g[rows] for g in groups], seed, rows)
        n_frauds = quality.confusion.tp + quality.confusion.fn
        if n_frauds in (0, quality.graded):  # with nothing to tell apart, 0 or 1 would mislead
            blank = ByClass(None, None, None, None)
            quality = dataclasses.replace(
                quality, average_precision=None, f1=blank, fbeta=quality.fbeta and blank
            )
        intervals = _intervals(quality, _estimates(part, resampler, beta), resampler)
        n_alerts = int(np.count_nonzero(part.decisions != APPROVE))
        segments.append(Segment(name, len(rows), n_alerts, quality, intervals))
    return segments
