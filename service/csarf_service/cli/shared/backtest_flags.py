"""The flags of `csarf evaluate` that stand for the service's settings."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from csarf.decisions.policy import SAVINGS
from csarf.errors import InputError
from csarf.forest.catalog import CALIBRATED_NAMES, DEFAULT_NAME, NAMES, parameters_of
from csarf.forest.parameters import OBJECTIVES
from csarf.tables import Layout
from csarf.tables.coverage import LabelCoverage
from csarf_service.cli.shared import late_labels, options
from csarf_service.config import Config, Labels
from csarf_service.config.sections import MOST_RECENT_IDS
from csarf_service.config.template import schema_of
from csarf_service.config.values import DAY
from csarf_service.offline.lateness import check_delay

_HIGHEST_COST = 1e15
_money = partial(Option, rich_help_panel="Money", metavar="COST")
_HELP = {
    "model": f"One of {', '.join(NAMES)}. Repeat it to compare several.",
    "objective": f"What the threshold is chosen for: {', '.join(OBJECTIVES)} or {SAVINGS}.",
    "rate": "Flag at most this share of rows, such as 0.005.",
    "block": "Of blocking a good customer. Without it, nothing is blocked.",
}
_MODEL = Option(metavar="NAME", help=_HELP["model"], show_default=DEFAULT_NAME)
_MATURITY = options.duration(help="How long a row waits for its label.", show_default="30d")
_MISSING = options.late(help="What becomes of a row with no label by then.", show_default="ignore")


@dataclass(frozen=True)
class BacktestFlags:
    model: Annotated[list[str] | None, _MODEL] = None
    seed: Annotated[int, Option(help="The same seed gives the same results.")] = 1
    objective: Annotated[str | None, Option(help=_HELP["objective"], show_default="f1")] = None
    max_alert_rate: Annotated[float | None, _money(metavar="SHARE", help=_HELP["rate"])] = None
    review_cost: Annotated[float | None, _money(help="Of reviewing one alert.")] = None
    false_block: Annotated[float | None, _money(help=_HELP["block"])] = None
    label_delay: options.LabelDelay = None
    label_time: options.LabelTime = None
    maturity: Annotated[float | None, _MATURITY] = None
    missing: Annotated[Literal["ignore", "legit"] | None, _MISSING] = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.model or [DEFAULT_NAME]))

    @property
    def labels(self) -> Labels | None:
        """None for labels that come with their transactions."""
        if not late_labels.given_flag(self.label_delay, self.label_time):
            return None
        labels = Labels(missing=self.missing or "ignore", unverified=())
        return labels.model_copy(update={"maturity": self.maturity or labels.maturity})

    def check(self, columns: options.ColumnFlags) -> None:
        """Refuse a flag that would be ignored, before the file is read."""
        for name in self.names:
            parameters_of(name, seed=self.seed)
        self._check_objective()
        self._check_money(columns.amount)
        self._check_labels(columns.time)
        if columns.entities and columns.time:
            late_labels.require_for_entities(self.label_delay, self.label_time)

    def check_coverage(self, file: Path, coverage: LabelCoverage) -> None:
        """Refuse to let a default decide which labels count, when the figures hang on it."""
        labels = self.labels
        if coverage.is_skewed_to_fraud and self.missing != "legit":
            advice = "Add --missing legit, so that a row without a label counts as legitimate"
            if not labels:
                advice += ", with --time and --label-delay or --label-time"
            if not coverage.n_legit:
                raise InputError(f"{file}: {coverage}, and grading needs both classes. {advice}.")
            if not self.missing:
                raise InputError(f"{file}: {coverage}. {advice}; --missing ignore leaves it out.")
        if labels and not self.maturity:
            waited = labels.kept_seconds if labels.missing == "legit" else labels.maturity
            if coverage.longest_delay > waited:
                days = math.ceil(coverage.longest_delay / DAY)
                raise InputError(
                    f"{file}: labels come up to {days:,} days late, and those past "
                    f"{waited / DAY:g} days would be lost. Add --maturity {days}d to wait for "
                    f"them, or --maturity {labels.maturity / DAY:g}d to go without."
                )

    def configs(self, layout: Layout) -> list[Config]:
        """One for each model. Unlike the service's, they take nothing from the environment."""
        costs = {"review": self.review_cost, "false_block": self.false_block}
        shared = {
            "schema": schema_of(layout),
            "labels": self.labels,
            "state": {"dedupe_ids": MOST_RECENT_IDS if layout.id else 0},
            "costs": None if self.review_cost is None else costs,
        }
        models = [
            {
                "name": name,
                "seed": self.seed,
                "objective": self.objective if name in CALIBRATED_NAMES else None,
                "max_alert_rate": self.max_alert_rate,
            }
            for name in self.names
        ]
        return [Config.model_validate(shared | {"model": model}) for model in models]

    def _check_objective(self) -> None:
        if self.objective not in (None, *OBJECTIVES, SAVINGS):
            raise InputError(
                f"--objective must be {', '.join(OBJECTIVES)} or {SAVINGS}, got {self.objective!r}."
            )
        if self.objective is not None and set(self.names).isdisjoint(CALIBRATED_NAMES):
            raise InputError(
                f"--objective would be ignored by {', '.join(self.names)}. "
                f"Add --model {DEFAULT_NAME}."
            )
        if self.max_alert_rate is not None and not 0.000001 <= self.max_alert_rate <= 1:
            raise InputError(
                f"--max-alert-rate must be from 0.000001 to 1, got {self.max_alert_rate:g}. "
                "It is a share: 0.005 flags at most 0.5%."
            )

    def _check_money(self, amount: str | None) -> None:
        for flag, cost in ("--review-cost", self.review_cost), ("--false-block", self.false_block):
            if cost is not None and not 0 <= cost <= _HIGHEST_COST:
                raise InputError(f"{flag} must be from 0 to {_HIGHEST_COST:g}, got {cost:g}.")
        if self.objective == SAVINGS and (not amount or self.review_cost is None):
            raise InputError("--objective savings needs --amount and --review-cost.")
        if self.review_cost is not None and not amount:
            raise InputError("--review-cost needs --amount, the column of amounts.")
        if self.false_block is not None and self.objective != SAVINGS:
            raise InputError("--false-block would be ignored: only --objective savings blocks.")

    def _check_labels(self, time: str | None) -> None:
        if self.maturity == 0:
            raise InputError("--maturity must be longer than 0.")
        if labels := self.labels:
            if not time:
                flag = late_labels.given_flag(self.label_delay, self.label_time)
                raise InputError(f"{flag} needs --time, the column of the transactions' times.")
            check_delay(self.label_delay, labels, "--maturity")
        elif self.maturity or self.missing:
            flag = "--maturity" if self.maturity else "--missing"
            raise InputError(f"{flag} would be ignored without --label-delay or --label-time.")
