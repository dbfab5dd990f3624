"""Dates and times, as seconds since the epoch."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.evaluation.tables.column import Column
from csarf.evaluation.tables.numbers import NumberStyle, parse_numbers


class DateStyle(Enum):
    """What a column's cells can't each say for themselves."""

    OPEN = auto()
    DAY_FIRST = auto()  # 01/02/2024 is in February
    MONTH_FIRST = auto()
    COMPACT = auto()  # 20240201 is a date, not a count of seconds


_MILLISECONDS_ABOVE = 1e11
_MILLISECONDS_BELOW = 1e14
_SMALLEST_EPOCH_AMONG_DATES = 1e8

_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"\s?(?<half>[AP]M)?\s?(?:Z|UTC|GMT)?"
    r"(?:(?<sign>[+-])(?<zone_hours>[01][0-9]):?(?<zone_minutes>[0-5][0-9])?)?"
)
_WEEKDAY = r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? "
_PARTS = rf"^(?:{_WEEKDAY})?(?<date>.+?)(?:(?:T|,?\s+){_CLOCK})?$"
_PLAIN_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(?:\.\d+)?Z?$"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_COMPACT_CLOCK = r"T?(\d\d)(\d\d)(\d\d)"
_SHORT_CLOCK = r"(?:[01]\d|2[0-3])(?:[0-5]\d)?"
_SHORT_YEAR = r"^\d\d?[/-]\d\d?[/-]\d\d\b"
_EITHER_ORDER = r"^(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b"
# Shape -> format, once separators are dashes. The shape keeps %Y from reading 24 as a year.
_FORMATS = {
    r"^\d{4}[-/.]\d\d?[-/.]\d\d?$": "%Y-%m-%d",
    r"^\d\d?\. ?\d\d?\. ?\d{4}$": "%d-%m-%Y",
    r"^\d\d\.\d\d\.\d\d$": "%d-%m-%y",
    r"^\d\d?\W+[A-Z]{3,9}\W+\d{4}$": "%d-%B-%Y",
    r"^\d\d?\W+[A-Z]{3,9}\W+\d\d$": "%d-%B-%y",
    r"^[A-Z]{3,9}\W+\d\d?\W+\d{4}$": "%B-%d-%Y",
}
# 24/02/13 could start with its year, so only month-first dates may have a short one.
_STYLED_FORMATS = {
    DateStyle.DAY_FIRST: {r"^\d\d?[/-]\d\d?[/-]\d{4}$": "%d-%m-%Y"},
    DateStyle.MONTH_FIRST: {
        r"^\d\d?[/-]\d\d?[/-]\d{4}$": "%m-%d-%Y",
        r"^\d\d?[/-]\d\d?[/-]\d\d$": "%m-%d-%y",
    },
}


def looks_like_times(column: Column) -> bool:
    """Whether most cells are dates or times of day, readable or not."""
    if column.cells.dtype != pl.String:
        return column.cells.dtype.is_temporal()
    text = column.text().drop_nulls().head(200).str.to_uppercase()
    if not text.str.contains(r"\d\D+\d+\D|\d:\d|[A-Z]{3}\W+\d").any():
        return False
    is_time = text.str.contains(rf"{_EITHER_ORDER}|^{_CLOCK}$|^\d{{4}}-\d\d-\d\d[T ]\d\d:")
    is_time |= _parse_text(text, DateStyle.OPEN).is_not_null()
    return 2 * int(is_time.sum()) > len(text)


def date_style(batches: Iterable[Column], time_format: str | None = None) -> DateStyle:
    """Read as far into one column as it takes to tell how it writes dates."""
    undecided = False
    for column in batches:
        text = column.text().drop_nulls().str.strip_suffix(".0")
        if text.is_empty():
            continue
        if text.str.contains(rf"{_COMPACT}(?:{_COMPACT_CLOCK})?$").sum() > len(text) / 2:
            return DateStyle.COMPACT
        # As epoch times these fall in 1976 or the 2030s, and only some of those would fit.
        if text.str.contains(rf"{_COMPACT}{_SHORT_CLOCK}$").all():
            return DateStyle.COMPACT
        first, second = (text.str.extract(_EITHER_ORDER, n).cast(pl.Int8) for n in (1, 2))
        days_first, days_second = (first > 12).sum(), (second > 12).sum()
        if days_first or days_second:
            return DateStyle.DAY_FIRST if days_first > days_second else DateStyle.MONTH_FIRST
        if not (undecided := undecided or first.count() > 0):
            break
    return DateStyle.OPEN


def read_times(column: Column, dates: DateStyle, numbers: NumberStyle) -> NDArray[np.float64]:
    """Return epoch seconds, NaN where a cell is empty. A time without a zone is in UTC."""
    if column.cells.dtype.is_temporal():
        return np.asarray(column.cells.dt.epoch("us").to_numpy() / 1e6, dtype=np.float64)
    text = column.text().str.to_uppercase()
    if dates is DateStyle.COMPACT:
        whole = text.str.strip_suffix(".0")
        is_short = whole.str.contains(rf"{_COMPACT}{_SHORT_CLOCK}$")
        seconds = _parse_text(whole.str.pad_end(14, "0").zip_with(is_short, whole), dates)
    else:
        seconds = _epoch_seconds(column, numbers)
        if seconds.count() < text.count():
            written = _parse_text(text.set(seconds.is_not_null(), None), dates)
            if written.count():  # a small number here is a year or a spreadsheet's day count
                seconds = seconds.set(seconds < _SMALLEST_EPOCH_AMONG_DATES, None)
            seconds = seconds.fill_null(written)
    unread = seconds.is_null() & text.is_not_null()
    if unread.any():
        advice = "Write times as ISO 8601, such as 2024-02-01T09:30:00Z, or as epoch seconds."
        if dates is DateStyle.OPEN:
            ambiguous = unread & text.str.contains(_EITHER_ORDER)
            column.refuse(ambiguous, f"is ambiguous: the day or the month could be first. {advice}")
        if dates is DateStyle.DAY_FIRST:
            column.refuse(
                unread & text.str.contains(_SHORT_YEAR),
                f"is ambiguous: with a two-digit year, the day or year could be first. {advice}",
            )
        column.refuse(unread, f"can't be read as a time. {advice}")
    return seconds.to_numpy().astype(np.float64)


def _epoch_seconds(column: Column, style: NumberStyle) -> pl.Series:
    counts = parse_numbers(column, style._replace(booleans=False))
    counts = counts.set(counts.abs() >= _MILLISECONDS_BELOW, None)
    # numpy divides exactly, where polars multiplies by the reciprocal.
    values = counts.to_numpy()
    seconds = np.where(values > _MILLISECONDS_ABOVE, values / 1000, values)
    return pl.Series(seconds, nan_to_null=True)


def _parse_text(text: pl.Series, style: DateStyle) -> pl.Series:
    """Return epoch seconds for upper-case text, with null for whatever isn't a time."""
    if text.str.contains(_PLAIN_ISO).all():  # the usual case, and several times faster
        plain = text.str.replace("T", " ", literal=True).str.strip_suffix("Z")
        moments = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return pl.Series(moments.dt.epoch("us").to_numpy() / 1e6, nan_to_null=True)
    text = text.str.replace(_COMPACT + _COMPACT_CLOCK, "${1}-${2}-${3}T${4}:${5}:${6}")
    text = text.str.replace(f"{_COMPACT}$", "${1}-${2}-${3}")
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    formats = _FORMATS | _STYLED_FORMATS.get(style, {})
    date = pl.col("date")
    days = pl.coalesce(
        pl.when(date.str.contains(shape))
        .then(date.str.replace_all(r"\W+", "-"))
        .str.to_date(format, strict=False)
        for shape, format in formats.items()
        if parts["date"].str.contains(shape).any() or format == "%Y-%m-%d"
    )

    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(pl.when(number("hour") < 24).then(number("hour")))
        .when(number("hour") <= 12)
        .then(number("hour") % 12 + 12 * (pl.col("half") == "PM"))
    )
    zone = number("zone_hours") * 3600 + number("zone_minutes") * 60
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    whole_minutes = days.dt.epoch("s") + hour * 3600 + number("minute") * 60 - zone
    return parts.select(whole_minutes + number("second")).to_series()
