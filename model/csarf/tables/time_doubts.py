"""Refuse times that can be read in two ways, unless the rest of their column settles which."""

import polars as pl

from csarf.tables.column import Column

_DAY_COUNTS = (32_874, 54_789)  # 1990 to 2050, as a spreadsheet counts days
_YEAR, _MONTH, _DAY = r"(?:19|20)?\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = f"{_YEAR}{_MONTH}{_DAY}|{_DAY}{_MONTH}{_YEAR}|{_MONTH}{_DAY}{_YEAR}"
_RUN_TOGETHER = rf"^(?:(?:{_DATE})(?:(?:[01]\d|2[0-3])(?:[0-5]\d){{0,2}})?|20\d\d{_MONTH})$"
_USUAL_EPOCH = r"^1\d{9}(?:\d{3})?$"  # 2001 to 2033
_SHORT_YEAR = r"^(?:[A-Z]{3,9},? )?(\d\d?)(?:[./-]\d\d?[./-]|\W+[A-Z]{3,9}\W+)(\d\d)(?:[T,\s]|$)"
_DOUBTFUL_SHARE = 0.9
_EPOCHS_THAT_FIT_BY_CHANCE = 100
_DAYS_THAT_SETTLE = 10


class TimeDoubts:
    """Takes in a column batch by batch, for as long as its times could mean two things."""

    def __init__(self) -> None:
        self._first: Column | None = None
        self._cells = self._day_counts = self._run_together = 0
        self._firsts: set[str] = set()
        self._lasts: set[str] = set()

    def add(self, column: Column, text: pl.Series) -> None:
        """`text` holds the column's filled cells, in upper case."""
        self._first = column if self._first is None else self._first
        self._cells += len(text)
        counts = text.str.replace(r"^(\d\d)[,.'\s](\d{3})", "${1}${2}").str.replace(",", ".")
        self._day_counts += int(
            counts.cast(pl.Float64, strict=False).is_between(*_DAY_COUNTS).sum()
        )
        padded = text.str.replace(r"^\d(?:\d\d)+$", "0${0}")  # a number loses its leading zero
        like_dates = padded.str.contains(_RUN_TOGETHER)
        if not like_dates.all() or text.n_unique() < _EPOCHS_THAT_FIT_BY_CHANCE:
            like_dates &= ~text.str.contains(_USUAL_EPOCH)
        self._run_together += int(like_dates.sum())
        self._firsts.update(text.str.extract(_SHORT_YEAR, 1).drop_nulls().unique())
        self._lasts.update(text.str.extract(_SHORT_YEAR, 2).drop_nulls().unique())

    def problem(self, month_first: bool) -> str | None:
        """What is ambiguous so far, and the flag that settles it."""
        if self._day_counts > _DOUBTFUL_SHARE * self._cells:
            return (
                "it could be a spreadsheet's count of days, or seconds. "
                "Say which with --time-format excel or --time-format epoch."
            )
        if self._run_together > _DOUBTFUL_SHARE * self._cells:
            return (
                "it could be a date without separators, or seconds. Say which with --time-format: "
                "a pattern such as '%y%m%d' or '%d%m%Y', or epoch."
            )
        # Many first numbers to few last ones can only be days, then years.
        year_is_last = len(self._firsts) >= max(_DAYS_THAT_SETTLE, 3 * len(self._lasts))
        if self._firsts and not (month_first or year_is_last):
            return (
                "with a two-digit year, the day or the year could be first. "
                "Say which with --time-format, such as '%d.%m.%y' or '%y-%b-%d %H:%M'."
            )
        return None

    def refuse(self, month_first: bool) -> None:
        if self._first is not None and (problem := self.problem(month_first)):
            text = self._first.text()
            short = text.str.to_uppercase().str.contains(_SHORT_YEAR)
            shown = short if short.any() else text.is_not_null()
            self._first.refuse(shown, f"is ambiguous: {problem}")
