"""Leave out the totals at the foot of a report."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.errors import InputError
from csarf.tables.names import quote
from csarf.tables.numbers import parse_with_mark

Frames = Callable[[], Iterator[pl.DataFrame]]

_TOTAL_WORDS = (
    "total(?:s|e|es|t)?|totaal|sum(?:me|ma|a)?|somme|gesamt(?:summe)?|razem|итого|[合总總][计計]"
)
TOTAL = re.compile(rf"\W*(?:(?:grand|sub)[ -]?)?(?:{_TOTAL_WORDS})(?:\W.*)?", re.IGNORECASE)
_STATISTIC = re.compile(r"(?:average|mean|count|min|max):?", re.IGNORECASE)
_SUBTOTAL = r"(?i)^\s*sub[ -]?total\b|\S total\s*$"  # a spreadsheet writes "March Total"
_SUBTOTAL_COLUMNS = 4
_FOOTER_ROWS = 6
# A real row could equal a sum by chance, so one that looks real must equal a longer sum.
_FEW_TERMS, _MANY_TERMS = 2, 10


class WithoutTotals:
    """The frames of a table of text, without its last rows if they add up those above.

    The word alone doesn't decide, since a merchant can be called Total.
    """

    def __init__(self, frames: Frames, has_formulas: bool = False) -> None:
        self._frames = frames
        self._has_formulas = has_formulas
        self._footer_rows: int | None = None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        held, rows = pl.DataFrame(), 0
        for frame in self._frames():
            rows += frame.height
            # The footer could start in the frame before a short one.
            if held.height and frame.height < _FOOTER_ROWS:
                held = held.vstack(frame)
                continue
            if held.height:
                _refuse_subtotals(held)
                yield held
            held = frame
        if self._footer_rows is None:
            self._footer_rows = self._count_footer_rows(held, rows)
        if held.height > self._footer_rows:
            _refuse_subtotals(held := held.head(held.height - self._footer_rows))
            yield held

    def _count_footer_rows(self, last: pl.DataFrame, rows: int) -> int:
        if rows < 2:
            return 0
        tail = [[(cell or "").strip() for cell in row] for row in last.tail(_FOOTER_ROWS).rows()]
        captioned = list(takewhile(_caption, reversed(tail)))
        # A real row can come just above the totals and look like them, so the fewest rows win.
        for count, row in enumerate(captioned, 1):
            gaps = _count_new_gaps(last.head(last.height - count + 1))
            if TOTAL.fullmatch(_caption(row)) and self._adds_up(row, rows - count, gaps):
                return count
        row, caption = tail[-1], _caption(tail[-1])
        if not (gaps := _count_new_gaps(last)):
            return 0
        is_sparse = gaps > 1 and 2 * row.count("") > len(row)
        is_total = TOTAL.fullmatch(caption) and not _occurs_above(last, row.index(caption))
        # A program that writes a workbook saves its formulas as 0 or blank, not worked out.
        if self._has_formulas and set(row) <= {"", "0", caption} and (is_sparse or is_total):
            return 1
        if is_total:
            raise InputError(
                f"its last row, {quote(caption)}, looks like totals but is not the sum of the rows "
                "above. Remove that row or, if it is a transaction, fill in its empty cells."
            )
        if not _only_numbers(row):
            return 0
        sums = self._summed_cells(row, rows - 1)
        fewest_terms = _FEW_TERMS if is_sparse else _MANY_TERMS
        return int(len(sums) == len(row) - row.count("") and max(sums.values()) >= fewest_terms)

    def _adds_up(self, row: list[str], rows_above: int, gaps: int) -> bool:
        """Whether a row with a caption holds sums, or the number of rows above."""
        numbers = len(row) - row.count("") - 1
        if gaps and numbers == 1:  # in a short row it may not be under its column
            cells = np.concatenate([_numbers(pl.Series(row), mark) for mark in ".,"])
            return rows_above in cells or any(
                terms >= _FEW_TERMS and _matches(cells, total, terms).any()
                for _, _, total, terms in self._sums(rows_above)
            )
        terms = sorted(self._summed_cells(row, rows_above).values(), reverse=True)
        if gaps or len(terms) == numbers:
            return bool(terms) and terms[0] >= _FEW_TERMS
        return bool(terms) and terms[0] >= _MANY_TERMS

    def _summed_cells(self, row: list[str], rows_above: int) -> dict[int, int]:
        """The index of each cell that is the sum of its column, and the number of terms."""
        cells = {mark: _numbers(pl.Series(row), mark) for mark in ".,"}
        return {
            index: terms
            for index, mark, total, terms in self._sums(rows_above)
            if _matches(cells[mark], total, terms)[index]
        }

    def _sums(self, rows: int) -> list[tuple[int, str, float, int]]:
        """For each column and decimal mark: the index, the mark, the sum and its nonzero terms."""
        sums: dict[tuple[int, str], tuple[float, int]] = {}
        for frame in self._frames():
            for index, cells in enumerate(frame.head(max(rows, 0))):
                for mark in ".,":
                    values = np.nan_to_num(_numbers(cells.alias(""), mark), posinf=0, neginf=0)
                    total, terms = sums.get((index, mark), (0.0, 0))
                    sums[index, mark] = total + values.sum(), terms + int(np.count_nonzero(values))
            rows -= frame.height
        return [(*key, *value) for key, value in sums.items()]


def _refuse_subtotals(frame: pl.DataFrame) -> None:
    """Refuse a row with gaps that holds only a subtotal's caption and numbers."""
    for index in range(min(frame.width, _SUBTOTAL_COLUMNS)):
        for cells in frame.filter(pl.nth(index).str.contains(_SUBTOTAL)).iter_rows():
            row = [(cell or "").strip() for cell in cells]
            caption = row.pop(index)
            if 2 * row.count("") >= len(row) and _only_numbers(row):
                raise InputError(
                    f"the row {quote(caption)} holds subtotals, not a transaction. "
                    "Export the file without subtotals."
                )


def _caption(row: list[str]) -> str:
    """The word that could introduce totals, if the row holds no other text."""
    for index, cell in enumerate(row):
        if TOTAL.fullmatch(cell) or _STATISTIC.fullmatch(cell):
            return cell if _only_numbers(row[:index] + row[index + 1 :]) else ""
    return ""


def _only_numbers(row: list[str]) -> bool:
    cells = pl.Series([cell for cell in row if cell.strip("-")], dtype=pl.String)
    return bool((~np.isnan(_numbers(cells, ".")) | ~np.isnan(_numbers(cells, ","))).all())


def _count_new_gaps(frame: pl.DataFrame) -> int:
    """How many columns the last row leaves empty that the rows above it all fill."""
    above = max(frame.height - _FOOTER_ROWS, 1)  # lower rows may be a part of the footer
    gaps = (cells.alias("").str.strip_chars().fill_null("") == "" for cells in frame)
    return sum(gap[-1] and not gap.head(above).any() for gap in gaps)


def _occurs_above(frame: pl.DataFrame, column: int) -> bool:
    cells = frame.to_series(column).alias("").str.strip_chars()
    return bool((cells.head(-1) == cells[-1]).any())


def _numbers(cells: pl.Series, mark: str) -> NDArray[np.float64]:
    return parse_with_mark(cells.str.strip_chars(), mark).to_numpy()


def _matches(cells: NDArray[np.float64], total: float, terms: int) -> NDArray[np.bool_]:
    # Each term may have been rounded to cents after the sum was taken.
    return np.isclose(cells, total, rtol=1e-9, atol=0.01 * math.sqrt(terms))
