"""Checks on --label-delay and --label-time, which several commands take."""

from pathlib import Path

from csarf.errors import InputError
from csarf.tables import Table
from csarf.tables.coverage import LabelCoverage
from csarf_service.config import Config, Labels
from csarf_service.offline.lateness import check_delay


def given_flag(delay: float | None, column: str | None) -> str | None:
    """The flag that makes labels late, if there is one."""
    if column is None:
        return None if delay is None else "--label-delay"
    if delay is not None:
        raise InputError("--label-delay and --label-time both say when labels arrive. Choose one.")
    if not column:
        raise InputError("--label-time needs the name of a column.")
    return "--label-time"


def require_for_entities(delay: float | None, column: str | None) -> None:
    if not given_flag(delay, column):
        raise InputError(
            "Entities need --label-delay or --label-time. Profiles count a card's known frauds, so "
            "with instant labels the model would lean on labels that it won't have in service, and "
            "its figures would be too good. Give how long yours take, such as --label-delay 7d, or "
            "--label-delay 0s if they really are instant."
        )


def check_config(flag: str, delay: float | None, config: Config, path: Path) -> None:
    if not config.labels:
        raise InputError(f"{flag} needs [labels] in {path}, or the service won't read the labels.")
    check_delay(delay, config.labels, "labels.maturity")


def fit_to_file(
    table: Table, config: Config, flag: str | None, delay: float | None
) -> tuple[str | None, float | None]:
    """The flag and the delay with which to play a file that was opened by a config's schema."""
    layout = table.layout
    if not layout.label or (flag and not layout.time):
        needer, role = (flag, "time") if layout.label else ("The model", "label")
        raise InputError(f"{needer} needs a {role} column in {table.path}, named by schema.{role}.")
    if not flag and layout.time and config.labels and config.labels.missing == "legit":
        return "--label-delay", 0  # so that recent rows wait for their chargebacks
    return flag, delay


def check_coverage(
    file: Path, coverage: LabelCoverage, flag: str | None, labels: Labels | None
) -> None:
    """Refuse a replay from which the service would grade and learn frauds alone."""
    if not coverage.is_skewed_to_fraud:
        return
    if labels and (flag if labels.missing == "legit" else coverage.n_legit):
        return
    raise InputError(
        f'{file}: {coverage}. If a row without a label is legitimate, set missing = "legit" '
        "under [labels], and give --label-time or --label-delay."
    )
