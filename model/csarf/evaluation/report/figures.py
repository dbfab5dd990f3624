"""The quality figures as lines of text, the same on a terminal and on the page."""

from collections.abc import Sequence

import numpy as np

from csarf.decisions.money import Money
from csarf.engine.layout import FRAUD, UNLABELLED
from csarf.evaluation.run import Run
from csarf.quality.metrics import Quality, hides_precision

UNDEFINED = "undefined"
_MONEY_MISSED = "Fraud money missed"

Sections = dict[str, dict[str, list[str]]]  # heading -> figure -> a cell for each model


def side_by_side(qualities: Sequence[Quality]) -> Sections:
    """The figures that matter most when fraud is rare come first."""
    has_ungraded = any(quality.ungraded_alerts for quality in qualities)
    each = [_sections(quality, has_ungraded) for quality in qualities]
    return {
        heading: {name: [model[heading][name] for model in each] for name in figures}
        for heading, figures in each[0].items()
    }


def cost_of_delay(late: Quality, instant: Quality) -> dict[str, list[str]]:
    """For each figure: with instant labels, with late ones, and the change."""
    before, after = _headlines(instant), _headlines(late)
    lines = {}
    for name, old in before.items():
        new = after[name]
        if old is not None or new is not None:
            digits = 2 if name == _MONEY_MISSED else 4
            cells = [UNDEFINED if value is None else f"{value:,.{digits}f}" for value in (old, new)]
            change = UNDEFINED if old is None or new is None else f"{new - old:+,.{digits}f}"
            lines[name] = [*cells, change]
    return lines


def what_was_graded(run: Run) -> str:
    labels = run.labels[run.warmup :]
    graded, frauds = np.count_nonzero(labels != UNLABELLED), np.count_nonzero(labels == FRAUD)
    text = f"Graded {graded:,} of {len(run.labels):,} rows"
    if run.warmup:
        text += f", after a warm-up of {run.warmup:,}"
    text += f". Frauds among them: {frauds:,} ({percent(frauds / graded)})."
    if unlabelled := np.count_nonzero(run.labels == UNLABELLED) - run.n_repeats:
        text += f" Rows without a label, scored but neither graded nor learned: {unlabelled:,}."
    if hides_precision(run.graded().confusion(), run.ungraded_alerts()):
        text += " Over a tenth of the alerts are among them, so precision is only a range."
    if run.n_repeats:
        text += f" Rows that repeat an id, which counts once: {run.n_repeats:,}."
    return text


def percent(share: float) -> str:
    """Three significant digits, since a rate of fraud or alerts may be far under 1%."""
    return np.format_float_positional(100 * share, 3, fractional=False, trim="-") + "%"


def _headlines(quality: Quality) -> dict[str, float | None]:
    return {
        "Average precision": quality.average_precision,
        "Fraud precision": quality.precision.fraud,
        "Fraud recall": quality.recall.fraud,
        "Fraud F1": quality.f1.fraud,
        "MCC": quality.mcc,
        _MONEY_MISSED: quality.money.fraud_missed if quality.money else None,
        "Savings": quality.money.savings if quality.money else None,
    }


def _sections(quality: Quality, has_ungraded: bool) -> dict[str, dict[str, str]]:
    by_class = {"Precision": quality.precision, "Recall": quality.recall, "F1": quality.f1}
    if quality.fbeta:
        by_class[f"F{quality.beta:g}"] = quality.fbeta

    def of_class(key: str) -> dict[str, str]:
        return {name: fraction(getattr(figure, key)) for name, figure in by_class.items()}

    return {
        "Fraud": of_class("fraud"),
        **({"Alerts without a label": _ungraded(quality)} if has_ungraded else {}),
        "Overall": {
            "Average precision": fraction(quality.average_precision),
            "MCC": fraction(quality.mcc),
            "G-mean": fraction(quality.g_mean),
            "ROC AUC": fraction(quality.roc_auc),
        },
        **({"Money": _money(quality.money)} if quality.money else {}),
        "Confusion": {
            "Frauds caught": f"{quality.confusion.tp:,}",
            "Frauds missed": f"{quality.confusion.fn:,}",
            "False alerts": f"{quality.confusion.fp:,}",
            "Legit approved": f"{quality.confusion.tn:,}",
        },
        "Legit": of_class("legit"),
        "Macro mean": of_class("macro"),
        "Weighted mean": of_class("weighted"),
    }


def _ungraded(quality: Quality) -> dict[str, str]:
    low, high = quality.precision_bounds or (None, None)
    return {
        "Ungraded alerts": f"{quality.ungraded_alerts:,}",
        "Precision, at least": fraction(low),
        "Precision, at most": fraction(high),
    }


def _money(money: Money) -> dict[str, str]:
    sums = {
        "Fraud caught": money.fraud_caught,
        "Fraud missed": money.fraud_missed,
        "Review costs": money.review_costs,
        "False block costs": money.false_block_costs,
    }
    lines = {name: f"{total:,.2f}" for name, total in sums.items() if total is not None}
    return lines if money.review_costs is None else lines | {"Savings": fraction(money.savings)}


def fraction(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.4f}"
