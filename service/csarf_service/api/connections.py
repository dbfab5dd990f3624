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
        if is_being_answered or self.timeout_keep_alive_task or self.flow.read_paused:
            return
        is_silent = now - self._heard_at > SILENT_SECONDS
        if is_silent or now - (self._started_at or now) > REQUEST_SECONDS:
            self.transport.close()
