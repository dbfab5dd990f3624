"""Bounds on what a file may hold, and on how much of it is in memory at once."""

from csarf.errors import InputError

MAX_FEATURES = 4096
MAX_COLUMNS = 2 * MAX_FEATURES  # leaves room for columns that are ignored
MAX_LINE_CHARACTERS = 1 << 20
MAX_NESTING = 8
# A sheet is read whole, unlike the other formats.
MAX_WORKBOOK_BYTES = 50 << 20
MAX_WORKBOOK_CELLS = 10_000_000

BATCH_CHARACTERS = 1 << 22
_BATCH_ROWS = 8192
_BATCH_CELLS = 1 << 20


def batch_rows(width: int) -> int:
    """The most rows in one batch of a table with `width` columns."""
    return min(_BATCH_ROWS, _BATCH_CELLS // max(width, 1))


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"there are more than {MAX_COLUMNS:,} columns. "
            f"Save a copy with at most {MAX_FEATURES:,} features."
        )


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"objects are nested more than {MAX_NESTING} deep. Flatten them.")
