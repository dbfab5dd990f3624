"""Closing connections that stall before their request is complete, which uvicorn leaves open."""

import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENT_SECONDS, REQUEST_SECONDS = 10, 60


class Connection(HttpToolsProtocol):
    """The server calls `close_if_stalled` now and then, which spares each request a timer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._heard_at = time.monotonic()
        self._started_at: float | None = None  # of the request that is arriving

    def data_received(self, data: bytes) -> None:
        self._heard_at = time.monotonic()
        self._started_at = self._started_at or self._heard_at
        super().data_received(data)

    def on_message_complete(self) -> None:
        self._started_at = None
        super().on_message_complete()

    def close_if_stalled(self, now: float) -> None:
        cycle = self.cycle
        is_being_answered = cycle and not (cycle.more_body or cycle.response_complete)
        is_idle = cycle and self._started_at is None
        if is_being_answered or self.flow.read_paused or (is_idle and self.timeout_keep_alive_task):
            return
        # uvicorn has no keep-alive timer after a body that ended later than its reply, a 401 say.
        patience = self.timeout_keep_alive if is_idle else SILENT_SECONDS
        if now - self._heard_at > patience or now - (self._started_at or now) > REQUEST_SECONDS:
            self.transport.close()
