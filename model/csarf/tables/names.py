"""Column names: matching them as people type them, and quoting them in messages."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from csarf.errors import InputError

_LISTED = 12
_QUOTED_CHARACTERS = 60


def fold(name: str) -> str:
    """Return the text under which names that differ in case or surrounding space are equal."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def find(name: str, columns: Sequence[str]) -> str | None:
    """Return the column that `name` means. An exact match wins."""
    if name in columns:
        return name
    folded = fold(name)
    matches = [column for column in columns if fold(column) == folded]
    if len(matches) > 1:
        raise InputError(f"{quote(name)} could be any of {listing(matches)}. Spell it exactly.")
    return matches[0] if matches else None


def require(name: str, columns: Sequence[str], flag: str) -> str:
    """Return the column that a flag names, or say what it could have named."""
    if (column := find(name, columns)) is not None:
        return column
    by_folded = {fold(column): column for column in columns}
    close = difflib.get_close_matches(fold(name), by_folded, n=1)
    hint = f" Did you mean {quote(by_folded[close[0]])}?" if close else ""
    raise InputError(
        f"there is no column {quote(name)} for {flag}.{hint} The columns are {listing(columns)}."
    )


def placeholder(index: int) -> str:
    """The name given to a column that has none."""
    return f"(column {index + 1})"


def header_names(header: Sequence[str]) -> list[str]:
    """Trim a header's names, fill in the blank ones and refuse repeats."""
    names = [name.strip() or placeholder(index) for index, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"the header names {listing(repeated)} more than once. Give each column its own name."
        )
    return names


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}...")


def listing(values: Collection[str]) -> str:
    shown = ", ".join(map(quote, islice(values, _LISTED)))
    return shown if len(values) <= _LISTED else f"{shown} and {len(values) - _LISTED:,} more"
