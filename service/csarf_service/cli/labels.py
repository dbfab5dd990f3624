"""`csarf labels`"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import polars as pl
from typer import Option

from csarf.engine.layout import FRAUD
from csarf.errors import InputError
from csarf.inputs.labels import same
from csarf.tables import Layout
from csarf.tables.label_list import LabelColumns, read_label_list
from csarf.tables.names import listing, quote
from csarf_service.cli.shared import options, tables
from csarf_service.cli.shared.options import column
from csarf_service.config import Config, load_config
from csarf_service.offline import sender, sources
from csarf_service.offline.labels import Selection, select, to_messages

_SOURCE = "Who gave these labels: one of labels.sources."
_ALL_FRAUD = "Every row is a fraud, so no label column is needed."
_LABEL_TIME = "When each label became known, not the payment's time. Without it, the stream's time."
_FORMATTED_NUMBER = r"^\d{1,3}(?:[,.' \u{a0}\u{202f}]\d{3})+(?:[.,]00?)?$|^\d+[.,]00?$"


@dataclass(frozen=True)
class LabelFlags:
    id: Annotated[str | None, column(help="The transactions' ids, if not schema.id.")] = None
    label: Annotated[str | None, column(help="The labels, if not schema.label.")] = None
    positive: Annotated[str | None, column(help="The file's own word for fraud.")] = None
    negative: Annotated[str | None, column(help="Its word for legitimate.")] = None
    unlabelled: Annotated[str | None, column(help="Its word for no label yet.")] = None
    label_time: Annotated[str | None, column(metavar="COL", help=_LABEL_TIME)] = None
    time_format: options.TimeFormat = None


@options.with_flag_groups
def labels(
    file: options.File,
    flags: LabelFlags,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    source: Annotated[str | None, Option(metavar="NAME", help=_SOURCE)] = None,
    all_fraud: Annotated[bool, Option("--all-fraud", help=_ALL_FRAUD)] = False,
) -> None:
    """Send a file of ids and labels, such as chargebacks, to the labels topic."""
    settings = load_config(config)
    _check_config(settings, config, source, flags)
    columns = LabelColumns(flags.id, flags.label, flags.label_time, all_fraud)
    rows = select(read_label_list(file, _layout(settings, flags), columns))
    if rows.chosen.is_empty():
        raise InputError(f"{file}: no row has both an id and a label, so nothing was sent.")
    tables.print_warnings(_warnings(rows, settings, source, flags))

    sender.send(settings.kafka, to_messages(rows.chosen, settings.fields, source))
    n_sent, n_frauds = len(rows.chosen), int((rows.chosen["label"] == FRAUD).sum())
    print(
        f"Sent {n_sent:,} label{'s' * (n_sent != 1)} to {settings.kafka.labels_topic!r}: "
        f"{n_frauds:,} fraud and {n_sent - n_frauds:,} legitimate, "
        + (f"from the source {source!r}." if source else "with no source.")
    )
    for title, skipped in [
        ("Rows without an id", rows.without_id),
        ("Rows without a label", rows.without_label),
        ("Duplicate rows", rows.duplicates),
        ("Contrary rows, overruled by a later one", rows.contrary),
    ]:
        if len(skipped):
            print(f"  {title}: {len(skipped):,} skipped, such as data row {_first(skipped)}.")


def _check_config(settings: Config, path: Path, source: str | None, flags: LabelFlags) -> None:
    if not settings.labels:
        raise InputError(
            f"{path} has no [labels], so the service doesn't read the labels topic. Add that "
            'section, with missing = "ignore" if both classes get labels, or missing = "legit" and '
            "unverified if only frauds do. Then restart the service: labels can match the "
            "transactions that it scores from then on."
        )
    if (known := settings.label_sources) and source not in known:
        fault = (
            "A label without a source ranks last" if source is None else "That source is unknown"
        )
        raise InputError(f"{fault}. Give --source as one of labels.sources: {listing(known)}.")
    if flags.label_time and not settings.fields.time:
        raise InputError("--label-time needs schema.time. Without it, labels go by their arrival.")
    if flags.time_format and not flags.label_time:
        raise InputError("--time-format needs --label-time, the column that it is for.")


def _layout(settings: Config, flags: LabelFlags) -> Layout:
    layout = sources.layout_of(settings.fields, None, flags.time_format)
    if flags.positive or flags.negative:
        if not (flags.positive and flags.negative) or same(flags.positive, flags.negative):
            raise InputError("Give both --positive and --negative, as two different values.")
        layout = replace(layout, positive=flags.positive, negative=flags.negative, unlabelled=None)
    if flags.unlabelled:
        classes = layout.positive or "1", layout.negative or "0"
        if any(same(flags.unlabelled, value) for value in classes):
            raise InputError("--unlabelled must differ from the values for fraud and legitimate.")
        layout = replace(layout, unlabelled=flags.unlabelled)
    return layout


def _warnings(
    rows: Selection, settings: Config, source: str | None, flags: LabelFlags
) -> Iterator[str]:
    if source and not settings.label_sources:
        yield "The config has no labels.sources, so the service ignores --source."
    if len(rows.contrary) and not flags.label_time:
        yield (
            f"Some ids have both labels, as in data row {_first(rows.contrary)}. The one lower in "
            "the file counts, unless --label-time says which is the later."
        )
    if len(formatted := rows.chosen.filter(pl.col("id").str.contains(_FORMATTED_NUMBER))):
        yield (
            f"Ids such as {quote(formatted['id'][0])} look like formatted numbers. They are sent "
            "as they stand, and match only transactions whose ids are spelt the same."
        )


def _first(rows: pl.DataFrame) -> str:
    return f"{rows['row'].sort()[0]:,}"
