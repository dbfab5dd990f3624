"""A schema for a topic's sample, by the same inference as for a file."""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from csarf.errors import InputError
from csarf.inputs.labels import same, spelling, truth
from csarf.profiles.names import JOIN
from csarf.tables import Layout, Table
from csarf.tables.id_columns import NEARLY_ALL
from csarf.tables.limits import check_width
from csarf.tables.names import find, require
from csarf_service.cli.shared import tables, topic_roles
from csarf_service.cli.shared.options import ColumnFlags
from csarf_service.cli.shared.proposal import AMOUNT
from csarf_service.core.decode import debezium, forms, values
from csarf_service.core.decode.sampling import Sample
from csarf_service.core.messages import InvalidMessage

_NO_LABEL = "(no label)"


class TopicLayout(NamedTuple):
    table: Table  # its file is gone, and only its layout is of use
    paths: dict[str, str]
    id_from_key: bool
    is_labelled: bool  # nearly every message brings its label


def infer(
    sample: Sample, keys: Sequence[str], label: str | None, flags: ColumnFlags
) -> TopicLayout:
    """`keys` are the ids that the records' keys hold, if any."""
    names = topic_roles.short_names(_paths_in(sample))
    columns = {name: [row.get(path) for row in sample.rows] for path, name in names.items()}
    flags = _with_short_names(flags, names)
    if label:
        label = require(_short_name(label, names), list(columns), "--label")
    flags, label = _with_guesses(sample, keys, columns, flags, label)
    _refuse_base64_decimals(sample, columns, flags)
    if flags.time:
        time = require(flags.time, list(columns), "--time")
        columns[time] = [_iso_time(time, cell) for cell in columns[time]]
    labels = _labels_in(columns[label], flags.unlabelled) if label else []
    classes = list({spelling(value): value for value in labels}.values())
    if len(classes) > 1 and label:
        table = _infer_table(columns, label, flags)
    else:
        table = _infer_without_labels(columns, label, classes, flags)
    layout = table.layout
    used = {layout.id, layout.label, layout.time, *layout.features, *layout.entity_fields}
    paths = {name: path for path, name in names.items() if name != path and name in used}
    id_from_key = not flags.id and topic_roles.are_ids(columns, keys)
    return TopicLayout(table, paths, id_from_key, len(labels) >= NEARLY_ALL * len(sample.rows))


def _paths_in(sample: Sample) -> list[str]:
    """Without those of objects that were null, or of what Debezium adds to a flattened row."""
    paths = dict.fromkeys(path for row in sample.rows for path in row)
    check_width(len(paths))
    filled = {path for row in sample.rows for path, cell in row.items() if cell is not None}
    parents = {path[:at] for path in paths for at, c in enumerate(path) if c == "."} - filled
    is_flattened = not forms.FLATTENING_KEYS.isdisjoint(paths)
    return [p for p in paths if p not in parents and not (is_flattened and p.startswith("__"))]


def _short_name(given: str, names: dict[str, str]) -> str:
    return names.get(find(given, list(names)) or "", given)


def _with_short_names(flags: ColumnFlags, names: dict[str, str]) -> ColumnFlags:
    """A flag may give a nested field by its path."""
    changed: dict[str, Any] = {}
    for flag in ("id", "time", "amount"):
        changed[flag] = getattr(flags, flag) and _short_name(getattr(flags, flag), names)
    for flag in tables.LISTS:
        listed = tables.split_names(getattr(flags, flag) or [])
        changed[flag] = [JOIN.join(_short_name(n, names) for n in e.split(JOIN)) for e in listed]
    return replace(flags, **changed)


