"""A fit on a thread of its own. LightGBM lets go of the interpreter while it works."""

import contextlib
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent import futures
from contextvars import ContextVar

from csarf.boosting.conversion import to_arrays
from csarf.boosting.fitting import fit, require_lightgbm
from csarf.boosting.sample import TrainingSet
from csarf.engine.boosted_trees import BoostedTrees

_TELL_SECONDS = 0.25
_on_wait: ContextVar[Callable[[float], None]] = ContextVar("on_wait", default=lambda _: None)

log = logging.getLogger(__name__)


@contextlib.contextmanager
def while_fits_are_overdue(on_wait: Callable[[float], None]) -> Iterator[None]:
    """Call it several times a second while learning waits, with the seconds since the last call."""
    token = _on_wait.set(on_wait)
    try:
        yield
    finally:
        _on_wait.reset(token)


class BackgroundFit:
    """It stops when it is dropped, as after a rollback."""

    def __init__(self, rows: TrainingSet, seed: int) -> None:
        self.pid, is_cancelled = os.getpid(), threading.Event()
        weakref.finalize(self, is_cancelled.set)
        self._future = future = futures.Future[BoostedTrees | None]()
        arguments = future, rows, seed, is_cancelled
        threading.Thread(target=_run, args=arguments, name="csarf-fit").start()

    def result(self) -> BoostedTrees | None:
        """None if LightGBM refused the rows."""
        while not self._future.done():
            started = time.monotonic()
            futures.wait([self._future], _TELL_SECONDS)
            _on_wait.get()(time.monotonic() - started)
        return self._future.result()


def _run(
    future: "futures.Future[BoostedTrees | None]",
    rows: TrainingSet,
    seed: int,
    is_cancelled: threading.Event,
) -> None:
    try:
        future.set_result(to_arrays(fit(rows, seed, is_cancelled)))
    except Exception as error:
        # A refusal would come again after each restart, and so stop learning for ever.
        if isinstance(error, require_lightgbm().basic.LightGBMError) and "alloc" not in str(error):
            log.error("A fit failed, so the booster keeps its trees until the next: %s", error)
            future.set_result(None)
        else:
            future.set_exception(error)
