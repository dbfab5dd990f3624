"""Quality, the alert rate and events over time, in bounded room, and the file that keeps them."""

import contextlib
import dataclasses
import itertools
import logging
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from csarf.errors import InputError
from csarf.modelfile.envelope import Format
from csarf.quality.metrics import Quality

HISTORY = Format("history", b"CSARFHIS", version=1)
HISTORY_FILE = "history.bin"

# Seconds to a point, and points. A point that leaves one tier is merged into the next.
TIERS = ((2, 300), (60, 180), (900, 192), (10_800, 240), (86_400, 400))
EVENTS_OF_A_KIND = 100  # so that a frequent kind can't push out a rollback
_ONE_BURST = timedelta(minutes=1)

EventKind = Literal[
    "start",
    "trees_replaced",
    "rollback",
    "pause",
    "resume",
    "reload",
    "input_drift",
    "input_drift_cleared",
    "wait",
    "wait_ended",
]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Figures:
    """Of the fraud class, as `/v1/quality` gave them."""

    graded: int
    recall: float | None
    precision: float | None
    f1: float | None
    mcc: float | None
    average_precision: float | None

    @classmethod
    def of(cls, quality: Quality) -> "Figures":
        of_fraud = quality.recall.fraud, quality.precision.fraud, quality.f1.fraud
        figures = *of_fraud, quality.mcc, quality.average_precision
        return cls(int(quality.graded), *(None if x is None else float(x) for x in figures))


@dataclass(frozen=True)
class Point:
    """The counts cover `start` to `time`. The figures are as they stood at `time`."""

    start: datetime
    time: datetime
    transactions: int
    alerts: int
    alert_rate: float | None
    trees_replaced: int
    recent: Figures
    all: Figures

    def extended(self, later: "Point") -> "Point":
        transactions, alerts = self.transactions + later.transactions, self.alerts + later.alerts
        return dataclasses.replace(
            later,
            start=min(self.start, later.start),
            transactions=transactions,
            alerts=alerts,
            alert_rate=alerts / transactions if transactions else None,
            trees_replaced=self.trees_replaced + later.trees_replaced,
        )


@dataclass(frozen=True)
class Event:
    """`names` are the features of an input drift, or the cause of a wait."""

    time: datetime
    kind: EventKind
    count: int = 1
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedHistory:
    tiers: list[list[Point]]
    events: list[Event]


class History:
    """Bounded by count and not by age, so neither an outage nor a wrong clock empties it."""

    def __init__(self, saved: SavedHistory | None = None) -> None:
        self._tiers = [deque[Point]() for _ in TIERS]
        self._events: dict[EventKind, deque[Event]] = {}
        if saved:
            for tier, points in zip(self._tiers, saved.tiers, strict=False):
                tier.extend(points)
            for event in saved.events:
                self._events_of(event.kind).append(event)

    def add(self, point: Point) -> None:
        for tier, (seconds, most) in zip(self._tiers, TIERS, strict=True):
            if tier and tier[-1].time.timestamp() // seconds == point.time.timestamp() // seconds:
                tier[-1] = tier[-1].extended(point)
                return
            tier.append(point)
            if len(tier) <= most:
                return
            point = tier.popleft()

    def note(self, event: Event) -> None:
        """Trees are replaced in bursts, and each burst is one event."""
        events = self._events_of(event.kind)
        is_tree = event.kind == "trees_replaced"
        if is_tree and events and abs(event.time - events[-1].time) < _ONE_BURST:
            events[-1] = dataclasses.replace(events[-1], count=events[-1].count + event.count)
        else:
            events.append(event)

    def points(self) -> list[Point]:
        return sorted(itertools.chain(*reversed(self._tiers)), key=lambda point: point.time)

    def events(self) -> list[Event]:
        return sorted(itertools.chain(*self._events.values()), key=lambda event: event.time)

    def save(self) -> SavedHistory:
        return SavedHistory(list(map(list, self._tiers)), self.events())

    def _events_of(self, kind: EventKind) -> deque[Event]:
        return self._events.setdefault(kind, deque(maxlen=EVENTS_OF_A_KIND))


def load_history(folder: Path) -> History:
    """Charts aren't worth an outage, so a file that can't be read is set aside."""
    path = folder / HISTORY_FILE
    try:
        return History(HISTORY.open(path.read_bytes(), SavedHistory))
    except FileNotFoundError:
        return History()
    except (InputError, OSError) as error:
        log.warning("%s can't be read, so the history starts afresh. %s", path, error)
        with contextlib.suppress(OSError):
            path.replace(path.with_name(f"{HISTORY_FILE}.unreadable"))
        return History()
