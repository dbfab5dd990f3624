"""Baselines, budgets, rules and segments as tables of text, for a terminal and for the page."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from csarf.evaluation.assessment import Assessment, fraud_figures
from csarf.evaluation.intervals import Interval
from csarf.evaluation.report.figures import UNDEFINED, fraction, percent
from csarf.quality.paired import Comparison

_FEW_FRAUDS = 100
_LONG_RUN = 2.5
_NOTABLE_RATIO = 1.5
_LONGEST_NAME = 60
_RIVALS = {"chance": "chance", "amount": "sorting by amount"}
_FIGURES = {
    "average_precision": "Average precision",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "fbeta": "F{beta:g}",
    "mcc": "MCC",
    "g_mean": "G-mean",
    "roc_auc": "ROC AUC",
    "money_recall": "Share of money caught",
}
_VERDICTS = {
    "ahead": "The challenger is ahead, beyond noise",
    "behind": "The challenger is behind, beyond noise",
    "within_noise": "The two are within noise of each other",
    "too_few_frauds": "The frauds are too few, or on too few entities, to tell the two apart",
    "too_many_ungraded": "Too many alerts have no label for a fair comparison",
}


class Finding(NamedTuple):
    text: str
    is_warning: bool


class TextTable(NamedTuple):
    model: str
    header: list[str]
    rows: list[list[str]]  # the first cell names the row
    findings: Sequence[Finding] = ()


class Summary(NamedTuple):
    title: str
    note: str
    tables: list[TextTable]  # one for each model


def summaries(assessments: Sequence[Assessment], is_wide: bool) -> Iterator[Summary]:
    """Unless `is_wide`, some columns are left out so that the tables fit a terminal."""
    first = assessments[0]
    if first.comparison:
        note = (
            f"Over the {first.comparison.champion.graded:,} graded rows that both scored once "
            "warmed up. Each has its own decisions here, without rules or a cap. All other "
            "figures are of what the champion would have served."
        )
        if not first.knows_entities:
            note += " With no column of cards, the interval may be too narrow."
        yield Summary("Champion and challenger", note, [_comparison(first, first.comparison)])
    note = "A baseline raises as many alerts as the model, among the rows with a label."
    if "amount" not in first.baselines:
        note += " Name an amount column to compare with sorting by amount."
    if not first.knows_entities:
        note += (
            " With no column of cards, the intervals allow only for frauds that cluster in time."
        )
    yield Summary("Beside plain baselines", note, list(map(_baselines, assessments)))
    tables = [_budgets(each, is_wide) for each in assessments]
    yield Summary("What an alert budget buys", _budgets_note(assessments), tables)
    if first.rules:
        note = (
            "The rows after the warm-up that each rule decided. Precision is the share of fraud "
            "among them, so for a rule that approves, lower is better."
        )
        yield Summary("Rules", note, list(map(_rules, assessments)))
    for column in first.segments:
        note = "The rows after the warm-up. With few frauds, a gap between segments may be luck."
        tables = [_segments(each, column, is_wide) for each in assessments]
        yield Summary(f"Quality by {printable(column)}", note, tables)


def cautions(assessments: Sequence[Assessment]) -> list[str]:
    """The findings that no reader should miss, each once."""
    found = (finding for assessment in assessments for finding in _findings(assessment))
    return list(dict.fromkeys(text for text, is_warning in found if is_warning))


def printable(text: str) -> str:
    r"""Users' text on one line, with nothing that a terminal would act on.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    shown = text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..."
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in shown)


def _comparison(assessment: Assessment, comparison: Comparison) -> TextTable:
    shadow, sides = assessment.run.shadow, (comparison.champion, comparison.challenger)
    assert shadow
    figures = list(map(fraud_figures, sides))
    lines = {
        title.format(beta=sides[0].beta or 1): [side[name] for side in figures]
        for name, title in _FIGURES.items()
        if name in figures[0]
    }
    if assessment.run.prices:
        lines["Savings"] = [side.money.savings if side.money else None for side in sides]
    rows = [["Id", shadow.champion_id, shadow.id, ""], ["Model", *(s.model for s in sides), ""]]
    for title, (old, new) in lines.items():
        change = UNDEFINED if old is None or new is None else f"{new - old:+.4f}"
        rows.append([title, fraction(old), fraction(new), change])
    before, after = (side.confusion.tp + side.confusion.fp for side in sides)
    rows.append(["Alerts", f"{before:,}", f"{after:,}", f"{after - before:+,}"])
    text = _VERDICTS[comparison.verdict]
    if comparison.lead_interval:
        low, high = comparison.lead_interval
        text += (
            f": the difference in average precision is {comparison.lead:+.4f} "
            f"(95% interval {low:+.4f} to {high:+.4f})"
        )
    findings = [Finding(f"{text}.", False)]
    if max(before, after) > _NOTABLE_RATIO * min(before, after):
        text = f"it raises {after:,} alerts to the champion's {before:,}"
        findings.append(
            Finding(f"That is of the ranking alone. Its decisions differ: {text}.", False)
        )
    header = ["", "Champion", "Challenger", "Difference"]
    return TextTable(assessment.run.name, header, rows, findings)


