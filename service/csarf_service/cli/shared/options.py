"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from csarf_service import config
from csarf_service.config.values import parse_duration

_COLUMNS = "Columns of the file"
LATE_LABELS = "Late labels"


def seconds(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise BadParameter(f"{error}.") from None


File = Annotated[Path, Argument(help="A CSV, Parquet or JSON Lines file.", show_default=False)]
ConfigFile = Annotated[Path, Option("--config", help="The settings, as `csarf init` writes them.")]
Port = Annotated[int | None, Option(min=0, max=65_535, help="The HTTP port.", show_default="8000")]
Role = Annotated[
    config.Role, Option(help="Everything, or one of several scorers, or their learner.")
]
Rate = Annotated[float, Option(min=0, help="Transactions a second, or 0 for as fast as possible.")]

LABEL = Option(help="The column that says which rows are fraud.", rich_help_panel=_COLUMNS)
Label = Annotated[str, LABEL]
Positive = Annotated[
    str | None,
    Option(help="The label that means fraud, unless it is true or 1.", rich_help_panel=_COLUMNS),
]
Id = Annotated[
    str | None, Option("--id", help="The id column; not a feature.", rich_help_panel=_COLUMNS)
]
Time = Annotated[
    str | None, Option(help="The time column; not a feature.", rich_help_panel=_COLUMNS)
]
TimeFormat = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="How times are written, if in doubt: excel, epoch, or a pattern such as %d%m%Y.",
        rich_help_panel=_COLUMNS,
    ),
]
Amount = Annotated[str | None, Option(help="The amount column.", rich_help_panel=_COLUMNS)]
Ignore = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns to leave out.", rich_help_panel=_COLUMNS)
]
Keep = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="Columns to use even if they look like ids, or give the label away.",
        rich_help_panel=_COLUMNS,
    ),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Columns whose numbers are categories.", rich_help_panel=_COLUMNS),
]

LabelDelay = Annotated[
    float | None,
    Option(
        parser=seconds,
        metavar="DURATION",
        help="Each label arrives this long after its transaction, such as 7d.",
        rich_help_panel=LATE_LABELS,
    ),
]
LabelTime = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="The column that says when each label arrived; not a feature.",
        rich_help_panel=LATE_LABELS,
    ),
]

DEFAULT_CONFIG = Path("csarf.toml")
