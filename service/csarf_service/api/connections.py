"""Closing connections that stall or crowd out new callers, which uvicorn leaves open."""

import asyncio
import functools
import heapq
import logging
import resource
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENT_SECONDS, REQUEST_SECONDS = 10, 60
# The other quarter is for the spool, Kafka's clients, and connections that are closing.
_MAX_CONNECTIONS = resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4

log = logging.getLogger(__name__)


class Connection(HttpToolsProtocol):
    """The server calls `close_if_stalled` now and then, which spares each request a timer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._heard_at = time.monotonic()
        self._started_at: float | None = None  # of the request that is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        if len(self.connections) >= _MAX_CONNECTIONS:
            self._close_longest_silent()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self._heard_at = time.monotonic()
        self._started_at = self._started_at or self._heard_at
        super().data_received(data)

    def on_message_complete(self) -> None:
        self._started_at = None
        super().on_message_complete()

    def close_if_stalled(self, now: float) -> None:
        is_idle = self.cycle and self._started_at is None
        is_timed = is_idle and self.timeout_keep_alive_task
        if is_timed or self._is_being_answered or self.flow.read_paused:
            return
        # uvicorn has no keep-alive timer after a body that ended later than its reply, a 401 say.
        patience = self.timeout_keep_alive if is_idle else SILENT_SECONDS
        if now - self._heard_at > patience or now - (self._started_at or now) > REQUEST_SECONDS:
            self.transport.close()

    @property
    def _is_being_answered(self) -> bool:
        return bool(self.cycle) and not (self.cycle.more_body or self.cycle.response_complete)

    def _close_longest_silent(self) -> None:
        """A tenth at once, so that few new connections pay for the search."""
        _warn_once()
        waiting = [
            other
            for other in self.connections
            if isinstance(other, Connection)
            and (other.flow.write_paused or not other._is_being_answered)
        ]
        for other in heapq.nsmallest(_MAX_CONNECTIONS // 10, waiting, key=lambda c: c._heard_at):
            other.transport.abort()  # `close` would wait for a caller that doesn't read its reply
            self.connections.discard(other)


@functools.cache
def _warn_once() -> None:
    log.warning(
        "%d HTTP connections are open, so the longest silent are closed to make room. "
        "To keep more, raise the limit on open files (ulimit -n).",
        _MAX_CONNECTIONS,
    )
