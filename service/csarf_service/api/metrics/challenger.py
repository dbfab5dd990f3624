"""The metrics of a challenger. Without one they have no series."""

from collections.abc import Callable, Iterator

from prometheus_client import Metric

from csarf.quality.metrics import Quality
from csarf_service.api.metrics.families import bounds_gauge, gauge
from csarf_service.core.challenger.stage import ChallengerReport

_FIGURES: dict[str, Callable[[Quality], float | None]] = {
    "average_precision": lambda quality: quality.average_precision,
    "recall": lambda quality: quality.recall.fraud,
    "precision": lambda quality: quality.precision.fraud,
    "f1": lambda quality: quality.f1.fraud,
    "mcc": lambda quality: quality.mcc,
    "savings": lambda quality: quality.money.savings if quality.money else None,
}
_VERDICTS = {"ahead": 1, "within_noise": 0, "behind": -1}


def collect(report: ChallengerReport | None) -> Iterator[Metric]:
    windows = report.windows if report else {}
    figures = {
        (name, model, window): read(getattr(comparison, model))
        for name, read in _FIGURES.items()
        for model in ("champion", "challenger")
        for window, comparison in windows.items()
    }
    about = "Each model's own figures, over the same rows."
    yield gauge("comparison", about, figures, "figure", "model", "window")
    graded = {
        (actual, window): count
        for window, comparison in windows.items()
        if (cells := comparison.champion.confusion)
        for actual, count in (("fraud", cells.tp + cells.fn), ("legit", cells.tn + cells.fp))
    }
    yield gauge("comparison_graded", "Rows in the comparison.", graded, "actual", "window")
    leads = {window: comparison.lead for window, comparison in windows.items()}
    yield gauge("challenger_lead", "Its average precision, less the champion's.", leads, "window")
    bounds = {window: comparison.lead_interval for window, comparison in windows.items()}
    yield bounds_gauge("challenger_lead_bounds", "The lead's 95% interval.", bounds)
    verdicts = {window: _VERDICTS.get(comparison.verdict) for window, comparison in windows.items()}
    about = "1 if it is ahead beyond noise, -1 if behind, and 0 if within noise."
    yield gauge("challenger_verdict", about, verdicts, "window")
    about = "Examples that the challenger has learned."
    yield gauge("challenger_version", about, report.model_version if report else {})
    about = "The ledger's rows that a new challenger has yet to go through."
    yield gauge("challenger_rows_to_catch_up", about, report.rows_to_catch_up if report else {})
