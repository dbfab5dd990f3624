"""All that the monitor remembers of a column. It holds counts and shares, and no row."""

import numpy as np
from msgspec import Struct

from csarf.engine.layout import Records
from csarf.quality.drift.clock import Clock
from csarf.quality.drift.histograms import N_COUNTS, N_SHARES

# The spans for which a column keeps each share's range. ALARMS has the windows that raised one,
# and HELD those that may be the first steps of a change.
TODAY, THIS_PERIOD, LAST_PERIOD, ALARMS, HELD, _N_SPANS = range(6)

# A change to this, to the bins or to the table of categories needs a new format version.
COLUMN = np.dtype(
    [
        ("low", "<f4", (_N_SPANS, N_SHARES)),
        ("high", "<f4", (_N_SPANS, N_SHARES)),
        ("recent", "<f4", N_SHARES),  # the last window that joined the reference
        ("waiting", "<f4", N_SHARES),  # it joins if the next is normal, since it may hold a start
        ("shown", "<f4", N_SHARES),  # the window that `severity` is of
        ("n_windows", "<i8"),
        ("hours", "<i8"),
        ("is_held", "<i8"),
        ("held_hours", "<i8"),
        ("test", "<i8"),
        ("severity", "<f4"),
        ("last_severity", "<f4"),  # of the last window alone
        ("n_normal", "<i8"),  # windows in a row, during an alarm
        ("alarm_windows", "<i8"),
        ("alarm_hours", "<i8"),
        ("n_episodes", "<i8"),  # alarms that began on different days
        ("episode_hours", "<i8"),  # since the last of those
        ("counts", "<i2", N_COUNTS),  # of the window that is filling
    ],
    align=True,
)


class SavedColumn(Struct):
    name: str
    state: bytes  # COLUMN, compressed
    categories: bytes | None  # likewise, and None for a number


class SavedMonitor(Struct):
    columns: list[SavedColumn]
    n_rows: int  # in the window that is filling
    clock: Clock
    day_hours: int
    period_days: int


def blank_columns(n_columns: int) -> Records:
    columns = np.zeros(n_columns, COLUMN)
    for field in ("low", "high", "recent", "waiting", "shown"):
        columns[field] = np.nan
    return columns
