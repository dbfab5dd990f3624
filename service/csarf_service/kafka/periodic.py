"""Questions to the broker that are asked again and again, without holding up the reading."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from csarf_service.waiting import WaitReason

Answer = TypeVar("Answer")

_RETRY_SECONDS = 0.5


class Periodic(Generic[Answer]):
    """`poll` starts each call on a thread. So a worker that hangs stops asking, as it should."""

    def __init__(self, ask: Callable[[], Answer], seconds: float) -> None:
        self._ask, self._seconds = ask, seconds
        self._thread, self._due = threading.Thread(), time.monotonic() + seconds
        self._is_hurried = False
        self._answers: deque[Answer] = deque(maxlen=1)
        self._error: Exception | None = None
        self._failed_at: deque[float] = deque(maxlen=2)  # when the latest failures began

    def poll(self) -> Answer | None:
        """A new answer. Raises the last call's error, unless that may be one broker's silence."""
        is_due = self._is_hurried or time.monotonic() >= self._due
        error, answer = self._error, self._answers.pop() if self._answers else None
        if error and not isinstance(error, WaitReason):
            raise error
        if is_due and not self._thread.is_alive():
            self._is_hurried = False
            self._thread = threading.Thread(target=self._call, daemon=True)
            self._thread.start()
        if isinstance(error, WaitReason) and error.cause != "broker_unreachable":
            raise WaitReason(*error.args)
        return answer

    def hurry(self) -> None:
        self._is_hurried = True

    def require_an_answer(self, since: float) -> None:
        """Raises if two calls have failed since then. One may just have met a silent broker."""
        error, failed_at = self._error, list(self._failed_at)
        if isinstance(error, WaitReason) and len(failed_at) == 2 and failed_at[0] > since:
            raise WaitReason(*error.args)

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def _call(self) -> None:
        started = time.monotonic()
        try:
            self._answers.append(self._ask())
        except Exception as error:
            self._failed_at.append(started)
            self._error, self._due = error, time.monotonic() + _RETRY_SECONDS
        else:
            self._failed_at.clear()
            self._error, self._due = None, started + self._seconds
