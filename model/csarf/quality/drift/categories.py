"""Which categories each column has had, as a table of flags by hash."""

import numpy as np
from numpy.typing import NDArray

from csarf.engine.layout import Floats

# Past some tens of thousands of categories the table fills up, and none counts as unseen.
N_SLOTS = 2**15
_THIS_WINDOW, _LAST_WINDOW, _THIS_PERIOD, _LAST_PERIOD = 1, 2, 4, 8


class SeenCategories:
    def __init__(self) -> None:
        self.flags: NDArray[np.uint8] = np.zeros(N_SLOTS, np.uint8)

    def note(self, codes: Floats) -> int:
        """Returns how many of these rows have a category that the reference lacks."""
        slots = codes[codes == codes].astype(np.int64) % N_SLOTS
        flags = self.flags.take(slots)
        self.flags[slots] = flags | _THIS_WINDOW
        return int(np.count_nonzero(flags < _THIS_PERIOD))

    def end_window(self, is_normal: bool, is_first: bool) -> None:
        """As in the reference, a window waits for the next, but for the very first ones."""
        recent = self.flags & (_THIS_WINDOW | _LAST_WINDOW)
        self.flags -= recent
        if is_normal:
            self.flags |= recent * np.uint8(2)
            if is_first:
                self.flags |= (recent & _THIS_WINDOW) * np.uint8(_THIS_PERIOD)

    def end_period(self) -> None:
        kept = self.flags & (_THIS_WINDOW | _LAST_WINDOW)
        self.flags = kept | (self.flags & _THIS_PERIOD) * np.uint8(_LAST_PERIOD // _THIS_PERIOD)
