"""Numbers, with either decimal mark and with or without thousands separators or a currency."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl

from csarf.tables.column import Column
from csarf.tables.currencies import CURRENCY, LOOKALIKE, split_amounts
from csarf.tables.decimal_marks import AMBIGUOUS, MarkEvidence, parse_plain, shown_mark
from csarf.tables.names import quote

_DIGITS = r"[0-9]*(?:[.,'\u2019\s][0-9]{2,3})*[.,]?[0-9]+"
_DECORATED = (
    rf"^['(+\u2212-]*\s?{CURRENCY}?\s?[(-]?{_DIGITS}\)?\s?(?:{CURRENCY}|%|\s[CD][Rr])?[')-]?$"
)
_IP_ADDRESS = r"^[0-9]{1,3}(?:\.[0-9]{1,3}){3}$"


@dataclass
class NumberStyle:
    """How a column writes its numbers."""

    decimal_mark: str | None = None  # None when its sample doesn't show one
    booleans: bool = False  # true and false stand for 1 and 0
    # Finds the mark from the whole file, which is read only if a cell such as 1.234 needs it.
    find_mark: Callable[[], str | None] = lambda: None
    currency: str | None = None  # the first that was read


def looks_numeric(column: Column) -> bool:
    """Whether the column is meant as numbers, even if some cells can't be read as such."""
    if column.cells.dtype != pl.String:
        return column.cells.dtype.is_numeric() or column.cells.dtype == pl.Boolean
    if column.cells.cast(pl.Float64, strict=False).null_count() == column.cells.null_count():
        return True
    text = _text(column).drop_nulls()
    # Distinct values count too, or a common filler such as "?" would outvote the numbers.
    return _only_booleans(text) or _share_of_numbers(text) >= 0.5 or is_mostly_numbers(text)


def holds_only_numbers(column: Column) -> bool:
    """Whether every cell that isn't missing is a plain number, as merchant codes are."""
    text = column.text()
    return text.cast(pl.Float64, strict=False).count() == text.count()


def is_mostly_numbers(text: pl.Series) -> bool:
    """Whether most of the distinct values are numbers."""
    return _share_of_numbers(text.drop_nulls().unique()) > 0.5


def number_styles(
    sample: list[Column],
    separator: str | None,
    read: Callable[[list[str]], Iterable[Mapping[str, Column]]],
) -> dict[str, NumberStyle]:
    """Find each column's style. `read` yields the named columns from the top of the file."""
    texts = {column.name: _text(column).drop_nulls().unique() for column in sample}
    marks = {name: shown_mark(split_amounts(text)[0]) for name, text in texts.items()}

    @cache
    def whole_file() -> dict[str, str | None]:
        evidence = {name: MarkEvidence() for name, mark in marks.items() if mark is None}
        for batch in read(list(evidence)):
            for name, found in evidence.items():
                if found.shown is None:
                    found.add(*split_amounts(_text(batch[name]).drop_nulls().unique()))
            if all(found.shown for found in evidence.values()):
                break
        shown = {*marks.values(), *(found.shown for found in evidence.values())}
        return {name: found.mark(shown - {None}, separator) for name, found in evidence.items()}

    def find_mark(name: str) -> str | None:
        return whole_file()[name]

    return {
        name: NumberStyle(mark, _only_booleans(texts[name]), partial(find_mark, name))
        for name, mark in marks.items()
    }


def read_numbers(column: Column, style: NumberStyle, advice: str) -> pl.Series:
    """Return finite numbers and nulls. `advice` ends the message about a cell that is neither."""
    numbers = parse_numbers(column, style)
    if np.isfinite(numbers.to_numpy()).all():  # as nearly always
        return numbers
    if numbers.null_count() > column.cells.null_count():
        unread = numbers.is_null() & _text(column).is_not_null()
        example = f"-1234{style.decimal_mark or '.'}56"
        column.refuse(unread, f"is not a plain number such as {example}. {advice}")
    column.refuse(numbers.is_infinite(), "is not a finite number. Correct or empty the cell.")
    return numbers


def parse_numbers(column: Column, style: NumberStyle) -> pl.Series:
    """Return numbers, with null for every cell that isn't one."""
    cells = column.cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
        return numbers.fill_nan(None) if np.isnan(numbers.to_numpy()).any() else numbers
    if cells.dtype == pl.String and (
        style.decimal_mark == "." or not cells.str.contains(".", literal=True).any()
    ):
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers.fill_nan(None) if numbers.is_nan().any() else numbers
    text = _text(column)
    if style.booleans:
        text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    text, currencies = split_amounts(text)
    _require_one_currency(column, currencies, style)
    if style.decimal_mark is None:
        style.decimal_mark = shown_mark(text)
    if style.decimal_mark is None and (ambiguous := text.str.contains(AMBIGUOUS)).any():
        style.decimal_mark = style.find_mark()
        if style.decimal_mark is None:
            column.refuse(
                ambiguous,
                "is ambiguous: its separator could mark decimals or thousands. Save the column "
                "without thousands separators, or with two or four decimals.",
            )
    return parse_plain(text, style.decimal_mark).fill_nan(None)


def parse_with_mark(text: pl.Series, mark: str) -> pl.Series:
    """Return numbers in any currency, with null for every cell that isn't one."""
    return parse_plain(split_amounts(text.str.replace("\u2212", "-", literal=True))[0], mark)


def _text(column: Column) -> pl.Series:
    text = column.text().str.replace("\u2212", "-", literal=True)
    return text.set(text == "None", None)  # a fine category, but among numbers it is Python's null


def _require_one_currency(column: Column, currencies: pl.Series, style: NumberStyle) -> None:
    if currencies.count():
        style.currency = style.currency or currencies.drop_nulls()[0]
        column.refuse(
            currencies != style.currency,
            f"is in another currency than the column's other amounts, {quote(style.currency)}. "
            "Convert them to one currency, or move the currency to a column of its own.",
        )


def _share_of_numbers(text: pl.Series) -> float:
    is_number = text.str.contains(_DECORATED) & ~text.str.contains(LOOKALIKE)
    is_number |= parse_plain(text, ",").is_not_null() | parse_plain(text, ".").is_not_null()
    return int((is_number & ~text.str.contains(_IP_ADDRESS)).sum()) / max(len(text), 1)


def _only_booleans(text: pl.Series) -> bool:
    return text.str.contains(r"(?i)^(?:true|false|[01](?:\.0)?)$").all()
