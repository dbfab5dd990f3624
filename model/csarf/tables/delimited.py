"""CSV and its relatives. Polars splits regular blocks of lines, and `csv` all others."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode

import polars as pl

from csarf.errors import InputError
from csarf.tables.header import SEARCHED_LINES, Header, find_header
from csarf.tables.limits import batch_rows, check_width
from csarf.tables.names import header_names
from csarf.tables.text import TextFile, take
from csarf.tables.totals import TOTAL, WithoutTotals


class Delimited:
    """A delimited text file. Every cell is read as text."""

    def __init__(self, path: Path, expected: Collection[str]) -> None:
        self._text = TextFile(path)
        header = find_header(take(self._text.lines(), SEARCHED_LINES), expected)
        check_width(len(header.cells))
        named = max(index for index, name in enumerate(header.cells) if name) + 1
        self.path = path
        self.separator = header.separator
        self.columns = header_names(header.cells[:named])
        self.unreadable: dict[str, str] = {}
        self._header_line = header.line
        self._schema = dict.fromkeys(self.columns, pl.String)
        self._usual_width, self._widths = _row_widths(header, named)
        self._frames = WithoutTotals(self._whole_frames)

    def count_rows(self) -> int:
        return sum(frame.height for frame in self.frames(self.columns[:1]))

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (frame[list(columns)] for frame in self._frames)

    def _whole_frames(self) -> Iterator[pl.DataFrame]:
        lines = islice(self._text.lines(), self._header_line, None)
        lines_read = self._header_line
        while block := take(lines, batch_rows(len(self.columns))):
            if self._usual_width == len(self.columns) and self._is_regular(block):
                frame, used = self._split_regular(block), len(block)
            else:
                frame, used = self._split_irregular(block, lines, lines_read)
            lines_read += used
            if frame.height:
                yield frame

    def _is_regular(self, block: list[str]) -> bool:
        """Whether each line is one full row. Polars pads short rows and trips on stray quotes."""
        separator = rf"\x{ord(self.separator):02x}"
        cell = f'(?:"[^"{separator}]*"|[^"{separator}]*)'
        lines = pl.Series(block, dtype=pl.String)
        return (
            (lines.str.count_matches(self.separator, literal=True) == len(self.columns) - 1).all()
            and lines.str.contains(rf'[^\s"{separator}]').all()
            and lines.str.contains(rf"^{cell}(?:{separator}{cell})*\n?$").all()
        )

    def _split_regular(self, block: list[str]) -> pl.DataFrame:
        # The first line is a stand-in header, so that no data is taken for a magic number or BOM.
        header = self.separator.join(map(str, range(len(self.columns))))
        text = "".join([header, "\n", *block]).encode()
        frame = pl.read_csv(text, separator=self.separator, infer_schema=False)
        frame.columns = self.columns
        return frame

    def _split_irregular(
        self, block: list[str], following: Iterator[str], lines_read: int
    ) -> tuple[pl.DataFrame, int]:
        """Return the rows and the lines used, more than `block` if a quoted cell runs past it."""
        padding = re.compile(rf'(?<=") +(?={re.escape(self.separator)}|$)')
        lines = (
            padding.sub("", line) if '" ' in line else line for line in chain(block, following)
        )
        # It refuses a cell of over 131,072 characters, which is its default limit.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, width = [], len(self.columns)
        while reader.line_num < len(block):
            line = lines_read + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise InputError(
                    f"line {line:,} has a quote out of place, or too long a cell ({error})."
                ) from None
            if not any(map(str.strip, row)):
                continue
            if len(row) < width and TOTAL.fullmatch(row[0].strip()) and self._is_last(line):
                row += [""] * (self._usual_width - len(row))
            if len(row) not in self._widths or any(map(str.strip, row[width:])):
                raise self._ragged(line, len(row))
            if len(row) < self._usual_width and not row[-1].strip():
                raise InputError(
                    f"line {line:,} has {len(row):,} cells where most rows have "
                    f"{self._usual_width:,}, counting the empty ones at the end. "
                    "Complete the row or remove it."
                )
            rows.append(row[:width])
        return pl.DataFrame(rows, schema=self._schema, orient="row"), reader.line_num

    def _is_last(self, line: int) -> bool:
        below = islice(self._text.lines(), line, None)
        return not any(text.replace(self.separator, "").strip() for text in below)

    def _ragged(self, line: int, cells: int) -> InputError:
        advice = (
            f"Name every column, and quote cells that contain {self.separator!r}."
            if cells > len(self.columns)
            else "Complete the row or remove it."
        )
        return InputError(
            f"line {line:,} has {cells:,} cell{'s' * (cells != 1)}, but the header "
            f"(line {self._header_line}) names {len(self.columns):,} columns. {advice}"
        )


def _row_widths(header: Header, named: int) -> tuple[int, set[int]]:
    """The usual number of cells in a row, trailing separators included, and all that may occur."""
    widths = [max(named, len(row)) for row in (*header.below, header.cells)]
    usual = mode(widths)
    # A row that a stray separator has shifted also ends in an empty cell, if its last was empty.
    may_end_empty = any(len(row) == usual and not row[named - 1] for row in header.below)
    return usual, {
        width
        for width in (named, widths[0], widths[-1])
        if width <= usual or (widths.count(width) > 1 and not may_end_empty)
    }
