"""How much of the stream's time has passed, by the hour."""

import math

import numpy as np
from msgspec import Struct

from csarf.engine.layout import Floats

DAY_HOURS = 24


class Clock(Struct):
    """It goes by each window's median time, so a few wrong dates move nothing."""

    hours: list[float] = []  # of some rows of this window
    latest: float | None = None

    def note(self, times: Floats) -> None:
        self.hours += np.floor(times[np.isfinite(times)] / 3600).tolist()

    def end_window(self) -> int:
        """The hours since the last one. A gap counts as a day at most: it showed no cycle."""
        hours, self.hours = sorted(self.hours), []
        if not hours:
            return 0
        now = hours[len(hours) // 2]
        elapsed = -math.inf if self.latest is None else now - self.latest
        if not -DAY_HOURS <= elapsed <= 0:  # partitions take turns, so small steps back are usual
            self.latest = now
        return int(min(max(elapsed, 0), DAY_HOURS))
