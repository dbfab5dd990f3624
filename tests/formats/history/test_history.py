"""Each numbered folder holds a history as a release wrote it. None is ever written again."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from csarf_service.state.history import Event, Figures, Point, load_history


def at(day, second):
    return datetime(2026, 3, day, 9, 30, second, tzinfo=UTC)


RECENT, ALL = Figures(200, 0.75, None, None, -0.25, 0.5), Figures(900, 0.5, 0.25, 0.375, 0.125, 1.0)
POINTS = [
    Point(at(1, 0), at(1, 58), 4000, 10, 0.0025, 3, RECENT, ALL),
    Point(at(2, 0), at(2, 2), 0, 0, None, 0, RECENT, ALL),
]
EVENTS = [
    Event(at(1, 0), "start"),
    Event(at(1, 20), "trees_replaced", 3),
    Event(at(2, 1), "input_drift", names=("amount", "país")),
]


def test_version_1_opens(tmp_path):
    shutil.copy(Path(__file__).parent / "1" / "history.bin", tmp_path)
    history = load_history(tmp_path)

    assert (history.points(), history.events()) == (POINTS, EVENTS)
