"""Leave out the totals at the foot of a report."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from csarf.errors import InputError
from csarf.evaluation.tables.names import quote
from csarf.evaluation.tables.numbers import parse_with_mark

Frames = Callable[[], Iterator[pl.DataFrame]]

CAPTION = re.compile(
    r"\W*(?:(?:grand|sub)[ -]?)?"
    r"(?:total(?:s|e|es|t)?|totaal|sum(?:me|ma|a)?|somme|gesamt(?:summe)?|razem|итого|[合总總][计計]"
    r"|average|mean|count|min|max)(?:\W.*)?",
    re.IGNORECASE,
)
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
                yield held
            held = frame
        if self._footer_rows is None:
            self._footer_rows = self._count_footer_rows(held, rows)
        if held.height > self._footer_rows:
            yield held.head(held.height - self._footer_rows)

    def _count_footer_rows(self, last: pl.DataFrame, rows: int) -> int:
        if rows < 2:
            return 0
        tail = [[(cell or "").strip() for cell in row] for row in last.tail(_FOOTER_ROWS).rows()]
        captioned = list(takewhile(_caption, reversed(tail)))
        # A real row can come just above the totals and look like them, so the fewest rows win.
        for count, row in enumerate(captioned, 1):
            if self._adds_up(row, rows - count):
                return count
        if not (gaps := _count_new_gaps(last, max(len(captioned), 1))):
            return 0
        is_sparse = gaps > 1 and 2 * tail[-1].count("") > last.width
        # A program that writes a workbook saves its formulas as 0 or blank, not worked out.
        is_unsaved = self._has_formulas and set(tail[-1]) <= {"", "0", _caption(tail[-1])}
        if is_unsaved and (is_sparse or captioned):
            return 1
        if not captioned:
            terms = _FEW_TERMS if is_sparse else _MANY_TERMS
            return int(_only_numbers(tail[-1]) and self._is_bare_sum(tail[-1], rows - 1, terms))
        caption = _caption(tail[-1])
        above = last.to_series(tail[-1].index(caption)).head(-len(captioned))
        if (above.str.strip_chars() == caption).any():
            return 0
        raise InputError(
            f"its last row, {quote(caption)}, looks like totals but is not the sum of the rows "
            "above. Remove that row or, if it is a transaction, fill in its empty cells."
        )

    def _adds_up(self, row: list[str], rows_above: int) -> bool:
        """Whether a cell is the sum of a column, or of a sparse row the number of rows above."""
        # A short row's cells may not be under their columns.
        cells = np.concatenate([_numbers(pl.Series(row), mark) for mark in ".,"])
        if 2 * row.count("") >= len(row) and rows_above in cells:
            return True
        return any(
            _matches(cells, total, terms).any()
            for _, _, total, terms in self._sums(rows_above)
            if terms >= _FEW_TERMS
        )

    def _is_bare_sum(self, row: list[str], rows_above: int, fewest_terms: int) -> bool:
        """Whether every filled cell is the sum of its own column."""
        cells = {mark: _numbers(pl.Series(row), mark) for mark in ".,"}
        matched = {
            index: terms
            for index, mark, total, terms in self._sums(rows_above)
            if _matches(cells[mark], total, terms)[index]
        }
        filled = {index for index, cell in enumerate(row) if cell}
        return filled == set(matched) and max(matched.values()) >= fewest_terms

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


def _caption(row: list[str]) -> str:
    """The word that could introduce totals, if the row holds no other text."""
    for index, cell in enumerate(row):
        if CAPTION.fullmatch(cell):
            return cell if _only_numbers(row[:index] + row[index + 1 :]) else ""
    return ""


def _only_numbers(row: list[str]) -> bool:
    cells = pl.Series([cell for cell in row if cell.strip("-")], dtype=pl.String)
    return bool((~np.isnan(_numbers(cells, ".")) | ~np.isnan(_numbers(cells, ","))).all())


def _count_new_gaps(frame: pl.DataFrame, footer_rows: int) -> int:
    """How many columns the last row leaves empty that the rows above the footer all fill."""
    gaps = (cells.alias("").str.strip_chars().fill_null("") == "" for cells in frame)
    return sum(gap[-1] and not gap.head(-footer_rows).any() for gap in gaps)


def _numbers(cells: pl.Series, mark: str) -> NDArray[np.float64]:
    return parse_with_mark(cells.str.strip_chars(), mark).to_numpy()


def _matches(cells: NDArray[np.float64], total: float, terms: int) -> NDArray[np.bool_]:
    # Each term may have been rounded to cents after the sum was taken.
    return np.isclose(cells, total, rtol=1e-9, atol=0.01 * math.sqrt(terms))