def _with_guesses(
    sample: Sample,
    keys: Sequence[str],
    columns: dict[str, list[Any]],
    flags: ColumnFlags,
    label: str | None,
) -> tuple[ColumnFlags, str | None]:
    """Only fields that no flag names get a role."""
    named = [label, flags.id, flags.time, flags.amount]
    named += [n for flag in tables.LISTS for e in getattr(flags, flag) for n in e.split(JOIN)]
    taken = {name.casefold() for name in named if name}
    free = {name: cells for name, cells in columns.items() if name.casefold() not in taken}
    id_ = flags.id or topic_roles.find_id(free, keys, sample.has_envelope)
    free.pop(id_ or "", None)
    times = topic_roles.find_times(free, [record.timestamp for record in sample.records])
    time = flags.time or next(iter(times), None)
    # A count since the epoch would pass for a quantity.
    counts = [name for name in times if name != time and str not in map(type, columns[name])]
    amount = flags.amount or topic_roles.find_amount(free)
    flags = replace(
        flags, id=id_, time=time, amount=amount, ignore=[*(flags.ignore or ()), *counts]
    )
    return flags, label or topic_roles.find_label(free)


def _refuse_base64_decimals(
    sample: Sample, columns: dict[str, list[Any]], flags: ColumnFlags
) -> None:
    """Debezium's default for a decimal would pass for a category, or for an id."""
    settled = [*(flags.ignore or ()), *(flags.keep or ())]
    for name, cells in columns.items():
        texts = [cell for cell in cells if type(cell) is str]
        is_amount = sample.has_envelope and AMOUNT.fullmatch(name) and texts
        is_decimal = is_amount and all(map(debezium.BASE64.fullmatch, texts))
        if (is_decimal or debezium.are_unscaled_decimals(cells)) and not find(name, settled):
            advice = "Or name it in --ignore, or in --keep if it is text."
            raise InputError(f"{debezium.unscaled_decimal(name).detail} {advice}")


def _iso_time(name: str, cell: Any) -> str | None:
    """Read as the service will, which takes fewer forms than a file may have."""
    try:
        seconds = values.read_time(name, cell)
    except InvalidMessage as error:
        raise InputError(f"{error.detail} Name another with --time.") from None
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds == seconds else None


def _labels_in(cells: Sequence[Any], unlabelled: str | None) -> list[str]:
    given = (str(cell) for cell in cells if cell not in (None, ""))
    return [value for value in given if unlabelled is None or not same(value, unlabelled)]


def _infer_without_labels(
    columns: dict[str, list[Any]], label: str | None, classes: list[str], flags: ColumnFlags
) -> Table:
    """The inference needs two classes, so it gets random ones, which no feature gives away."""
    only = classes[0] if classes else None
    positive = negative = None
    if flags.positive and truth(flags.positive) is not True:
        is_legit = only is not None and not same(only, flags.positive)
        positive, negative = flags.positive, only if is_legit else f"not {flags.positive}"
    elif only is not None and truth(only) is None:
        raise InputError(
            f"the label {label!r} is not true/false or 1/0. Say which value means fraud with "
            "--positive, and which means no label with --unlabelled. Or leave it out with --ignore."
        )
    rng, n_rows = random.Random(0), len(next(iter(columns.values())))
    columns = {
        name: cells * (1 + (n_rows == 1)) for name, cells in columns.items() if name != label
    }
    columns[_NO_LABEL] = [0, 1, *(rng.getrandbits(1) for _ in range(n_rows - 2))]
    table = _infer_table(columns, _NO_LABEL, replace(flags, positive=None, unlabelled=None))
    table.layout = replace(
        table.layout,
        label=label or _free_name("label", table.layout),
        positive=positive,
        negative=negative,
        unlabelled=flags.unlabelled,
    )
    return table


def _free_name(name: str, layout: Layout) -> str:
    taken = [*layout.features, *layout.entity_fields, *layout.unused]
    return _free_name(f"_{name}", layout) if find(name, taken) else name


def _infer_table(columns: dict[str, list[Any]], label: str, flags: ColumnFlags) -> Table:
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "sample.jsonl")).write_bytes(
            msgspec.json.Encoder().encode_lines(rows)
        )
        try:
            return tables.infer_quietly(file, label, flags)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{file}: ")) from None
