"""The command line that would use the entities which a file seems to have."""

import re
import shlex
import sys
from collections.abc import Sequence

import numpy as np

from csarf.profiles.names import JOIN
from csarf.tables import Layout, Table
from csarf_service.config.values import parse_duration
from csarf_service.logs import stderr

_MOST_COLUMNS = 4  # each adds two dozen features
AMOUNT = re.compile(
    r"(?i)(?:(?:tx|txn|trans|transaction|payment|purchase|order|total)[\W_]*)?"
    r"(?:amount|amt)(?:[\W_]*(?:usd|eur|gbp|cents)\W*)?"
)
_DELAYS = "7d", "1d", "1h", "1m"
_RUN = "To remember them, run this"
_WITH_DELAY = (
    "The figures above had every label at once, which can flatter them: compare only runs with the "
    f"same delay.\n{_RUN}, with the time that your labels really take:"
)


def print_proposal(table: Table, more_flags: Sequence[str] = ()) -> None:
    """The line is the one that was typed, with flags added. `more_flags` are the command's own."""
    layout = table.layout
    if not (names := proposed(layout)):
        return
    flags = ["--entities", ",".join(names)]
    amounts = [name for name in layout.numeric if AMOUNT.fullmatch(name)]
    if not layout.amount and len(amounts) == 1:
        flags += ["--amount", amounts[0]]
    flags += more_flags
    stderr.print(
        f"These columns look like entities, whose history often shows fraud: {', '.join(names)}.",
        soft_wrap=True,
    )
    if not layout.time:
        advice = (
            f"To remember them, name the column of times with --time, and add {shlex.join(flags)}"
        )
        stderr.print(advice, soft_wrap=True)
        return
    typed = sys.argv[1:]
    end = typed.index("--") if "--" in typed else len(typed)
    stderr.print(_WITH_DELAY if "--label-delay" in flags else f"{_RUN}:", soft_wrap=True)
    # Not through rich, which would turn a tab in a name into spaces.
    print(" ", shlex.join(["csarf", *typed[:end], *flags, *typed[end:]]), file=sys.stderr)


def proposed(layout: Layout) -> list[str]:
    """A name with a comma or a plus can't be given to --entities."""
    names = [name for name in layout.likely_entities if "," not in name and JOIN not in name]
    return [] if layout.entities else names[:_MOST_COLUMNS]


def label_delay(table: Table) -> str:
    """A week, or less for a file so short that little would be learned."""
    first, last = np.inf, -np.inf
    for batch in table.batches_in_file_order(features=()):
        if batch.times is None:
            return _DELAYS[0]
        first, last = np.nanmin(batch.times, initial=first), np.nanmax(batch.times, initial=last)
        if last - first >= 3 * parse_duration(_DELAYS[0]):
            break
    return next((delay for delay in _DELAYS if 3 * parse_duration(delay) <= last - first), "0s")