def _baselines(assessment: Assessment) -> TextTable:
    figures, rivals = fraud_figures(assessment.quality), assessment.baselines
    rows = [
        [
            title.format(beta=assessment.quality.beta or 1),
            fraction(figures[name]),
            _range(assessment.intervals[name], digits=4),
            *(fraction(rival.figures[name]) for rival in rivals.values()),
        ]
        for name, title in _FIGURES.items()
        if name in figures
    ]
    header = ["", "Model", "95% interval", "Chance", "By amount"][: len(rows[0])]
    return TextTable(assessment.run.name, header, rows, list(_findings(assessment)))


def _findings(assessment: Assessment) -> Iterator[Finding]:
    for name, rival in assessment.baselines.items():
        (low, high), is_ahead = rival.lead_interval, rival.is_clearly_beaten
        place = "clearly ahead of" if is_ahead else "not clearly ahead of"
        yield Finding(
            f"{assessment.run.name} is {'behind' if high < 0 else place} {_RIVALS[name]}: the "
            f"difference in average precision is {rival.lead:+.4f} "
            f"(95% interval {low:+.4f} to {high:+.4f}).",
            not is_ahead,
        )
    n_frauds = assessment.quality.confusion.tp + assessment.quality.confusion.fn
    if n_frauds < _FEW_FRAUDS:
        were = "fraud was" if n_frauds == 1 else "frauds were"
        yield Finding(f"Only {n_frauds} {were} graded, so go by the intervals.", True)
    if assessment.run_length >= _LONG_RUN:
        yield Finding(
            "Frauds come in clusters, in time or on one entity, so the intervals are wider than "
            "their number alone would make them.",
            False,
        )


def _budgets_note(assessments: Sequence[Assessment]) -> str:
    note = (
        "A budget is a share of the rows after the warm-up, with or without a label. Scores above "
        "the threshold are flagged. It was chosen with hindsight, so expect less of it on new rows."
    )
    if any(each.run.gives_probabilities for each in assessments):
        note += " To use one, set model.threshold in place of model.objective and any cap."
    if not all(each.run.gives_probabilities for each in assessments):
        note += " This model takes no threshold; csarf-calibrated and csarf-boosted do."
    if assessments[0].rules:
        note += " Rules keep their decisions, and their alerts come on top of the budget."
    if any(b.precision is None and b.alerts for each in assessments for b in each.budgets):
        note += " Precision is undefined where over a tenth of the alerts have no label."
    return note


def _budgets(assessment: Assessment, is_wide: bool) -> TextTable:
    rows = []
    for budget in assessment.budgets:
        row = {
            "Budget": percent(budget.budget),
            "Threshold": repr(budget.threshold),
            "Alerts": f"{budget.alerts:,}",
            "Recall": fraction(budget.recall),
            "95% interval": _range(budget.intervals["recall"]),
            "Precision": fraction(budget.precision),
        }
        if is_wide:
            row["95% interval "] = _range(budget.intervals["precision"])
        if budget.money_caught is not None:
            row["Money caught"] = f"{budget.money_caught:,.2f}"
            if is_wide:
                row["Share of money"] = fraction(budget.money_recall)
        rows.append(row)
    return _table(assessment, rows)


def _rules(assessment: Assessment) -> TextTable:
    rows = [
        {
            "Rule": printable(rule.name),
            "Decision": rule.decision,
            "Hits": f"{rule.hits:,}",
            "Graded": f"{rule.graded:,}",
            "Frauds": f"{rule.frauds:,}",
            "Precision": fraction(rule.precision),
            "95% interval": _range(rule.precision_interval),
        }
        for rule in assessment.rules
    ]
    return _table(assessment, rows)


def _segments(assessment: Assessment, column: str, is_wide: bool) -> TextTable:
    rows = []
    for segment in assessment.segments[column]:
        quality = segment.quality
        row = {
            "": printable(segment.name.text),
            "Rows": f"{segment.rows:,}",
            "Frauds": f"{quality.confusion.tp + quality.confusion.fn:,}",
            "Alerts": f"{segment.alerts:,}",
            "Recall": fraction(quality.recall.fraud),
            "95% interval": _range(segment.intervals["recall"]),
            "Precision": fraction(quality.precision.fraud),
            "95% interval ": _range(segment.intervals["precision"]),
            "Average precision": fraction(quality.average_precision),
        }
        if not is_wide:
            del row["Alerts"], row["95% interval "]
        elif quality.money:
            row["Money missed"] = f"{quality.money.fraud_missed:,.2f}"
        rows.append(row)
    return _table(assessment, rows)


def _table(assessment: Assessment, rows: Sequence[dict[str, str]]) -> TextTable:
    header = [name.strip() for name in rows[0]]
    return TextTable(assessment.run.name, header, [list(row.values()) for row in rows])


def _range(interval: Interval | None, digits: int = 2) -> str:
    """Rounded outwards, so that it never claims more than was found."""
    if interval is None:
        return UNDEFINED
    scale = 10**digits
    low, high = math.floor(interval[0] * scale + 1e-6), math.ceil(interval[1] * scale - 1e-6)
    return f"{low / scale:.{digits}f} to {high / scale:.{digits}f}"
