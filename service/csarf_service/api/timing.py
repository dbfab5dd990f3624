"""Timing requests. Plain ASGI, since Starlette's middleware base class costs more than a score."""

import functools
import itertools
import time

from prometheus_client import CollectorRegistry, Histogram, disable_created_metrics
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
# rate() misses whatever a series had counted when it was first scraped, so these start at zero.
_EXPECTED = tuple(itertools.product(("/v1/score", "/v1/score/batch"), (200, 413, 422, 500, 503)))


class TimeRequests:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._seconds = Histogram(
            "csarf_http_request_duration_seconds",
            "Time to answer a request.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._series = functools.cache(self._seconds.labels)
        for route, status in _EXPECTED:
            self._series(route, status)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            # The route's pattern, never the path that was asked for: label values stay bounded.
            route = getattr(scope.get("route"), "path_format", "other")
            self._series(route, status).observe(time.perf_counter() - started)
