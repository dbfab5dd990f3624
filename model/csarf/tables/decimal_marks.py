"""Tell a decimal mark from a thousands separator."""

from collections.abc import Set
from dataclasses import dataclass

import polars as pl

from csarf.tables.currencies import POINT_WRITERS, THREE_DECIMALS

AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_OTHER_MARK = {".": ",", ",": "."}
# Measurements that drop their last zeros would show 1.25 or 1.5 among this many values.
_MANY_VALUES = 50


def parse_plain(text: pl.Series, mark: str | None) -> pl.Series:
    """Return numbers under the given decimal mark, with null for every cell that isn't one."""
    grouping = rf"[{_OTHER_MARK[mark] if mark else ''}'\u2019\s]"
    groups = rf"[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}}"
    is_grouped = text.str.contains(rf"^[+-]?{groups}(?:[{mark or '.'}][0-9]*)?$")
    if is_grouped.any():
        text = text.str.replace_all(grouping, "").zip_with(is_grouped, text)
    if mark == ",":
        text = text.set(text.str.contains(".", literal=True), None).str.replace(
            ",", ".", literal=True
        )
    return text.cast(pl.Float64, strict=False)


def shown_mark(text: pl.Series) -> str | None:
    """The mark under which more of the cells are numbers."""
    with_point, with_comma = parse_plain(text, ".").count(), parse_plain(text, ",").count()
    return None if with_point == with_comma else "." if with_point > with_comma else ","


@dataclass
class MarkEvidence:
    """What the cells of one column say about the meaning of `1.234` or `1,234`."""

    shown: str | None = None  # a mark that some cell proves, as 0.5 and 1,234,567 do
    written: str | None = None  # the mark in the ambiguous cells
    ambiguous: int = 0
    ends_in_zero: bool = False  # 12.000 or 3.250
    has_whole: bool = False  # 950
    currency: str | None = None

    def add(self, text: pl.Series, currencies: pl.Series) -> None:
        """Take in a batch's distinct cells."""
        self.shown = shown_mark(text)
        self.has_whole |= text.str.contains(r"^[+-]?[1-9][0-9]*$").any()
        self.currency = self.currency or next(iter(currencies.drop_nulls()), None)
        if len(ambiguous := text.filter(text.str.contains(AMBIGUOUS))):
            self.written = ambiguous[0][-4]
            self.ambiguous = max(self.ambiguous, len(ambiguous))
            self.ends_in_zero |= ambiguous.str.ends_with("0").any()

    def mark(self, in_file: Set[str | None], separator: str | None) -> str | None:
        """The column's decimal mark, given those that other columns show. None if it stays open."""
        if self.shown or self.written is None:
            return self.shown
        other = _OTHER_MARK[self.written]
        if in_file == {other} and separator:
            return other
        if self.currency in POINT_WRITERS and other == ".":
            return other
        if self._looks_grouped():
            return None
        if in_file == {self.written}:
            return self.written
        # Programs that write commas between cells, JSON or Parquet mostly write decimal points.
        is_usual = separator in (",", None) and not in_file and not self.ends_in_zero
        return "." if self.written == "." and is_usual else None

    def _looks_grouped(self) -> bool:
        if self.currency:
            return self.currency not in THREE_DECIMALS
        # Whatever wrote 12.000 for twelve would also have written 950.000.
        return self.has_whole and (self.ends_in_zero or self.ambiguous >= _MANY_VALUES)
