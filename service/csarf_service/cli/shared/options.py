"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from csarf_service import config
from csarf_service.config.values import parse_duration

DEFAULT_CONFIG = Path("csarf.toml")


def _seconds(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise BadParameter(f"{error}.") from None


column = functools.partial(Option, rich_help_panel="Columns of the file")
late = functools.partial(Option, rich_help_panel="Late labels")
duration = functools.partial(late, parser=_seconds, metavar="DURATION")
_columns = functools.partial(column, metavar="A,B")
_TIME_FORMAT = (
    "How times are written, if in doubt: excel, epoch, a pattern such as %d%m%Y, "
    "or a count of minutes, hours or days."
)
_ENTITIES = "Columns whose values are remembered, such as card,merchant,card+merchant."
_UNLABELLED = "The label that means that a row has none."
_KEEP = "Columns to use even if they look like ids, or give the label away."
_LABEL_DELAY = "Each label arrives this long after its transaction, such as 7d."
_LABEL_TIME = "The column that says when each label arrived; not a feature."
LABEL = column(help="The column that says which rows are fraud.")
FILE = Argument(help="A CSV, Parquet, Excel or JSON Lines file.", show_default=False)

File = Annotated[Path, FILE]
ConfigFile = Annotated[Path, Option("--config", help="The settings, as `csarf init` writes them.")]
Port = Annotated[int | None, Option(min=0, max=65_535, help="The HTTP port.", show_default="8000")]
Role = Annotated[config.Role, Option(help="Everything, one of several scorers, or their learner.")]
Rate = Annotated[float, Option(min=0, help="Transactions a second, or 0 for as fast as possible.")]
Force = Annotated[bool, Option("--force", help="Take it even if it looks like a list of labels.")]
Label = Annotated[str, LABEL]
TimeFormat = Annotated[str | None, column(metavar="FORMAT", help=_TIME_FORMAT)]
LabelDelay = Annotated[float | None, duration(help=_LABEL_DELAY)]
LabelTime = Annotated[str | None, late(metavar="COL", help=_LABEL_TIME)]


@dataclass(frozen=True)
class ColumnFlags:
    positive: Annotated[str | None, column(help="The label that means fraud, if not 1.")] = None
    unlabelled: Annotated[str | None, column(metavar="VALUE", help=_UNLABELLED)] = None
    id: Annotated[str | None, column(help="The id column; not a feature.")] = None
    time: Annotated[str | None, column(help="The time column; not a feature.")] = None
    amount: Annotated[str | None, column(help="The amount column.")] = None
    entities: Annotated[list[str] | None, _columns(help=_ENTITIES)] = None
    ignore: Annotated[list[str] | None, _columns(help="Columns to leave out.")] = None
    categorical: Annotated[list[str] | None, _columns(help="Numbers that are categories.")] = None
    keep: Annotated[list[str] | None, _columns(help=_KEEP)] = None
    time_format: TimeFormat = None


def typed_flags(context: Context) -> dict[str, Any]:
    """Those on the command line, by their parameters' names. One may equal its default."""
    return {
        name: value
        for name, value in context.params.items()
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE"
    }


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees a dataclass parameter as its fields, and the command gets them as one object."""
    signature = inspect.signature(command)
    given = signature.parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in given.items() if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(**{field: flags.pop(field) for field in fields[name]})
        command(**flags)

    flat = [p for name in given for p in fields.get(name, {name: given[name]}).values()]
    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    vars(run)["__signature__"] = signature.replace(parameters=flat)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
